"""What a source of symbol changes, listings or delistings looks like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tickerbook.core.fetch import Source, Window
from tickerbook.universe.rules.evidence import EventLine
from tickerbook.warehouse.pulls import Pull


class Told(NamedTuple):
    lines: Sequence[EventLine]  # Those of other kinds than the table's are ignored.
    replaces: Window | None  # The days for which this is the source's whole word. None: it withdraws nothing.


@dataclass(frozen=True)
class EventSource:
    source: Source
    read: Callable[[Sequence[Pull], Window], Told]
    is_whole: bool = False  # It never withdraws much, so an answer that does is taken to be cut short.
