"""Who is in a panel on each of its days, and under which ticker."""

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
from tickerbook.universe.reads.spells import listed_details, member_spells, require_all_observed
from tickerbook.warehouse.connection import Connection

MOST_ROWS = 10_000_000
NO_ID = 0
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
    """Tickers mean their latest holders, or those `on` a day."""
    closes = [close_of(day) for day in days]
    chosen = _choose(conn, universe, closes, on)
    spells, asked = _on_each_day(chosen.spells, closes)
    if chosen.sources is not None:
        source_codes, sources = pd.factorize(chosen.spells["source"])
        is_answering = source_codes[spells] == sources.get_indexer(pd.Index(chosen.sources))[asked["day_number"]]
        spells, asked = spells[is_answering], asked.compress(is_answering)
    asked["is_asked_for"], asked["details"] = True, spells
    classes = _other_classes(chosen.details, chosen.spells["security_id"])
    rows = _once_each(np.concatenate([asked, _on_each_day(classes, closes)[1]]), len(days))
    details = _describe(rows, chosen, np.array(closes, "M8[D]"))
    return Roster(days, rows, details, classes[["security_id", "cik"]], chosen.notes)


def _choose(conn: Connection, universe: Universe, closes: Sequence[date], on: date | None) -> _ChosenUniverse:
    if not isinstance(universe, str):
        return _named(conn, universe, on)
    if "," in universe:
        return _named(conn, filter(None, map(str.strip, universe.split(","))), on)
    if (code := index_named(universe)) in ALL_STOCKS:
        notes, details = require_all_observed(conn, closes), listed_details(conn)
        is_in = details["is_stock"] & ~(details["is_spac"] & (code == "operating"))
        return _ChosenUniverse(details[is_in.to_numpy(bool)], details, notes)
    try:
        spells, sources, notes = member_spells(conn, code, closes)
    except TickerbookError as error:
        hint = "To take all stocks, pass listed or operating. Some tickers go in a list, or have commas: AAPL,MSFT"
        raise TickerbookError(f"{error}\n{hint}") from None
    return _ChosenUniverse(spells, listed_details(conn, spells["security_id"].unique().tolist()), notes, sources)


def _named(conn: Connection, securities: Iterable[str | int], on: date | None) -> _ChosenUniverse:
    """Each is in the panel while it is listed, and before our history too if we did not see it begin."""
    given = list(securities) if isinstance(securities, Iterable) else [securities]
    if not given or any(map(pd.isna, given)):
        raise ParamError("The universe is listed, operating, an index, or a list of tickers or ids, none of them null.")
    ids = find_securities(conn, given, on)
    details = listed_details(conn, ids)
    if odd := [each for each, found in zip(given, np.isin(ids, details["security_id"]), strict=True) if not found]:
        raise ParamError(f"A panel has stocks and ETFs with known days of listing, and {odd[0]} is none.")
    return _ChosenUniverse(_reaching_back(details[details["security_id"].isin(ids)]), details, [])


def _reaching_back(details: pd.DataFrame) -> pd.DataFrame:
    """A security that we did not see begin may have been listed on any earlier day."""
    is_older = details["began_unseen"] & ~details["security_id"].duplicated()
    return details.assign(valid_from=details["valid_from"].mask(is_older, pd.Timestamp(EARLIEST)))


def _other_classes(details: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    """The details of all the stocks of each issuer that has had several, where one is among the ids."""
    stocks = details[details["is_stock"]]
    classes = stocks[stocks["cik"].isin(stocks["cik"][stocks["security_id"].isin(ids)].dropna())]
    return _reaching_back(classes[classes.groupby("cik")["security_id"].transform("nunique") > 1])


def _on_each_day(spells: pd.DataFrame, closes: Sequence[date]) -> tuple[Array, Array]:
    """A row for each spell and each of the days within it, and the place of each row's spell."""
    days = np.array(closes, "M8[D]")
    first, after = (np.searchsorted(days, spells[name].to_numpy("M8[D]")) for name in ("valid_from", "valid_to"))
    counts = np.maximum(after - first, 0)
    if counts.sum() > MOST_ROWS:
        raise TickerbookError(f"That is {counts.sum():,} rows, and a panel can have {MOST_ROWS:,}. Ask for fewer days.")
    rows = np.zeros(counts.sum(), ROW)
    rows["security_id"] = np.repeat(spells["security_id"].to_numpy("int64"), counts)
    rows["day_number"] = np.arange(len(rows)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    return np.repeat(np.arange(len(spells), dtype="i4"), counts), rows


def _once_each(rows: Array, day_count: int) -> Array:
    """In order, with the first row of each security and day. Members without an id all stay."""
    keys = rows["security_id"] * day_count + rows["day_number"]
    order = np.argsort(keys, kind="stable")
    is_first = np.diff(keys[order], prepend=NOT_FOUND) != 0
    kept: Array = order[is_first | (rows["security_id"][order] == NO_ID)]
    return np.take(rows, kept)


def _describe(rows: Array, chosen: _ChosenUniverse, closes: Array) -> pd.DataFrame:
    """Point each row at its details, and return those. Until now, a row that is asked for points at its spell.

    A row has the last details that had begun. One from before our history has the ticker that the universe calls it by,
    no name or exchange, and the issuer and kind of its security's first details.
    """
    known, ids = chosen.details[_TEXTS].astype("string"), rows["security_id"]
    owners = chosen.details["security_id"].to_numpy("int64")
    began = Timeline(owners, chosen.details["valid_from"].to_numpy("M8[D]"))
    places = began.last_until(ids, closes[rows["day_number"]])
    early = np.flatnonzero(places == NOT_FOUND)
    pairs = [began.first_from(ids[early], closes[rows["day_number"][early]]), rows["details"][early]]
    pairs[1] = np.where(rows["is_asked_for"][early], pairs[1], NOT_FOUND)
    distinct, numbers = np.unique((pairs[0] + 1 << 32) + pairs[1] + 1, return_inverse=True)
    first_details, spells = (distinct >> 32) - 1, (distinct & 0xFFFFFFFF) - 1
    places[early] = len(known) + numbers
    rows["details"] = places

    known["is_named_a_share"] = known["name"].str.contains(r"(?i)\b(?:ordinary|common|voting) share")
    known["is_class_a"] = known["name"].str.contains(r"(?i)\bclass a\b")
    before_history = known.reindex(first_details).reset_index(drop=True)
    before_history[["name", "exchange"]] = before_history[["name", "exchange"]].where(
        np.zeros((len(distinct), 2), bool)
    )
    before_history["ticker"] = chosen.spells["ticker"].astype("string").array.take(spells, allow_fill=True)
    details = pd.concat([known, before_history], ignore_index=True)
    issuers = pd.to_numeric(details["cik"], errors="coerce").fillna(NOT_FOUND).astype("int64")
    return details.astype(dict.fromkeys(_TEXTS, "category")).assign(issuer=issuers)
