"""Whether each of a file's rows is one whole day's bar, and not a week's, a month's, a minute's or half a day's."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from tickerbook.prices.rules.bars import as_date
from tickerbook.prices.rules.history import LONGEST_WEEKEND
from tickerbook.prices.rules.market_hours import OPENS_AT
from tickerbook.prices.rules.screener_bars import Numbers
from tickerbook.prices.rules.screener_rows import Flags
from tickerbook.trading_days import closing_hour, trading_day_after, trading_day_before

FEWEST_STEPS = 2
FEWEST_ROWS_TO_JUDGE = 8  # Of one ticker without its file's others. A thin stock can trade on three Mondays running.
MOSTLY = 0.9
LONGEST_RUN_BY_CHANCE = 25  # Any 26 weeks have a holiday, which moves a stock that trades every fifth day off its beat.
ROWS_IN_A_DAY = 3  # More than this in most days are parts of those days.
# Midnight, the open and the close in New York, as a file without zones has them if its times are UTC's.
_LABELS_IN_UTC = frozenset({time(4), time(5), time(13, 30), time(14, 30), time(20), time(21)})


def other_period(days: Numbers) -> str | None:
    """What the rows are, such as "weekly", unless they can be daily.

    A thinly traded stock misses days too, but it does not keep to one day of each week or month.
    """
    distinct, counts = np.unique(days, return_counts=True)
    if len(distinct) and np.median(counts) > ROWS_IN_A_DAY:
        return "intraday"
    if (np.diff(distinct) > LONGEST_WEEKEND).sum() < min(LONGEST_RUN_BY_CHANCE, max(FEWEST_STEPS, len(distinct) / 2)):
        return None
    pairs = list(pairwise(map(as_date, distinct.tolist())))
    for period, is_step in _STEPS.items():
        steps = np.array([is_step(earlier, later) for earlier, later in pairs])
        # The first and last rows can be of a part of their period, and Yahoo adds one for the latest day.
        inner = steps[int(not steps[0]) : len(steps) - int(not steps[-1])]
        longest_run = np.bincount(np.cumsum(~steps), weights=steps).max()
        if (len(inner) >= FEWEST_STEPS and inner.mean() >= MOSTLY) or longest_run > LONGEST_RUN_BY_CHANCE:
            return period
    return None


def are_unfinished(days: Sequence[date], times: Sequence[time | None], saved_at: datetime) -> Flags:
    """The rows that hold a price from the middle of their day.

    Many files stamp every bar with a label, such as the open's 09:30. A live row has the time of its last trade
    instead. A file that was saved before a day's close cannot have that close either.
    """
    is_early = saved_at.time() < closing_hour(saved_at.date())
    flags = np.array([is_early and day == saved_at.date() for day in days], dtype=bool)
    counts = Counter(moment.replace(tzinfo=None) for moment in times if moment)
    labels = {moment for moment, count in counts.items() if count > 1 and moment.minute % 30 == moment.second == 0}
    odd = {place: at for place, at in enumerate(times) if at and at.replace(tzinfo=None) not in labels}
    if len(odd) > len(days) / 2:  # Each row has its last trade's time, which in a thin stock can be early.
        last_day = max(days)
        odd = {place: moment for place, moment in odd.items() if days[place] == last_day}
    for place, moment in odd.items():
        in_new_york = moment.replace(tzinfo=None)
        if not moment.tzinfo and labels and labels <= _LABELS_IN_UTC:
            in_utc = datetime.combine(days[place], moment, ZoneInfo("UTC"))
            in_new_york = in_utc.astimezone(ZoneInfo("America/New_York")).time()
        flags[place] |= OPENS_AT < in_new_york < closing_hour(days[place])
    return flags


def _is_a_week(earlier: date, later: date) -> bool:
    if later - earlier in (timedelta(weeks=1), timedelta(weeks=2)):
        return True
    return _week(later) - _week(earlier) == 1 and _are_at_one_edge(earlier, later, _week)


def _is_some_months(*counts: int) -> Callable[[date, date], bool]:
    def is_step(earlier: date, later: date) -> bool:
        is_in_step = earlier.day == later.day or _are_at_one_edge(earlier, later, _month)
        return _month(later) - _month(earlier) in counts and is_in_step

    return is_step


def _are_at_one_edge(earlier: date, later: date, period_of: Callable[[date], int]) -> bool:
    """Whether both days begin their period's trading, or both end it."""
    return any(
        all(period_of(neighbour(day)) != period_of(day) for day in (earlier, later))
        for neighbour in (trading_day_before, trading_day_after)
    )


def _week(day: date) -> int:
    return day.toordinal() // 7  # From Sunday, by which some files date a week.


def _month(day: date) -> int:
    return day.year * 12 + day.month


# A step can skip periods, as where the rows that are dated on a weekend or a holiday have been dropped.
_STEPS: Mapping[str, Callable[[date, date], bool]] = {
    "weekly": _is_a_week,
    "quarterly": _is_some_months(3),
    "monthly": _is_some_months(1, 2, 3, 4),
    "yearly": _is_some_months(12),
}
