"""A steady share count from the screener's, which is wrong for days around a split, and now and then for weeks."""

from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tickerbook.prices.rules.bars import DAY_ZERO, Actions, Bars, Floats, is_split, ratios_of
from tickerbook.prices.rules.screener_bars import ScreenerSeries

LEAP, VAST_LEAP = log(1.2), log(1.8)
# The bars for which a count that has leapt must last before it is believed: as a rule, and where it is implausible.
PROVEN_AFTER, IMPLAUSIBLE_FOR = 11, 126
LARGE_VALUE = 2e9  # Dollars. A smaller company's count does leap, by a merger with a SPAC or an issue of shares.
USUAL_TURNOVER = 0.007  # The share of a large company that trades on a day.
STALE_FOR = 45  # Days. By then the screener has the new count of a company that has split its shares.
CHANGE = 0.0005  # The count is a rounded market value over a price, so it wavers by less than this.
ShareCountRows = NDArray[Any]
COUNT = np.dtype([("day", "i4"), ("shares", "f8")])


def is_steady(screened: ScreenerSeries, actions: Actions, believed: float | None) -> bool:
    """Whether these days' counts can be taken as they are. If not, they are judged by all the days before."""
    given = np.append(screened.shares[screened.shares > 0], [believed] if believed else [])
    has_leap = len(given) > 0 and log(given.max() / given.min()) >= LEAP
    return not (has_leap or ratios_of(actions))


def share_counts(screened: ScreenerSeries, actions: Actions) -> ShareCountRows:
    """The count on each day when it changed, and on each month's first bar. No day's count depends on a later day.

    AMZN had 509 million shares until its 20 for 1, 203 billion on that day, and then 10.2 billion. SHOP had its new
    count days before it split. VFC had 32 times its count for three weeks.
    """
    is_known = screened.shares > 0
    days, given = screened.bars["day"][is_known], screened.shares[is_known]
    splits = _splits(screened, actions)
    factors = np.append(1, np.cumprod(list(splits.values())))[np.searchsorted(list(splits), days, side="right")]
    shares = given
    if len(given) and np.abs(np.diff(np.log(given / factors))).max(initial=0) >= LEAP:
        shares = _steadied(screened.bars.compress(is_known), given / factors, factors, splits) * factors
    months = (np.datetime64(DAY_ZERO) + days).astype("M8[M]")
    is_kept = np.ones(len(days), bool)
    is_kept[1:] = (np.abs(shares[1:] / shares[:-1] - 1) > CHANGE) | (months[1:] != months[:-1])
    counts = np.empty(is_kept.sum(), COUNT)
    counts["day"], counts["shares"] = days[is_kept], np.round(shares[is_kept])
    return counts


def _splits(screened: ScreenerSeries, actions: Actions) -> dict[int, float]:
    """A spin-off changes no count. A ratio that raises the price is a reverse split, however odd.

    Where a vendor has another ratio for a day, the screener's own is the one that its counts follow.
    """
    ratios = {key: screened.actions.get(key, action) for key, action in sorted(actions.items()) if key[1] == "ratio"}
    return {day: action.value for (day, _), action in ratios.items() if is_split(action) or action.value < 1}


def _steadied(bars: Bars, counts: Floats, factors: Floats, splits: dict[int, float]) -> Floats:
    """`counts` are all in the shares of the first day. They are judged run by run, from one leap to the next."""
    starts = np.flatnonzero(np.abs(np.diff(np.log(counts))) >= LEAP) + 1
    steadied, before_the_last_leap = counts.copy(), counts[0]
    for start, end in zip(starts, [*starts[1:], len(counts)], strict=True):
        run, believed, count = bars[start:end], steadied[start - 1], counts[start]
        if _is_near(count, believed):
            continue
        is_plausible = _is_plausible(run, count * factors[start], believed * factors[start])
        if is_plausible and _is_near(count, before_the_last_leap):  # A count that comes back was right all along.
            wait = 0
        else:
            wait = _stale_bars(run, count / believed, splits) or (PROVEN_AFTER - 1 if is_plausible else IMPLAUSIBLE_FOR)
        steadied[start : min(start + wait, end)] = believed
        if 0 < wait < len(run):
            before_the_last_leap = believed
    return steadied


def _is_near(one: float, other: float) -> bool:
    return abs(log(one / other)) < LEAP


def _stale_bars(run: Bars, leap: float, splits: dict[int, float]) -> int:
    """How many of a run's counts are off by a recent split's ratio. After a reverse split, that can last for ever."""
    for ex_day, ratio in splits.items():
        is_off_by_the_ratio = abs(abs(log(leap)) - abs(log(ratio))) < LEAP / 2
        if is_off_by_the_ratio and ex_day <= run["day"][0] < ex_day + STALE_FOR:
            return len(run) if ratio < 1 else int(np.searchsorted(run["day"], ex_day + STALE_FOR))
    return 0


def _is_plausible(run: Bars, count: float, believed: float) -> bool:
    """A vast leap in a large company's count must make its trading look more usual, as a real merger's does."""
    if abs(log(count / believed)) < VAST_LEAP or abs(count - believed) * run["close"][0] < LARGE_VALUE:
        return True
    usual_count = max(1.0, float(np.median(run["volume"][:PROVEN_AFTER]))) / USUAL_TURNOVER
    return abs(log(count / usual_count)) < abs(log(believed / usual_count))
