"""A panel's days, and those on which its returns begin and end."""

import calendar
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

import numpy as np

from tickerbook import clock
from tickerbook.days import Day, as_days_or_moments, require_in_order
from tickerbook.errors import TickerbookError
from tickerbook.panel.fields import Return
from tickerbook.prices.rules.market_hours import last_finished_day
from tickerbook.trading_days import DAY, closing_hour, trading_day_after, trading_day_before

EARLIEST = date(1900, 1, 1)


def read_days(days: Day | Iterable[Any]) -> list[date]:
    """The days that a caller asks for, sorted and each once. A day whose close is still to come is refused."""
    given = days if isinstance(days, Iterable) and not isinstance(days, str) else [days]
    found = sorted({_closed_day(each) for each in as_days_or_moments(map(_from_numpy, given))})
    if not found:
        raise TickerbookError("A panel needs at least one day.")
    if found[0] < EARLIEST:
        raise TickerbookError(f"{found[0]} is before {EARLIEST.year}.")
    last = last_close()
    if found[-1] >= trading_day_after(last):
        raise TickerbookError(f"{found[-1]} has not closed yet. The last close was on {last}.")
    return found


def _from_numpy(given: Any) -> Any:
    """Turn numpy's day into text, and its time into a datetime. Any other value passes as it is."""
    if isinstance(given, np.datetime64):
        return str(given) if np.datetime_data(given.dtype)[0] in "YMD" else given.astype("M8[us]").item()
    return given


def _closed_day(given: date | datetime) -> date:
    """A moment stands for its day in New York, but only once that day has closed."""
    if not isinstance(given, datetime):
        return given
    day = clock.new_york_day(given)
    if given < closing_time(day):
        raise TickerbookError(f"{given} is before that day's close, and a panel's rows are as of the close. Give days.")
    return day


def last_close() -> date:
    """The last trading day that has finished."""
    return last_finished_day(clock.now().astimezone(clock.NEW_YORK))


def close_of(day: date) -> date:
    """The trading day whose close a day is as of: the day itself, or for a weekend or a holiday the one before."""
    return trading_day_before(day + DAY)


def closing_time(day: date) -> datetime:
    """The moment of the close that a day is as of. On the day after Thanksgiving, that is 13:00 in New York."""
    close = close_of(day)
    return datetime.combine(close, closing_hour(close), clock.NEW_YORK)


def ends_of_return(day: date, field: Return) -> tuple[date, date]:
    """The trading days at whose closes a row's return begins and ends. Momentum ends a month before the row's day."""
    if field.is_forward:
        return close_of(day), other_end(day, field)
    skipped_part = field._replace(length=-field.skipped)
    return other_end(day, field), other_end(day, skipped_part)


def trading_days_until(first: date, last: date, days_before: int) -> list[date]:
    """The trading days from `first` to `last`, led by the `days_before` trading days before `first`."""
    for _ in range(days_before):
        first = trading_day_before(first)
    days = [first]
    while days[-1] < last:
        days.append(trading_day_after(days[-1]))
    return days


def other_end(day: date, field: Return) -> date:
    """The trading day that lies a return's length after `day`, or before it for a trailing return."""
    if field.is_in_months:
        return _months_away(day, field.length)
    return _trading_days_away(close_of(day), field.length)


def _trading_days_away(close: date, count: int) -> date:
    step = trading_day_after if count > 0 else trading_day_before
    for _ in range(abs(count)):
        close = step(close)
    return close


def _months_away(day: date, count: int) -> date:
    """The close of the same date in another month. From a month's last close, it is that month's last close.

    A month after Friday 2022-04-29 is May 31, not May 29. So the monthly returns of a series of days leave no day out,
    whether the series has months' firsts or their ends.
    """
    year, months_gone = divmod(12 * day.year + day.month - 1 + count, 12)
    month = months_gone + 1
    _, days_in_month = calendar.monthrange(year, month)
    is_month_end = trading_day_after(day).month != day.month
    if is_month_end:
        return close_of(date(year, month, days_in_month))
    return close_of(date(year, month, min(day.day, days_in_month)))


def period_ends(first: date, last: date | None, period: str) -> list[date]:
    """The days from `first` to `last` that are the last trading day of their week, month, quarter or year.

    With the period `day`, that is every trading day. None is later than the last close.
    """
    require_in_order(first, last)
    last = min(last or date.max, last_close())
    start = min(max(first, EARLIEST), last + DAY)  # Stepping through days far outside the calendar would overflow.
    ends = []
    day = trading_day_after(start - DAY)
    while day <= last:
        following = trading_day_after(day)
        if _period_of(following, period) != _period_of(day, period):
            ends.append(day)
        day = following
    if not ends:
        raise TickerbookError(f"No {period} has its last close from {first} to {last}.")
    return ends


def _period_of(day: date, period: str) -> object:
    """A value that two days share if they lie in the same period."""
    by_period = {
        "day": day,
        "week": (day.isocalendar().year, day.isocalendar().week),
        "month": (day.year, day.month),
        "quarter": (day.year, (day.month - 1) // 3),
        "year": day.year,
    }
    return by_period[period]
