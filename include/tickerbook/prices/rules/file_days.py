"""Whether a file's rows are dated on the days of their bars.

A change of time zone can move every date. New York's midnight is 21:00 of the day before on a machine in California, so
each row then has the next day's close. The market's calendar shows that: there are rows on Sundays and none on Fridays.
"""

from collections.abc import Collection
from datetime import time
from functools import cache

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.agreement import are_same_price
from tickerbook.prices.rules.bars import Bars, Floats, as_date
from tickerbook.trading_days import is_trading_day

ADVICE = "Write each date as its trading day in New York, without a time"
_SHIFTS = {1: "a day early", -1: "a day late"}  # By the days that must be added to a date.
STRETCH, FEWEST_IN_A_STRETCH = 20, 4  # Rows, and those of them that are on closed days.
FEWEST_TO_MISS_A_WEEKDAY = 60  # Rows. By chance, one thin stock in 600,000 would have no Friday among so many.
EVENING = time(18)


def misdating(days: Numbers, closes: Floats) -> str | None:
    """How the dates are off, in words. The rows are one a day, oldest first.

    Only a part of a file may be off: London's midnight is on the day before in UTC, but only in summer.
    """
    is_closed = ~_are_open(days)
    # A row that repeats the close before it merely fills a weekend or a holiday.
    is_stray = is_closed & (np.diff(closes, prepend=np.nan) != 0)
    if not is_stray.any():
        return _missing_weekday(days)
    for shift, how in _SHIFTS.items():
        would_be_closed = ~_are_open(days + shift)
        is_off_in_part = (_in_stretches(is_stray) >= FEWEST_IN_A_STRETCH) & (_in_stretches(would_be_closed) == 0)
        if would_be_closed.sum() <= is_stray.sum() / 4 or is_off_in_part.any():
            example = as_date(days[np.argmax(is_stray)])
            return f"its dates seem to be {how}, since it has bars on closed days, such as {example:%A} {example}"
    return None


def are_evenings(times: Collection[time]) -> bool:
    """Whether the rows' times can all be a midnight, as it is seen from further west."""
    return bool(times) and all(at.replace(tzinfo=None) >= EVENING and at.minute == at.second == 0 for at in times)


def may_be_eves(days: Numbers) -> bool:
    """Whether each row can be of the day after. One Friday shows that they are not."""
    return bool(_are_open(days + 1).all())


def misdating_against(stored: Bars, days: Numbers, closes: Floats) -> str | None:
    """Whether most closes are those that are stored for the next trading day, or for the one before."""
    _, own, theirs = np.intersect1d(days, stored["day"], assume_unique=True, return_indices=True)
    known = np.concatenate([stored["close"], [np.nan]])  # The first and the last bar each lack one neighbour.
    differs = ~are_same_price(known[theirs], closes[own])
    for shift, how in _SHIFTS.items():
        count = (differs & are_same_price(known[theirs + shift], closes[own])).sum()
        if count > max(1, len(own) / 2):
            return f"its dates seem to be {how}, since {count:,} of its closes are stored for the neighbouring day"
    return None


def _missing_weekday(days: Numbers) -> str | None:
    """What is left of such a file once its rows on closed days have been dropped."""
    if len(days) < FEWEST_TO_MISS_A_WEEKDAY:
        return None
    counts = np.bincount((days + as_date(0).weekday()) % 7, minlength=5)[:5]
    if np.count_nonzero(counts > len(days) / 8) < 4:
        return None
    monday, *_, friday = counts
    if not friday:
        return f"its dates seem to be {_SHIFTS[1]}, since none is a Friday"
    return None if monday else f"its dates seem to be {_SHIFTS[-1]}, since none is a Monday"


def _in_stretches(flags: Flags) -> Numbers:
    """How many are set in each run of rows."""
    return np.convolve(flags.astype(int), np.ones(STRETCH, dtype=int), "valid")


def _are_open(days: Numbers) -> Flags:
    return np.fromiter(map(_is_open, days.tolist()), dtype=bool, count=len(days))


@cache
def _is_open(day: int) -> bool:
    return is_trading_day(as_date(day))
