"""One ticker's rows of a user's file, as numbers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.agreement import are_same_price
from tickerbook.prices.rules.as_traded import are_junk
from tickerbook.prices.rules.bars import OHLC, Action, ActionKey, ActionKind, Actions, Floats, as_date

FOUR_DECIMALS = 5.1e-5  # The most by which writing a ratio to four decimals moves it.


@dataclass(frozen=True)
class FileRows:
    lines: Numbers  # Each row's line in its file.
    days: Numbers
    # Of the columns that the file has, with NaN for a blank. Besides `close` they can be open, high, low, volume,
    # traded_close, adjusted_close, dividend, capital_gain, split, later_splits and distribution.
    values: Mapping[str, Floats]
    is_unfinished: Flags  # The row was written while its day's trading went on.
    shows_fractions: bool  # Some price has over two decimals, so the file does not round to cents.

    @property
    def prices(self) -> Floats:
        """A row a bar, of open, high, low and close."""
        return np.column_stack([self.column(name) for name in OHLC])

    def column(self, name: str) -> Floats:
        """A column's values, which are all NaN if the file lacks it."""
        return self.values.get(name, np.full(len(self.days), np.nan))

    def take(self, places: Numbers | Flags) -> "FileRows":
        values = {name: column[places] for name, column in self.values.items()}
        return FileRows(self.lines[places], self.days[places], values, self.is_unfinished[places], self.shows_fractions)

    def without_closes(self, places: Flags) -> "FileRows":
        """Blank the closes of some rows. Such a row is no bar, but its split or dividend still counts."""
        return replace(self, values={**self.values, "close": np.where(places, np.nan, self.values["close"])})


def joined(parts: Sequence[FileRows]) -> FileRows:
    """Join several sets of one security's rows, as from two sheets or under two tickers.

    A column of prices or volumes is kept if any part has it. Any other is kept only if all do, since a blank would say
    that there was no dividend or split, where that is not known.
    """
    columns_of_parts = [set(part.values) for part in parts]
    names = set.intersection(*columns_of_parts) | (set.union(*columns_of_parts) & {*OHLC, "volume"})
    return FileRows(
        np.concatenate([part.lines for part in parts]),
        np.concatenate([part.days for part in parts]),
        {name: np.concatenate([part.column(name) for part in parts]) for name in names},
        np.concatenate([part.is_unfinished for part in parts]),
        all(part.shows_fractions for part in parts),
    )


def one_a_day(rows: FileRows) -> FileRows:
    """Each day's last row that has a close, oldest first."""
    last_first = np.flatnonzero(rows.values["close"] > 0)[::-1]
    _, one_for_each_day = np.unique(rows.days[last_first], return_index=True)
    return rows.take(last_first[one_for_each_day])


def without_junk_rows(rows: FileRows) -> FileRows:
    """Drop the rows whose close moved far on no volume, which Yahoo's downloads have on the ex-day of a split.

    A file of closes as traded keeps them, since those do move on no volume: at a split, or as midpoints of bid and ask.
    So does a file without volumes.
    """
    volumes = rows.column("volume")
    if np.array_equal(rows.column("traded_close"), rows.values["close"]) or not (volumes > 0).any():
        return rows
    return rows.take(~are_junk(rows.values["close"], volumes))


def two_closes(rows: FileRows) -> str | None:
    """Say in words which is the first day that has two rows with different closes, or return None."""
    kept = one_a_day(rows)
    priced = rows.take(rows.values["close"] > 0)
    is_same = are_same_price(kept.values["close"][np.searchsorted(kept.days, priced.days)], priced.values["close"])
    if is_same.all():
        return None
    place = np.argmin(is_same)
    return f"{as_date(priced.days[place])} has two different closes, one on line {priced.lines[place]}"


def listed_actions(rows: FileRows) -> Actions:
    """The splits and payments that a file's columns list.

    A day with two payments can have a row for each, and they are summed. A row that merely comes twice counts once. Two
    equal payments are told apart by their codes of distribution, which CRSP gives.
    """
    codes_and_values = defaultdict[ActionKey, set[tuple[float, float]]](set)
    codes = np.nan_to_num(rows.column("distribution"))
    kinds: dict[str, ActionKind] = {"split": "ratio", "dividend": "dividend", "capital_gain": "capital_gain"}
    for name, kind in kinds.items():
        values = rows.column(name)
        is_action = values > 0
        if kind == "ratio":  # A day without a split has a ratio of 0 in some files, and of 1 in others.
            is_action &= values != 1
        for place in np.flatnonzero(is_action):
            codes_and_values[int(rows.days[place]), kind].add((float(codes[place]), float(values[place])))
    actions: dict[ActionKey, Action] = {}
    for (day, kind), distinct in codes_and_values.items():
        amounts = [value for _, value in distinct]
        if kind == "ratio":
            actions[day, kind] = Action(_exact_ratio(float(np.prod(amounts))))
        else:
            actions[day, kind] = Action(sum(amounts))
    return actions


def _exact_ratio(ratio: float) -> float:
    """The fraction that a rounded ratio stands for. A file writes 1 for 3 as 0.33333, and 4 for 3 as 1.3333."""
    if ratio > 1:
        for old_shares in range(1, 5):
            exact = round(ratio * old_shares) / old_shares
            if abs(exact - ratio) < FOUR_DECIMALS:
                return exact
    elif ratio < 1:
        for new_shares in range(1, 5):
            exact = new_shares / round(new_shares / ratio)
            if abs(exact - ratio) < min(FOUR_DECIMALS, ratio / 500):
                return exact
    return ratio
