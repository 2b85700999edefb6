"""Whether an answer agrees with the bars that are stored.

Bars are stored as traded, so a later split never changes a close. Two accounts of one day should therefore be equal,
but for rounding and a vendor's rare correction. A quote is an evening's provisional bar, and the screener is Nasdaq's
daily list of last sales.
"""

from math import log
from typing import NamedTuple

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.bars import (
    OHLC,
    Bars,
    Floats,
    History,
    Mark,
    PriceAnswer,
    PriceDoubt,
    Rank,
    as_date,
    ratios_of,
    shared_places,
)

ONE_CENT_APART = 0.0101  # A cent, and a little for the error of floats. Closes within this never differ.
CLOSE_TOLERANCE = 0.005  # Nor do closes within this share of each other.
# The next two are logs of the ratio of two closes.
# The screener has a day's last sale, which in a thin stock is not quite the official close.
SCREENER_TOLERANCE = log(1.02)
FAR_OFF = log(1.15)  # More than a late trade or a correction explains.
PRICE_NOISE = 3e-4  # Dollars. A price that is recovered from an adjusted one can be this far off.
LONGEST_CORRECTION = 2  # Days in a row. More closes than this that differ are a fault, and no correction.
MISDATED_SPLIT_DAYS = 7  # How far from its ex-day a vendor may have applied a split.


class Disagreement(NamedTuple):
    doubt: PriceDoubt
    agrees_from: int  # The day after the last wrong close, or after the answer's end if it never agrees again.


def are_same(old: Bars, new: Bars, scale: float) -> Flags:
    """For each pair of bars, whether they are equal but for rounding. A field that the new one lacks is no difference.

    `scale` is by how much undoing splits has magnified the new bars' rounding. Vendors round volumes to hundreds.
    """
    volume_slack = np.maximum(100 * scale, 0.001 * old["volume"])
    has_same_volume = (old["volume"] >= 0) & (np.abs(old["volume"] - new["volume"]) <= volume_slack)
    is_same: Flags = (new["volume"] < 0) | has_same_volume
    for name in OHLC:
        is_same &= np.isnan(new[name]) | are_same_price(old[name], new[name], scale)
    return is_same


def are_same_price(old: Floats, new: Floats | float, scale: float = 1) -> Flags:
    """For each pair of prices, whether they are equal but for rounding, which may be magnified `scale` times."""
    is_same: Flags = np.abs(old - new) <= PRICE_NOISE + 1e-6 * scale + 1e-6 * old
    return is_same


def have_same_closes(one: Bars, other: Bars) -> bool:
    """Whether two sets of bars share some days, and agree on the close of most of those."""
    in_one, in_other = shared_places(one["day"], other["day"])
    closes = one["close"][in_one]
    is_near = np.abs(closes - other["close"][in_other]) <= _tolerance_of(closes)
    return len(closes) > 0 and bool(is_near.mean() > 0.5)


def find_disagreement(history: History, answer: PriceAnswer) -> Disagreement | None:
    """Find where an answer's closes differ from the stored ones by more than a correction of a day or two would."""
    stored = history.bars
    in_stored, in_answer = shared_places(stored["day"], answer.bars["day"])
    days = stored["day"][in_stored]
    old = stored["close"][in_stored]
    new = answer.bars["close"][in_answer]
    log_factors = np.log(new / old)

    is_off = np.abs(new - old) > _tolerance_of(old)
    # A quote and the screener are less exact than a history, so they must be further off to count.
    is_off &= ~stored["is_provisional"][in_stored] | (np.abs(log_factors) > FAR_OFF)
    is_off &= (stored["rank"][in_stored] != Rank.SCREENER) | (np.abs(log_factors) > SCREENER_TOLERANCE)
    if not is_off.any():
        return None
    splits = [*ratios_of(history.actions).items(), *ratios_of(answer.actions).items()]
    is_wrong = _are_no_corrections(days, is_off, log_factors, splits)
    if not is_wrong.any():
        return None

    first_day = days[np.argmax(is_off)]
    last = np.flatnonzero(is_wrong)[-1]
    count = is_off[: last + 1].sum()
    what = (
        f"{count:,} closes from {as_date(first_day)} to {as_date(days[last])} are {np.exp(log_factors[last]):.4g} "
        "times those that are stored"
    )
    agrees_again = last + 1 < len(days)
    last_wrong_day = days[last] if agrees_again else answer.bars["day"][-1]
    return Disagreement(PriceDoubt(int(first_day), what), agrees_from=int(last_wrong_day) + 1)


