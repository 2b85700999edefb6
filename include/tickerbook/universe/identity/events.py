"""Merging what vendors report and what the eras show into one row for each rename, listing and delisting.

A *line* is one source's word on one event. An event that only the directory shows gets a line of our own. An *era* is
the time for which a security had one ticker.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from tickerbook.universe.identity.evidence import FOUND_BY_US, LONGEST_LAG, NEAR, EventKind, EventLine
from tickerbook.universe.identity.renames import SAME_EVENT
from tickerbook.universe.identity.securities import Era

# A fifth letter for bankrupt, foreign or a receipt. A rename to such a ticker is a departure from the exchanges.
_OVER_THE_COUNTER = re.compile(r"[A-Z]{4}[QFY]")


class Held(NamedTuple):
    """An era with the id of its security."""

    security_id: int
    era: Era


class Event(NamedTuple):
    """One row of the renames, listings or delistings. A rename has its old ticker in `ticker`."""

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


EventKey = tuple[EventKind, date, str]  # An event's kind, day and ticker.


class ListedEras:
    """The dated eras of equities and ETFs, for finding which security an event happened to."""

    def __init__(self, eras: Iterable[tuple[int, Era]]) -> None:
        self._by_ticker: dict[str, list[Held]] = defaultdict(list)
        self._by_security: dict[int, list[Era]] = defaultdict(list)
        dated = [Held(security_id, era) for security_id, era in eras if era.valid_from]
        for held in sorted(dated, key=lambda held: (held.era.valid_from, held.era.valid_to or date.max)):
            self._by_ticker[held.era.ticker].append(held)
            self._by_security[held.security_id].append(held.era)

    @cached_property
    def observed_events(self) -> list[tuple[EventLine, Held]]:
        """A line for each listing, delisting and rename that we saw, with its era. A rename has its new era."""
        events = []
        for security_id, eras in self._by_security.items():
            for before, era in zip([None, *eras], eras, strict=False):
                if era.began_by and era.valid_from == era.valid_to:
                    continue  # It arrived, and that day's later directory withdrew it.
                for line in (_observed_start(before, era), _observed_end(era)):
                    if line:
                        events.append((line, Held(security_id, era)))
        return events

    def subject(self, line: EventLine) -> Held | None:
        """The era that a line is about: the one that begins or ends within a week, or else had its ticker that day.

        For a rename that is the era of the new ticker, if that began by a rename. Otherwise the old ticker's comes
        first.
        """
        eras = self._by_ticker.get(line.new_ticker or line.ticker, [])
        nearest = min(eras, key=lambda held: _days_from_edge(held.era, line), default=None)
        if nearest and _days_from_edge(nearest.era, line) > NEAR.days:
            nearest = None
        begins_by_rename = nearest is not None and nearest.era.began_by == "rename"
        if line.kind == "symbol_change" and not begins_by_rename:
            of_old_ticker = self.subject(EventLine("delisting", line.event_date, line.ticker))
            if of_old_ticker:
                return of_old_ticker
        return nearest or next((held for held in eras if held.era.covers(line.event_date)), None)

    def ends_a_security(self, line: EventLine) -> bool:
        """Whether a line reports a delisting on the very day on which an era ends with its security leaving."""
        held = self.subject(line) if line.kind == "delisting" else None
        return held is not None and held.era.has_left and held.era.valid_to == line.event_date

    def is_something_else(self, line: EventLine) -> bool:
        """Whether a reported listing or delisting is in truth a rename, a transfer, a short absence or a reuse."""
        held = self.subject(line) if line.kind != "symbol_change" else None
        if held is None:
            return False
        era = held.era
        is_at_edge = _days_from_edge(era, line) <= NEAR.days
        if line.kind == "delisting":
            if is_at_edge:
                return not era.has_left
            if era.began_by and abs((era.valid_from or date.min) - line.event_date) <= SAME_EVENT:
                return True  # FMP has dated the last holder's delisting on the day that this one began.
        elif is_at_edge and era.began_by:
            return era.began_by in ("rename", "return")
        return any(abs(day - line.event_date) <= NEAR for day in _transfer_days(era))


def _observed_start(before: Era | None, era: Era) -> EventLine | None:
    """The listing or rename with which an era begins, if a directory or FINRA showed one.

    `before` is the same security's previous era.
    """
    if era.valid_from is None or not (era.first_seen or era.date_basis == "sighted"):
        return None
    if era.began_by == "rename" and before:
        return _line_about(era, "symbol_change", era.valid_from, before.ticker, new_ticker=era.ticker)
    if era.began_by in ("listing", "relisting"):
        return _line_about(era, "listing", era.valid_from, era.ticker)
    return None


def _observed_end(era: Era) -> EventLine | None:
    """The delisting with which an era ends, if a directory or FINRA showed one.

    It has the day that FINRA or a vendor gives, or else that of the first directory that lacked the security.
    """
    if era.valid_to is None or not era.has_left:
        return None
    if era.end_basis == "sighted" and era.ended_by == "delisting":
        return _line_about(era, "delisting", era.valid_to, era.ticker)
    if era.first_missed is None:
        return None
    day = era.valid_to if era.end_basis == "told" else era.first_missed
    return _line_about(era, "delisting", day, era.ticker)


def _line_about(era: Era, kind: EventKind, day: date, ticker: str, new_ticker: str = "") -> EventLine:
    return EventLine(kind, day, ticker, new_ticker, era.details.name or "", era.details.exchange or "")


def _transfer_days(era: Era) -> list[date]:
    """The days on which a security moved from one exchange to another during an era."""
    days = []
    for (until, old), new in zip(era.earlier, era.all_details[1:], strict=True):
        if old.exchange and old.exchange != new.exchange:
            days.append(until)
    return days


def _days_from_edge(era: Era, line: EventLine) -> int:
    """How many days a delisting is from an era's end, or another event from its start. An open end is months away."""
    edges = (era.valid_to, era.first_missed) if line.kind == "delisting" else (era.valid_from,)
    return min((abs((edge - line.event_date).days) for edge in edges if edge), default=LONGEST_LAG.days)


