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
from tickerbook.prices.rules.bars import Bars, Floats, as_date, shared_places
from tickerbook.trading_days import is_trading_day

DATES_ADVICE = "Write each date as its trading day in New York, without a time"
_SHIFTS = {1: "a day early", -1: "a day late"}  # By the days that must be added to a date.
# A part of a file is misdated where so many rows in a row have so many strays, which are bars on closed days.
ROWS_IN_A_WINDOW = 20
FEWEST_STRAYS_IN_A_WINDOW = 4
FEWEST_TO_MISS_A_WEEKDAY = 60  # Rows. By chance, one thin stock in 600,000 would have no Friday among so many.
EARLIEST_MIDNIGHT = time(18)  # New York's midnight, as Hawaii sees it in summer.


def misdating(days: Numbers, closes: Floats) -> str | None:
    """Say in words how the calendar shows the dates to be a day off, or return None. The rows are sorted, one a day.

    Only a part of a file may be off: London's midnight is on the day before in UTC, but only in summer.
    """
    is_closed = ~_are_open(days)
    # A row that repeats the close before it merely fills a weekend or a holiday.
    is_stray = is_closed & (np.diff(closes, prepend=np.nan) != 0)
    if not is_stray.any():
        return _missing_weekday(days)
    for shift, how in _SHIFTS.items():
        would_be_closed = ~_are_open(days + shift)
        shift_mends_the_file = would_be_closed.sum() <= is_stray.sum() / 4
        has_many_strays = _count_in_windows(is_stray) >= FEWEST_STRAYS_IN_A_WINDOW
        shift_mends_a_part = (has_many_strays & (_count_in_windows(would_be_closed) == 0)).any()
        if shift_mends_the_file or shift_mends_a_part:
            example = as_date(days[np.argmax(is_stray)])
            return f"its dates seem to be {how}, since it has bars on closed days, such as {example:%A} {example}"
    return None


def are_evenings(times: Collection[time]) -> bool:
    """Whether the rows' times can all be a midnight, as it is seen from further west."""
    return bool(times) and all(
        at.replace(tzinfo=None) >= EARLIEST_MIDNIGHT and at.minute == at.second == 0 for at in times
    )


def may_be_a_day_early(days: Numbers) -> bool:
    """Whether the day after each of these is a trading day. One Friday shows that the dates are not a day early."""
    return bool(_are_open(days + 1).all())


def misdating_against(stored: Bars, days: Numbers, closes: Floats) -> str | None:
    """Say in words if most closes are those that are stored for the next trading day, or for the one before."""
    in_file, in_stored = shared_places(days, stored["day"])
    # The first and the last bar each lack one neighbour, and both then pick this NaN.
    stored_closes = np.concatenate([stored["close"], [np.nan]])
    differs = ~are_same_price(stored_closes[in_stored], closes[in_file])
    for shift, how in _SHIFTS.items():
        count = (differs & are_same_price(stored_closes[in_stored + shift], closes[in_file])).sum()
        if count > max(1, len(in_file) / 2):
            return f"its dates seem to be {how}, since {count:,} of its closes are stored for the neighbouring day"
    return None


def _missing_weekday(days: Numbers) -> str | None:
    """Say in words if a long file has no Fridays, or no Mondays.

    That is what is left of a misdated file once someone has dropped its rows on closed days.
    """
    if len(days) < FEWEST_TO_MISS_A_WEEKDAY:
        return None
    weekdays = (days + as_date(0).weekday()) % 7
    counts = np.bincount(weekdays, minlength=5)[:5]
    common_weekdays = np.count_nonzero(counts > len(days) / 8)
    if common_weekdays < 4:  # It is no daily file that lacks just one.
        return None
    mondays, *_, fridays = counts
    if not fridays:
        return "its dates seem to be a day early, since none is a Friday"
    if not mondays:
        return "its dates seem to be a day late, since none is a Monday"
    return None


def _count_in_windows(flags: Flags) -> Numbers:
    """How many flags are set in each run of `ROWS_IN_A_WINDOW` rows."""
    return np.convolve(flags.astype(int), np.ones(ROWS_IN_A_WINDOW, dtype=int), "valid")


def _are_open(days: Numbers) -> Flags:
    """Which of these days are trading days."""
    return np.fromiter(map(_is_open, days.tolist()), dtype=bool, count=len(days))


@cache
def _is_open(day: int) -> bool:
    return is_trading_day(as_date(day))
