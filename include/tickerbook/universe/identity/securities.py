"""Securities and their eras, as the rules of any catalog decide them, and how stored ids are matched to them.

An *era* is the time for which a security had one ticker. The rules give no ids. Each stored id has an *anchor*, and
belongs to whichever security that anchor now falls in.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from tickerbook.universe.identity.evidence import NEAR

# How an era's start or end is known. `seen` is by a directory, `told` by a vendor, and `sighted` by the
# fails-to-deliver files or FINRA's.
DateBasis = Literal["seen", "seen_after_gap", "seen_at_start", "unseen_in_gap", "told", "sighted", "undated"]
LISTED = "listed"  # The ticker space that equities and ETFs share. Each other catalog is a space of its own.
# The key of a coin, index or commodity ends in the day on which a vendor's list first had its code.
_FIRST_SEEN = re.compile(r":\d{4}-\d\d-\d\d$")


class Details(NamedTuple):
    """What can change within an era."""

    name: str | None = None
    exchange: str | None = None
    cik: str | None = None
    series_id: str | None = None
    class_id: str | None = None
    figi: str | None = None
    share_class_figi: str | None = None
    isin: str | None = None
    cusip: str | None = None
    kind: str = ""
    is_spac: bool = False
    is_when_issued: bool = False

    def filled_from(self, other: "Details") -> "Details":
        """These details, with the other's value for each that is missing."""
        return Details._make(theirs if mine in (None, "") else mine for mine, theirs in zip(self, other, strict=True))


class Era(NamedTuple):
    """The days from `valid_from` up to the day before `valid_to`, on which one security had one ticker."""

    ticker: str
    catalog: str
    valid_from: date | None  # None where the era is undated.
    valid_to: date | None
    date_basis: DateBasis
    details: Details  # The latest.
    earlier: tuple[tuple[date, Details], ...] = ()  # Superseded details, each with the day it stopped holding.
    end_basis: DateBasis | None = None
    began_by: Literal["listing", "rename", "relisting", "return"] | None = None
    ended_by: Literal["delisting", "rename", "absence", "unknown"] | None = None
    first_seen: date | None = None  # The day of the first directory that had it. None if no directory did.
    first_missed: date | None = None  # The day of the first directory that lacked it again.
    evidence: str | None = None  # Why it continues the era before it, or why it does not.

    @property
    def first_details(self) -> Details:
        return next((details for _, details in self.earlier), self.details)

    @property
    def all_details(self) -> list[Details]:
        """The details that it has had, oldest first."""
        return [*(details for _, details in self.earlier), self.details]

    def details_on(self, day: date) -> Details:
        """The details that held on a day. A day before the era gets its first, and a day after it its last."""
        return next((details for until, details in self.earlier if day < until), self.details)

    @property
    def has_left(self) -> bool:
        """Whether the era ended with its security leaving the list, and not with a rename or a short absence."""
        return self.ended_by in ("delisting", "unknown")

    def covers(self, day: date) -> bool:
        return self.valid_from is not None and self.valid_from <= day < (self.valid_to or date.max)


class Anchor(NamedTuple):
    """What an id was minted for: a ticker's holder on a day, or a key such as a vendor's code."""

    ticker: str
    day: date | None
    key: str | None = None


@dataclass(frozen=True)
class Security:
    eras: tuple[Era, ...]  # Oldest first.
    keys: tuple[str, ...] = ()  # The keys of the vendors' rows that are about it, by which an id can be anchored.
    successor: Anchor | None = None  # The security that took its place when it ended.

    @property
    def anchor(self) -> Anchor:
        """The anchor for a new id.

        It is the security's first day in a directory. One that no directory showed takes its first key, or else its
        first day.
        """
        era = next((era for era in self.eras if era.first_seen), self.eras[0])
        was_in_a_directory = era.first_seen is not None and era.catalog in ("equity", "etf")
        if self.keys and not was_in_a_directory:
            return Anchor(era.ticker, None, self.keys[0])
        return Anchor(era.ticker, era.first_seen or era.valid_from)


class Holders:
    """Finds the security that an anchor now belongs to."""

    def __init__(self, securities: Sequence[Security]) -> None:
        self._by_key = {key: index for index, security in enumerate(securities) for key in security.keys}
        # The same without each key's day, for coins, indices and commodities. Of two with one code, the first wins.
        self._by_code = {
            _FIRST_SEEN.sub("", key): index
            for key, index in reversed(self._by_key.items())
            if securities[index].eras[0].catalog not in ("equity", "etf")
        }
        self._by_ticker: dict[str, list[tuple[Era, int]]] = {}
        for index, security in enumerate(securities):
            for era in security.eras:
                self._by_ticker.setdefault(era.ticker, []).append((era, index))

    def of(self, anchor: Anchor) -> int | None:
        """The position among the securities of the one that an anchor falls in, or None if it falls in none."""
        if anchor.day is None:
            key = anchor.key or ""
            if key in self._by_key:
                return self._by_key[key]
            # A retraction can move the day in which a key ends, and then the vendor's code alone must do.
            return self._by_code.get(_FIRST_SEEN.sub("", key))
        eras = self._by_ticker.get(anchor.ticker, [])
        for era, index in eras:
            if era.covers(anchor.day):
                return index
        # An era's edge can have moved a few days off its anchor: a day's later file can withdraw a listing that then
        # comes back, and an era can be cut short at a rename. So the nearest era within a week counts.
        nearest_first = sorted((_days_from_seen_edge(era, anchor.day), index) for era, index in eras)
        return next((index for days, index in nearest_first if days <= NEAR.days), None)


def _days_from_seen_edge(era: Era, day: date) -> int:
    """How many days lie between a day and an era's arrival in or departure from the directory, whichever is nearer.

    An era that no directory showed counts as over a week away.
    """
    return min((abs((edge - day).days) for edge in (era.first_seen, era.first_missed) if edge), default=NEAR.days + 1)


def assign_ids(holders: Holders, anchors: Mapping[int, Anchor]) -> tuple[dict[int, int], dict[int, int | None]]:
    """Give each security the oldest of the ids that are anchored in it. `anchors` are by id.

    Return those ids by the security's position, and for each id in `anchors` the one that it now leads to: itself, an
    older id of the same security, or None if its anchor falls in no security.
    """
    ids: dict[int, int] = {}
    leads_to: dict[int, int | None] = {}
    for security_id in sorted(anchors):
        index = holders.of(anchors[security_id])
        leads_to[security_id] = None if index is None else ids.setdefault(index, security_id)
    return ids, leads_to
