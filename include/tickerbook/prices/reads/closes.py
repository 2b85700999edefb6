"""Many securities' closes on some days, and the returns between those, without reading the days in between.

Daily returns multiply to the ratio of two closes, times each split and payment between them. So only those are read,
with the few days whose return is null.

The methods take arrays of security ids and of days, and answer for each pair. A *period* runs from the close of the day
`after` to the close of the day `until`. A *step* is an event within one, such as a split or a null return.
"""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from tickerbook.prices.reads.series import OWN, OwnedSeries
from tickerbook.prices.rules.bars import MARKS_OF_NULL_RETURN, NO_VOLUME, Mark
from tickerbook.timelines import NEVER, Array, Timeline, in_order, with_blank
from tickerbook.warehouse.arrays import as_literal

_KEY = [("security_id", "i8"), ("day", "M8[D]")]
_CLOSE_ROW = np.dtype([*_KEY, ("close", "f8"), ("marks", "i2"), ("is_screened", "?")])
_VALUE = np.dtype([*_KEY, ("value", "f8")])
_RATIO = np.dtype([*_KEY, ("value", "f8"), ("is_split", "?")])
_MARKED = np.dtype([*_KEY, ("marks", "i2")])
_STEP = np.dtype([*_KEY, ("factor", "f8")])
OLDEST_SHARE_COUNT = 45  # Days. The screener gives one at least once a month.
_IN_THE_RANGE = "day BETWEEN %(first)s AND %(last)s"

# A "ratio" is any split or spin-off, and a "split" one that changes the share count. A "hidden_split" is a ratio that
# is not stored as a split, but probably holds one.
ReturnStep = Literal[
    "split", "ratio", "hidden_split", "payment", "null_return", "null_total_return", "unknown_dividends", "first_bar"
]


class Steps:
    """Many securities' events of one kind, each with a factor, such as a split with its ratio."""

    def __init__(self, events: Array, factors: Array | float = 1) -> None:
        steps = np.empty(len(events), _STEP)
        steps["security_id"] = events["security_id"]
        steps["day"] = events["day"]
        steps["factor"] = factors
        steps = in_order(steps, "security_id", "day")
        self._timeline = Timeline(steps["security_id"], steps["day"])
        self._products = np.append(pd.Series(steps["factor"]).groupby(steps["security_id"]).cumprod(), 1)

    def product_until(self, ids: Array, days: Array) -> Array:
        """The product of each security's factors up to and including its day, or 1 if it has none."""
        return np.take(self._products, self._timeline.last_until(ids, days))

    def product(self, ids: Array, after: Array, until: Array) -> Array:
        """The product of the factors within each period."""
        return np.asarray(self.product_until(ids, until) / self.product_until(ids, after))

    def has_any(self, ids: Array, after: Array, until: Array) -> Array:
        return self._timeline.has_any(ids, after, until)


