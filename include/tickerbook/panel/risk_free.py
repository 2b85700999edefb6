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
        """It serves any span between the first and the last of the sorted `days`."""
        resets = _month_ends(days[0], min(days[-1], last_close()))
        published = last_published(conn, BILL, [closing_time(day) for day in resets])
        rates = np.array([each.value for each in published], float) / 100
        self._resets, self._rates = np.array(resets, "M8[D]"), np.nan_to_num(rates)
        months = 1 + self._rates[:-1] * np.diff(self._resets).astype(int) / 365
        self._grown = np.cumprod(np.append(1, months))
        self._unknown_before = np.cumsum(np.append(0, np.isnan(rates)))

    def between(self, start: Array, end: Array) -> Array:
        """The return of each span. NaN where one of its months has no rate."""
        first, last = np.searchsorted(self._resets, start, "right") - 1, np.searchsorted(self._resets, end) - 1
        last = np.maximum(first, last)
        lacks_a_rate = self._unknown_before[last + 1] > self._unknown_before[first]
        return np.where(lacks_a_rate, np.nan, self._worth(end, last) / self._worth(start, first) - 1)

    def _worth(self, days: Array, months: Array) -> Array:
        elapsed = (days - self._resets[months]).astype(int)
        return np.asarray(self._grown[months] * (1 + self._rates[months] * elapsed / 365))


def _month_ends(first: date, last: date) -> list[date]:
    """The last close of each month, from the one before `first` to the one before `last`, or that of `last` itself."""
    months = range(12 * first.year + first.month - 1, 12 * last.year + last.month + 1)
    ends = [close_of(date(month // 12, month % 12 + 1, 1) - DAY) for month in months]
    return [end for end in ends if end <= max(first, last)]
