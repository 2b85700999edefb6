"""Bars and actions. A security has thousands of bars, so they are an array, with a day as a number."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import IntEnum
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Bars = NDArray[Any]  # Of `BAR`, oldest first and one a day.
Floats = NDArray[np.float64]
PRICES = ("open", "high", "low", "close")
STORED_BAR = np.dtype(
    [
        *((name, "f8") for name in (*PRICES, "base")),
        *(("volume", "i8"), ("day", "i4"), ("pull_id", "i4"), ("source", "i2"), ("marks", "i2")),
    ]
)
BAR = np.dtype([*STORED_BAR.descr, ("rank", "i2"), ("is_provisional", "?")])  # The last two are those of its source.
NO_VOLUME = -1
DAY_ZERO = date(2000, 1, 1)  # PostgreSQL's.


class Rank(IntEnum):
    """A bar of a higher rank replaces one of a lower. A source may stand between two of these."""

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
    """Bits of `marks`, stored too. The first five make a bar's returns null, and the next two its total one."""

    FIRST_BAR = 1
    SPLIT_IN_DOUBT = 2
    UNCONFIRMED_JUMP = 4
    UNEXPLAINED_JUMP = 8
    GAP = 16
    DIVIDEND_IN_DOUBT = 32
    DIVIDENDS_UNKNOWN = 64
    ACCEPTED = 128  # An operator has vouched for it.
    RESTATED_BEFORE = 256  # Its quote's previous close is not the one that we hold.
    DIVIDEND_DROPPED = 512  # The last answer lacks a dividend that its vendor had listed, or gives no usable amount.
    CONFIRMED = 1024  # The screener bears its move out, so it is no missing split.
    CLOSE_DISPUTED = 2048  # The screener has another close, or its ticks show it to be adjusted.
    MOVE_DISPUTED = 4096  # The screener has another move. It sets UNEXPLAINED_JUMP, and so makes the returns null.
    INFERRED = 8192  # The screener lacks its day, and its close is worked out from the next day's change.
    IN_A_CRASH = 16384  # It fell on a day when the whole market crashed.


ActionKind = Literal["ratio", "dividend", "capital_gain"]


class Action(NamedTuple):
    value: float
    source: int = 0
    pull_id: int = 0
    rank: int = 0  # That of its source.


Actions = Mapping[tuple[int, ActionKind], Action]  # By ex-day and kind.


class PriceDoubt(NamedTuple):
    day: int
    what: str


@dataclass(frozen=True)
class History:
    """What is stored of a security, or its part from some bars before a day on."""

    bars: Bars = field(default_factory=lambda: no_bars())
    actions: Actions = field(default_factory=dict)
    doubt: PriceDoubt | None = None  # Of a vendor's last answer.
    dispute: PriceDoubt | None = None  # Between the screener and another source.


@dataclass(frozen=True)
class Served:
    """One answer about one security, as traded."""

    bars: Bars
    actions: Actions
    doubt: PriceDoubt | None = None  # The bars before its day cannot be believed.
    has_dividends: bool = True  # False where it says nothing of them.
    has_splits: bool = True  # Likewise.
    scale: float = 1  # The most by which undoing its splits has magnified its rounding.
    # The ex-days of the dividends that it gives in another currency, or in an amount that cannot be believed.
    unknown_dividends: frozenset[int] = frozenset()


def no_bars(count: int = 0) -> Bars:
    return np.zeros(count, BAR)


def day_number(day: date) -> int:
    return (day - DAY_ZERO).days


def as_date(number: int) -> date:
    return DAY_ZERO + timedelta(days=int(number))


def ratios_of(actions: Actions) -> dict[int, float]:
    return {day: action.value for (day, kind), action in sorted(actions.items()) if kind == "ratio"}


def sort_of_doubt(what: str) -> str:
    """A doubt's words without its days and figures, which securities with the same fault have in common."""
    return re.sub(r"\d[\d.,e+-]*", "N", what)


def copy_of(records: Bars) -> Bars:
    """numpy's own copy goes field by field, and is several times slower."""
    return records.view(f"V{records.itemsize}").copy().view(records.dtype)


def is_plain(ratio: float) -> bool:
    """A split is 3 for 2 or 1 for 50. A spin-off or a rights issue poses as one of 1,032 for 1,000."""
    size = max(ratio, 1 / ratio)
    return abs(Fraction(size).limit_denominator(20) / size - 1) < 1e-5


def is_split(action: Action) -> bool:
    """Whether a ratio changes the share count. An inferred one is rounded, so that a payout can look like 19 for 5."""
    if action.rank == Rank.SCREENER and action.value > 1:
        return any(abs(action.value * old - round(action.value * old)) < 1e-5 for old in (1, 2, 3, 4))
    return is_plain(action.value)


def spelt_ratio(ratio: float) -> str:
    return f"{ratio:g} for 1" if ratio > 1 else f"1 for {1 / ratio:g}"
