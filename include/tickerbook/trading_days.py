"""US trading days."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache

from holidays import financial_holidays

DAY = timedelta(days=1)
_CLOSED = financial_holidays("NYSE")


@cache
def trading_day_before(day: date) -> date:
    day -= DAY
    while day.weekday() > 4 or day in _CLOSED:
        day -= DAY
    return day


def is_gap(earlier: date, later: date) -> bool:
    """Whether a trading day lies between two days."""
    return trading_day_before(later) > earlier


def unbroken_spans(days: Sequence[date]) -> list[tuple[date, date, int]]:
    """The first day, last day and count of each run of sorted days that misses no trading day."""
    spans: list[tuple[date, date, int]] = []
    for day in days:
        if spans and not is_gap(spans[-1][1], day):
            spans[-1] = (spans[-1][0], day, spans[-1][2] + 1)
        else:
            spans.append((day, day, 1))
    return spans


def trading_day_after(day: date) -> date:
    day += DAY
    while trading_day_before(day + DAY) != day:
        day += DAY
    return day
