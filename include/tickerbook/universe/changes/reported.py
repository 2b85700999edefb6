"""What a source of symbol changes, listings or delistings is parsed into, and its check."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.receipts import last_read_at
from tickerbook.core.run import Run
from tickerbook.core.source import Window
from tickerbook.universe.identity.evidence import EventKind, EventLine
from tickerbook.universe.options import Options, check_loss, count_believed
from tickerbook.universe.store.event_lines import lines_at
from tickerbook.universe.table_names import EVENT_TABLES


class ReportedEvents(NamedTuple):
    lines: Sequence[EventLine]  # Those of other kinds than the table's are ignored.
    replaces: Window | None  # The days for which these replace the source's earlier lines. None: they only add.
    is_stable: bool = False  # The vendor never withdraws many lines, so an answer that does was cut short.
    unread_from: date | None = None  # Where the answer broke off, the first day that it lacks.

    def __str__(self) -> str:
        return f"{len(self.lines):,} events"


def check_events(run: Run, options: Options, kind: EventKind, source: str, reported: ReportedEvents) -> None:
    """The answer replaces the source's earlier lines, so one that is cut short would sweep true ones away."""
    lines, replaces = reported.lines, reported.replaces
    if not (reported.is_stable and replaces):
        return
    held = {line for line in lines_at(run.conn, kind, source, clock.now()) if replaces.holds(line.event_date)}
    earlier = held & lines_at(run.conn, kind, source, last_read_at(run.conn, EVENT_TABLES[kind], source) or clock.now())
    if count_believed(held, held - earlier, {line._replace(source=source) for line in lines}) < len(held):
        held = earlier
    check_loss(options, len(held), len(set(lines)), "lines")
    months = {line.event_date.replace(day=1) for line in lines}
    for month, count in Counter(line.event_date.replace(day=1) for line in held).items():
        if month not in months:  # One window or page of many came back empty.
            check_loss(options, count, 0, f"lines in {month:%B %Y}")
    if not lines:  # What was only expected may well be withdrawn, but what happened is not.
        check_loss(options, sum(not line.is_announced for line in held), 0, "lines", few=0)
