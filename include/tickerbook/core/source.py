"""A source: one thing that a vendor serves. The fetch, the landing and the doctor all read it with the same `parse`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, Generic, NamedTuple, Self, TypeVar

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.transport.messages import Answer
from tickerbook.warehouse.pulls import Pull

Question = TypeVar("Question")  # A `Window` of days, which a whole list ignores, or the securities to look up.
Parsed = TypeVar("Parsed")


class Window(NamedTuple):
    """The days asked for, both ends included. An open end is None."""

    start: date | None = None
    end: date | None = None

    def holds(self, day: date) -> bool:
        return (self.start or day) <= day <= (self.end or day)


ALL_DAYS = Window()


@dataclass(frozen=True)
class Source(Generic[Question, Parsed]):
    """Its functions raise `SourceError` for a bad answer, and `LeftOutError` where the source cannot be asked."""

    name: str
    vendor: str
    request: Callable[[Run, Question], Iterable[Answer]]  # Each answer is archived as it is yielded, a bad one too.
    parse: Callable[[Sequence[Pull], Question], Parsed]  # It refuses an answer that is not whole.
    check: Callable[[Parsed], None] = lambda _: None  # It refuses one that is implausible beside what is stored.
    is_required: bool = True  # False where it only adds detail: its failure degrades the table, and stops nothing.
    may_stay_silent: bool = False  # True where it may never answer us at all: see `core/silence.py`.
    lacks: Callable[[Parsed], str | None] = lambda _: None  # What an answer that can land in part is missing.
    keep_forever: bool = False  # True where the vendor cannot be asked for the same answer later.

    def checked_by(self, check: Callable[[Parsed], None]) -> Self:
        return replace(self, check=check)

    def as_pull(self, answer: Answer, pull_id: int = 0) -> Pull:
        return Pull(pull_id, self.name, answer.request, answer.day or clock.today(), clock.now(), answer.body)

    def read_unstored(self, run: Run, question: Question) -> Parsed:
        return self.parse([self.as_pull(answer) for answer in self.request(run, question)], question)

    def probe(self: "Source[Any, Any]", run: Run) -> str:
        """Ask a small question for `tickerbook doctor`, and say what came back."""
        parsed = self.read_unstored(run, Window(clock.today() - timedelta(days=3), clock.today()))
        return f"{len(parsed):,} rows" if isinstance(parsed, list | dict) else str(parsed)


class Probe(NamedTuple):
    """How `tickerbook doctor` tries one source."""

    source: str
    vendor: str
    ask: Callable[[Run], str]
