"""Closes, volumes and returns."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from tickerbook.panel.calendar import close_of, last_close, other_end
from tickerbook.panel.column import DAY_IN_DOUBT, DIVIDENDS_IN_DOUBT, NOT_YET, PRICE_ONLY, Column, Reasons
from tickerbook.panel.fields import Return
from tickerbook.panel.rows import Rows
from tickerbook.prices.reads.closes import Closes
from tickerbook.prices.rules.bars import Mark
from tickerbook.timelines import EVER
from tickerbook.warehouse.connection import Connection

LONGEST_HALT_AT_THE_END = 7  # Days. After a longer one, the last close says little of what holders got.
MOST_WITHOUT_A_CLOSE = 0.1  # Of a day's rows. A few stocks do not trade on any one day.


class Market:
    def __init__(self, conn: Connection, rows: Rows, returns: Sequence[Return]) -> None:
        self._rows = rows
        days = {other_end(day, field) for day in rows.days for field in returns} | set(map(close_of, rows.days))
        self.closes = Closes(conn, rows.securities, sorted(days))
        self.bars = self.closes.on(rows.ids, rows.closes)
        self.lacking: Reasons = {"no close": np.isnan(self.bars["close"])}
        self.disputed: Reasons = {"close in dispute": self.bars["marks"] & Mark.CLOSE_DISPUTED > 0}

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
        ids, today = self._rows.ids, self._rows.closes
        then = self._rows.spread([other_end(day, field) for day in self._rows.days])
        other_bars, beside = self.closes.on(ids, then), {}
        other, last_marks = other_bars["close"], (self.bars if field.length < 0 else other_bars)["marks"]
        if field.length < 0:
            start, end, growth = then, today, self.bars["close"] / other
            reasons = {**self.lacking, "no close at the start": np.isnan(other)}
        else:
            is_to_come = then > np.datetime64(self.closes.last_day or last_close())
            # Leaving out those that end within the span would keep only the survivors.
            lacking = np.flatnonzero(np.isnan(other) & ~is_to_come)
            last = self.closes.last_bars(ids[lacking], then[lacking])
            has_ended = (last["day"] >= today[lacking]) & (last["left_on"] - last["day"] <= LONGEST_HALT_AT_THE_END)
            other[lacking[has_ended]], then[lacking[has_ended]] = last["close"][has_ended], last["day"][has_ended]
            last_marks[lacking[has_ended]] = last["marks"][has_ended]
            start, end, growth = today, then, other / self.bars["close"]
            reasons = {NOT_YET: is_to_come, **self.lacking, "no close at the end": np.isnan(other)}
            beside = {"until": then}
        steps = self.closes.steps
        growth *= steps("ratio").product(ids, start, end)
        reasons[DAY_IN_DOUBT] = steps("null_return").has_any(ids, start, end)
        bases = {}
        if field.has_dividends:
            growth *= steps("payment").product(ids, start, end)
            reasons[DIVIDENDS_IN_DOUBT] = steps("null_total_return").has_any(ids, start, end)
            # A null here would drop the dead on NYSE, which costs a backtest far more than their dividends do.
            bases[PRICE_ONLY] = self.closes.lack_dividends(ids, start, end, last_marks)
        return Column(np.round(growth - 1, 12), reasons, beside, bases)
