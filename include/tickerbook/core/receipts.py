"""Receipts: a row for each table that a landing touched. All SQL on them is here, so that they have one meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from psycopg.rows import class_row
from psycopg.types.json import Jsonb

from tickerbook import clock
from tickerbook.core.fetch import FetchResult
from tickerbook.core.run import Run
from tickerbook.core.source import Window
from tickerbook.warehouse.connection import Connection, scalar


@dataclass
class RowCounts:
    added: int = 0
    changed: int = 0
    ended: int = 0

    def __add__(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(self.added + other.added, self.changed + other.changed, self.ended + other.ended)

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.ended)

    def __str__(self) -> str:
        return f"{self.added:,} added, {self.changed:,} changed, {self.ended:,} ended"


class Receipt(NamedTuple):
    job: str
    run_id: str
    fetch_began_at: datetime
    landed_at: datetime
    sources_read: list[str]
    left_out: dict[str, str]
    degraded: dict[str, str]
    is_complete: bool


class LandedAnswer(NamedTuple):
    began_at: datetime
    window: Window
    pull_ids: list[int]


def write_receipt(run: Run, table: str, counts: RowCounts, fetched: FetchResult | None, duration: timedelta) -> None:
    sources = fetched or FetchResult()
    run.conn.execute(
        """INSERT INTO ops.receipts (table_name, job, run_id, fetch_began_at, landed_at, window_start, window_end,
               sources_read, left_out, degraded, rows_added, rows_changed, rows_ended, duration, is_complete, pull_ids)
           VALUES (%(table)s, %(job)s, %(run_id)s, %(began_at)s, %(now)s, %(start)s, %(end)s, %(read)s, %(left_out)s,
               %(degraded)s, %(added)s, %(changed)s, %(ended)s, %(duration)s, %(is_complete)s, %(pull_ids)s)""",
        {
            "table": table,
            "job": run.job,
            "run_id": run.run_id,
            "began_at": fetched and fetched.began_at,
            "now": clock.now(),
            "read": sorted(sources.pulls),
            "pull_ids": [pull_id for of_source in sources.pulls.values() for pull_id in of_source],
            "left_out": Jsonb(sources.left_out),
            "degraded": Jsonb(sources.degraded),
            "duration": duration,
            "is_complete": fetched is not None and fetched.is_complete,
            **sources.window._asdict(),
            **vars(counts),
        },
    )


def newest_fetch(conn: Connection, table: str) -> Receipt | None:
    """The receipt of the newest fetch that has landed. A cleared old task lands later, and is not the newest."""
    query = f"""SELECT {", ".join(Receipt._fields)} FROM ops.receipts
                WHERE table_name = %s AND fetch_began_at IS NOT NULL ORDER BY fetch_began_at DESC LIMIT 1"""
    return conn.cursor(row_factory=class_row(Receipt)).execute(query, [table]).fetchone()


def has_landed(conn: Connection, table: str, *, fetched_since: datetime | None = None) -> bool:
    newest = newest_fetch(conn, table)
    return newest is not None and newest.fetch_began_at >= (fetched_since or newest.fetch_began_at)


def first_fetched_at(conn: Connection, table: str) -> datetime | None:
    moment: datetime | None = scalar(
        conn, "SELECT min(fetch_began_at) FROM ops.receipts WHERE table_name = %s", [table]
    )
    return moment


def last_read_at(conn: Connection, table: str, source: str | None = None) -> datetime | None:
    """When one source was last read for the table, or else all that it needs: the time of its data.

    A read whose answer is retracted does not count.
    """
    moment: datetime | None = scalar(
        conn,
        """SELECT max(fetch_began_at) FROM ops.receipts WHERE table_name = %(table)s
           AND CASE WHEN %(source)s::text IS NULL THEN is_complete ELSE %(source)s = ANY(sources_read) END
           AND NOT pull_ids && ARRAY(TABLE ops.retracted_pulls)""",
        {"table": table, "source": source},
    )
    return moment


def landed_answers(conn: Connection, source: str, tables: Sequence[str]) -> list[LandedAnswer]:
    """Each answer of a source that has landed on these tables, in the order of asking."""
    rows = conn.execute(
        """SELECT DISTINCT fetch_began_at, window_start, window_end, array_agg(pull_id ORDER BY pull_id)
           FROM ops.receipts r JOIN ops.pulls p ON p.pull_id = ANY(r.pull_ids) AND p.source = %s
           WHERE table_name = ANY(%s) GROUP BY receipt_id ORDER BY 1""",
        [source, list(tables)],
    )
    return [LandedAnswer(began_at, Window(start, end), pull_ids) for began_at, start, end, pull_ids in rows]


def changed_by(run: Run, since: datetime | None = None) -> dict[str, RowCounts]:
    """The tables in which this run has changed rows: so far, or since a moment."""
    rows = run.conn.execute(
        """SELECT table_name, sum(rows_added), sum(rows_changed), sum(rows_ended) FROM ops.receipts
           WHERE job = %s AND run_id = %s AND landed_at >= coalesce(%s::timestamptz, '-infinity')
             AND rows_added + rows_changed + rows_ended > 0 GROUP BY 1""",
        [run.job, run.run_id, since],
    )
    return {table: RowCounts(added, changed, ended) for table, added, changed, ended in rows}


def count_receipts(conn: Connection, schema: str = "") -> int:
    """It rises with each landing, which is how a long job learns that another has landed meanwhile."""
    return int(scalar(conn, "SELECT count(*) FROM ops.receipts WHERE starts_with(table_name, %s)", [schema]))
