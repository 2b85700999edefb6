"""Fetching a vendor's whole list, and refusing one that has shrunk too much to be believed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from tickerbook import clock
from tickerbook.core.fetch import Source, Window
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.jobs.options import Options
from tickerbook.universe.rules.evidence import EventKind
from tickerbook.universe.sources.events import EventSource
from tickerbook.universe.sources.lists import ListSource
from tickerbook.universe.tables.event_lines import standing_lines
from tickerbook.warehouse.pulls import Pull

Row = TypeVar("Row")
FEW_ROWS, LARGEST_LOSS = 10, 0.15


def check_loss(
    options: Options, had: int, has: int, what: str = "rows", few: int = FEW_ROWS, share: float = LARGEST_LOSS
) -> None:
    if not options.accept_shrink and had - has > max(few, had * share):
        raise SourceError(
            f"the list is implausibly short: it went from {had:,} {what} to {has:,}. "
            "If that is right, run again with the param accept_shrink"
        )


def unarchived(source: str, answer: Answer) -> Pull:
    """An answer as a reader of pulls takes it."""
    return Pull(0, source, answer.request, answer.day or clock.today(), clock.now(), answer.body)


def checked_list(source: ListSource[Row], check: Callable[[Sequence[Row]], None]) -> Source:
    def ask(run: Run, _: Window) -> Iterator[Answer]:
        bodies = []
        for answer in source.ask(run):
            yield answer
            bodies.append(answer.body)
        check(source.read(bodies))

    return Source(source.name, ask, source.is_essential)


def checked_events(told: EventSource, kind: EventKind, options: Options) -> Source:
    """Its answer replaces its earlier lines, so one that is cut short would sweep true ones away."""
    name = told.source.name

    def ask(run: Run, window: Window) -> Iterator[Answer]:
        answers = []
        for answer in told.source.ask(run, window):
            yield answer
            answers.append(unarchived(name, answer))
        lines, replaces = told.read(answers, window)
        held = [line for line in standing_lines(run.conn) if (line.kind, line.source) == (kind, name)]
        held = [line for line in held if replaces and replaces.holds(line.event_date)]
        check_loss(options, len(held), len(set(lines)), "lines")
        told_months = {line.event_date.replace(day=1) for line in lines}
        for month, count in Counter(line.event_date.replace(day=1) for line in held).items():
            if month not in told_months:  # One window or page of many came back empty.
                check_loss(options, count, 0, f"lines in {month:%B %Y}")
        if not lines:  # What was only expected may well be withdrawn, but what happened is not.
            check_loss(options, sum(not line.is_announced for line in held), 0, "lines", few=0)

    return replace(told.source, ask=ask)
