"""Who is in a panel on each of its days, and under which ticker.

A universe is first found as *spells*, each a security's unbroken run of days in it, and then spread over the days.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from tickerbook.errors import ParamError, TickerbookError
from tickerbook.panel.calendar import EARLIEST, close_of
from tickerbook.timelines import NOT_FOUND, Array, Timeline
from tickerbook.universe.members.rules import ALL_STOCKS, index_named
from tickerbook.universe.reads.history import find_securities
from tickerbook.universe.reads.holders_by_day import NO_ID
from tickerbook.universe.reads.spells import listed_details, member_spells, require_all_observed
from tickerbook.warehouse.connection import Connection

MOST_ROWS = 10_000_000
Universe = str | Iterable[str | int]  # The name of an index or of all stocks, or some tickers and ids.
ROW = np.dtype(
    [
        ("security_id", "i8"),
        ("day_number", "i4"),  # A place in the panel's days.
        ("details", "i4"),  # A place in `Roster.details`.
        ("is_asked_for", "?"),
    ]
)
_TEXTS = ["ticker", "name", "exchange", "kind", "cik"]


@dataclass(frozen=True)
class Roster:
    days: Sequence[date]
    # By security and day. Beside the universe's own rows are its issuers' other classes, whose prices check theirs.
    rows: Array
    details: pd.DataFrame  # Each set of details that some row has.
    classes: pd.DataFrame  # The security_id and cik of the stocks whose issuer has had another.
    notes: list[str]


class _ChosenUniverse(NamedTuple):
    """A universe, before it is spread over the days."""

    spells: pd.DataFrame  # Each has a security_id, valid_from, valid_to, and the ticker that the universe calls it by.
    details: pd.DataFrame
    notes: list[str]
    sources: Sequence[str] | None = None  # For an index, the one whose spells count on each day.


def read_roster(conn: Connection, universe: Universe, days: Sequence[date], on: date | None = None) -> Roster:
    """A row for each day and each security that was then in the universe.

    Tickers mean their holders `on` a day, or last.
    """
    closes = [close_of(day) for day in days]
    chosen = _choose(conn, universe, closes, on)
    asked = _on_each_day(chosen.spells, closes)
    if chosen.sources is not None:
        asked = _from_the_days_sources(asked, chosen.spells, chosen.sources)
    asked["is_asked_for"] = True

    classes = _other_classes(chosen.details, chosen.spells["security_id"])
    rows = _once_each(np.concatenate([asked, _on_each_day(classes, closes)]), len(days))
    details = _describe(rows, chosen, np.array(closes, "M8[D]"))
    return Roster(days, rows, details, classes[["security_id", "cik"]], chosen.notes)


def _from_the_days_sources(rows: Array, spells: pd.DataFrame, sources: Sequence[str]) -> Array:
    """Several sources can list an index's members on one day. Keep the rows of the one that counts on that day."""
    code_by_spell, names = pd.factorize(spells["source"])
    code_by_day = names.get_indexer(pd.Index(sources))
    return rows.compress(code_by_spell[rows["details"]] == code_by_day[rows["day_number"]])


def _choose(conn: Connection, universe: Universe, closes: Sequence[date], on: date | None) -> _ChosenUniverse:
    """Read the universe that the caller names: some tickers and ids, all stocks, or an index."""
    if not isinstance(universe, str):
        return _named(conn, universe, on)
    if "," in universe:
        return _named(conn, filter(None, map(str.strip, universe.split(","))), on)
    if (code := index_named(universe)) in ALL_STOCKS:
        notes = require_all_observed(conn, closes)
        details = listed_details(conn)
        is_in = details["is_stock"]
        if code == "operating":
            is_in = is_in & ~details["is_spac"]
        return _ChosenUniverse(details[is_in.to_numpy(bool)], details, notes)
    try:
        spells, sources, notes = member_spells(conn, code, closes)
    except TickerbookError as error:
        hint = "To take all stocks, pass listed or operating. Some tickers go in a list, or have commas: AAPL,MSFT"
        raise TickerbookError(f"{error}\n{hint}") from None
    return _ChosenUniverse(spells, listed_details(conn, spells["security_id"].unique().tolist()), notes, sources)


def _named(conn: Connection, securities: Iterable[str | int], on: date | None) -> _ChosenUniverse:
    """A universe of given tickers and ids.

    Each is in it while listed, and before our history if it is older than that.
    """
    given = list(securities) if isinstance(securities, Iterable) else [securities]
    if not given or any(map(pd.isna, given)):
        raise ParamError("The universe is listed, operating, an index, or a list of tickers or ids, none of them null.")
    ids = find_securities(conn, given, on)
    details = listed_details(conn, ids)
    for each, has_details in zip(given, np.isin(ids, details["security_id"]), strict=True):
        if not has_details:
            raise ParamError(f"A panel has stocks and ETFs with known days of listing, and {each} is none.")
    return _ChosenUniverse(_reaching_back(details[details["security_id"].isin(ids)]), details, [])


