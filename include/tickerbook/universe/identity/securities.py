"""Securities and their eras, as the rules of any catalog decide them, before they have ids."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from tickerbook.universe.identity.evidence import NEAR

DateBasis = Literal["seen", "seen_after_gap", "seen_at_start", "unseen_in_gap", "told", "sighted", "undated"]
LISTED = "listed"  # The ticker space that equities and ETFs share. Each other catalog is a space of its own.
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
        """With the other's value wherever this one has none."""
        return Details._make(theirs if mine in (None, "") else mine for mine, theirs in zip(self, other, strict=True))


class Era(NamedTuple):
    ticker: str
    catalog: str
    valid_from: date | None  # None where the era is undated.
    valid_to: date | None
    date_basis: DateBasis
    details: Details
    earlier: tuple[tuple[date, Details], ...] = ()  # Superseded details, each with the day it stopped holding.
    end_basis: DateBasis | None = None
    began_by: Literal["listing", "rename", "relisting", "return"] | None = None
    ended_by: Literal["delisting", "rename", "absence", "unknown"] | None = None
    first_seen: date | None = None  # The observed days on which it was first there, and first missing.
    first_missed: date | None = None
    evidence: str | None = None  # Why it continues the era before it, or why it does not.

    @property
    def first_details(self) -> Details:
        return next((details for _, details in self.earlier), self.details)

    @property
    def has_left(self) -> bool:
        """Whether its security left the list with it, as far as we can tell."""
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
    keys: tuple[str, ...] = ()  # Where there are any, the first anchors a new id.
    successor: Anchor | None = None

    @property
    def anchor(self) -> Anchor:
        era = next((era for era in self.eras if era.first_seen), self.eras[0])
        if self.keys and not (era.first_seen and era.catalog in ("equity", "etf")):
            return Anchor(era.ticker, None, self.keys[0])
        return Anchor(era.ticker, era.first_seen or era.valid_from)


class Holders:
    """Finds the security that an anchor now belongs to."""

    def __init__(self, securities: Sequence[Security]) -> None:
        self._by_key = {key: index for index, security in enumerate(securities) for key in security.keys}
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
        """Its position among the securities."""
        if anchor.day is None:
            # A list's key ends in the day on which its code was first seen, which a retraction can move.
            return self._by_key.get(key := anchor.key or "", self._by_code.get(_FIRST_SEEN.sub("", key)))
        eras = self._by_ticker.get(anchor.ticker, [])
        for era, index in eras:
            if era.covers(anchor.day):
                return index
        # A day's later file can withdraw a listing that then comes back, or an era can be cut short at a rename.
        distances = sorted((_distance(era, anchor.day), index) for era, index in eras)
        return next((index for distance, index in distances if distance <= NEAR.days), None)


def _distance(era: Era, day: date) -> int:
    return min((abs((edge - day).days) for edge in (era.first_seen, era.first_missed) if edge), default=NEAR.days + 1)


def assign_ids(holders: Holders, anchors: Mapping[int, Anchor]) -> tuple[dict[int, int], dict[int, int | None]]:
    """Give each security the oldest id anchored in it.

    Return those ids by the security's position, and for each anchored id the one that it now leads to.
    """
    ids: dict[int, int] = {}
    leads_to: dict[int, int | None] = {}
    for security_id in sorted(anchors):
        index = holders.of(anchors[security_id])
        leads_to[security_id] = None if index is None else ids.setdefault(index, security_id)
    return ids, leads_to
