"""Reading a ticker's spells from the directory.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. An
`id_type` is the name of an identifier, such as `cik` or `figi`.
"""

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
    """A value with the day from which it held."""

    since: date
    value: Value


class Handover(NamedTuple):
    """A ticker passed to another security on a day, without leaving the directory."""

    ticker: str
    day: date
    why: str  # The evidence, in words.


@dataclass(eq=False)
class Spell:
    """One holder's days on one ticker.

    The rules fill in its identifiers, and link it to the other spells of its security.
    """

    ticker: str
    listings: list[Dated[Listing]]  # Its row in the directory, each time that changed.
    end: date | None = None  # The first day on which a directory, or else FINRA, is seen to lack it.
    handover: str | None = None  # Where the ticker never left the directory, the evidence that it changed hands.
    # By `id_type`, the identifier's values, oldest first.
    identifiers: dict[str, list[Dated[str]]] = field(default_factory=dict)
    # The `id_type`s whose first value may be left over from the ticker's last holder.
    inherited: set[str] = field(default_factory=set)
    previous: "Spell | None" = None  # The same security's spell before this one, under any ticker.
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
        """Its first row that has a name, parsed."""
        return self._parse_first_named(self.listings)

    @cached_property
    def closing(self) -> ParsedName:
        """Its last row that has a name, parsed."""
        return self._parse_first_named(self.listings[::-1])

    def covers(self, day: date) -> bool:
        return self.start <= day < (self.end or date.max)

    def first(self, id_type: str) -> str | None:
        """An identifier's first value, unless that may be left over from the ticker's last holder."""
        values = self.identifiers.get(id_type)
        return values[0].value if values and id_type not in self.inherited else None

    def claimed(self, id_type: str) -> str | None:
        """An identifier's first value, even one that may be left over, unless we know that the ticker changed hands."""
        values = self.identifiers.get(id_type)
        return values[0].value if values and not self.handover else self.first(id_type)

    def last(self, id_type: str) -> str | None:
        """An identifier's last value, if it has any."""
        values = self.identifiers.get(id_type)
        return values[-1].value if values else None

    def replacement(self, id_type: str) -> str | None:
        """An identifier's second value, if it came within 90 days of the spell's start, as a late correction can."""
        values = self.identifiers.get(id_type, [])
        return values[1].value if len(values) > 1 and values[1].since - self.start <= LONGEST_LAG else None

    def value_on(self, id_type: str, day: date) -> str | None:
        """The value that an identifier had on a day, if it had any."""
        return next((value for since, value in reversed(self.identifiers.get(id_type, [])) if since <= day), None)

    def parsed_names(self) -> list[Dated[ParsedName]]:
        """Its row, parsed, from its start and from each change. A row without a name says nothing new."""
        later = [Dated(row.since, self._parse_first_named([row])) for row in self.listings[1:] if row.value.name]
        return [Dated(self.start, self.opening), *later]

    @property
    def change_days(self) -> list[date]:
        """The days after its start on which its row changed."""
        return [day for day, _ in self.listings[1:]]

    @cached_property
    def changes(self) -> list[tuple[date, ParsedName, ParsedName]]:
        """Each day on which its row changed, with the parsed rows before and after."""
        return [
            (new.since, self._parse_first_named([old]), self._parse_first_named([new]))
            for old, new in pairwise(self.listings)
        ]

    def _parse_first_named(self, listings: list[Dated[Listing]]) -> ParsedName:
        """Parse the first of some rows that has a name, or the very first if none has."""
        name, exchange, is_etf = next((listing for _, listing in listings if listing.name), listings[0].value)
        return read_listing(self.ticker, name, is_etf, exchange)


def all_spells(by_ticker: Mapping[str, Sequence[Spell]]) -> list[Spell]:
    return [spell for spells in by_ticker.values() for spell in spells]


def read_spells(
    evidence: Evidence, ticker: str, handovers: Mapping[date, str] = {}, absences: Sequence[Days] = ()
) -> list[Spell]:
    """A ticker's spells, oldest first.

    They are also cut on the day of each of the `handovers`, which has the evidence for it, and around each of the
    `absences`, which are days away that no directory saw.
    """
    changes = without_blips(evidence, as_if_whole(evidence, ticker))
    if handovers or absences:
        # Each cut is added as a change: the row again where a spell starts, and no row where an absence does.
        starts = [*handovers, *(absence.end for absence in absences)]
        cuts = {day: evidence.directory.value(ticker, day) for day in starts}
        cuts |= {absence.start: None for absence in absences}
        changes = sorted((cuts | dict(changes)).items())
    spells: list[Spell] = []
    for day, listing in changes:
        current = spells[-1] if spells and spells[-1].end is None else None
        if current and listing and day not in handovers:
            current.listings.append(Dated(day, listing))
            continue
        if current:
            current.end = day
        if listing:
            spells.append(Spell(ticker, [Dated(day, listing)], handover=handovers.get(day)))
    return spells
