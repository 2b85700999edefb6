"""The one description of each table and area, from which tasks, health, Assets, grants and backups follow.

Airflow parses the DAG files every few minutes, and they import the specs. So a spec names its code through a function
that imports it when called.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from tickerbook.core.schedule import Schedule

if TYPE_CHECKING:
    from tickerbook.core.fetch import FetchResult
    from tickerbook.core.health import Health
    from tickerbook.core.retraction import Replay
    from tickerbook.core.run import Run
    from tickerbook.core.source import Probe, Source
    from tickerbook.warehouse.connection import Connection
    from tickerbook.warehouse.public_tables import Export


class Pipeline(NamedTuple):
    """How a table gets its data. One pipeline serves its build, its update and its repair."""

    fetch: Callable[[Run, Any], FetchResult | None]  # None where an update finds that the table was never built.
    land: Callable[[Run, FetchResult], object]
    sources: Sequence[Source[Any, Any]]  # For the doctor.
    options: Callable[..., Any] = dict  # Makes the fetch's second argument from `is_build` and the DAG's params.


@dataclass(frozen=True)
class TableSpec:
    name: str  # With its schema, as receipts, issues and Assets have it.
    job: str  # The DAG that keeps it up to date.
    schedule: Schedule | None = None  # Without one, it is never stale unless its area says so.
    pipeline: Callable[[], Pipeline] | None = None  # None where the job has a loop of its own.
    waits_for: tuple[TableSpec, ...] = ()  # Its scheduled update starts when these have landed.
    also_writes: tuple[str, ...] = ()  # The other tables that its landing can change.
    repair: str | None = None  # The DAG that tries again in the night, if it is unread.

    @property
    def short_name(self) -> str:
        return self.name.partition(".")[2]

    def load_pipeline(self) -> Pipeline:
        assert self.pipeline, f"{self.job} has a loop of its own for {self.name}"
        return self.pipeline()


class Hooks(NamedTuple):
    """Where an area needs more than its tables' specs say."""

    health: Callable[[Connection, TableSpec], list[Health]] | None = None  # A table's lines of `status`.
    probes: Callable[[], list[Probe]] = list  # For sources that no pipeline names.
    export: Callable[[Connection, str], Export] | None = None  # Which of a table's rows may leave the warehouse.
    replays: Callable[[], Mapping[str, Replay]] = dict  # By source: how its tables follow a retraction.
    rederive: Callable[[Connection], object] = lambda _: None  # Applies a new release's rules at the end of an upgrade.


@dataclass(frozen=True)
class Area:
    schema: str
    tables: tuple[TableSpec, ...]
    other_dags: tuple[str, ...] = ()  # Its builds and repairs.
    hooks: Callable[[], Hooks] = Hooks
    # By table, the only columns that a reader's role may see. It sees all of any other.
    readable_columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
