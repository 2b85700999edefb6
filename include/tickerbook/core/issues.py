"""Issues: rows that ask for attention or for downstream work. This module is their only writer.

An issue opens, closes and reopens with its cause. A person can close one while its cause lasts, and it then stays
closed, but its cause is still known: `ended_at` is null until the cause is gone.
"""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.warehouse.connection import Connection, scalar

Severity = Literal["error", "warning", "info"]
UNREAD, DEGRADED, HELD = "unread", "degraded", "held_answer"

_CLOSED_BY_A_PERSON = "closed_at IS NOT NULL AND closed_at IS DISTINCT FROM ended_at"
# A later outage has the same key as an earlier one, so closing one must not silence the next. Any other key names
# its one cause, such as a rate's day and value.
_STAYS_CLOSED = f"{_CLOSED_BY_A_PERSON} AND (ended_at IS NULL OR severity <> 'error' AND kind <> '{DEGRADED}')"
_END = "ended_at = %(now)s, closed_at = coalesce(closed_at, %(now)s), resolution = coalesce(resolution, %(resolution)s)"


@dataclass(frozen=True)
class Issue:
    kind: str
    key: str
    severity: Severity
    detail: str
    table_name: str | None = None
    security_id: int | None = None
    action: str | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict)


class Outage(NamedTuple):
    """An `unread` or `degraded` issue whose cause lasts, whether or not somebody has closed it."""

    kind: str
    detail: str
    action: str | None
    opened_at: datetime
    last_seen_at: datetime
    job: str | None
    run_id: str | None


class Closing(NamedTuple):
    closed: int
    already_closed: list[int]


def open_issues(conn: Connection, issues: Iterable[Issue]) -> None:
    """Open each issue, or refresh it where its cause is already known."""
    now = clock.now()
    rows = [
        {
            **vars(issue),
            "detail": issue.detail.replace("\0", ""),
            "evidence": json.dumps(issue.evidence, default=str),
            "now": now,
        }
        for issue in issues
    ]
    conn.cursor().executemany(
        f"""WITH closed AS (
                UPDATE ops.issues SET (detail, evidence, last_seen_at) = (%(detail)s, %(evidence)s, %(now)s)
                WHERE kind = %(kind)s AND key = %(key)s AND {_STAYS_CLOSED} RETURNING 1)
            INSERT INTO ops.issues
                (kind, key, severity, table_name, security_id, detail, action, evidence, opened_at, last_seen_at)
            SELECT %(kind)s, %(key)s, %(severity)s, %(table_name)s, %(security_id)s, %(detail)s, %(action)s,
                   %(evidence)s, %(now)s, %(now)s
            WHERE NOT EXISTS (TABLE closed)
            ON CONFLICT (kind, key) WHERE closed_at IS NULL DO UPDATE
            SET (security_id, detail, action, evidence, last_seen_at) =
                (excluded.security_id, excluded.detail, excluded.action, excluded.evidence, excluded.last_seen_at)""",
        rows,
    )


def end_issues(conn: Connection, kind: str, keys: Collection[str], resolution: str) -> None:
    """Record that these causes are gone, which closes their issues."""
    conn.execute(
        f"UPDATE ops.issues SET {_END} WHERE kind = %(kind)s AND key = ANY(%(keys)s) AND ended_at IS NULL",
        {"now": clock.now(), "resolution": resolution, "kind": kind, "keys": list(keys)},
    )


def reconcile_issues(
    conn: Connection, kind: str, issues: Iterable[Issue], resolution: str, among: Callable[[str], bool] = bool
) -> int:
    """Make `issues` the present ones of a kind, and count those that are new. Only keys that pass `among` can end."""
    query = f"""SELECT key, closed_at IS NULL, ended_at IS NULL, security_id, detail FROM ops.issues
                WHERE kind = %s AND (ended_at IS NULL OR {_STAYS_CLOSED})"""
    known = conn.execute(query, [kind]).fetchall()
    present = {issue.key: issue for issue in issues}
    new = present.keys() - {key for key, *_ in known}
    revised = {
        key
        for key, is_open, _, security_id, detail in known
        if is_open and key in present and (security_id, detail) != (present[key].security_id, present[key].detail)
    }
    open_issues(conn, (issue for key, issue in present.items() if key in new or key in revised))
    gone = [key for key, _, lasts, *_ in known if lasts and key not in present and among(key)]
    end_issues(conn, kind, gone, resolution)
    return len(new)


def close_by_id(conn: Connection, issue_ids: Sequence[int], person: str, note: str = "") -> int:
    return conn.execute(
        """UPDATE ops.issues SET closed_at = %s, closed_by = %s, resolution = %s
           WHERE issue_id = ANY(%s) AND closed_at IS NULL""",
        [clock.now(), person, f"closed by {person}" + (f": {note}" if note else ""), list(issue_ids)],
    ).rowcount


