"""Refusing a vendor's list that has shrunk too much to be believed."""

from collections import Counter

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.universe.jobs.options import Options
from tickerbook.universe.rules.evidence import EventKind
from tickerbook.universe.sources.events import ReportedEvents
from tickerbook.universe.tables.event_lines import standing_lines

FEW_ROWS, LARGEST_LOSS = 10, 0.15


def check_loss(
    options: Options, had: int, has: int, what: str = "rows", few: int = FEW_ROWS, share: float = LARGEST_LOSS
) -> None:
    if not options.accept_shrink and had - has > max(few, had * share):
        raise SourceError(
            f"the list is implausibly short: it went from {had:,} {what} to {has:,}. "
            "If that is right, run again with the param accept_shrink"
        )


def check_events(run: Run, options: Options, kind: EventKind, source: str, reported: ReportedEvents) -> None:
    """The answer replaces the source's earlier lines, so one that is cut short would sweep true ones away."""
    lines, replaces = reported.lines, reported.replaces
    if not (reported.is_stable and replaces):
        return
    held = [line for line in standing_lines(run.conn) if (line.kind, line.source) == (kind, source)]
    held = [line for line in held if replaces.holds(line.event_date)]
    check_loss(options, len(held), len(set(lines)), "lines")
    months = {line.event_date.replace(day=1) for line in lines}
    for month, count in Counter(line.event_date.replace(day=1) for line in held).items():
        if month not in months:  # One window or page of many came back empty.
            check_loss(options, count, 0, f"lines in {month:%B %Y}")
    if not lines:  # What was only expected may well be withdrawn, but what happened is not.
        check_loss(options, sum(not line.is_announced for line in held), 0, "lines", few=0)
