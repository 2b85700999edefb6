"""Whether each row of a user's file is one whole day's bar, and not a week's, a month's, a minute's or half a day's.

A *step* is the distance from one row's day to the next row's. Rows keep a *beat* if many steps in a row are about
equally long. `prices` has a row for each bar, of open, high, low and close.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.bars import CLOSE, Floats, as_date
from tickerbook.prices.rules.history import LONGEST_WEEKEND
from tickerbook.prices.rules.market_hours import OPENS_AT
from tickerbook.trading_days import closing_hour, is_trading_day, trading_day_after, trading_day_before

FEWEST_STEPS = 2  # Of a period's length, before a file is taken to have that period.
FEWEST_ROWS_TO_JUDGE = 8  # Of one ticker without its file's others. A thin stock can trade on three Mondays running.
MOSTLY = 0.9  # The share of all steps that must be of that length.
LONGEST_RUN_BY_CHANCE = 25  # Any 26 weeks have a holiday, which moves a stock that trades every fifth day off its beat.
LONGEST_RUN_OF_MONTHS = 3  # No chance keeps a stock to the first or last day of more months than this.
STEPS_OF_A_BEAT = 16  # So many like steps in a row are no chance either.
# An open lies about a fifth of a bar's range from the last close if a night parts them, and over half if a day does.
A_NIGHTS_MOVE = 0.35
ROWS_IN_A_DAY = 3  # More than this in most days are parts of those days.
# Midnight, the open and the close in New York, as a file without zones has them if its times are UTC's.
_LABELS_IN_UTC = frozenset({time(4), time(5), time(13, 30), time(14, 30), time(20), time(21)})
_PERIOD_BY_MONTHS = {1: "monthly", 3: "quarterly", 12: "yearly"}


def other_period(days: Numbers) -> str | None:
    """The period that the rows' days show, such as "weekly" or "intraday". None if the rows can be daily.

    A thinly traded stock misses days too, but it does not keep to one day of each week or month.
    """
    distinct, counts = np.unique(days, return_counts=True)
    if len(distinct) and np.median(counts) > ROWS_IN_A_DAY:
        return "intraday"
    long_steps = (np.diff(distinct) > LONGEST_WEEKEND).sum()
    if long_steps < min(LONGEST_RUN_OF_MONTHS, max(FEWEST_STEPS, len(distinct) / 2)):
        return None  # Too few for any period, as in most files.
    pairs = list(pairwise(map(as_date, distinct.tolist())))
    for period, is_step in _STEPS.items():
        fits = np.array([(later - earlier).days > 1 and is_step(earlier, later) for earlier, later in pairs])
        longest_run = np.bincount(np.cumsum(~fits), weights=fits).max()
        longest_by_chance = LONGEST_RUN_BY_CHANCE if period == "weekly" else LONGEST_RUN_OF_MONTHS
        if _mostly_fit(fits) or longest_run > longest_by_chance:
            return period
    return None


def _mostly_fit(fits: Flags) -> bool:
    """Whether nearly all the steps fit a period. The first and the last step are not held against it.

    The first and last rows can be of a part of their period, and Yahoo adds a row for the latest day.
    """
    start = 0 if fits[0] else 1
    end = len(fits) if fits[-1] else len(fits) - 1
    judged = fits[start:end]
    return len(judged) >= FEWEST_STEPS and bool(judged.mean() >= MOSTLY)


def longer_period(days: Numbers, prices: Floats) -> str | None:
    """The period of rows whose days alone leave it open, or None if they can be daily. They are sorted, one a day.

    Rows on every fifth trading day are bars of five days, or else a sample of daily bars. In a sample, the days that
    were left out show between each close and the next open.
    """
    if len(days) in (2, 3):
        return _period_of_two_rows(as_date(days[0]), as_date(days[1]), prices[:2])
    is_in_beat = _steps_in_a_beat(days)
    if not is_in_beat.any():
        return None
    if _move_between(prices[:-1][is_in_beat], prices[1:][is_in_beat]) > A_NIGHTS_MOVE:
        return None  # They are a sample of daily bars.
    return "of several days each"


def are_unfinished(days: Sequence[date], times: Sequence[time | None], saved_at: datetime) -> Flags:
    """Which rows hold a price from the middle of their day. `saved_at` is when the file was saved, in New York.

    Many files stamp every bar with a label, such as the open's 09:30. A live row has the time of its last trade
    instead. A file that was saved before a day's close cannot have that close either.
    """
    was_saved_before_close = saved_at.time() < closing_hour(saved_at.date())
    flags = np.array([was_saved_before_close and day == saved_at.date() for day in days], dtype=bool)

    labels = _labels_among(times)
    trade_times = {place: at for place, at in enumerate(times) if at and at.replace(tzinfo=None) not in labels}
    if len(trade_times) > len(days) / 2:
        # Each row has its last trade's time, which in a thin stock can be early. So only the last day is judged.
        last_day = max(days)
        trade_times = {place: moment for place, moment in trade_times.items() if days[place] == last_day}

    is_in_utc = bool(labels) and labels <= _LABELS_IN_UTC
    for place, moment in trade_times.items():
        in_new_york = moment.replace(tzinfo=None)
        if is_in_utc and not moment.tzinfo:
            in_utc = datetime.combine(days[place], moment, ZoneInfo("UTC"))
            in_new_york = in_utc.astimezone(ZoneInfo("America/New_York")).time()
        if OPENS_AT < in_new_york < closing_hour(days[place]):
            flags[place] = True
    return flags


def _labels_among(times: Sequence[time | None]) -> set[time]:
    """The times that only label a bar: those on a whole or half hour that more than one row has."""
    counts = Counter(moment.replace(tzinfo=None) for moment in times if moment)
    return {moment for moment, count in counts.items() if count > 1 and moment.minute in (0, 30) and moment.second == 0}


def _period_of_two_rows(earlier: date, later: date, prices: Floats) -> str | None:
    """The period of two rows that are each on the first trading day of a month, or of a week.

    Many a thin stock trades on two Mondays, so for weeks the second open must also lie near the first close.
    """
    months_apart = _month(later) - _month(earlier)
    if months_apart in _PERIOD_BY_MONTHS and _both_begin(earlier, later, _month):
        return _PERIOD_BY_MONTHS[months_apart]
    are_weeks = _both_begin(earlier, later, _week) and _week(later) - _week(earlier) == 1
    if are_weeks and _move_between(prices[:1], prices[1:]) <= A_NIGHTS_MOVE:
        return "weekly"
    return None


def _steps_in_a_beat(days: Numbers) -> Flags:
    """Which steps from row to row are in a long run of about one length, in trading days or by the calendar."""
    steps = np.diff(days)
    run_length = min(STEPS_OF_A_BEAT, len(steps))
    is_in_beat = np.zeros(len(steps), dtype=bool)
    if len(days) < FEWEST_ROWS_TO_JUDGE:
        return is_in_beat
    has_run_of_long_steps = sliding_window_view(steps > 1, run_length).all(axis=1).any()
    if not has_run_of_long_steps:
        return is_in_beat
    if run_length == STEPS_OF_A_BEAT and np.gcd.reduce(steps) > 1:
        # Bars of two calendar days skip some weekends, so their steps vary, but all are multiples of two.
        return np.ones(len(steps), dtype=bool)

    trading_days_so_far = np.cumsum([False, *(is_trading_day(as_date(day)) for day in range(days[0], days[-1]))])
    steps_in_trading_days = np.diff(trading_days_so_far[days - days[0]])
    for lengths in (steps, steps_in_trading_days):
        runs = sliding_window_view(lengths, run_length)
        shortest = runs.min(axis=1)
        longest = runs.max(axis=1)
        for start in np.flatnonzero((shortest > 1) & (longest < 1.5 * shortest)):
            is_in_beat[start : start + run_length] = True
    return is_in_beat


def _move_between(earlier: Floats, later: Floats) -> float:
    """The usual move from a close to the next open, as a share of the usual range. NaN where there are no opens."""
    opens, highs, lows, _ = later.T
    closes_before = earlier[:, CLOSE]
    moves = np.abs(opens / closes_before - 1)
    ranges = (highs - lows) / closes_before
    is_known = np.isfinite(moves + ranges)
    if not is_known.any():
        return np.nan
    usual_range = np.median(ranges[is_known])
    return float(np.median(moves[is_known]) / usual_range) if usual_range else np.inf


def _is_a_week(earlier: date, later: date) -> bool:
    """Whether two days can date weekly bars: one or two whole weeks apart, or at the same end of two weeks running."""
    if later - earlier in (timedelta(weeks=1), timedelta(weeks=2)):
        return True
    return _week(later) - _week(earlier) == 1 and _are_at_one_edge(earlier, later, _week)


def _is_some_months(*counts: int) -> Callable[[date, date], bool]:
    """Make a test of whether two days are one of these numbers of months apart, and at the same point of the month."""

    def is_step(earlier: date, later: date) -> bool:
        is_in_step = earlier.day == later.day or _are_at_one_edge(earlier, later, _month)
        return _month(later) - _month(earlier) in counts and is_in_step

    return is_step


def _are_at_one_edge(earlier: date, later: date, period_of: Callable[[date], int]) -> bool:
    """Whether both days begin their period's trading, or both end it."""
    if _both_begin(earlier, later, period_of):
        return True
    return all(period_of(trading_day_after(day)) != period_of(day) for day in (earlier, later))


def _both_begin(earlier: date, later: date, period_of: Callable[[date], int]) -> bool:
    """Whether neither day has a trading day before it in its own period."""
    return all(period_of(trading_day_before(day)) != period_of(day) for day in (earlier, later))


def _week(day: date) -> int:
    """A running number for a day's week. Weeks begin on Sunday, by which some files date them."""
    return day.toordinal() // 7


def _month(day: date) -> int:
    """A running number for a day's month."""
    return day.year * 12 + day.month


# A step can skip periods, as where the rows that are dated on a weekend or a holiday have been dropped.
_STEPS: Mapping[str, Callable[[date, date], bool]] = {
    "weekly": _is_a_week,
    "quarterly": _is_some_months(3),
    "monthly": _is_some_months(1, 2, 3, 4),
    "yearly": _is_some_months(12),
}
