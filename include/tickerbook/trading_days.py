"""US trading days."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from functools import cache

from holidays import financial_holidays

DAY = timedelta(days=1)
_CLOSED = financial_holidays("NYSE")
_CLOSES_EARLY = financial_holidays("NYSE", categories=("half_day",))


@cache
def is_trading_day(day: date) -> bool:
    return day.weekday() < 5 and day not in _CLOSED


@cache
def trading_day_before(day: date) -> date:
    day -= DAY
    while not is_trading_day(day):
        day -= DAY
    return day


def closing_hour(day: date) -> time:
    """In New York."""
    return time(13 if day in _CLOSES_EARLY else 16)


def is_gap(earlier: date, later: date) -> bool:
    """Whether a trading day lies between two days."""
    return trading_day_before(later) > earlier


def unbroken_stretches(days: Sequence[date]) -> list[tuple[date, date, int]]:
    """The first day, last day and count of each run of sorted days that misses no trading day."""
    stretches: list[list[date]] = []
    for day in days:
        if stretches and not is_gap(stretches[-1][-1], day):
            stretches[-1].append(day)
        else:
            stretches.append([day])
    return [(stretch[0], stretch[-1], len(stretch)) for stretch in stretches]


def trading_day_after(day: date) -> date:
    day += DAY
    while not is_trading_day(day):
        day += DAY
    return day


def month_end(day: date) -> date:
    """The last trading day of a day's month."""
    return trading_day_before((day.replace(day=28) + 4 * DAY).replace(day=1))