class Closes:
    """Some securities' bars on some days, and the events between those days, which are read when first needed."""

    def __init__(self, series: OwnedSeries, days: Sequence[date], extras: Sequence[str] = ()) -> None:
        """`days` are sorted. `extras` are the columns of a bar that are wanted beside its close, such as volume."""
        self._series = series
        self._params = {"days": as_literal(days), "first": days[0], "last": days[-1]}
        self._extras = extras
        self._steps = dict[ReturnStep, Steps]()
        # Where most days are wanted, it is quicker to read them all than to look each one up.
        are_dense = 3 * len(days) > (days[-1] - days[0]).days
        self._on_the_days = _IN_THE_RANGE if are_dense else "day = ANY(%(days)s::date[])"
        self._bars, self._timeline = self._read_bars("prices.bars")

    def on(self, ids: Array, days: Array) -> Array:
        """Each security's bar of its day. Where there is none, the close is NaN."""
        return np.take(self._bars, self._timeline.on(ids, days))

    def last_trades(self, ids: Array, days: Array) -> Array:
        """For a day on which the screener shows that a security did not trade, its bar of a few days before."""
        bars, timeline = self._idle
        return np.take(bars, timeline.on(ids, days))

    def steps(self, kind: ReturnStep) -> Steps:
        if kind not in self._steps:
            self._steps[kind] = self._find_steps(kind)
        return self._steps[kind]

    def lack_dividends(self, ids: Array, after: Array, until: Array, marks_then: Array) -> Array:
        """Whether each period has a bar whose dividends are unknown. `marks_then` are the marks of its last bar.

        Only the last day of each run of such bars is stored. So a run either ends within the period, or holds its last
        bar.
        """
        lacks_at_the_end = (marks_then & Mark.DIVIDENDS_UNKNOWN > 0) & (until > after)
        return np.asarray(lacks_at_the_end | self.steps("unknown_dividends").has_any(ids, after, until))

    def dividends_paid(self, ids: Array, after: Array, until: Array) -> Array:
        """The sum of the dividends that went ex within each period, for one share of its last day."""
        query = f"""SELECT series_id, ex_date AS day, value FROM prices.action_rows
                    WHERE {OWN} AND replaced_at IS NULL AND kind = 'dividend'
                      AND ex_date BETWEEN %(first)s AND %(last)s"""
        paid = self._series.read(query, self._params, _VALUE)
        ratios = self.steps("ratio")
        # Each is first put on one basis: that of a share from before all of the security's splits.
        amounts = pd.Series(paid["value"] * ratios.product_until(paid["security_id"], paid["day"]))
        sums = np.append(amounts.groupby(paid["security_id"]).cumsum(), 0)
        timeline = _timeline_of(paid)
        in_the_period = sums[timeline.last_until(ids, until)] - sums[timeline.last_until(ids, after)]
        return np.asarray(in_the_period / ratios.product_until(ids, until))

    def share_counts(self, ids: Array, days: Array) -> Array:
        """The screener's last count until each day, in that day's shares. NaN where it has no recent one."""
        query = f"""SELECT series_id, day, shares AS value FROM prices.share_rows
                    WHERE {OWN} AND day BETWEEN %(first)s::date - {OLDEST_SHARE_COUNT} AND %(last)s"""
        if not len(counts := self._series.read(query, self._params, _VALUE)):
            return np.full(len(ids), np.nan)
        last = np.take(with_blank(counts), _timeline_of(counts).last_until(ids, days))
        is_usable = (days - last["day"] <= OLDEST_SHARE_COUNT) & ~self.steps("hidden_split").has_any(
            ids, last["day"], days
        )
        return np.where(is_usable, last["value"] * self.steps("split").product(ids, last["day"], days), np.nan)

    @cached_property
    def _idle(self) -> tuple[Array, Timeline]:
        """For each day without a trade, the bar of the last trade, dated on that day."""
        return self._read_bars(
            """(SELECT i.series_id, i.day, open, high, low, close, volume, marks, source FROM prices.idle_days i
                JOIN prices.bars b ON (b.series_id, b.day) = (i.series_id, i.traded_on)) idle"""
        )

    def _read_bars(self, table: str) -> tuple[Array, Timeline]:
        """Read the wanted days' bars from a table or subquery, with a blank one last, and a timeline to find them by.

        A bar `is_screened` if Nasdaq's screener gave it or has confirmed it.
        """
        screener = "SELECT source_id FROM prices.sources WHERE rank = prices.rank_screener()"
        query = f"""SELECT *, marks & prices.mark_confirmed() > 0 OR source = ANY(ARRAY({screener})) AS is_screened
                    FROM {table} WHERE {OWN} AND {self._on_the_days}"""
        bars = self._series.read(
            query, self._params, np.dtype([*_CLOSE_ROW.descr, *((name, "f8") for name in self._extras)])
        )
        if "volume" in self._extras:
            bars["volume"][bars["volume"] == NO_VOLUME] = np.nan
        return with_blank(bars), _timeline_of(bars)

    def _find_steps(self, kind: ReturnStep) -> Steps:
        """Read the events of one kind. A payment's factor is by how much reinvesting it grows a holding."""
        match kind:
            case "ratio" | "split" | "hidden_split":
                ratios = self._ratios.compress(_are_of_kind(self._ratios, kind))
                return Steps(ratios, ratios["value"])
            case "payment":
                query = f"""SELECT series_id, day, 1 + amount / close AS value FROM prices.payouts p, LATERAL (
                                SELECT close FROM prices.bars WHERE (series_id, day) = (p.series_id, p.day) LIMIT 1) b
                            WHERE {OWN} AND {_IN_THE_RANGE}"""
                payments = self._series.read(query, self._params, _VALUE)
                return Steps(payments, payments["value"])
            case "null_return":
                return Steps(self._doubtful_bars.compress(self._doubtful_bars["marks"] & MARKS_OF_NULL_RETURN > 0))
            case "null_total_return":
                return Steps(self._doubtful_bars)
            case "unknown_dividends":  # The last day of each run of such bars.
                query = f"SELECT series_id, day FROM prices.unknown_dividend_ends WHERE {OWN}"
                return Steps(self._series.read(query, {}, np.dtype(_KEY), keeps_later_days=True))
            case "first_bar":
                return Steps(_first_bars(self._series.ownerships))

    @cached_property
    def _ratios(self) -> Array:
        query = f"""SELECT series_id, ex_date AS day, value, kind = 'split' AS is_split FROM prices.action_rows
                    WHERE {OWN} AND replaced_at IS NULL AND kind IN ('split', 'price_factor')"""
        return self._series.read(query, {}, _RATIO)

    @cached_property
    def _doubtful_bars(self) -> Array:
        """The bars whose total return is null for another reason than unknown dividends. An index has just these.

        The first bar after a listing has no return either, so it is added as if it were a first bar.
        """
        query = f"SELECT series_id, day, marks FROM prices.bars WHERE {OWN} AND marks & prices.marks_of_doubt() > 0"
        listings = np.empty(len(self._series.listing_bars), _MARKED)
        listings[["security_id", "day"]] = self._series.listing_bars
        listings["marks"] = Mark.FIRST_BAR
        return np.concatenate([self._series.read(query, {}, _MARKED), listings])


def _timeline_of(records: Array) -> Timeline:
    return Timeline(records["security_id"], records["day"])


def _are_of_kind(ratios: Array, kind: ReturnStep) -> Array:
    """Which of the stored ratios are of a kind: "ratio", "split" or "hidden_split"."""
    if kind == "ratio":
        return np.ones(len(ratios), bool)
    if kind == "split":
        return np.asarray(ratios["is_split"])
    # A factor that raises the price has a reverse split in it. One like Google's 1.998 is a dividend of a new class.
    value = ratios["value"]
    is_nearly_whole = (value > 1.5) & (np.abs(value / np.maximum(np.round(value), 1) - 1) < 0.01)
    return np.asarray(~ratios["is_split"] & ((value < 0.95) | is_nearly_whole))


def _first_bars(ownerships: Array) -> Array:
    """The day of each security's first bar, in any of its series."""
    with_bars = in_order(ownerships.compress(ownerships["first_day"] < NEVER), "security_id", "first_day")
    _, first_of_each = np.unique(with_bars["security_id"], return_index=True)
    firsts = with_bars[first_of_each]
    found = np.empty(len(firsts), _KEY)
    found["security_id"] = firsts["security_id"]
    found["day"] = firsts["first_day"]
    return found
