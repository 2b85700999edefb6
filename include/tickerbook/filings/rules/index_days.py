"""Which days of EDGAR's index we should hold, and which of them are missing."""

from collections.abc import Collection, Mapping
from datetime import date

from tickerbook.edgar_days import LONGEST_CLOSURE, business_days

# The SEC takes a few filings out of the index when it rebuilds it. An answer that has lost more than this is cut.
MOST_LOST = 0.1


def missing_days(first: date, last: date, held: Collection[date]) -> list[date]:
    """The business days from `first` to `last` whose index we lack.

    Hundreds file on every business day. So where a quarter's file skips a day or two and goes on, EDGAR was closed, and
    those days are not missing.
    """
    missing: list[date] = []
    gap: list[date] = []
    for day in business_days(first, max([last, *held])):
        if day not in held:
            gap.append(day)
            continue
        began_in_another_file = bool(gap) and quarter_of(gap[0]) != quarter_of(day)
        if len(gap) > LONGEST_CLOSURE or began_in_another_file:
            missing += gap
        gap = []
    return [day for day in missing + gap if day <= last]


def quarter_of(day: date) -> date:
    """The first day of a day's quarter."""
    return date(day.year, (day.month - 1) // 3 * 3 + 1, 1)


def is_cut(named: Mapping[date, int], held: Mapping[date, int]) -> bool:
    """Whether a quarter's file has lost filings. `named` and `held` count them by day, in it and in earlier answers.

    The file is in order of CIK. So one that is cut at the end of a line has every day, with fewer filings on each.
    """
    shared_days = named.keys() & held.keys()
    return sum(named[day] for day in shared_days) < (1 - MOST_LOST) * sum(held[day] for day in shared_days)
