"""What a source of symbol changes, listings or delistings is parsed into."""

from collections.abc import Sequence
from typing import NamedTuple

from tickerbook.core.source import Window
from tickerbook.universe.rules.evidence import EventLine


class ReportedEvents(NamedTuple):
    lines: Sequence[EventLine]  # Those of other kinds than the table's are ignored.
    replaces: Window | None  # The days for which these replace the source's earlier lines. None: they only add.
    is_stable: bool = False  # The vendor never withdraws many lines, so an answer that does was cut short.

    def __str__(self) -> str:
        return f"{len(self.lines):,} events"
