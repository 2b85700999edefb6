"""Closes, volumes and returns."""

from functools import cached_property

import numpy as np
import pandas as pd

from tickerbook.panel.calendar import last_close, span_of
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


class MarketColumns:
    def __init__(self, series: OwnedSeries, rows: PanelRows, request: PanelRequest) -> None:
        self._series, self._rows, self._request = series, rows, request
        names = {field.name for field in request.fields}
        extras = {name for name in OF_A_BAR if name in names and name != "close"}
        if rows.has_classes:  # Their trading decides which of them carries the issuer's value.
            extras.add("volume")
        self.closes = Closes(series, request.price_days, sorted(extras))
        self.bars = self.closes.on(rows.ids, rows.closes)
        self.lacking: Reasons = {"no close": np.isnan(self.bars["close"])}
        self.is_disputed: Array = self.bars["marks"] & Mark.CLOSE_DISPUTED > 0
        self.disputed: Reasons = {"close in dispute": self.is_disputed}

    def of_the_day(self, name: str) -> Column:
        return Column(self.bars[name], {**self.lacking, **self.disputed, f"no {name}": np.isnan(self.bars[name])})

    def dividend_yield(self) -> Column:
        ids, steps, (start, end) = self._rows.ids, self.closes.steps, self._span(YEAR)
        reasons = {
            **self.lacking,
            **self.disputed,
            "under a year of prices": ~steps("first_bar").has_any(ids, np.full(len(ids), EVER), start),
            "dividends unknown": self.closes.lack_dividends(ids, start, end, self.bars["marks"]),
            DAY_IN_DOUBT: steps("null_return").has_any(ids, start, end),
            DIVIDENDS_IN_DOUBT: steps("null_total_return").has_any(ids, start, end),
        }
        return Column(np.round(self.closes.dividends_paid(ids, start, end) / self.bars["close"], 12), reasons)

    def returns(self, field: Return) -> Column:
        start, end = self._span(field)
        column = (
            self._trailing_return(field, start, end) if field.length < 0 else self._forward_return(field, end.copy())
        )
        if field.is_excess and self._request.risk_free:
            interest = self._request.risk_free.between(start, end)
            reasons = {**column.reasons, "no recent rate": np.isnan(interest)}
            column = column._replace(values=column.values - interest, reasons=reasons)
        return column._replace(values=np.round(column.values, 12))

    def _span(self, field: Return) -> tuple[Array, Array]:
        starts, ends = zip(*(span_of(day, field) for day in self._rows.days), strict=True)
        return self._rows.spread(starts), self._rows.spread(ends)

    def _trailing_return(self, field: Return, start: Array, end: Array) -> Column:
        (first, is_first_idle), (last, is_last_idle) = self._valued(start), self._valued(end)
        held = self._held(field, first, last, start, end)
        lacks_the_last = NO_LAST_CLOSE if field.skipped else "no close"
        reasons = {lacks_the_last: np.isnan(last["close"]), "no close at the start": np.isnan(first["close"])}
        bases = {**(held.bases or {}), LAST_TRADE: is_first_idle | is_last_idle}
        return Column(held.values - 1, {**reasons, **held.reasons}, bases=bases)

    def _forward_return(self, field: Return, end: Array) -> Column:
        """A security that leaves within the span ends at its last bar, with its delisting return.

        Without those, only the survivors would be kept.
        """
        (first, is_first_idle), (last, is_last_idle) = self._valued(self._rows.closes), self._valued(end)
        is_to_come = end > np.datetime64(self._request.loaded_until or last_close())
        leaving, endings = self._leaving(end, has_bar=~np.isnan(last["close"]) & ~is_last_idle)
        last["close"][leaving], last["marks"][leaving], end[leaving] = (
            endings["close"],
            endings["marks"],
            endings["day"],
        )
        is_last_idle[leaving] = False
        held = self._held(field, first, last, self._rows.closes, end)
        exits = _exit_values(endings, abs(self._request.options.assumed_loss))
        held.values[leaving] *= exits.values

        def in_all_rows(kinds: Reasons | None) -> dict[str, Array]:
            spread = {kind: np.zeros(len(end), bool) for kind in kinds or {}}
            for kind, holds in (kinds or {}).items():
                spread[kind][leaving] = holds
            return spread

        reasons = {NOT_YET: is_to_come, "no close": np.isnan(first["close"]), **in_all_rows(exits.reasons)}
        reasons[NO_LAST_CLOSE] |= np.isnan(last["close"])
        bases = in_all_rows(exits.bases)
        is_last_trade = bases.pop(LAST_TRADE) | is_first_idle | is_last_idle
        bases |= {**(held.bases or {}), LAST_TRADE: is_last_trade}
        why_it_left = np.full(len(end), NOT_FOUND, "i1")
        why_it_left[leaving] = endings["reason"]
        beside = {"until": end, "exit": pd.Categorical.from_codes(why_it_left, pd.Index(REASONS, dtype="str"))}
        return Column(held.values - 1, {**reasons, **held.reasons}, beside, bases)

    def _held(self, field: Return, first: Array, last: Array, start: Array, end: Array) -> Column:
        """What a dollar that was held from the `first` bars to the `last` has grown to."""
        ids, steps, bases = self._rows.ids, self.closes.steps, {}
        growth = last["close"] / first["close"] * steps("ratio").product(ids, start, end)
        reasons = {DAY_IN_DOUBT: steps("null_return").has_any(ids, start, end)}
        if field.has_dividends:
            growth *= steps("payment").product(ids, start, end)
            reasons[DIVIDENDS_IN_DOUBT] = steps("null_total_return").has_any(ids, start, end)
            # A null here would drop the dead on NYSE, which costs a backtest far more than their dividends do.
            bases[PRICE_ONLY] = self.closes.lack_dividends(ids, start, end, last["marks"])
        return Column(growth, reasons, bases=bases)

    def _leaving(self, end: Array, has_bar: Array) -> tuple[Array, Array]:
        """The places of the rows whose security trades for the last time within its span, and those endings.

        So a loss after a halt falls in the span in which the halt began: SIVB's in March 2023.
        """
        places = self._endings.first_from(self._rows.ids, self._rows.closes)
        candidates = np.flatnonzero(places != NOT_FOUND)
        endings, until = self._endings.records[places[candidates]], end[candidates]
        # A bar after the ending is from over the counter or from a relisting. After a failure it is not the holders'.
        has_ended = (endings["day"] < until) & (~has_bar[candidates] | (endings["reason"] == REASONS.index("failed")))
        # A last bar at the span's end passes the ending on to the next span, unless the security has no row by then.
        has_ended |= (endings["day"] == until) & (endings["left_on"] <= until)
        return candidates[has_ended], endings[has_ended]

    @cached_property
    def _endings(self) -> Endings:
        return Endings(self._series.conn, self._rows.securities)

    def _valued(self, days: Array) -> tuple[Array, Array]:
        """Each row's bar of a day, and whether that is a last trade before it. A null would drop thin stocks."""
        ids = self._rows.ids
        bars, is_idle = self.closes.on(ids, days), np.zeros(len(ids), bool)
        lacking = np.flatnonzero(np.isnan(bars["close"]))
        if len(lacking):
            bars[lacking] = self.closes.last_trades(ids[lacking], days[lacking])
            is_idle[lacking] = ~np.isnan(bars["close"][lacking])
        return bars, is_idle


def _exit_values(endings: Array, assumed_loss: float) -> Column:
    """What holders got for each dollar of the last close."""
    is_known = ~np.isnan(endings["delisting_return"])
    is_priced_later = endings["is_assumed"] | endings["is_over_the_counter"]
    was_halted = endings["left_on"] - endings["day"] > LONGEST_USUAL_HALT
    values = np.where(endings["is_assumed"], -assumed_loss, np.nan_to_num(endings["delisting_return"]))
    reasons = {
        # A stock can crash and be erased while we are off. Only a takeover's price stays put for a few days.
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
