"""The types that all the rules of prices share: bars, actions, a security's history, and one answer about it.

A bar is one day's prices, and an action is a split or a payment. A security has thousands of bars, so they are kept in
a numpy array, with each day as its number of days since `DAY_ZERO`. A bar's `base` is the close before it, divided by
any split in between: the price that its return is measured from.

The screener is Nasdaq's daily list of each stock's last sale. It fills the days that other sources lack, and checks the
days that they have.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import IntEnum
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tickerbook.array_types import Flags, Numbers

Bars = NDArray[Any]  # Of `BAR`, oldest first and one a day.
Floats = NDArray[np.float64]
OHLC = ("open", "high", "low", "close")
OPEN_HIGH_LOW = ("open", "high", "low")
OPEN, HIGH, LOW, CLOSE = range(4)  # The columns of a table of prices that has a row for each bar.
STORED_BAR = np.dtype(
    [
        *((name, "f8") for name in (*OHLC, "base")),
        *(("volume", "i8"), ("day", "i4"), ("pull_id", "i4"), ("source", "i2"), ("marks", "i2")),
    ]
)
BAR = np.dtype([*STORED_BAR.descr, ("rank", "i2"), ("is_provisional", "?")])  # The last two are those of its source.
NO_VOLUME = -1
DAY_ZERO = date(2000, 1, 1)  # PostgreSQL counts dates from this day, so a day's number can be copied in as it is.


class Rank(IntEnum):
    """How far a source is trusted. A bar of a higher rank replaces one of a lower.

    A source may have a rank between two of these. `views/49_price_names.sql` has the same names for SQL.
    """

    QUOTE = 10
    SCREENER = 20
    HISTORY = 30
    USERS_FILE = 40


class Origin(NamedTuple):
    """What the rules need to know of a source."""

    id: int  # It is stored with each bar and action, so it never changes and is never used again.
    rank: int
    is_provisional: bool = False  # Its bars lack the day's dividends, and wait for a history to settle them.


class Mark(IntEnum):
    """The bits of a bar's `marks`. They are stored, and `views/49_price_names.sql` has the same names for SQL."""

    FIRST_BAR = 1  # There is no close before it.
    SPLIT_IN_DOUBT = 2  # Its move may hold a split that is misdated, misapplied or disputed.
    UNCONFIRMED_JUMP = 4  # It is an evening's quote that jumped, and no history has confirmed that yet.
    UNEXPLAINED_JUMP = 8  # Its move looks like a split that nobody lists.
    GAP = 16  # No source covers the days before it, in which there may have been a split.
    DIVIDEND_IN_DOUBT = 32  # The cash that went ex on its day is unclear.
    DIVIDENDS_UNKNOWN = 64  # Its source says nothing of dividends.
    ACCEPTED = 128  # An operator has vouched for it.
    RESTATED_BEFORE = 256  # Its quote's previous close is not the one that we hold.
    DIVIDEND_DROPPED = 512  # The last answer lacks a dividend that its vendor had listed, or gives no usable amount.
    CONFIRMED = 1024  # The screener bears its move out, so it is no missing split.
    CLOSE_DISPUTED = 2048  # The screener has another close, or its ticks show it to be adjusted.
    MOVE_DISPUTED = 4096  # The screener has another move. It sets UNEXPLAINED_JUMP, and so makes the returns null.
    INFERRED = 8192  # The screener lacks its day, and its close is worked out from the next day's change.
    IN_A_CRASH = 16384  # It fell on a day when the whole market crashed.


# Any of these makes both of a bar's returns null.
MARKS_OF_NULL_RETURN = Mark.FIRST_BAR | Mark.SPLIT_IN_DOUBT | Mark.UNCONFIRMED_JUMP | Mark.UNEXPLAINED_JUMP | Mark.GAP
# Any of these makes its total return null, even for a reader who takes the price's return where dividends are unknown.
MARKS_OF_DOUBT = MARKS_OF_NULL_RETURN | Mark.DIVIDEND_IN_DOUBT


# A "ratio" is a split or a spin-off. Vendors give both as new shares for one old, and do not say which it is.
ActionKind = Literal["ratio", "dividend", "capital_gain"]
ActionKey = tuple[int, ActionKind]  # The ex-day and the kind.


class Action(NamedTuple):
    value: float  # New shares for one old, or dollars for one share.
    source: int = 0
    pull_id: int = 0
    rank: int = 0  # That of its source.


Actions = Mapping[ActionKey, Action]


