"""Who is in a panel on each of its days, and under which ticker."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from tickerbook.errors import TickerbookError
from tickerbook.panel.calendar import EARLIEST, close_of
from tickerbook.timelines import NONE, Array, Timeline
from tickerbook.universe.members.rules import ALL_STOCKS, index_named
from tickerbook.universe.reads.spells import listed_details, member_spells, require_all_observed
from tickerbook.warehouse.connection import Connection

MOST_ROWS = 10_000_000
NO_ID = 0


@dataclass(frozen=True)
class Rows:
    """By security and day. Beside the universe's own rows are its issuers' other classes, whose prices check theirs."""

    days: Sequence[date]
    ids: Array
    day_numbers: Array  # Places in `days`.
    is_asked_for: Array
    details: pd.DataFrame  # Row by row, as on its day.
    notes: list[str]

    @cached_property
    def closes(self) -> Array:
        """The trading day whose close each row is as of."""
        return self.spread([close_of(day) for day in self.days])

    @cached_property
    def securities(self) -> list[int]:
        return list(map(int, np.unique(self.ids)))

    def spread(self, by_day: Sequence[object], dtype: str = "M8[D]") -> Array:
        return np.take(np.array(by_day, dtype), self.day_numbers)


def read_rows(conn: Connection, universe: str, days: Sequence[date]) -> Rows:
    code, closes, details = index_named(universe), [close_of(day) for day in days], listed_details(conn)
    stocks = details[details["is_stock"]]
    if code in ALL_STOCKS:
        notes = require_all_observed(conn, closes)
        asked = _on_each_day(stocks[~stocks["is_spac"]] if code == "operating" else stocks, closes)
    else:
        try:
            spells, sources, notes = member_spells(conn, code, closes)
        except TickerbookError as error:
            hint = "To take all stocks, pass listed or operating as the universe."
            raise TickerbookError(f"{error}\n{hint}") from None
        asked = _on_each_day(spells, closes)
        asked = asked[spells["source"].to_numpy()[asked["span"]] == np.array(sources, object)[asked["day_number"]]]
        asked = asked.assign(listed_as=spells["ticker"].to_numpy()[asked["span"]])
    ciks = stocks["cik"][stocks["security_id"].isin(asked["security_id"].unique())].dropna()
    classes = stocks[stocks["cik"].isin(ciks)]
    classes = classes[classes.groupby("cik")["security_id"].transform("nunique") > 1]
    # An index can reach back before our history. A class that we did not see begin may have been listed then too.
    is_older = classes["began_unseen"] & ~classes["security_id"].duplicated()
    classes = classes.assign(valid_from=classes["valid_from"].mask(is_older, pd.Timestamp(EARLIEST)))
    rows = pd.concat([asked.assign(is_asked_for=True), _on_each_day(classes, closes).assign(is_asked_for=False)])
    has_id = rows["security_id"] != NO_ID
    rows = pd.concat([rows[~has_id].drop_duplicates(), rows[has_id].drop_duplicates(["security_id", "day_number"])])
    rows = rows.sort_values(["security_id", "day_number"], kind="stable", ignore_index=True)
    ids, day_numbers = rows["security_id"].to_numpy(), rows["day_number"].to_numpy()
    of_the_day = _details_on(details, ids, np.array(closes, "M8[D]")[day_numbers])
    if "listed_as" in rows:
        of_the_day["ticker"] = of_the_day["ticker"].fillna(rows["listed_as"])
    return Rows(days, ids, day_numbers, rows["is_asked_for"].to_numpy(), of_the_day, notes)


def _on_each_day(spans: pd.DataFrame, closes: Sequence[date]) -> pd.DataFrame:
    days = np.array(closes, "M8[D]")
    first, after = (np.searchsorted(days, spans[name].to_numpy("M8[D]")) for name in ("valid_from", "valid_to"))
    counts = np.maximum(after - first, 0)
    if counts.sum() > MOST_ROWS:
        raise TickerbookError(f"That is {counts.sum():,} rows, and a panel can have {MOST_ROWS:,}. Ask for fewer days.")
    return pd.DataFrame(
        {
            "span": np.repeat(np.arange(len(spans)), counts),
            "security_id": np.repeat(spans["security_id"].to_numpy("int64"), counts),
            "day_number": np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts),
        }
    )


def _details_on(details: pd.DataFrame, ids: Array, days: Array) -> pd.DataFrame:
    """The last that had begun. Before our history a member has no ticker or name of ours, but the same issuer."""
    owners = details["security_id"].to_numpy("int64")
    places = Timeline(owners, details["valid_from"].to_numpy("M8[D]")).last_until(ids, days)
    is_early = (places == NONE) & np.isin(ids, owners)
    text = details[["ticker", "name", "exchange", "kind", "cik", "sector"]].astype("string")
    text["is_named_a_share"] = text["name"].str.contains(r"(?i)\b(?:ordinary|common|voting) share")
    text["is_class_a"] = text["name"].str.contains(r"(?i)\bclass a\b")
    text["issuer"] = pd.array(pd.factorize(text["cik"])[0], "Int64")
    found = text.reindex(np.where(is_early, np.searchsorted(owners, ids), places)).reset_index(drop=True)
    found.loc[is_early, ["ticker", "name", "exchange"]] = None
    return found
