"""Closes, volumes and returns."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tickerbook.panel.calendar import ends_of_return, last_close
from tickerbook.panel.column import (
    ASSUMED_LOSS,
    DAY_IN_DOUBT,
    DIVIDENDS_IN_DOUBT,
    LAST_DAYS_MISSED,
    LAST_TRADE,
    NOT_YET,
    OVER_THE_COUNTER,
    PRICE_ONLY,
    Column,
    Reasons,
)
from tickerbook.panel.fields import OF_A_BAR, YEAR, Return
from tickerbook.panel.request import PanelRequest
from tickerbook.panel.rows import PanelRows
from tickerbook.prices.reads.closes import Closes
from tickerbook.prices.reads.endings import LONGEST_USUAL_HALT, Endings
from tickerbook.prices.reads.series import OwnedSeries
from tickerbook.prices.rules.bars import Mark
from tickerbook.timelines import EVER, NOT_FOUND, Array
from tickerbook.universe.reads.exits import REASONS

NO_LAST_CLOSE = "no close at the end"


class _Valuation(NamedTuple):
    """The bar by which each row is valued on some day."""

    bars: Array
    is_last_trade: Array  # Where the stock did not trade on that day, so that the bar is of a few days before.


class _Leavers(NamedTuple):
    """The rows whose security trades for the last time before their forward return ends."""

    places: Array
    endings: Array  # For each of them, its last bar and how it left.


class MarketColumns:
    """The fields that come from prices. `bars` has each row's bar of its own day."""

    def __init__(self, series: OwnedSeries, rows: PanelRows, request: PanelRequest) -> None:
        self._series, self._rows, self._request = series, rows, request
        names = {field.name for field in request.fields}
        extras = {name for name in OF_A_BAR if name in names and name != "close"}
        if rows.has_classes:  # Volume decides which of an issuer's classes carries its market value.
            extras.add("volume")
        self.closes = Closes(series, request.price_days, sorted(extras))
        self.bars = self.closes.on(rows.ids, rows.close_days)
        self.lacking: Reasons = {"no close": np.isnan(self.bars["close"])}
        self.is_disputed: Array = self.bars["marks"] & Mark.CLOSE_DISPUTED > 0
        self.disputed: Reasons = {"close in dispute": self.is_disputed}

    def has_bars_by(self, days: Array) -> Array:
        """For each row, whether its security's first bar is on or before a day."""
        before_all_days = np.full(len(days), EVER)
        return self.closes.steps("first_bar").has_any(self._rows.ids, before_all_days, days)

    def of_the_day(self, name: str) -> Column:
        """One value of each row's own bar, such as its close or its volume."""
        return Column(self.bars[name], {**self.lacking, **self.disputed, f"no {name}": np.isnan(self.bars[name])})

    def dividend_yield(self) -> Column:
        """The dividends of the last twelve months over the close. It is null unless all of them are known."""
        ids, steps = self._rows.ids, self.closes.steps
        start, end = self._ends_of(YEAR)
        reasons = {
            **self.lacking,
            **self.disputed,
            "under a year of prices": ~self.has_bars_by(start),
            "dividends unknown": self.closes.lack_dividends(ids, start, end, self.bars["marks"]),
            DAY_IN_DOUBT: steps("null_return").has_any(ids, start, end),
            DIVIDENDS_IN_DOUBT: steps("null_total_return").has_any(ids, start, end),
        }
        return Column(np.round(self.closes.dividends_paid(ids, start, end) / self.bars["close"], 12), reasons)

    def returns(self, field: Return) -> Column:
        """A trailing or forward return. An excess return is less what the risk-free rate earned over the same days."""
        start, end = self._ends_of(field)
        column = self._forward_return(field, end) if field.is_forward else self._trailing_return(field, start, end)
        if field.is_excess and self._request.risk_free:
            interest = self._request.risk_free.between(start, end)
            reasons = {**column.reasons, "no recent rate": np.isnan(interest)}
            column = column._replace(values=column.values - interest, reasons=reasons)
        return column._replace(values=np.round(column.values, 12))

    def _ends_of(self, field: Return) -> tuple[Array, Array]:
        """For each row, the days at whose closes a return begins and ends."""
        starts, ends = zip(*(ends_of_return(day, field) for day in self._rows.days), strict=True)
        return self._rows.spread(starts), self._rows.spread(ends)

    def _trailing_return(self, field: Return, start: Array, end: Array) -> Column:
        first, last = self._valuation(start), self._valuation(end)
        held = self._held(field, first.bars, last.bars, start, end)
        # Momentum ends before the row's day, so the close that it lacks is not the row's own.
        no_last_close = NO_LAST_CLOSE if field.skipped else "no close"
        reasons = {no_last_close: np.isnan(last.bars["close"]), "no close at the start": np.isnan(first.bars["close"])}
        bases = {**(held.bases or {}), LAST_TRADE: first.is_last_trade | last.is_last_trade}
        return Column(held.values - 1, {**reasons, **held.reasons}, bases=bases)

    def _forward_return(self, field: Return, end: Array) -> Column:
        """The return from each row's close to `end`.

        A security that leaves before then is held to its last bar, and then earns its delisting return. A null for
        those would keep only the survivors in a backtest.
        """
        row_count = len(end)
        first, last = self._valuation(self._rows.close_days), self._valuation(end)
        leaving, endings = self._leavers(end, has_bar=~np.isnan(last.bars["close"]) & ~last.is_last_trade)

        # The positions that leave are closed at their last bars.
        held_until = end.copy()
        held_until[leaving] = endings["day"]
        last.bars["close"][leaving] = endings["close"]
        last.bars["marks"][leaving] = endings["marks"]
        last.is_last_trade[leaving] = False
        held = self._held(field, first.bars, last.bars, self._rows.close_days, held_until)
        exits = _exit_values(endings, abs(self._request.options.assumed_loss))
        held.values[leaving] *= exits.values

        reasons = {
            NOT_YET: end > np.datetime64(self._request.loaded_until or last_close()),
            "no close": np.isnan(first.bars["close"]),
            **_in_all_rows(exits.reasons, leaving, row_count),
        }
        reasons[NO_LAST_CLOSE] |= np.isnan(last.bars["close"])

        # A last trade is the mildest estimate, so it goes last, and shows only where no other basis does.
        bases = _in_all_rows(exits.bases or {}, leaving, row_count)
        is_last_trade = bases.pop(LAST_TRADE) | first.is_last_trade | last.is_last_trade
        bases |= {**(held.bases or {}), LAST_TRADE: is_last_trade}

        why_it_left = np.full(row_count, NOT_FOUND, "i1")
        why_it_left[leaving] = endings["reason"]
        beside = {"until": held_until, "exit": pd.Categorical.from_codes(why_it_left, pd.Index(REASONS, dtype="str"))}
        return Column(held.values - 1, {**reasons, **held.reasons}, beside, bases)

    def _held(self, field: Return, first: Array, last: Array, start: Array, end: Array) -> Column:
        """What a dollar has grown to, if it bought the `first` bars at `start` and sold the `last` at `end`."""
        ids, steps = self._rows.ids, self.closes.steps
        bases = {}
        growth = last["close"] / first["close"] * steps("ratio").product(ids, start, end)
        reasons = {DAY_IN_DOUBT: steps("null_return").has_any(ids, start, end)}
        if field.has_dividends:
            growth *= steps("payment").product(ids, start, end)
            reasons[DIVIDENDS_IN_DOUBT] = steps("null_total_return").has_any(ids, start, end)
            # A null here would drop the dead on NYSE, which costs a backtest far more than their dividends do.
            bases[PRICE_ONLY] = self.closes.lack_dividends(ids, start, end, last["marks"])
        return Column(growth, reasons, bases=bases)

    def _leavers(self, end: Array, has_bar: Array) -> _Leavers:
        """Find the rows whose security trades for the last time between their day and `end`.

        It is the last trade that counts, not the delisting, so the loss after a halt falls in the month in which the
        halt began: SIVB's in March 2023. `has_bar` says which rows have a bar on `end` all the same.
        """
        next_endings = self._endings.first_from(self._rows.ids, self._rows.close_days)
        candidates = np.flatnonzero(next_endings != NOT_FOUND)
        endings, until = self._endings.records[next_endings[candidates]], end[candidates]
        # A bar after the ending is from over the counter or from a relisting. After a failure it is not the holders'.
        has_failed = endings["reason"] == REASONS.index("failed")
        has_ended = (endings["day"] < until) & (~has_bar[candidates] | has_failed)
        # An ending on the very day `end` falls in the next row's return, unless the security is delisted, and has no
        # such row.
        has_ended |= (endings["day"] == until) & (endings["left_on"] <= until)
        return _Leavers(candidates[has_ended], endings[has_ended])

    @cached_property
    def _endings(self) -> Endings:
        return Endings(self._series.conn, self._rows.securities)

    def _valuation(self, days: Array) -> _Valuation:
        """Each row's bar on a day or, if the stock did not trade then, its last trade.

        A null would drop thin stocks.
        """
        ids = self._rows.ids
        bars = self.closes.on(ids, days)
        is_last_trade = np.zeros(len(ids), bool)
        lacking = np.flatnonzero(np.isnan(bars["close"]))
        if len(lacking):
            bars[lacking] = self.closes.last_trades(ids[lacking], days[lacking])
            is_last_trade[lacking] = ~np.isnan(bars["close"][lacking])
        return _Valuation(bars, is_last_trade)


