"""The index, crypto and commodity catalogs: from each vendor's list to one security an item."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from tickerbook.universe.identity.securities import Details, Era, Security


class Entry(NamedTuple):
    """One row of one vendor's list."""

    code: str
    name: str
    attributes: Mapping[str, Any] = {}


class CatalogSpell(NamedTuple):
    """An unbroken run of days on which one vendor's list held one code."""

    source: str
    code: str
    first_seen: date
    first_missed: date | None
    names: tuple[str, ...]  # Every name it has had. The present one is last.
    attributes: Mapping[str, Any]
    is_founding: bool  # It was in the first list that we read from this source.

    @property
    def vendor(self) -> str:
        return self.source.partition("_")[0]

    @property
    def key(self) -> str:
        return f"{self.source}:{self.code}:{self.first_seen}"


class CatalogItem(NamedTuple):
    """The spells that are one index, coin or commodity, oldest first."""

    spells: Sequence[CatalogSpell]
    figi: str | None = None
    matches: Sequence[CatalogSpell] = ()  # Rows of another vendor that add identifiers, and keep nothing listed.


def after_reading(
    spells: Sequence[CatalogSpell], source: str, entries: Iterable[Entry], day: date
) -> list[CatalogSpell]:
    """One source's spells, oldest first, once it has listed `entries` on `day`."""
    day = max([day, *(spell.first_missed or spell.first_seen for spell in spells)])
    listed = {entry.code: entry for entry in sorted(entries, key=lambda entry: (entry.code, entry.name)) if entry.code}
    result = []
    for spell in spells:
        if spell.first_missed not in (None, day):
            result.append(spell)
        elif entry := listed.pop(spell.code, None):
            names = (*(name for name in spell.names if name != entry.name), entry.name)
            result.append(spell._replace(first_missed=None, names=names, attributes=entry.attributes))
        else:
            result.append(spell._replace(first_missed=day))
    return result + [
        CatalogSpell(source, e.code, day, None, (e.name,), e.attributes, not spells) for e in listed.values()
    ]


def before_day(spells: Iterable[CatalogSpell], day: date) -> list[CatalogSpell]:
    """The spells as they stood before any list of a day was read."""
    return [
        spell._replace(first_missed=None) if (spell.first_missed or day) >= day else spell
        for spell in spells
        if spell.first_seen < day
    ]


def is_news(before: Sequence[CatalogSpell], after: Sequence[CatalogSpell]) -> bool:
    """Whether a list changed more than attributes, some of which change daily."""
    return [spell._replace(attributes={}) for spell in before] != [spell._replace(attributes={}) for spell in after]


def by_code(spells: Iterable[CatalogSpell]) -> list[CatalogItem]:
    """Where vendors share their codes, or one makes the catalog, a code is the identity."""
    grouped: dict[str, list[CatalogSpell]] = defaultdict(list)
    for spell in spells:
        grouped[spell.code].append(spell)
    return [CatalogItem(group) for group in grouped.values()]


def securities_of(catalog: str, items: Sequence[CatalogItem]) -> list[Security]:
    """Give the items, oldest first, their eras. Where a code is taken, the newcomer's ticker names its vendor."""
    periods = [(index, period) for index, item in enumerate(items) for period in _listed_periods(item.spells)]
    periods.sort(key=lambda numbered: numbered[1].opening.first_seen)  # On one day, the older item stays first.
    kind = "coin" if catalog == "crypto" else catalog
    taken_until: dict[str, date] = {}
    eras: list[list[Era]] = [[] for _ in items]
    for index, (opening, end, name) in periods:
        start = opening.first_seen
        ticker = opening.code
        while start < taken_until.get(ticker, date.min):
            ticker = f"{ticker}~{opening.vendor.upper()}"
        taken_until[ticker] = end or date.max
        eras[index].append(
            Era(
                *(ticker, catalog, start, end),
                date_basis="seen_at_start" if opening.is_founding else "seen",
                details=Details(name or None, figi=items[index].figi, isin=_isin(items[index]), kind=kind),
                end_basis="seen" if end else None,
                began_by="relisting" if eras[index] else None if opening.is_founding else "listing",
                ended_by="delisting" if end else None,
                first_seen=start,
                first_missed=end,
            )
        )
    return [Security(tuple(own), tuple(s.key for s in item.spells)) for item, own in zip(items, eras, strict=True)]


def _isin(item: CatalogItem) -> str | None:
    return next((spell.attributes["isin"] for spell in item.matches if "isin" in spell.attributes), None)


class _ListedPeriod(NamedTuple):
    opening: CatalogSpell  # The spell with which it began.
    end: date | None
    name: str


def _listed_periods(spells: Sequence[CatalogSpell]) -> Iterator[_ListedPeriod]:
    """Each unbroken period in which at least one vendor listed an item, from all its vendors' spells."""
    joined: list[list[CatalogSpell]] = []
    for spell in sorted(spells, key=lambda spell: spell.first_seen):
        if joined and spell.first_seen <= max(each.first_missed or date.max for each in joined[-1]):
            joined[-1].append(spell)
        else:
            joined.append([spell])
    for overlapping in joined:
        last = max(overlapping, key=lambda spell: spell.first_missed or date.max)
        yield _ListedPeriod(overlapping[0], last.first_missed, last.names[-1])