def close_or_add_note(conn: Connection, issue_ids: Sequence[int], person: str, note: str = "") -> Closing:
    """Close the open ones. One that was closed first stays as it was closed, and gains this person's note."""
    with conn.transaction():
        query = "SELECT issue_id, closed_at FROM ops.issues WHERE issue_id = ANY(%s) ORDER BY issue_id FOR UPDATE"
        late = [issue_id for issue_id, closed_at in conn.execute(query, [list(issue_ids)]) if closed_at]
        if note:
            # A form that is sent twice must not leave its note twice.
            conn.execute(
                """UPDATE ops.issues SET resolution = concat_ws('; ', resolution, 'note by ' || %(signed)s)
                   WHERE issue_id = ANY(%(late)s)
                     AND strpos(concat(resolution, '; '), ' by ' || %(signed)s || '; ') = 0""",
                {"signed": f"{person}: {note}", "late": late},
            )
        return Closing(close_by_id(conn, issue_ids, person, note), late)


def open_keys(conn: Connection, kind: str) -> list[str]:
    query = "SELECT array_agg(key) FROM ops.issues WHERE kind = %s AND closed_at IS NULL"
    return scalar(conn, query, [kind]) or []


def open_evidence(conn: Connection, kind: str) -> list[tuple[datetime, Any]]:
    """Each open issue's time of opening, and its evidence."""
    return conn.execute(
        "SELECT opened_at, evidence FROM ops.issues WHERE kind = %s AND closed_at IS NULL", [kind]
    ).fetchall()


def evidence_closed_by_people(conn: Connection, kind: str) -> dict[str, Any]:
    """By key, what those who closed an issue had before them."""
    query = f"SELECT key, evidence FROM ops.issues WHERE kind = %s AND {_CLOSED_BY_A_PERSON}"
    return dict(conn.execute(query, [kind]).fetchall())


def outages(conn: Connection, table: str) -> list[Outage]:
    """Those that make the table unread come first, and the latest first among them."""
    query = """SELECT kind, detail, action, opened_at, last_seen_at,
                      evidence ->> 'job' AS job, evidence ->> 'run_id' AS run_id
               FROM ops.issues WHERE table_name = %s AND kind IN (%s, %s) AND ended_at IS NULL
               ORDER BY kind DESC, last_seen_at DESC, key"""
    return conn.cursor(row_factory=class_row(Outage)).execute(query, [table, UNREAD, DEGRADED]).fetchall()


def was_ever_unread(conn: Connection, table: str) -> bool:
    return bool(scalar(conn, "SELECT true FROM ops.issues WHERE kind = %s AND table_name = %s", [UNREAD, table]))


def unread_in_run(conn: Connection, job: str, run_id: str, since: datetime | None = None) -> list[str]:
    """What one run could not read and nothing has landed since, table by table."""
    query = """SELECT array_agg(table_name || ': ' || detail ORDER BY table_name) FROM ops.issues
               WHERE kind = %s AND ended_at IS NULL AND evidence ->> 'job' = %s AND evidence ->> 'run_id' = %s
                 AND last_seen_at >= coalesce(%s::timestamptz, '-infinity')"""
    return scalar(conn, query, [UNREAD, job, run_id, since]) or []


def end_unread(conn: Connection, table: str, read_at: datetime, resolution: str) -> None:
    """A fetch that began at `read_at` has landed.

    That says nothing of a failure since then, nor of a source that has a task of its own, which its evidence names.
    """
    conn.execute(
        f"""UPDATE ops.issues SET {_END}
            WHERE kind = '{UNREAD}' AND table_name = %(table)s AND ended_at IS NULL AND last_seen_at <= %(read_at)s
              AND NOT evidence ? 'source'""",
        {"now": clock.now(), "resolution": resolution, "table": table, "read_at": read_at},
    )


def end_unread_source(conn: Connection, table: str, source: str, resolution: str) -> None:
    """A source that has a task of its own has been asked for all that was missing, or is no longer used."""
    conn.execute(
        f"""UPDATE ops.issues SET {_END}
            WHERE kind = '{UNREAD}' AND table_name = %(table)s AND ended_at IS NULL
              AND evidence ->> 'source' = %(source)s""",
        {"now": clock.now(), "resolution": resolution, "table": table, "source": source},
    )


def end_task_failure(conn: Connection, task: Mapping[str, object]) -> None:
    """A task that had failed has now succeeded. `task` is the evidence that its failure was opened with."""
    conn.execute(
        f"UPDATE ops.issues SET {_END} WHERE kind = '{UNREAD}' AND ended_at IS NULL AND evidence @> %(task)s::jsonb",
        {"now": clock.now(), "resolution": "the task has succeeded", "task": json.dumps(task)},
    )
