"""From sources' lines and the eras to one row an event."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from tickerbook.universe.identity.evidence import FOUND_BY_US, LONGEST_LAG, NEAR, EventKind, EventLine
from tickerbook.universe.identity.renames import SAME_EVENT
from tickerbook.universe.identity.securities import Era

# A fifth letter for bankrupt, foreign or a receipt. A rename to such a ticker is a departure from the exchanges.
_OVER_THE_COUNTER = re.compile(r"[A-Z]{4}[QFY]")


class Held(NamedTuple):
    security_id: int
    era: Era


class Event(NamedTuple):
    kind: EventKind
    event_date: date
    ticker: str
    new_ticker: str | None
    security_id: int | None
    sources: tuple[str, ...]
    name: str | None
    exchange: str | None
    date_basis: str
    is_announced: bool


class ListedEras:
    """The dated listed eras, for finding whom an event happened to."""

    def __init__(self, eras: Iterable[tuple[int, Era]]) -> None:
        self._by_ticker: dict[str, list[Held]] = defaultdict(list)
        self._by_security: dict[int, list[Era]] = defaultdict(list)
        for security_id, era in sorted(
            eras, key=lambda held: (held[1].valid_from or date.min, held[1].valid_to or date.max)
        ):
            if era.valid_from:
                self._by_ticker[era.ticker].append(Held(security_id, era))
                self._by_security[security_id].append(era)

    @cached_property
    def observed_events(self) -> list[tuple[EventLine, Held]]:
        """Each arrival, departure and rename that we saw, with its era. A rename has its new era."""
        return list(self._observe())

    def _observe(self) -> Iterator[tuple[EventLine, Held]]:
        for security_id, eras in self._by_security.items():
            for before, era in zip([None, *eras], eras, strict=False):
                held, about = Held(security_id, era), (era.details.name or "", era.details.exchange or "")
                if era.began_by and era.valid_from == era.valid_to:
                    continue  # It arrived, and that day's later directory withdrew it.
                if (era.first_seen or era.date_basis == "sighted") and era.valid_from:
                    if era.began_by == "rename" and before:
                        yield EventLine("symbol_change", era.valid_from, before.ticker, era.ticker, *about), held
                    elif era.began_by in ("listing", "relisting"):
                        yield EventLine("listing", era.valid_from, era.ticker, "", *about), held
                is_dated = era.end_basis == "told" or (era.end_basis, era.ended_by) == ("sighted", "delisting")
                if (era.first_missed or (is_dated and era.end_basis == "sighted")) and era.valid_to and era.has_left:
                    day = era.valid_to if is_dated else era.first_missed or era.valid_to
                    yield EventLine("delisting", day, era.ticker, "", *about), held

    def subject(self, line: EventLine) -> Held | None:
        """The era that begins or ends with the event; failing that, the one that held its ticker that day."""
        eras, day = self._by_ticker.get(line.new_ticker or line.ticker, []), line.event_date
        distance = {held: _days_from_edge(held.era, line) for held in eras}
        nearest = min(eras, key=distance.__getitem__, default=None)
        is_at_edge = nearest is not None and distance[nearest] <= NEAR.days
        if line.kind == "symbol_change" and not (is_at_edge and nearest and nearest.era.began_by == "rename"):
            giver = self.subject(EventLine("delisting", day, line.ticker))
            if giver:
                return giver
        return nearest if is_at_edge else next((held for held in eras if held.era.covers(day)), None)

    def ends_a_security(self, line: EventLine) -> bool:
        """Whether a reported delisting is where an era ends with nothing after it."""
        held = self.subject(line) if line.kind == "delisting" else None
        return held is not None and held.era.has_left and held.era.valid_to == line.event_date

    def is_something_else(self, line: EventLine) -> bool:
        """Whether a reported listing or delisting is in truth a rename, a transfer, a short absence or a reuse."""
        held = self.subject(line) if line.kind != "symbol_change" else None
        if held is None:
            return False
        era = held.era
        began_then = era.began_by and abs((era.valid_from or date.min) - line.event_date) <= SAME_EVENT
        if line.kind == "delisting" and began_then and _days_from_edge(era, line) > NEAR.days:
            return True  # FMP has dated the last holder's delisting on the day that this one began.
        if _days_from_edge(era, line) <= NEAR.days and (era.began_by or line.kind == "delisting"):
            return era.began_by in ("rename", "return") if line.kind == "listing" else not era.has_left
        exchanges = pairwise([*(details.exchange for _, details in era.earlier), era.details.exchange])
        moves = [day for (day, _), (old, new) in zip(era.earlier, exchanges, strict=True) if old and old != new]
        return any(abs(day - line.event_date) <= NEAR for day in moves)


def _days_from_edge(era: Era, line: EventLine) -> int:
    edges = (era.valid_to, era.first_missed) if line.kind == "delisting" else (era.valid_from,)
    return min((abs((edge - line.event_date).days) for edge in edges if edge), default=LONGEST_LAG.days)


def _explains(reported: EventLine, observed: EventLine, era: Era) -> bool:
    """A suspension can come months before the directory drops the symbol."""
    earliest = observed.event_date - LONGEST_LAG
    if observed.kind == "delisting":
        earliest = max(earliest, era.valid_from or earliest)
    return earliest <= reported.event_date <= observed.event_date + NEAR


def _by_subject(lines: Iterable[EventLine]) -> dict[tuple[str, str, str], list[EventLine]]:
    grouped: dict[tuple[str, str, str], list[EventLine]] = defaultdict(list)
    for line in sorted(lines):
        grouped[line.kind, line.ticker, line.new_ticker].append(line)
    return grouped


def unreported_lines(listed_eras: ListedEras, lines: Sequence[EventLine], first_look: date | None) -> set[EventLine]:
    """Our own lines: each observed event that no vendor had explained when we found it."""
    stored = _by_subject(lines)
    unreported = set()
    for observed, (_, era) in listed_eras.observed_events:
        if observed.kind != "delisting" and era.first_seen == first_look and era.date_basis != "sighted":
            continue
        others = stored.get((observed.kind, observed.ticker, observed.new_ticker), [])
        ours = [line for line in others if line.source == FOUND_BY_US and line.event_date == observed.event_date]
        if ours:
            unreported.add(ours[0])
        elif not any(line.source != FOUND_BY_US and _explains(line, observed, era) for line in others):
            unreported.add(observed._replace(source=FOUND_BY_US))
    return unreported


def merge_events(listed_eras: ListedEras, lines: Sequence[EventLine], today: date) -> Iterator[Event]:
    renamed_on: dict[str, list[date]] = defaultdict(list)
    for line in lines:
        if line.kind == "symbol_change" and not _OVER_THE_COUNTER.fullmatch(line.new_ticker):
            renamed_on[line.ticker].append(line.event_date)
    observed = {(line.kind, line.event_date, line.ticker): held for line, held in listed_eras.observed_events}

    def stands(line: EventLine) -> bool:
        if line.source == FOUND_BY_US or line[:3] in observed or listed_eras.ends_a_security(line):
            return True
        is_rename = any(abs(day - line.event_date) <= SAME_EVENT for day in renamed_on[line.ticker])
        return not ((line.kind == "delisting" and is_rename) or listed_eras.is_something_else(line))

    for group in _by_subject(filter(stands, lines)).values():
        for tellings in _same_events(group):
            event = _event(listed_eras, tellings, observed)
            yield (
                event._replace(is_announced=True)
                if event.event_date > today and FOUND_BY_US not in event.sources
                else event
            )


def _same_events(lines: Sequence[EventLine]) -> Iterator[list[EventLine]]:
    tellings: list[EventLine] = []
    for line in lines:
        if tellings and line.event_date - tellings[0].event_date > _reach(tellings, line):
            yield tellings
            tellings = []
        tellings.append(line)
    yield tellings


def _reach(tellings: Sequence[EventLine], line: EventLine) -> timedelta:
    ours = [telling.source == FOUND_BY_US for telling in (*tellings, line)]
    return NEAR if ours.count(True) == 1 else SAME_EVENT if not any(ours) else timedelta(0)


def _event(
    listed_eras: ListedEras, tellings: Sequence[EventLine], observed: dict[tuple[EventKind, date, str], Held]
) -> Event:
    """It is dated by a vendor's line that the directory bears out, else by the earliest that is more than expected."""
    line = min(
        tellings, key=lambda line: (line.is_announced, line.source == FOUND_BY_US, line[:3] not in observed, line)
    )
    held = observed.get(line[:3]) or listed_eras.subject(line)
    basis = "told"
    if line.source == FOUND_BY_US and held:
        basis = (held.era.end_basis if line.kind == "delisting" else held.era.date_basis) or basis
    return Event(
        line.kind,
        line.event_date,
        line.ticker,
        line.new_ticker or None,
        held.security_id if held else None,
        tuple(sorted({telling.source for telling in tellings})),
        next((telling.name for telling in (line, *tellings) if telling.name), None),
        next((telling.exchange for telling in (line, *tellings) if telling.exchange), None),
        basis,
        line.is_announced,
    )