def _explains(reported: EventLine, observed: EventLine, era: Era) -> bool:
    """Whether a vendor's line is close enough in time to be about an event that we saw.

    It may be up to 90 days earlier, since a suspension can come months before the directory drops the symbol.
    """
    earliest = observed.event_date - LONGEST_LAG
    if observed.kind == "delisting":
        earliest = max(earliest, era.valid_from or earliest)
    return earliest <= reported.event_date <= observed.event_date + NEAR


def _key_of(line: EventLine) -> EventKey:
    return line.kind, line.event_date, line.ticker


def _by_kind_and_tickers(lines: Iterable[EventLine]) -> dict[tuple[str, str, str], list[EventLine]]:
    """The lines by their kind, ticker and new ticker, each group oldest first."""
    grouped: dict[tuple[str, str, str], list[EventLine]] = defaultdict(list)
    for line in sorted(lines):
        grouped[line.kind, line.ticker, line.new_ticker].append(line)
    return grouped


def unreported_lines(listed_eras: ListedEras, lines: Sequence[EventLine], first_look: date | None) -> set[EventLine]:
    """Our own lines: one for each event that we saw and that no vendor had reported when we found it.

    `lines` are the stored ones of all sources. A line of ours stays when a vendor reports the event later. What was in
    our very first directory, that of `first_look`, did not arrive then, and gets no line.
    """
    stored = _by_kind_and_tickers(lines)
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
    """One event for each group of lines that tell of the same thing. One that only vendors date ahead is announced.

    Vendors also report renames and transfers as a delisting and a listing. Such lines give no event.
    """
    renamed_on: dict[str, list[date]] = defaultdict(list)
    for line in lines:
        if line.kind == "symbol_change" and not _OVER_THE_COUNTER.fullmatch(line.new_ticker):
            renamed_on[line.ticker].append(line.event_date)
    observed = {_key_of(line): held for line, held in listed_eras.observed_events}

    def is_what_it_says(line: EventLine) -> bool:
        if line.source == FOUND_BY_US or _key_of(line) in observed or listed_eras.ends_a_security(line):
            return True
        is_beside_a_rename = any(abs(day - line.event_date) <= SAME_EVENT for day in renamed_on[line.ticker])
        if line.kind == "delisting" and is_beside_a_rename:
            return False
        return not listed_eras.is_something_else(line)

    for group in _by_kind_and_tickers(filter(is_what_it_says, lines)).values():
        for of_one_event in _split_by_event(group):
            event = _event(listed_eras, of_one_event, observed)
            if event.event_date > today and FOUND_BY_US not in event.sources:
                event = event._replace(is_announced=True)
            yield event


def _split_by_event(lines: Sequence[EventLine]) -> Iterator[list[EventLine]]:
    """Cut lines of one kind and ticker, oldest first, into groups whose dates are close enough to be one event's."""
    group: list[EventLine] = []
    for line in lines:
        if group and line.event_date - group[0].event_date > _widest_spread([*group, line]):
            yield group
            group = []
        group.append(line)
    yield group


def _widest_spread(lines: Sequence[EventLine]) -> timedelta:
    """How far apart the dates of these lines may be, if they are to tell of one event.

    Vendors differ by a few days, and the directory can be a week from them. Two days in the directory are two events.
    """
    our_lines = sum(1 for line in lines if line.source == FOUND_BY_US)
    if our_lines == 0:
        return SAME_EVENT
    if our_lines == 1:
        return NEAR
    return timedelta(0)


def _event(listed_eras: ListedEras, lines: Sequence[EventLine], observed: dict[EventKey, Held]) -> Event:
    """The event that some lines all tell of, dated by the best of them.

    A line that says that it happened beats one that only announces it, and a vendor's beats ours. Then one on the day
    that the directory shows is best, and then the earliest.
    """
    line = min(
        lines, key=lambda each: (each.is_announced, each.source == FOUND_BY_US, _key_of(each) not in observed, each)
    )
    held = observed.get(_key_of(line)) or listed_eras.subject(line)
    basis = "told"
    if line.source == FOUND_BY_US and held:
        basis = (held.era.end_basis if line.kind == "delisting" else held.era.date_basis) or basis
    return Event(
        line.kind,
        line.event_date,
        line.ticker,
        line.new_ticker or None,
        held.security_id if held else None,
        tuple(sorted({each.source for each in lines})),
        next((each.name for each in (line, *lines) if each.name), None),
        next((each.exchange for each in (line, *lines) if each.exchange), None),
        basis,
        line.is_announced,
    )
