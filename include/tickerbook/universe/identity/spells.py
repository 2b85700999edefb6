"""A spell: an unbroken run of days on which one holder had one ticker in the directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from tickerbook.universe.identity.blips import without_blips
from tickerbook.universe.identity.evidence import LONGEST_LAG, Days, Evidence, Listing
from tickerbook.universe.identity.names import ParsedName, read_listing
from tickerbook.universe.identity.partial import as_if_whole

Value = TypeVar("Value")


class Dated(NamedTuple, Generic[Value]):
    since: date
    value: Value


@dataclass(eq=False)
class Spell:
    ticker: str
    listings: list[Dated[Listing]]  # Its row in the directory, each time that changed.
    end: date | None = None  # The first day on which a directory, or else FINRA, is seen to lack it.
    handover: str | None = None  # Why it is not the spell before it, where the ticker never left the list.
    # For each kind of identifier, its values with the day from which each holds.
    identifiers: dict[str, list[Dated[str]]] = field(default_factory=dict)
    inherited: set[str] = field(default_factory=set)  # Kinds whose first value may be left over from the last holder.
    previous: "Spell | None" = None
    following: "Spell | None" = None
    link: str | None = None  # The evidence that it continues `previous`.
    start: date = field(init=False)

    def __post_init__(self) -> None:
        self.start = self.listings[0].since

    @property
    def first_listing(self) -> Listing:
        return self.listings[0].value

    @property
    def last_listing(self) -> Listing:
        return self.listings[-1].value

    @cached_property
    def opening(self) -> ParsedName:
        return self._read(self.listings)

    @cached_property
    def closing(self) -> ParsedName:
        return self._read(self.listings[::-1])

    def covers(self, day: date) -> bool:
        return self.start <= day < (self.end or date.max)

    def first(self, identifier: str) -> str | None:
        """Its first value, unless that is inherited: a stale row proves nothing."""
        values = self.identifiers.get(identifier)
        return values[0].value if values and identifier not in self.inherited else None

    def claimed(self, identifier: str) -> str | None:
        """Its first value, inherited too, unless we know that the ticker changed hands."""
        values = self.identifiers.get(identifier)
        return values[0].value if values and not self.handover else self.first(identifier)

    def last(self, identifier: str) -> str | None:
        values = self.identifiers.get(identifier)
        return values[-1].value if values else None

    def replacement(self, identifier: str) -> str | None:
        """The value that took the place of its first one, if that came as soon as the SEC's word on a rename can."""
        values = self.identifiers.get(identifier, [])
        return values[1].value if len(values) > 1 and values[1].since - self.start <= LONGEST_LAG else None

    def readings(self) -> list[tuple[date, ParsedName]]:
        """What its row said from each day on. A row without a name says nothing new."""
        return [
            (self.start, self.opening),
            *((row.since, self._read([row])) for row in self.listings[1:] if row.value.name),
        ]

    @cached_property
    def changes(self) -> list[tuple[date, ParsedName, ParsedName]]:
        """Each day on which its row changed, with the readings before and after."""
        return [(new.since, self._read([old]), self._read([new])) for old, new in pairwise(self.listings)]

    def _read(self, listings: list[Dated[Listing]]) -> ParsedName:
        name, exchange, is_etf = next((listing for _, listing in listings if listing.name), listings[0].value)
        return read_listing(self.ticker, name, is_etf, exchange)


def read_spells(
    evidence: Evidence, ticker: str, handovers: Mapping[date, str] = {}, absences: Sequence[Days] = ()
) -> list[Spell]:
    """A ticker's spells, oldest first, cut on each day of a hand-over and around each absence that no directory saw."""
    points = without_blips(evidence, as_if_whole(evidence, ticker))
    if handovers or absences:
        starts = [*handovers, *(absence.end for absence in absences)]
        cuts = {day: evidence.directory.value(ticker, day) for day in starts}
        cuts |= {absence.start: None for absence in absences}
        points = sorted((cuts | dict(points)).items())
    spells: list[Spell] = []
    for day, listing in points:
        current = spells[-1] if spells and spells[-1].end is None else None
        if current and listing and day not in handovers:
            current.listings.append(Dated(day, listing))
            continue
        if current:
            current.end = day
        if listing:
            spells.append(Spell(ticker, [Dated(day, listing)], handover=handovers.get(day)))
    return spells
