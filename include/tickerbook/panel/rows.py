"""A piece of a panel's rows. Each is worked out by itself, so a large panel needs little more than its frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from tickerbook.panel.calendar import close_of
from tickerbook.panel.roster import Roster
from tickerbook.timelines import Array

FEWEST_IN_A_PIECE, MOST_IN_A_PIECE = 20_000, 120_000  # Rows. Each piece costs a dozen queries.
PIECES = 16  # With this many, a piece's bars stay in the server's cache from one of its queries to the next.


@dataclass(frozen=True)
class PanelRows:
    """Some of the roster's rows, sorted by security and day. An issuer's classes are all in one piece."""

    roster: Roster
    places: Array  # In the roster's rows.

    @property
    def days(self) -> Sequence[date]:
        return self.roster.days

    @cached_property
    def ids(self) -> Array:
        return np.asarray(self.roster.rows["security_id"][self.places])

    @cached_property
    def day_numbers(self) -> Array:
        """Each row's place in `days`."""
        return np.asarray(self.roster.rows["day_number"][self.places], int)

    @cached_property
    def is_asked_for(self) -> Array:
        return np.asarray(self.roster.rows["is_asked_for"][self.places])

    @cached_property
    def details(self) -> pd.DataFrame:
        """Each row's ticker, name and so on, as on its day. `issuer` is the CIK as a number, or -1."""
        return self.roster.details.take(self.roster.rows["details"][self.places]).reset_index(drop=True)

    @cached_property
    def ciks(self) -> Array:
        """Each row's CIK as a number, or 0 without one."""
        return np.asarray(np.maximum(self.details["issuer"].to_numpy(), 0))

    @cached_property
    def close_days(self) -> Array:
        """The trading day whose close each row is as of."""
        return self.spread([close_of(day) for day in self.days])

    @cached_property
    def securities(self) -> list[int]:
        return list(map(int, pd.unique(self.ids)))

    @cached_property
    def has_classes(self) -> bool:
        """Whether any of its issuers has had several stocks."""
        return bool(self.roster.classes["security_id"].isin(self.securities).any())

    def spread(self, by_day: Sequence[object], dtype: str = "M8[D]") -> Array:
        """From a value for each of the panel's days, a value for each row."""
        return np.take(np.array(by_day, dtype), self.day_numbers)


def pieces_of(roster: Roster, most_securities: int) -> Iterator[PanelRows]:
    """Cut the roster into pieces, never between an issuer's classes. An empty roster gives one empty piece."""
    ids = roster.rows["security_id"]
    size = np.clip(len(ids) // PIECES, FEWEST_IN_A_PIECE, MOST_IN_A_PIECE)
    if len(ids) <= size and len(pd.unique(ids)) <= most_securities:
        yield PanelRows(roster, np.arange(len(ids)))
        return

    # The rows are sorted by security, so each security has one run of them.
    starts = np.flatnonzero(np.diff(ids, prepend=-1))
    ends = np.append(starts[1:], len(ids))
    groups = _group_classes(roster, ids[starts])

    def piece_of(securities: list[int]) -> PanelRows:
        return PanelRows(roster, np.concatenate([np.arange(starts[each], ends[each]) for each in sorted(securities)]))

    taken: list[int] = []
    row_count = 0
    for security in np.argsort(groups, kind="stable").tolist():
        is_full = row_count >= size or len(taken) >= most_securities
        if taken and is_full and groups[security] != groups[taken[-1]]:
            yield piece_of(taken)
            taken, row_count = [], 0
        taken.append(security)
        row_count += ends[security] - starts[security]
    yield piece_of(taken)


def _group_classes(roster: Roster, ids: Array) -> Array:
    """A number for each security, shared by those that have an issuer in common, directly or through another.

    The number is the group's lowest id. It spreads through shared issuers until nothing changes.
    """
    classes = roster.classes.assign(group=roster.classes["security_id"])
    while True:
        lowest_of_issuer = classes.groupby("cik")["group"].transform("min")
        lowest = lowest_of_issuer.groupby(classes["security_id"]).transform("min")
        if lowest.equals(classes["group"]):
            break
        classes["group"] = lowest
    groups = classes.groupby("security_id")["group"].first()
    return np.asarray(groups.reindex(ids).fillna(pd.Series(ids, ids)).to_numpy("int64"))
