"""Closes, volumes and returns."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from tickerbook.panel.calendar import close_of, last_close, other_end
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
from tickerbook.panel.fields import Return
from tickerbook.panel.rows import Rows
from tickerbook.prices.reads.closes import Closes
from tickerbook.prices.reads.endings import LONGEST_USUAL_HALT, Endings
from tickerbook.prices.rules.bars import Mark
from tickerbook.timelines import EVER, NONE, Array
from tickerbook.universe.reads.exits import REASONS
from tickerbook.warehouse.connection import Connection

NO_LAST_CLOSE = "no close at the end"
MOST_WITHOUT_A_CLOSE = 0.1  # Of a day's rows. A few stocks do not trade on any one day.


class Market:
    def __init__(self, conn: Connection, rows: Rows, returns: Sequence[Return], assumed_loss: float) -> None:
        self._conn, self._rows, self._assumed_loss = conn, rows, assumed_loss
        days = {other_end(day, field) for day in rows.days for field in returns} | set(map(close_of, rows.days))
        self.closes = Closes(conn, rows.securities, sorted(days))
        self.bars = self.closes.on(rows.ids, rows.closes)
        self.lacking: Reasons = {"no close": np.isnan(self.bars["close"])}
        self.is_disputed: Array = self.bars["marks"] & Mark.CLOSE_DISPUTED > 0
        self.disputed: Reasons = {"close in dispute": self.is_disputed}

    def of_the_day(self, name: str) -> Column:
        return Column(self.bars[name], {**self.lacking, **self.disputed, f"no {name}": np.isnan(self.bars[name])})

    def thin_days(self) -> list[str]:
        """A note where many securities that have prices lack a day's close, as after an evening that was missed."""
        rows, loaded_until = self._rows, np.datetime64(self.closes.last_day or date.min)
        has_begun = self.closes.steps("first_bar").has_any(rows.ids, np.full(len(rows.ids), EVER), rows.closes)
        is_expected = rows.is_asked_for & has_begun & (rows.closes <= loaded_until)
        expected, lacking = (
            np.bincount(rows.day_numbers[counted], minlength=len(rows.days))
            for counted in (is_expected, is_expected & self.lacking["no close"])
        )
        thin = np.flatnonzero(lacking > MOST_WITHOUT_A_CLOSE * expected)
        if not len(thin):
            return []
        last = thin[-1]
        return [
            f"{lacking[last]:,} of {expected[last]:,} securities that have prices lack the close of "
            f"{close_of(rows.days[last])}. Such days: {len(thin):,}. See: tickerbook status"
        ]

    def returns(self, field: Return) -> Column:
        then = self._rows.spread([other_end(day, field) for day in self._rows.days])
        return self._trailing_return(field, then) if field.length < 0 else self._forward_return(field, then)

    def _trailing_return(self, field: Return, start: Array) -> Column:
        (first, is_first_idle), (last, is_last_idle) = self._valued(start), self._valued(self._rows.closes)
        held = self._held(field, first, last, start, self._rows.closes)
        reasons = {"no close": np.isnan(last["close"]), "no close at the start": np.isnan(first["close"])}
        bases = {**(held.bases or {}), LAST_TRADE: is_first_idle | is_last_idle}
        return Column(np.round(held.values - 1, 12), {**reasons, **held.reasons}, bases=bases)

    def _forward_return(self, field: Return, end: Array) -> Column:
        """A security that leaves within the span ends at its last bar, with its delisting return.

        Without those, only the survivors would be kept.
        """
        (first, is_first_idle), (last, is_last_idle) = self._valued(self._rows.closes), self._valued(end)
        is_to_come = end > np.datetime64(self.closes.last_day or last_close())
        leaving, endings = self._leaving(end, has_bar=~np.isnan(last["close"]) & ~is_last_idle)
        last["close"][leaving], last["marks"][leaving], end[leaving] = (
            endings["close"],
            endings["marks"],
            endings["day"],
        )
        is_last_idle[leaving] = False
        held = self._held(field, first, last, self._rows.closes, end)
        exits = _exit_values(endings, self._assumed_loss)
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
        why_it_left = np.full(len(end), NONE, "i1")
        why_it_left[leaving] = endings["reason"]
        beside = {"until": end, "exit": pd.Categorical.from_codes(why_it_left, pd.Index(REASONS, dtype="str"))}
        return Column(np.round(held.values - 1, 12), {**reasons, **held.reasons}, beside, bases)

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
        candidates = np.flatnonzero(places != NONE)
        endings, until = self._endings.records[places[candidates]], end[candidates]
        # A bar after the ending is from over the counter or from a relisting. After a failure it is not the holders'.
        has_ended = (endings["day"] < until) & (~has_bar[candidates] | (endings["reason"] == REASONS.index("failed")))
        # A last bar at the span's end passes the ending on to the next span, unless the security has no row by then.
        has_ended |= (endings["day"] == until) & (endings["left_on"] <= until)
        return candidates[has_ended], endings[has_ended]

    @cached_property
    def _endings(self) -> Endings:
        return Endings(self._conn, self._rows.securities)

    def _valued(self, days: Array) -> tuple[Array, Array]:
        """Each row's bar of a day, and whether that is a last trade before it. A null would drop thin stocks."""
        ids = self._rows.ids
        bars, is_idle = self.closes.on(ids, days), np.zeros(len(ids), bool)
        lacking = np.flatnonzero(np.isnan(bars["close"]))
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
