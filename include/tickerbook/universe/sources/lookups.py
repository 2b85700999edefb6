"""What a source looks like that is asked about securities one by one, or batch by batch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tickerbook.core.run import Run
from tickerbook.transport.messages import Answer
from tickerbook.universe.rules.lookups import Finding, Subject

ALL_AT_ONCE = 1_000_000


class Terms(NamedTuple):
    """How a source may be asked, with the key that we have."""

    batch_size: int = 1
    threads: int = 1  # Enough to keep to the vendor's pace while answers are on their way.
    calls_left: int | None = None  # Where the plan has a daily allowance.


@dataclass(frozen=True)
class Lookup:
    name: str  # It starts with its vendor's.
    terms: Callable[[Run, int], Terms]  # Given how many subjects are due. Raises `LeftOutError`.
    ask: Callable[[Run, Sequence[Subject]], list[Answer]]
    read: Callable[[Sequence[Subject], Sequence[bytes]], Iterable[Finding]]  # A subject without a finding is a miss.
    can_ask: Callable[[Subject], bool] = lambda _: True

    @property
    def vendor(self) -> str:
        return self.name.partition("_")[0]

    def findings(self, subjects: Sequence[Subject], bodies: Sequence[bytes]) -> list[Finding]:
        found = {finding.key: finding for finding in self.read(subjects, bodies)}
        return [found.get(subject.key) or Finding(subject.key) for subject in subjects]
