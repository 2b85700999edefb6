"""Whether an answer agrees with the bars that are stored. As traded, a close never changes with a later split."""

from math import log
from typing import NamedTuple

import numpy as np

from tickerbook.prices.rules.bars import (
    PRICES,
    Bars,
    History,
    Mark,
    PriceDoubt,
    Rank,
    Served,
    as_date,
    ratios_of,
)

OFF, OFF_THE_SCREENER, FAR_OFF = 0.005, log(1.02), log(1.15)
LONGEST_CORRECTION = 2  # Days in a row.


def are_same(old: Bars, new: Bars, scale: float) -> Bars:
    """Bar by bar, but for the vendor's rounding. A field that the new one lacks is no difference."""
    volume_slack = np.maximum(100 * scale, 0.001 * old["volume"])
    is_same: Bars = (new["volume"] < 0) | (
        (old["volume"] >= 0) & (np.abs(old["volume"] - new["volume"]) <= volume_slack)
    )
    for name in PRICES:
        is_same &= np.isnan(new[name]) | are_same_price(old[name], new[name], scale)
    return is_same


def are_same_price(old: Bars, new: Bars, scale: float = 1) -> Bars:
    is_same: Bars = np.abs(old - new) <= 3e-4 + 1e-6 * scale + 1e-6 * old
    return is_same


def have_same_closes(one: Bars, other: Bars) -> bool:
    """Whether they share days, and agree on most of those."""
    _, own, theirs = np.intersect1d(one["day"], other["day"], assume_unique=True, return_indices=True)
    is_near = np.abs(one["close"][own] - other["close"][theirs]) <= np.maximum(0.0101, OFF * one["close"][own])
    return len(own) > 0 and bool(is_near.mean() > 0.5)


def find_disagreement(history: History, served: Served) -> tuple[PriceDoubt, int] | None:
    """Why the answer is not a correction of a day or two, and the first day from which it agrees again."""
    stored = history.bars
    days, own, theirs = np.intersect1d(stored["day"], served.bars["day"], assume_unique=True, return_indices=True)
    old, new = stored["close"][own], served.bars["close"][theirs]
    factors, is_off = np.log(new / old), np.abs(new - old) > np.maximum(0.0101, OFF * old)
    is_off &= ~stored["is_provisional"][own] | (np.abs(factors) > FAR_OFF)  # A quote yields to a chart.
    # The screener has a day's last sale, which in a thin stock is not quite the official close.
    is_off &= (stored["rank"][own] != Rank.SCREENER) | (np.abs(factors) > OFF_THE_SCREENER)
    if not is_off.any():
        return None
    in_a_row = np.convolve(is_off, np.ones(LONGEST_CORRECTION + 1))[: len(days)] > LONGEST_CORRECTION
    is_wrong = in_a_row | (is_off & (is_off.all() and (len(days) > 1 or abs(factors[0]) > FAR_OFF)))
    for ex_day, ratio in (*ratios_of(history.actions).items(), *ratios_of(served.actions).items()):
        # A split that is dated a day early or late is off by its ratio on that day alone.
        is_wrong |= is_off & (np.abs(days - ex_day) <= 7) & (np.abs(np.abs(factors) - abs(log(ratio))) < OFF)
    if not is_wrong.any():
        return None
    last = np.flatnonzero(is_wrong)[-1]
    first, count = days[np.argmax(is_off)], is_off[: last + 1].sum()
    what = (
        f"{count:,} closes from {as_date(first)} to {as_date(days[last])} are {np.exp(factors[last]):.4g} times "
        "those that are stored"
    )
    return PriceDoubt(int(first), what), int(days[last]) + 1 if last + 1 < len(days) else int(
        served.bars["day"][-1]
    ) + 1


class OtherClose(NamedTuple):
    """A day on which a user's file and a vendor differ."""

    day: int
    users: float
    vendors: float
    is_slip: bool  # The user's is over 2% off, and further from the closes around it than the vendor's is.

    def __str__(self) -> str:
        return f"your close of {as_date(self.day)} is {self.users:.7g}, and the vendor's is {self.vendors:.7g}"


def other_closes(users: Bars, vendors: Bars) -> list[OtherClose]:
    """A day or two may be the user's correction, or a slip of the hand, as 285.36 for MSFT's 258.36."""
    days, own, theirs = np.intersect1d(users["day"], vendors["day"], assume_unique=True, return_indices=True)
    new, old = users["close"][own], vendors["close"][theirs]
    is_far = np.abs(np.log(new / old)) > OFF_THE_SCREENER
    is_off = (np.abs(new - old) > np.maximum(0.0101, OFF * old)) & (is_far | (vendors["rank"][theirs] != Rank.SCREENER))
    steady, is_slip = np.delete(vendors, theirs[is_off]), np.zeros_like(is_off)
    if is_off.any() and len(steady):
        around = np.interp(days, steady["day"], np.log(steady["close"]))
        is_slip = is_far & (np.abs(np.log(new) - around) > np.abs(np.log(old) - around))
    return [
        OtherClose(int(days[at]), float(new[at]), float(old[at]), bool(is_slip[at])) for at in np.flatnonzero(is_off)
    ]


def mark_disputed(bars: Bars, other: Bars) -> Bars:
    """Withhold each return on which another account of those days differs, except between two of a user's bars."""
    _, own, theirs = np.intersect1d(bars["day"], other["day"], assume_unique=True, return_indices=True)
    closes, is_imported = bars["close"][own], bars["rank"][own] == Rank.USERS_FILE
    differs = np.abs(np.diff(np.log(other["close"][theirs] / closes))) > np.maximum(OFF, 0.0101 / closes[1:])
    marked = bars.copy()
    marked["marks"][own[1:][differs & ~(is_imported[1:] & is_imported[:-1])]] |= Mark.SPLIT_IN_DOUBT
    return marked


def are_worse(stored: Bars, places: Bars, closes: Bars) -> Bars:
    """Whether each new close is much further from the undisputed ones around it than the close it would replace."""
    old = stored["close"][places]
    is_far: Bars = np.abs(np.log(closes / old)) >= FAR_OFF
    steady = np.delete(np.arange(len(stored)), places[is_far])
    if not len(steady):
        return np.zeros_like(is_far)
    after = np.searchsorted(steady, places)
    around = stored["close"][steady[np.clip([after - 1, after], 0, len(steady) - 1)]]
    is_worse: Bars = np.abs(np.log(around / closes)).min(axis=0) > np.abs(np.log(around / old)).min(axis=0)
    return is_far & is_worse
