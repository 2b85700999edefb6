"""A steady share count from the screener's, which is wrong for days on both sides of a split."""

from math import log
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tickerbook.prices.rules.bars import DAY_ZERO, Actions, Floats, is_plain, ratios_of
from tickerbook.prices.rules.screener_bars import Numbers, Screened

USUAL_OVER = 21  # Bars. A count that has leapt is believed once it has lasted for half of these.
LEAP = log(1.2)
WRONG_FOR = 45  # The days after a split for which a count that is off by its ratio is not believed at all.
CHANGE = 0.0005  # The count is a rounded market value over a price, so it wavers by less than this.
Counts = NDArray[Any]
COUNT = np.dtype([("day", "i4"), ("shares", "f8")])


def share_counts(screened: Screened, actions: Actions) -> Counts:
    """The count on each day when it changed, and on each month's first bar. No day's count depends on a later day.

    AMZN had 509 million shares until its 20 for 1, 203 billion on that day, and then 10.2 billion. SHOP had its new
    count days before it split.
    """
    is_known = screened.shares > 0
    days, given = screened.bars["day"][is_known], screened.shares[is_known]
    # A spin-off changes no share count. A ratio that raises the price is a reverse split, however odd.
    splits = {day: ratio for day, ratio in ratios_of(actions).items() if is_plain(ratio) or ratio < 1}
    factors = np.append(1, np.cumprod(list(splits.values())))[np.searchsorted(list(splits), days, side="right")]
    shares = _steadied(days, given / factors, splits) * factors
    months = (np.datetime64(DAY_ZERO) + days).astype("M8[M]")
    is_kept = np.ones(len(days), bool)
    is_kept[1:] = (np.abs(shares[1:] / shares[:-1] - 1) > CHANGE) | (months[1:] != months[:-1])
    counts = np.empty(is_kept.sum(), COUNT)
    counts["day"], counts["shares"] = days[is_kept], np.round(shares[is_kept])
    return counts


def _steadied(days: Numbers, counts: Floats, splits: dict[int, float]) -> Floats:
    """`counts` are all in the shares of the first day."""
    if not len(counts) or np.abs(np.diff(np.log(counts))).max(initial=0) < LEAP:
        return counts
    counts = counts.copy()
    for ex_day, ratio in splits.items():
        first, after = np.searchsorted(days, [ex_day, ex_day + WRONG_FOR])
        if first:
            before = np.median(counts[max(0, first - USUAL_OVER) : first])
            is_off_by_the_ratio = np.abs(np.abs(np.log(counts[first:after] / before)) - abs(log(ratio))) < LEAP / 2
            counts[first:after][is_off_by_the_ratio] = before
    padded = np.append(np.full(USUAL_OVER - 1, counts[0]), counts)
    usual = np.partition(sliding_window_view(padded, USUAL_OVER), USUAL_OVER // 2)[:, USUAL_OVER // 2]
    return np.where(np.abs(np.log(counts / usual)) > LEAP, usual, counts)
