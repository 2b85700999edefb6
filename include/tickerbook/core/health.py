"""How fresh a table is. `status`, the doctor, the console and the repairs all go by this one definition.

A table is fresh when what it lacks is within a stated share and age, whatever ran, succeeded or was closed. A list
lacks its last due reading, which is judged here. A table of many items counts what it lacks, in its area's `health`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

from tickerbook import clock
from tickerbook.clock import new_york_time
from tickerbook.core import receipts
from tickerbook.core.issues import UNREAD, Outage, outages
from tickerbook.core.schedule import REPAIRS
from tickerbook.core.spec import Area, TableSpec
from tickerbook.warehouse.connection import Connection

State = Literal["fresh", "stale", "unread", "degraded", "no source", "never landed"]
FAILING: tuple[State, ...] = ("stale", "unread")


class Lack(NamedTuple):
    """How much a table lacks of one kind of thing that it should hold by now."""

    missing: int
    of: int
    what: str  # It follows "3 of 200" in a note, as in "securities lack the close of 2024-03-04".
    tolerated: float = 0  # The share that may be missing from a fresh table.

    @property
    def is_too_much(self) -> bool:
        return self.missing > self.of * self.tolerated

    def __str__(self) -> str:
        return f"{self.missing:,} of {self.of:,} {self.what}"


@dataclass(frozen=True)
class Health:
    name: str
    state: State
    landed_at: datetime | None = None
    note: str = ""
    job: str | None = None  # With `run_id`, the run that failed where it is unread, and else the last that landed.
    run_id: str | None = None
    read_at: datetime | None = None  # The time of its data.
    left_out: Mapping[str, str] = field(default_factory=dict)  # By source, the reason.

    def noting(self, *notes: str) -> "Health":
        return replace(self, note="; ".join(filter(None, [*notes, self.note])))

    def turned_stale(self, why: str) -> "Health":
        """An unread table stays unread, which says more."""
        return (self if self.state == "unread" else replace(self, state="stale")).noting(why)

    def lacking(self, *lacks: Lack) -> "Health":
        """Note each count, and turn stale if one is too large."""
        notes = "; ".join(str(lack) for lack in lacks if lack.missing)
        return self.turned_stale(notes) if any(lack.is_too_much for lack in lacks) else self.noting(notes)


def area_health(conn: Connection, area: Area) -> list[Health]:
    lines_of = area.hooks().health or (lambda conn, table: [spec_health(conn, table)])
    return [_with_next_try(conn, line, table) for table in area.tables for line in lines_of(conn, table)]


def _with_next_try(conn: Connection, line: Health, table: TableSpec) -> Health:
    """End the note of a table in trouble with the DAG that tries next, and when."""
    if line.state not in (*FAILING, "degraded"):
        return line
    tries = []
    if table.schedule:
        tries.append((table.schedule.next_tick(clock.now()), table.job))
    if table.repair and needs_repair(conn, table):
        tries.append((REPAIRS.next_tick(clock.now()), table.repair))
    if not tries:
        return line
    moment, dag_id = min(tries)
    return replace(line, note=f"{line.note.rstrip('.')}. {dag_id} tries next, at {new_york_time(moment)}")


def spec_health(conn: Connection, table: TableSpec) -> Health:
    return table_health(conn, table.name, table.schedule.due(clock.now()) if table.schedule else None, table.job)


def has_last_update(conn: Connection, table: TableSpec, moment: datetime) -> bool:
    """Whether the update that was last scheduled before a moment has landed, by whichever DAG or command."""
    since = table.schedule.last_tick(moment) if table.schedule else None
    return receipts.has_landed(conn, table.name, fetched_since=since)


def needs_repair(conn: Connection, table: TableSpec) -> bool:
    """Whether it is unread, lacks one of its lists, or has missed its last update, as when the database was down."""
    newest = receipts.newest_fetch(conn, table.name)
    is_behind = newest and (
        not has_last_update(conn, table, clock.now()) or (newest.degraded and not newest.is_complete)
    )
    return bool(is_behind) or table_health(conn, table.name).state == "unread"


def table_health(conn: Connection, table: str, due: datetime | None = None, job: str = "") -> Health:
    """A table is stale if its data is older than `due`, when `job` should have read it."""
    newest, read_at, troubles = (
        receipts.newest_fetch(conn, table),
        receipts.last_read_at(conn, table),
        outages(conn, table),
    )
    line = Health(table, "never landed")
    if newest:
        state: State = (
            "degraded" if troubles else "fresh" if newest.sources_read or not newest.left_out else "no source"
        )
        line = Health(table, state, newest.landed_at, "", newest.job, newest.run_id, read_at, newest.left_out)
        line = line.noting(*left_out_notes(newest.left_out))
    line = line.noting(*map(_outage_note, troubles))
    if troubles and troubles[0].kind == UNREAD:
        return replace(line, state="unread", job=troubles[0].job, run_id=troubles[0].run_id)
    waiting_since = read_at or receipts.first_fetched_at(conn, table)
    if newest and due and waiting_since and waiting_since < due and line.state != "no source":
        last_read = f"last read {new_york_time(read_at)}" if read_at else "never read in full"
        has_run = newest.fetch_began_at >= due
        return line.turned_stale(last_read if has_run else f"{last_read}: {has_not_run(job)}")
    return line


def has_not_run(job: str) -> str:
    return f"{job} is overdue, and its next run catches up. If Airflow is up, see: tickerbook doctor"


def why_check_fails(lines: Sequence[Health]) -> str | None:
    """What `status --check` and the DAG `health_check` fail with."""
    if failing := [line.name for line in lines if line.state in FAILING]:
        return f"Stale or unread: {', '.join(failing)}"
    return None if any(line.read_at for line in lines) else "Nothing has landed yet."


def _outage_note(outage: Outage) -> str:
    note = f"{outage.detail.rstrip('.')} (since {new_york_time(outage.opened_at)})"
    return f"{note}. {outage.action}" if outage.action else note


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    sources_by_reason: dict[str, list[str]] = {}
    for source, reason in sorted(left_out.items()):
        sources_by_reason.setdefault(reason, []).append(source)
    return [f"{', '.join(sources)} left out ({reason})" for reason, sources in sources_by_reason.items()]
