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
    given = days if isinstance(days, Iterable) and not isinstance(days, str) else [days]
    found = sorted({_closed_day(each) for each in as_days_or_moments(map(_from_numpy, given))})
    if not found:
        raise TickerbookError("A panel needs at least one day.")
    if found[0] < EARLIEST:
        raise TickerbookError(f"{found[0]} is before {EARLIEST.year}.")
    if found[-1] >= trading_day_after(last := last_close()):
        raise TickerbookError(f"{found[-1]} has not closed yet. The last close was on {last}.")
    return found


def _from_numpy(given: Any) -> Any:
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
    return last_finished_day(clock.now().astimezone(clock.NEW_YORK))


def close_of(day: date) -> date:
    """A weekend or a holiday has the close before it."""
    return trading_day_before(day + DAY)


def closing_time(day: date) -> datetime:
    return datetime.combine(close := close_of(day), closing_hour(close), clock.NEW_YORK)


def span_of(day: date, field: Return) -> tuple[date, date]:
    """The closes at which a day's return begins and ends."""
    if field.length > 0:
        return close_of(day), other_end(day, field)
    return other_end(day, field), other_end(day, field._replace(length=-field.skipped))


def trading_days_until(first: date, last: date, days_before: int) -> list[date]:
    """From some trading days before one close to another."""
    for _ in range(days_before):
        first = trading_day_before(first)
    days = [first]
    while days[-1] < last:
        days.append(trading_day_after(days[-1]))
    return days


def other_end(day: date, field: Return) -> date:
    """The close of the same date in another month, or of its last day from a month's last close.

    So the returns of a monthly series of days leave no day out, whether it has months' firsts or their ends.
    """
    close = close_of(day)
    if not field.is_in_months:
        for _ in range(abs(field.length)):
            close = trading_day_after(close) if field.length > 0 else trading_day_before(close)
        return close
    is_month_end = trading_day_after(day).month != day.month
    year, month = divmod(12 * day.year + day.month - 1 + field.length, 12)
    last = calendar.monthrange(year, month + 1)[1]
    return close_of(date(year, month + 1, last if is_month_end else min(day.day, last)))


def period_ends(first: date, last: date | None, period: str) -> list[date]:
    """The last trading day of each day, week, month, quarter or year that has it in a span."""

    def period_of(day: date) -> object:
        quarter, month = (day.year, (day.month - 1) // 3), (day.year, day.month)
        return {"day": day, "week": day.isocalendar()[:2], "month": month, "quarter": quarter, "year": day.year}[period]

    require_in_order(first, last)
    last, days = min(last or date.max, last_close()), []
    day = trading_day_after(min(max(first, EARLIEST), last + DAY) - DAY)
    while day <= last:
        following = trading_day_after(day)
        if period_of(following) != period_of(day):
            days.append(day)
        day = following
    if not days:
        raise TickerbookError(f"No {period} has its last close from {first} to {last}.")
    return days
