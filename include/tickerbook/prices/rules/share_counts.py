"""A steady share count from that of Nasdaq's screener, which is wrong for days around a split, and at times for weeks.

The screener's count is its market value over its price. A count *leaps* when it changes by a fifth or more from one bar
to the next, splits aside. The count before a leap is kept until the new one has lasted long enough. A *run* is the bars
from one leap to the next.
"""

from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tickerbook.prices.rules.bars import DAY_ZERO, Actions, Bars, Floats, is_split, only_ratios, ratios_of
from tickerbook.prices.rules.screener_bars import ScreenerSeries

LEAP = log(1.2)
VAST_LEAP = log(1.8)
PROVEN_AFTER = 11  # A count that has leapt is believed on this bar of its run.
IMPLAUSIBLE_FOR = 126  # Bars, or half a year. An implausible count is held back for so long.
LARGE_VALUE = 2e9  # Dollars. A smaller company's count does leap, by a merger with a SPAC or an issue of shares.
USUAL_TURNOVER = 0.007  # The share of a large company that trades on a day.
STALE_FOR = 45  # Days. By then the screener has the new count of a company that has split its shares.
SMALLEST_CHANGE = 0.0005  # The count is a rounded market value over a price, so it wavers by less than this.
ShareCountRows = NDArray[Any]
_COUNT_ROW = np.dtype([("day", "i4"), ("shares", "f8")])


def is_steady(screened: ScreenerSeries, actions: Actions, believed: float | None) -> bool:
    """Whether these days have no split, and no count a leap away from another or from the last `believed` one.

    If so, their counts can be taken as they are. If not, they must be judged with all the days before them.
    """
    counts = screened.shares[screened.shares > 0]
    if believed:
        counts = np.append(counts, believed)
    has_leap = len(counts) > 0 and log(counts.max() / counts.min()) >= LEAP
    return not has_leap and not ratios_of(actions)


def share_counts(screened: ScreenerSeries, actions: Actions) -> ShareCountRows:
    """The count on each day when it changed, and on each month's first bar. No day's count depends on a later day.

    AMZN had 509 million shares until its 20 for 1, 203 billion on that day, and then 10.2 billion. SHOP had its new
    count days before it split. VFC had 32 times its count for three weeks.
    """
    is_known = screened.shares > 0
    days = screened.bars["day"][is_known]
    given = screened.shares[is_known]
    splits = _splits(screened, actions)
    splits_so_far = np.searchsorted(list(splits), days, side="right")
    factors = np.append(1, np.cumprod(list(splits.values())))[splits_so_far]
    without_splits = given / factors
    shares = given
    if len(given) and np.abs(np.diff(np.log(without_splits))).max(initial=0) >= LEAP:
        shares = _steadied(screened.bars.compress(is_known), without_splits, factors, splits) * factors

    months = (np.datetime64(DAY_ZERO) + days).astype("M8[M]")
    is_kept = np.ones(len(days), bool)
    is_kept[1:] = (np.abs(shares[1:] / shares[:-1] - 1) > SMALLEST_CHANGE) | (months[1:] != months[:-1])
    counts = np.empty(is_kept.sum(), _COUNT_ROW)
    counts["day"] = days[is_kept]
    counts["shares"] = np.round(shares[is_kept])
    return counts


def _splits(screened: ScreenerSeries, actions: Actions) -> dict[int, float]:
    """By ex-day, the ratios that change the share count.

    A spin-off changes no count. A ratio that raises the price is a reverse split, however odd. Where a vendor has
    another ratio for a day, the screener's own is the one that its counts follow.
    """
    splits = {}
    for (day, kind), listed in sorted(only_ratios(actions).items()):
        action = screened.actions.get((day, kind), listed)
        if is_split(action) or action.value < 1:
            splits[day] = action.value
    return splits


def _steadied(bars: Bars, counts: Floats, factors: Floats, splits: dict[int, float]) -> Floats:
    """The counts, with the last believed one in the place of each that has leapt and is not yet believed.

    `counts` are all in the shares of the first day. Times `factors`, they are in the shares of their own days.
    """
    starts = np.flatnonzero(np.abs(np.diff(np.log(counts))) >= LEAP) + 1
    ends = [*starts[1:], len(counts)]
    steadied = counts.copy()
    before_the_last_leap = counts[0]
    for start, end in zip(starts, ends, strict=True):
        run = bars[start:end]
        believed = steadied[start - 1]
        count = counts[start]
        if _is_near(count, believed):
            continue
        todays_count, todays_believed = count * factors[start], believed * factors[start]
        # A count that comes back was right all along. It is taken at once, so only its first bar may speak for it.
        if _is_near(count, before_the_last_leap) and _is_plausible(run[:1], todays_count, todays_believed):
            continue
        held_back = _stale_bars(run, count / believed, splits)
        if not held_back:
            held_back = PROVEN_AFTER - 1 if _is_plausible(run, todays_count, todays_believed) else IMPLAUSIBLE_FOR
        steadied[start : min(start + held_back, end)] = believed
        if held_back < len(run):  # The run outlasts the wait, so its count comes to be believed.
            before_the_last_leap = believed
    return steadied


def _is_near(one: float, other: float) -> bool:
    return abs(log(one / other)) < LEAP


def _stale_bars(run: Bars, leap: float, splits: dict[int, float]) -> int:
    """How many of a run's bars to hold back because its count leapt by just a recent split's ratio. 0 if it did not.

    The screener has then missed that split, or applied it twice. After a reverse split, that can last for ever.
    """
    for ex_day, ratio in splits.items():
        is_off_by_the_ratio = abs(abs(log(leap)) - abs(log(ratio))) < LEAP / 2
        if is_off_by_the_ratio and ex_day <= run["day"][0] < ex_day + STALE_FOR:
            return len(run) if ratio < 1 else int(np.searchsorted(run["day"], ex_day + STALE_FOR))
    return 0


def _is_plausible(run: Bars, count: float, believed: float) -> bool:
    """Whether a leap from the `believed` count to a new one can be real.

    A vast leap in a large company's count must make its trading look more usual, as a real merger's does.
    """
    if abs(log(count / believed)) < VAST_LEAP or abs(count - believed) * run["close"][0] < LARGE_VALUE:
        return True
    usual_count = max(1.0, float(np.median(run["volume"][:PROVEN_AFTER]))) / USUAL_TURNOVER
    return abs(log(count / usual_count)) < abs(log(believed / usual_count))