def _reaching_back(details: pd.DataFrame) -> pd.DataFrame:
    """Stretch back to `EARLIEST` the first spell of each security whose listing began before we looked."""
    is_older = details["began_unseen"] & ~details["security_id"].duplicated()
    return details.assign(valid_from=details["valid_from"].mask(is_older, pd.Timestamp(EARLIEST)))


def _other_classes(details: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    """The spells of every class of stock of each issuer that has had several, if one of them is among `ids`."""
    stocks = details[details["is_stock"]]
    issuers = stocks["cik"][stocks["security_id"].isin(ids)].dropna()
    classes = stocks[stocks["cik"].isin(issuers)]
    has_several = classes.groupby("cik")["security_id"].transform("nunique") > 1
    return _reaching_back(classes[has_several])


def _on_each_day(spells: pd.DataFrame, closes: Sequence[date]) -> Array:
    """A row for each spell and each of the panel's days within it. For now, its `details` is the place of its spell."""
    days = np.array(closes, "M8[D]")
    first_days = np.searchsorted(days, spells["valid_from"].to_numpy("M8[D]"))
    end_days = np.searchsorted(days, spells["valid_to"].to_numpy("M8[D]"))
    counts = np.maximum(end_days - first_days, 0)
    if counts.sum() > MOST_ROWS:
        raise TickerbookError(f"That is {counts.sum():,} rows, and a panel can have {MOST_ROWS:,}. Ask for fewer days.")
    rows = np.zeros(counts.sum(), ROW)
    rows["security_id"] = np.repeat(spells["security_id"].to_numpy("int64"), counts)
    rows["details"] = np.repeat(np.arange(len(spells), dtype="i4"), counts)
    first_rows = np.cumsum(counts) - counts  # Each spell's days count up from its first day, at its first row.
    rows["day_number"] = np.arange(len(rows)) + np.repeat(first_days - first_rows, counts)
    return rows


def _once_each(rows: Array, day_count: int) -> Array:
    """Sort the rows by security and day, and keep the first of each pair. Index members without an id all stay."""
    keys = rows["security_id"] * day_count + rows["day_number"]
    order = np.argsort(keys, kind="stable")
    is_first = np.diff(keys[order], prepend=NOT_FOUND) != 0
    kept: Array = order[is_first | (rows["security_id"][order] == NO_ID)]
    return np.take(rows, kept)


def _describe(rows: Array, chosen: _ChosenUniverse, closes: Array) -> pd.DataFrame:
    """Return the table of details, and change each row's `details` from the place of its spell to a place in that
    table.

    A row has the last details of its security that had begun by its day. A row from before our history has none, as
    Apple's in the S&P 500 of 2010, so details are made up for it and added to the table.
    """
    known = chosen.details[_TEXTS].astype("string")
    known["is_named_a_share"] = known["name"].str.contains(r"(?i)\b(?:ordinary|common|voting) share")
    known["is_class_a"] = known["name"].str.contains(r"(?i)\bclass a\b")
    began = Timeline(chosen.details["security_id"].to_numpy("int64"), chosen.details["valid_from"].to_numpy("M8[D]"))
    places = began.last_until(rows["security_id"], closes[rows["day_number"]])

    is_early = places == NOT_FOUND
    early = rows.compress(is_early)
    first_details = began.first_from(early["security_id"], closes[early["day_number"]])
    spells = np.where(early["is_asked_for"], early["details"], NOT_FOUND)
    # Early rows with the same first details and spell share their details. Each such pair is packed into one number.
    pairs, pair_numbers = np.unique(((first_details + 1) << 32) + spells + 1, return_inverse=True)
    made_up = _details_before_history(known, chosen.spells, (pairs >> 32) - 1, (pairs & 0xFFFFFFFF) - 1)
    places[is_early] = len(known) + pair_numbers
    rows["details"] = places

    details = pd.concat([known, made_up], ignore_index=True)
    issuers = pd.to_numeric(details["cik"], errors="coerce").fillna(NOT_FOUND).astype("int64")
    return details.astype(dict.fromkeys(_TEXTS, "category")).assign(issuer=issuers)


def _details_before_history(
    known: pd.DataFrame, spells: pd.DataFrame, first_places: Array, spell_places: Array
) -> pd.DataFrame:
    """The issuer and kind of a security's first known details, with the ticker that the universe calls it by.

    The name and the exchange stay null, since the later ones would be look-ahead.
    """
    details = known.reindex(first_places).reset_index(drop=True)
    for unknown in ("name", "exchange"):
        details[unknown] = pd.Series(pd.NA, details.index, dtype="string")
    details["ticker"] = spells["ticker"].astype("string").array.take(spell_places, allow_fill=True)
    return details
