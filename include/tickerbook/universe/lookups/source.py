"""A look-up: a source that is asked about securities one by one, or batch by batch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tickerbook.core.run import Run
from tickerbook.core.source import Source
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.lookups.rules import NOT_IN_PLAN, Finding, Target

ALL_AT_ONCE = 1_000_000
APPLE = Target("AAPL", "common", "BBG000B9XRY4", "US0378331005")


class Terms(NamedTuple):
    """How a source may be asked, with the key that we have."""

    batch_size: int = 1
    threads: int = 1  # Enough to keep to the vendor's pace while answers are on their way.
    calls_left: int | None = None  # Where the plan has a daily allowance.


@dataclass(frozen=True, kw_only=True)
class Lookup(Source[Sequence[Target], Iterable[Finding]]):
    """A target for which `parse` gives no finding is a miss."""

    terms: Callable[[Run, int], Terms]  # Given how many targets are due. Raises `LeftOutError`.
    can_ask: Callable[[Target], bool] = lambda _: True
    example: Target = APPLE  # What the doctor asks about.

    def findings(self, targets: Sequence[Target], answers: Iterable[Answer]) -> list[Finding]:
        found = {finding.key: finding for finding in self.parse(list(map(self.as_pull, answers)), targets)}
        return [found.get(target.key) or Finding(target.key) for target in targets]

    def probe(self, run: Run) -> str:
        self.terms(run, 1)
        (finding,) = self.findings([self.example], self.request(run, [self.example]))
        if NOT_IN_PLAN in finding.attributes:
            raise LeftOutError(f"{finding.key} is not in the key's plan")
        found = [name for name, value in finding._asdict().items() if value and name not in ("key", "attributes")]
        if not (found := found + list(finding.attributes)):
            raise SourceError(f"it knows nothing of {finding.key}")
        return f"{finding.key}: {', '.join(found[:5])}"
