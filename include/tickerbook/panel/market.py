"""Closes, volumes and returns."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from tickerbook.panel.calendar import close_of, last_close, other_end
from tickerbook.panel.column import DAY_IN_DOUBT, DIVIDENDS_IN_DOUBT, LAST_TRADE, NOT_YET, PRICE_ONLY, Column, Reasons
from tickerbook.panel.fields import Return
from tickerbook.panel.rows import Rows
from tickerbook.prices.reads.closes import Closes
from tickerbook.prices.rules.bars import Mark
from tickerbook.timelines import EVER, Array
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
        ids, today = self._rows.ids, self._rows.closes
        then = self._rows.spread([other_end(day, field) for day in self._rows.days])
        (own, is_own_idle), (other, is_other_idle) = self._valued(today), self._valued(then)
        reasons, beside = {"no close": np.isnan(own["close"])}, {}
        if field.length < 0:
            first, last, start, end = other, own, then, today
            reasons["no close at the start"] = np.isnan(other["close"])
        else:
            is_to_come = then > np.datetime64(self.closes.last_day or last_close())
            self._end_at_the_last_bar(other, then, np.flatnonzero(np.isnan(other["close"]) & ~is_to_come))
            first, last, start, end = own, other, today, then
            reasons = {NOT_YET: is_to_come, **reasons, "no close at the end": np.isnan(other["close"])}
            beside = {"until": then}
        steps, bases = self.closes.steps, {}
        growth = last["close"] / first["close"] * steps("ratio").product(ids, start, end)
        reasons[DAY_IN_DOUBT] = steps("null_return").has_any(ids, start, end)
        if field.has_dividends:
            growth *= steps("payment").product(ids, start, end)
            reasons[DIVIDENDS_IN_DOUBT] = steps("null_total_return").has_any(ids, start, end)
            # A null here would drop the dead on NYSE, which costs a backtest far more than their dividends do.
            bases[PRICE_ONLY] = self.closes.lack_dividends(ids, start, end, last["marks"])
        bases[LAST_TRADE] = is_own_idle | is_other_idle
        return Column(np.round(growth - 1, 12), reasons, beside, bases)

    def _valued(self, days: Array) -> tuple[Array, Array]:
        """Each row's bar of a day, and whether that is a last trade before it. A null would drop thin stocks."""
        ids = self._rows.ids
        bars, is_idle = self.closes.on(ids, days), np.zeros(len(ids), bool)
        lacking = np.flatnonzero(np.isnan(bars["close"]))
        bars[lacking] = self.closes.last_trades(ids[lacking], days[lacking])
        is_idle[lacking] = ~np.isnan(bars["close"][lacking])
        return bars, is_idle

    def _end_at_the_last_bar(self, bars: Array, days: Array, lacking: Array) -> None:
        """Give those that leave within the span their last bar and its day. Without them only survivors are kept."""
        last = self.closes.last_bars(self._rows.ids[lacking], days[lacking])
        has_ended = last["day"] >= self._rows.closes[lacking]
        has_ended &= last["left_on"] - last["day"] <= LONGEST_HALT_AT_THE_END
        ended, last = lacking[has_ended], last[has_ended]
        bars["close"][ended], bars["marks"][ended], days[ended] = last["close"], last["marks"], last["day"]
