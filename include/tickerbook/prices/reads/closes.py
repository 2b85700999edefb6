"""Many securities' closes on some days, and the returns between those, without reading the days in between.

Daily returns multiply to the ratio of two closes, times each split and payment between them. So only those are read,
with the few days whose return is null.
"""

from datetime import date
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from tickerbook.prices.rules.bars import Mark, Rank
from tickerbook.timelines import Array, Timeline, in_order, with_blank
from tickerbook.warehouse.arrays import read_array
from tickerbook.warehouse.connection import Connection, scalar

_KEY = [("security_id", "i8"), ("day", "M8[D]")]
BAR = np.dtype([*_KEY, ("close", "f8"), ("volume", "f8"), ("marks", "i2"), ("is_screened", "?")])
_COUNT = np.dtype([*_KEY, ("shares", "f8")])
_STEP = np.dtype([*_KEY, ("factor", "f8")])
OLDEST_COUNT = 45  # Days. The screener gives one at least once a month.
_OWN = "security_id = ANY(%(ids)s)"
_RATIOS = f"SELECT security_id, ex_date AS day, value AS factor FROM prices.actions WHERE {_OWN} AND"
_BREAKS = f"SELECT security_id, day, 1 AS factor FROM prices.breaks WHERE {_OWN} AND"

Step = Literal[
    "split", "ratio", "hidden_split", "payment", "null_return", "null_total_return", "unknown_dividends", "first_bar"
]
_STEPS: dict[Step, str] = {
    "split": f"{_RATIOS} kind = 'split'",
    "ratio": f"{_RATIOS} kind IN ('split', 'price_factor')",
    # A factor that raises the price has a reverse split in it. One like Google's 1.998 is a dividend of a new class.
    "hidden_split": f"""{_RATIOS} kind = 'price_factor'
                        AND (value < 0.95 OR value > 1.5 AND abs(value / round(value) - 1) < 0.01)""",
    "payment": f"""SELECT security_id, day, 1 + amount / close AS factor
                   FROM prices.spans s JOIN prices.payouts USING (series_id) JOIN prices.bars USING (series_id, day)
                   WHERE {_OWN} AND day <= last_day AND day BETWEEN %(first)s AND %(last)s""",
    "null_return": f"{_BREAKS} NOT has_price_return",
    "null_total_return": f"{_BREAKS} day BETWEEN %(first)s AND %(last)s",
    # The last day of each run of such bars.
    "unknown_dividends": f"""SELECT security_id, day, 1 AS factor FROM prices.spans
                             JOIN prices.unknown_dividend_ends USING (series_id) WHERE {_OWN}""",
    "first_bar": f"""SELECT security_id, min(first_day) AS day, 1 AS factor FROM prices.series_owners
                     WHERE {_OWN} AND first_day IS NOT NULL GROUP BY 1""",
}


class Steps:
    """Events of one kind, each with a factor."""

    def __init__(self, steps: Array) -> None:
        steps = in_order(steps, "security_id", "day", "factor")
        self._timeline = Timeline(steps["security_id"], steps["day"])
        self._products = np.append(pd.Series(steps["factor"]).groupby(steps["security_id"]).cumprod(), 1)

    def product(self, ids: Array, after: Array, until: Array) -> Array:
        before, then = (self._products[self._timeline.last_until(ids, days)] for days in (after, until))
        return np.asarray(then / before)

    def has_any(self, ids: Array, after: Array, until: Array) -> Array:
        return self._timeline.has_any(ids, after, until)


