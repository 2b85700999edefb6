"""One ticker's rows of a user's file, as numbers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.agreement import are_same_price
from tickerbook.prices.rules.as_traded import are_junk
from tickerbook.prices.rules.bars import PRICES, Action, ActionKind, Actions, Floats, as_date


@dataclass(frozen=True)
class FileRows:
    lines: Numbers
    days: Numbers
    # Of the columns that the file has, with NaN for a blank. Besides `close` they can be open, high, low, volume,
    # traded_close, adjusted_close, dividend, capital_gain, split, later_splits and distribution.
    values: Mapping[str, Floats]
    is_unfinished: Flags  # The row was written while its day's trading went on.
    shows_fractions: bool  # Some price has over two decimals, so the file does not round to cents.

    @property
    def prices(self) -> Floats:
        """A row a bar, of open, high, low and close."""
        return np.column_stack([self.column(name) for name in PRICES])

    def column(self, name: str) -> Floats:
        return self.values.get(name, np.full(len(self.days), np.nan))

    def take(self, places: Numbers | Flags) -> "FileRows":
        values = {name: column[places] for name, column in self.values.items()}
        return FileRows(self.lines[places], self.days[places], values, self.is_unfinished[places], self.shows_fractions)

    def without_closes(self, places: Flags) -> "FileRows":
        """Such a row is no bar, but its split or dividend still counts."""
        return replace(self, values={**self.values, "close": np.where(places, np.nan, self.values["close"])})


def joined(parts: Sequence[FileRows]) -> FileRows:
    """Only what all the parts have a column of is known for them."""
    names = set.intersection(*(set(part.values) for part in parts)) | {
        name for part in parts for name in part.values if name in (*PRICES, "volume")
    }
    return FileRows(
        np.concatenate([part.lines for part in parts]),
        np.concatenate([part.days for part in parts]),
        {name: np.concatenate([part.column(name) for part in parts]) for name in names},
        np.concatenate([part.is_unfinished for part in parts]),
        all(part.shows_fractions for part in parts),
    )


def one_a_day(rows: FileRows) -> FileRows:
    """Each day's last row that has a close, oldest first."""
    priced = np.flatnonzero(rows.values["close"] > 0)[::-1]
    return rows.take(priced[np.unique(rows.days[priced], return_index=True)[1]])


def without_junk_rows(rows: FileRows) -> FileRows:
    """Yahoo's junk bars are in its downloads too. Closes as traded do move on no volume, at a split or as midpoints."""
    volumes = rows.column("volume")
    if np.array_equal(rows.column("traded_close"), rows.values["close"]) or not (volumes > 0).any():
        return rows
    return rows.take(~are_junk(rows.values["close"], volumes))


def two_closes(rows: FileRows) -> str | None:
    """The first day whose rows disagree, in words."""
    kept, priced = one_a_day(rows), rows.take(rows.values["close"] > 0)
    is_same = are_same_price(kept.values["close"][np.searchsorted(kept.days, priced.days)], priced.values["close"])
    if is_same.all():
        return None
    place = np.argmin(is_same)
    return f"{as_date(priced.days[place])} has two different closes, one on line {priced.lines[place]}"


def listed_actions(rows: FileRows) -> Actions:
    """A day with two payments can have a row for each. A row that merely comes twice counts once.

    A day without a split has a ratio of 0 in some files, and of 1 in others.
    """
    found = defaultdict[tuple[int, ActionKind], set[tuple[float, float]]](set)
    codes = np.nan_to_num(rows.column("distribution"))
    kinds: dict[str, ActionKind] = {"split": "ratio", "dividend": "dividend", "capital_gain": "capital_gain"}
    for name, kind in kinds.items():
        values = rows.column(name)
        for place in np.flatnonzero((values > 0) & ((values != 1) | (kind != "ratio"))):
            found[int(rows.days[place]), kind].add((float(codes[place]), float(values[place])))
    actions = {}
    for (day, kind), distinct in found.items():
        amounts = [value for _, value in distinct]
        actions[day, kind] = Action(_exact_ratio(float(np.prod(amounts))) if kind == "ratio" else sum(amounts))
    return actions


def _exact_ratio(ratio: float) -> float:
    """A file writes 1 for 3 as 0.33333, and 4 for 3 as 1.3333."""
    for old in range(1, 5) if ratio > 1 else ():
        if abs(round(ratio * old) / old - ratio) < 5.1e-5:
            return round(ratio * old) / old
    for new in range(1, 5) if ratio < 1 else ():
        if abs(new / round(new / ratio) - ratio) < min(5.1e-5, ratio / 500):
            return new / round(new / ratio)
    return ratio