class PriceDoubt(NamedTuple):
    day: int
    what: str  # In words for the user.


@dataclass(frozen=True)
class History:
    """A security's stored bars and actions: all of them, or those from some day on."""

    bars: Bars = field(default_factory=lambda: no_bars())
    actions: Actions = field(default_factory=dict)
    doubt: PriceDoubt | None = None  # What could not be believed in the last answer.
    dispute: PriceDoubt | None = None  # Where the screener disagrees with another source.


@dataclass(frozen=True)
class PriceAnswer:
    """What one answer of a vendor, or a user's file, says about one security. Its prices are as traded."""

    bars: Bars
    actions: Actions
    doubt: PriceDoubt | None = None  # The bars before its day cannot be believed.
    has_dividends: bool = True  # False where the answer says nothing of dividends.
    has_splits: bool = True  # False where it says nothing of splits.
    scale: float = 1  # The most by which undoing its splits has magnified its rounding.
    # The ex-days of the dividends that it gives in another currency, or in an amount that cannot be believed.
    unknown_dividends: frozenset[int] = frozenset()


def no_bars(count: int = 0) -> Bars:
    """An array of `count` bars that are all zeros, for the caller to fill."""
    return np.zeros(count, BAR)


def day_number(day: date) -> int:
    return (day - DAY_ZERO).days


def as_date(number: int) -> date:
    return DAY_ZERO + timedelta(days=int(number))


def shared_places(days: Numbers, other_days: Numbers) -> tuple[Numbers, Numbers]:
    """Find the days that both arrays have, and return their places in the first array and in the second."""
    _, places, other_places = np.intersect1d(days, other_days, assume_unique=True, return_indices=True)
    return places, other_places


def are_from_a_history(bars: Bars) -> Flags:
    """Which bars come from a vendor's history, and not from a quote, the screener or a user's file."""
    flags: Flags = (bars["rank"] > Rank.SCREENER) & (bars["rank"] < Rank.USERS_FILE)
    return flags


def ratios_of(actions: Actions) -> dict[int, float]:
    """The ratio of each split or spin-off, by its ex-day, oldest first."""
    return {day: action.value for (day, kind), action in sorted(actions.items()) if kind == "ratio"}


def dividends_of(actions: Actions) -> dict[int, float]:
    """The amount of each dividend, by its ex-day, oldest first."""
    return {day: action.value for (day, kind), action in sorted(actions.items()) if kind == "dividend"}


def only_ratios(actions: Actions) -> dict[ActionKey, Action]:
    return {(day, kind): action for (day, kind), action in actions.items() if kind == "ratio"}


def actions_before(actions: Actions, first_day_left_out: int) -> dict[ActionKey, Action]:
    return {(day, kind): action for (day, kind), action in actions.items() if day < first_day_left_out}


def actions_from(actions: Actions, first_day: int) -> dict[ActionKey, Action]:
    return {(day, kind): action for (day, kind), action in actions.items() if day >= first_day}


def sort_of_doubt(what: str) -> str:
    """A doubt's words without its days and figures, which securities with the same fault have in common."""
    return re.sub(r"\d[\d.,e+-]*", "N", what)


def copy_of(records: Bars) -> Bars:
    """Copy an array of records as plain bytes. numpy's own copy goes field by field, and is several times slower."""
    return records.view(f"V{records.itemsize}").copy().view(records.dtype)


def is_plain_ratio(ratio: float) -> bool:
    """Whether a ratio is a fraction of small whole numbers.

    A split is 3 for 2 or 1 for 50. A spin-off or a rights issue poses as one of 1,032 for 1,000.
    """
    size = max(ratio, 1 / ratio)
    return abs(Fraction(size).limit_denominator(20) / size - 1) < 1e-5


def is_split(action: Action) -> bool:
    """Whether a ratio changes the share count, as a split does and a spin-off does not.

    A ratio that is inferred from the screener has been rounded, so that a large payout can look like 19 for 5. Where
    such a ratio lowers the price, it counts as a split only if it is for at most four old shares.
    """
    if action.rank == Rank.SCREENER and action.value > 1:
        return any(abs(action.value * old - round(action.value * old)) < 1e-5 for old in (1, 2, 3, 4))
    return is_plain_ratio(action.value)


def spelt_ratio(ratio: float) -> str:
    """A ratio in words, such as "20 for 1" or "1 for 50"."""
    return f"{ratio:g} for 1" if ratio > 1 else f"1 for {1 / ratio:g}"