class Closes:
    def __init__(self, conn: Connection, ids: list[int], days: list[date]) -> None:
        self._conn, self._params = conn, {"ids": ids, "days": days, "first": min(days), "last": max(days)}
        self._steps: dict[Step, Steps] = {}
        self._bars, self._timeline = self._read("JOIN prices.bars b USING (series_id)", "b.day")

    def on(self, ids: Array, days: Array) -> Array:
        return np.take(self._bars, self._timeline.on(ids, days))

    def last_trades(self, ids: Array, days: Array) -> Array:
        """For a day on which the screener shows that a security did not trade, its bar of a few days before."""
        bars, timeline = self._idle
        return np.take(bars, timeline.on(ids, days))

    @cached_property
    def _idle(self) -> tuple[Array, Timeline]:
        joined = """JOIN prices.idle_days i USING (series_id)
                    JOIN prices.bars b ON (b.series_id, b.day) = (i.series_id, i.traded_on)"""
        return self._read(joined, "i.day")

    def _read(self, joined: str, day: str) -> tuple[Array, Timeline]:
        screener = f"SELECT source_id FROM prices.sources WHERE rank = {Rank.SCREENER}"
        query = f"""SELECT security_id, {day}, close, coalesce(nullif(volume, -1)::float8, 'NaN') AS volume, marks,
                           marks & {Mark.CONFIRMED} > 0 OR source = ANY(ARRAY({screener})) AS is_screened
                    FROM prices.spans {joined} WHERE {_OWN} AND {day} <= last_day AND {day} = ANY(%(days)s)"""
        bars = in_order(read_array(self._conn, query, self._params, BAR), "security_id", "day")
        return with_blank(bars), Timeline(bars["security_id"], bars["day"])

    def steps(self, kind: Step) -> Steps:
        if kind not in self._steps:
            self._steps[kind] = Steps(read_array(self._conn, _STEPS[kind], self._params, _STEP))
        return self._steps[kind]

    def lack_dividends(self, ids: Array, after: Array, until: Array, marks_then: Array) -> Array:
        """Whether a span has a bar whose dividends are unknown. `marks_then` are those of its last bar."""
        lacks_at_the_end = (marks_then & Mark.DIVIDENDS_UNKNOWN > 0) & (until > after)
        return np.asarray(lacks_at_the_end | self.steps("unknown_dividends").has_any(ids, after, until))

    def share_counts(self, ids: Array, days: Array) -> Array:
        """The screener's last count until each day, in that day's shares. NaN where it has no recent one."""
        query = f"""SELECT security_id, day, shares FROM prices.share_counts
                    WHERE {_OWN} AND day BETWEEN %(first)s::date - {OLDEST_COUNT} AND %(last)s"""
        counts = in_order(read_array(self._conn, query, self._params, _COUNT), "security_id", "day")
        last = with_blank(counts)[Timeline(counts["security_id"], counts["day"]).last_until(ids, days)]
        is_usable = (days - last["day"] <= OLDEST_COUNT) & ~self.steps("hidden_split").has_any(ids, last["day"], days)
        return np.where(is_usable, last["shares"] * self.steps("split").product(ids, last["day"], days), np.nan)

    @cached_property
    def first_screener_day(self) -> date | None:
        day: date | None = scalar(self._conn, "SELECT min(day) FROM prices.screener_days WHERE NOT is_live")
        return day

    def series_waiting(self) -> int:
        """Those that a load of the screener, under way or stopped, has yet to give their rows."""
        return int(scalar(self._conn, "SELECT count(screener_due_from) FROM prices.series"))

    @cached_property
    def last_day(self) -> date | None:
        """The last that any security has a bar for."""
        query = "SELECT max((SELECT max(day) FROM prices.bars WHERE series_id = s.series_id)) FROM prices.series s"
        day: date | None = scalar(self._conn, query)
        return day

    def first_provisional_day(self) -> date | None:
        """A provisional bar is from a quote, and so is looked for only from a series' first stored quote on."""
        query = f"""SELECT min(b.day) FROM prices.series_owners JOIN prices.series s USING (series_id)
                    JOIN (SELECT series_id, min(day) AS quoted_from FROM prices.quotes GROUP BY 1) q USING (series_id),
                    LATERAL (SELECT day FROM prices.bars WHERE series_id = s.series_id
                             AND source = ANY(ARRAY(TABLE prices.provisional_sources))
                             AND day >= greatest(s.settled_until + 1, quoted_from) ORDER BY day LIMIT 1) b
                    WHERE {_OWN} AND b.day <= %(last)s"""
        day: date | None = scalar(self._conn, query, self._params)
        return day
