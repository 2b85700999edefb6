"""A sweep: one run's pass over the tickers that were due when it began."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from tickerbook.financials.rules.figures import Scope

ACTIVE_TICKERS = "finance.active_tickers"
DEFAULT_FILE = "include/data/tickers_list.xlsx"
SWITCHED_OFF = "switched off"
Mode = Literal["single", "distributed"]


@dataclass(frozen=True)
class Limits:
    batch_size: int
    threads: int
    due_after_days: int
    max_batches: int | None = None

    @property
    def most_tickers(self) -> int | None:
        return None if self.max_batches is None else self.max_batches * self.batch_size


CHECK_LIMITS = Limits(batch_size=100, threads=20, due_after_days=30)
LOAD_LIMITS = Limits(batch_size=50, threads=10, due_after_days=7)
MAX_BATCH_SIZE = 1000
MAX_THREADS = 200
MAX_DAYS = 36_500


class Sweep(BaseModel, frozen=True):
    """All that a worker needs to join in. Its tickers wait in `finance.queue`."""

    sweep_id: int
    job: Literal["check", "load"]
    limits: Limits
    scope: Scope = Scope()
    # The catalog's stocks nearly all have statements, so one request both loads them and gives their verdict.
    is_of_catalog: bool = False
    is_waived: bool = False  # An operator vouches for answers that look like another company's.
    named: tuple[str, ...] = ()  # The tickers of a run for just those, which says nothing of the others.
    planned_at: datetime = datetime.min.replace(tzinfo=UTC)
    left_out: str | None = None  # Why Yahoo is not asked at all.

    @property
    def question(self) -> str:
        """Sweeps that ask the same question share their answers."""
        return " ".join((self.job, *self.scope.statements, *self.scope.frequencies))

    @property
    def tables(self) -> list[str]:
        if self.job == "check":
            return [ACTIVE_TICKERS]
        return [*statement_tables(self.scope), *([ACTIVE_TICKERS] if self.is_of_catalog else [])]


@dataclass(frozen=True)
class SweepTally:
    total: int = 0
    with_data: int = 0
    empty: int = 0
    undecided: int = 0

    @property
    def done(self) -> int:
        return self.with_data + self.empty + self.undecided

    def __str__(self) -> str:
        return (
            f"{self.done:,} of {self.total:,} due tickers: {self.with_data:,} with statements, "
            f"{self.empty:,} without, {self.undecided:,} undecided"
        )


def statement_tables(scope: Scope) -> list[str]:
    return [f"finance.{statement}" for statement in scope.statements]
