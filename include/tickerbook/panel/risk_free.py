"""What a dollar earns without risk: the one-month Treasury rate, set anew at each month's end, as Ken French has it."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from tickerbook.panel.calendar import close_of, closing_time, last_close
from tickerbook.rates.reads.published import last_published
from tickerbook.timelines import Array
from tickerbook.trading_days import DAY
from tickerbook.warehouse.connection import Connection

BILL = "ust_par_1m"


class RiskFree:
    def __init__(self, conn: Connection, days: Sequence[date]) -> None:
        """Read the rate at each month's end, for any return between the first and the last of the sorted `days`."""
        resets = _month_ends(days[0], min(days[-1], last_close()))
        published = last_published(conn, BILL, [closing_time(day) for day in resets])
        rates = np.array([each.value for each in published], float) / 100
        self._resets = np.array(resets, "M8[D]")
        self._rates = np.nan_to_num(rates)
        growth_by_month = 1 + self._rates[:-1] * np.diff(self._resets).astype(int) / 365
        # By reset: what a dollar from the first reset has grown to, and how many earlier resets lack a rate.
        self._grown = np.cumprod(np.append(1, growth_by_month))
        self._unknown_before = np.cumsum(np.append(0, np.isnan(rates)))

    def between(self, start: Array, end: Array) -> Array:
        """The risk-free return from each start to its end. It is NaN where one of those months has no rate."""
        first_month = np.searchsorted(self._resets, start, "right") - 1
        last_month = np.maximum(first_month, np.searchsorted(self._resets, end) - 1)
        lacks_a_rate = self._unknown_before[last_month + 1] > self._unknown_before[first_month]
        return np.where(lacks_a_rate, np.nan, self._worth(end, last_month) / self._worth(start, first_month) - 1)

    def _worth(self, days: Array, months: Array) -> Array:
        """What a dollar from the first reset has grown to by each day. `months` are the places of the days' resets."""
        elapsed = (days - self._resets[months]).astype(int)
        return np.asarray(self._grown[months] * (1 + self._rates[months] * elapsed / 365))


def _month_ends(first: date, last: date) -> list[date]:
    """The last close of each month, from the month before `first` on, up to the later of the two days."""
    months = range(12 * first.year + first.month - 1, 12 * last.year + last.month + 1)
    ends = [close_of(date(month // 12, month % 12 + 1, 1) - DAY) for month in months]
    return [end for end in ends if end <= max(first, last)]
