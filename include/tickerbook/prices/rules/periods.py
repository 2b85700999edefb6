"""Whether each of a file's rows is one whole day's bar, and not a week's, a month's, a minute's or half a day's."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.bars import Floats, as_date
from tickerbook.prices.rules.history import LONGEST_WEEKEND
from tickerbook.prices.rules.market_hours import OPENS_AT
from tickerbook.trading_days import closing_hour, is_trading_day, trading_day_after, trading_day_before

FEWEST_STEPS = 2
FEWEST_ROWS_TO_JUDGE = 8  # Of one ticker without its file's others. A thin stock can trade on three Mondays running.
MOSTLY = 0.9
LONGEST_RUN_BY_CHANCE = 25  # Any 26 weeks have a holiday, which moves a stock that trades every fifth day off its beat.
LONGEST_RUN_OF_MONTHS = 3  # No chance keeps a stock to the first or last day of more months than this.
STEPS_OF_A_BEAT = 16  # So many like steps in a row are no chance either.
# An open lies about a fifth of a bar's range from the last close if a night parts them, and over half if a day does.
A_NIGHTS_MOVE = 0.35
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
    if (np.diff(distinct) > LONGEST_WEEKEND).sum() < min(LONGEST_RUN_OF_MONTHS, max(FEWEST_STEPS, len(distinct) / 2)):
        return None
    pairs = list(pairwise(map(as_date, distinct.tolist())))
    for period, is_step in _STEPS.items():
        steps = np.array([(later - earlier).days > 1 and is_step(earlier, later) for earlier, later in pairs])
        # The first and last rows can be of a part of their period, and Yahoo adds one for the latest day.
        inner = steps[int(not steps[0]) : len(steps) - int(not steps[-1])]
        longest_run = np.bincount(np.cumsum(~steps), weights=steps).max()
        by_chance = LONGEST_RUN_BY_CHANCE if period == "weekly" else LONGEST_RUN_OF_MONTHS
        if (len(inner) >= FEWEST_STEPS and inner.mean() >= MOSTLY) or longest_run > by_chance:
            return period
    return None


def longer_period(days: Numbers, prices: Floats) -> str | None:
    """What the rows are, where their days alone leave that open. They are one a day, oldest first.

    Rows on every fifth trading day are bars of five days, or else a sample of daily bars. In a sample, the days that
    were left out show between each close and the next open.
    """
    if len(days) in (2, 3):
        return _of_two_rows(as_date(days[0]), as_date(days[1]), prices[:2])
    is_in_beat = _steps_in_a_beat(days)
    if is_in_beat.any() and not _move_between(prices[:-1][is_in_beat], prices[1:][is_in_beat]) > A_NIGHTS_MOVE:
        return "of several days each"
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


def _of_two_rows(earlier: date, later: date, prices: Floats) -> str | None:
    """Two rows that each begin their period. Many a thin stock trades on two Mondays, so weeks need their prices."""

    def begin(period_of: Callable[[date], int]) -> bool:
        return all(period_of(trading_day_before(day)) != period_of(day) for day in (earlier, later))

    if begin(_month) and (period := {1: "monthly", 3: "quarterly", 12: "yearly"}.get(_month(later) - _month(earlier))):
        return period
    are_weeks = begin(_week) and _week(later) - _week(earlier) == 1
    return "weekly" if are_weeks and _move_between(prices[:1], prices[1:]) <= A_NIGHTS_MOVE else None


def _steps_in_a_beat(days: Numbers) -> Flags:
    """Which steps from row to row are in a long run of about one length, in trading days or by the calendar."""
    steps = np.diff(days)
    width, is_in_beat = min(STEPS_OF_A_BEAT, len(steps)), np.zeros(len(steps), dtype=bool)
    if len(days) < FEWEST_ROWS_TO_JUDGE or not sliding_window_view(steps > 1, width).all(axis=1).any():
        return is_in_beat
    if width == STEPS_OF_A_BEAT and np.gcd.reduce(steps) > 1:  # Bars of two calendar days skip some weekends.
        return ~is_in_beat
    traded_before = np.cumsum([False, *(is_trading_day(as_date(day)) for day in range(days[0], days[-1]))])
    for lengths in (steps, np.diff(traded_before[days - days[0]])):
        runs = sliding_window_view(lengths, width)
        for start in np.flatnonzero((runs.min(axis=1) > 1) & (runs.max(axis=1) < 1.5 * runs.min(axis=1))):
            is_in_beat[start : start + width] = True
    return is_in_beat


def _move_between(earlier: Floats, later: Floats) -> float:
    """The usual move from a close to the next open, as a share of the usual range. NaN where there are no opens."""
    opens, highs, lows, _ = later.T
    moves, ranges = np.abs(opens / earlier[:, 3] - 1), (highs - lows) / earlier[:, 3]
    if not (is_known := np.isfinite(moves + ranges)).any():
        return np.nan
    usual_range = np.median(ranges[is_known])
    return float(np.median(moves[is_known]) / usual_range) if usual_range else np.inf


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