def _in_all_rows(flags: Reasons, places: Array, row_count: int) -> dict[str, Array]:
    """Widen flags that are given for the rows at `places` to all rows. The others get False."""
    widened = {}
    for name, holds in flags.items():
        widened[name] = np.zeros(row_count, bool)
        widened[name][places] = holds
    return widened


def _exit_values(endings: Array, assumed_loss: float) -> Column:
    """What the holders of each security that left got for a dollar of its last close."""
    is_known = ~np.isnan(endings["delisting_return"])
    is_priced_later = endings["is_assumed"] | endings["is_over_the_counter"]
    was_halted = endings["left_on"] - endings["day"] > LONGEST_USUAL_HALT
    values = np.where(endings["is_assumed"], -assumed_loss, np.nan_to_num(endings["delisting_return"]))
    reasons = {
        # A stock can crash, and Yahoo erase it, while we are not running. So missed last days make the return null,
        # unless a later price covers them, or it is a takeover, whose price stays put for a few days.
        LAST_DAYS_MISSED: endings["lacks_last_days"] & ~is_priced_later & (was_halted | ~is_known),
        # After a long halt, the last close says little of what holders got.
        NO_LAST_CLOSE: was_halted & ~is_known,
    }
    bases = {
        ASSUMED_LOSS: endings["is_assumed"],
        OVER_THE_COUNTER: endings["is_over_the_counter"],
        LAST_TRADE: endings["lacks_last_days"],
    }
    return Column(1 + values, reasons, bases=bases)