def _tolerance_of(closes: Floats) -> Floats:
    """The dollars by which another source may differ from each close, and still agree with it."""
    return np.maximum(ONE_CENT_APART, CLOSE_TOLERANCE * closes)


def _are_no_corrections(days: Numbers, is_off: Flags, log_factors: Floats, splits: list[tuple[int, float]]) -> Flags:
    """Which of the closes that are off cannot be a vendor's corrections. `splits` are ex-days with their ratios."""
    # With every shared day off, nothing ties the answer to the stored bars. A single such day must be far off.
    if is_off.all() and (len(days) > 1 or abs(log_factors[0]) > FAR_OFF):
        return is_off
    off_among_last_days = np.convolve(is_off, np.ones(LONGEST_CORRECTION + 1))[: len(days)]
    is_wrong: Flags = off_among_last_days > LONGEST_CORRECTION
    for ex_day, ratio in splits:
        # A split that is dated a day early or late is off by its ratio on that day alone.
        is_off_by_the_ratio = np.abs(np.abs(log_factors) - abs(log(ratio))) < CLOSE_TOLERANCE
        is_wrong |= is_off & is_off_by_the_ratio & (np.abs(days - ex_day) <= MISDATED_SPLIT_DAYS)
    return is_wrong


class OtherClose(NamedTuple):
    """A day on which a user's file and a vendor differ."""

    day: int
    users: float
    vendors: float
    is_slip: bool  # The user's is over 2% off, and further from the closes around it than the vendor's is.

    def __str__(self) -> str:
        return f"your close of {as_date(self.day)} is {self.users:.7g}, and the vendor's is {self.vendors:.7g}"


def other_closes(users: Bars, vendors: Bars) -> list[OtherClose]:
    """List the days on which a user's close differs from a vendor's, and say which look mistyped.

    A day or two may be the user's correction, or a slip of the hand, as 285.36 for MSFT's 258.36.
    """
    in_users, in_vendors = shared_places(users["day"], vendors["day"])
    days = users["day"][in_users]
    new = users["close"][in_users]
    old = vendors["close"][in_vendors]
    is_far = np.abs(np.log(new / old)) > SCREENER_TOLERANCE
    is_from_screener = vendors["rank"][in_vendors] == Rank.SCREENER
    is_off = (np.abs(new - old) > _tolerance_of(old)) & (is_far | ~is_from_screener)

    undisputed = np.delete(vendors, in_vendors[is_off])
    is_slip = np.zeros_like(is_off)
    if is_off.any() and len(undisputed):
        expected = np.interp(days, undisputed["day"], np.log(undisputed["close"]))
        is_slip = is_far & (np.abs(np.log(new) - expected) > np.abs(np.log(old) - expected))
    return [
        OtherClose(int(days[at]), float(new[at]), float(old[at]), bool(is_slip[at])) for at in np.flatnonzero(is_off)
    ]


def mark_disputed(bars: Bars, other: Bars) -> Bars:
    """Withhold each return on which another account of those days differs, except between two of a user's bars."""
    in_bars, in_other = shared_places(bars["day"], other["day"])
    closes = bars["close"][in_bars]
    # The two have the same return wherever the ratio of their closes stays as it was on the day before.
    change_of_ratio = np.abs(np.diff(np.log(other["close"][in_other] / closes)))
    differs = change_of_ratio > np.maximum(CLOSE_TOLERANCE, ONE_CENT_APART / closes[1:])
    is_imported = bars["rank"][in_bars] == Rank.USERS_FILE
    is_within_a_file = is_imported[1:] & is_imported[:-1]
    marked = bars.copy()
    marked["marks"][in_bars[1:][differs & ~is_within_a_file]] |= Mark.SPLIT_IN_DOUBT
    return marked


def are_worse(stored: Bars, places: Numbers, closes: Floats) -> Flags:
    """For new closes that would replace the stored ones at `places`, whether each looks like the wrong one of the two.

    It does if it is far from the stored close, and is also further than that from the nearest undisputed closes.
    """
    old = stored["close"][places]
    is_far: Flags = np.abs(np.log(closes / old)) >= FAR_OFF
    undisputed = np.delete(np.arange(len(stored)), places[is_far])
    if not len(undisputed):
        return np.zeros_like(is_far)
    after = np.searchsorted(undisputed, places)
    # Two rows: the undisputed close before each place, and the one after it.
    neighbours = stored["close"][undisputed[np.clip([after - 1, after], 0, len(undisputed) - 1)]]
    new_distance = np.abs(np.log(neighbours / closes)).min(axis=0)
    old_distance = np.abs(np.log(neighbours / old)).min(axis=0)
    is_worse: Flags = is_far & (new_distance > old_distance)
    return is_worse
