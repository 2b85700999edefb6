"""Withdrawing a stored answer, or restoring it. The tables then become what the answers that stand make them."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook.core.landing import Landing, landing
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, scalar


class Replay(NamedTuple):
    """How one source's tables are worked out again, once some of its pulls have been retracted or restored."""

    lock: str  # That of its landings.
    apply: Callable[[Landing, Sequence[int]], None]
    # A query for the rows that the pulls `%(pull_ids)s` may affect: each one's table, and the row in words.
    shown: str
    needs_bodies: bool = True  # False where an answer can be retracted after its body has been pruned.


class StoredAnswer(NamedTuple):
    pull_id: int
    source: str
    day: date
    fetched_at: datetime
    request: str
    retracted: str | None  # The note, while it is retracted.


class RowChange(NamedTuple):
    table: str
    row: str
    change: str  # goes or comes


def find_answers(
    conn: Connection,
    pull_ids: Sequence[int] = (),
    source: str | None = None,
    day: date | None = None,
    even_pruned: Sequence[str] = (),
) -> list[StoredAnswer]:
    """The answers that are still in the archive, and all those of the sources `even_pruned`, oldest first."""
    query = """SELECT pull_id, source, day, fetched_at, request, r.note AS retracted FROM ops.pulls
               LEFT JOIN (SELECT * FROM ops.retractions WHERE restored_at IS NULL) r USING (pull_id)
               WHERE (sha256 IS NOT NULL OR is_kept_forever OR source = ANY(%(pruned)s))
                 AND (cardinality(%(ids)s::bigint[]) = 0 OR pull_id = ANY(%(ids)s))
                 AND source = coalesce(%(source)s, source) AND day = coalesce(%(day)s, day) ORDER BY pull_id"""
    params = {"ids": list(pull_ids), "source": source, "day": day, "pruned": list(even_pruned)}
    return conn.cursor(row_factory=class_row(StoredAnswer)).execute(query, params).fetchall()


def retract(
    run: Run, replay: Replay, pull_ids: Sequence[int], note: str | None, *, dry_run: bool = False
) -> list[RowChange]:
    """Retract one source's pulls with a note, or without one restore them. A dry run is the same work, rolled back."""
    conn = run.conn
    with conn.transaction(force_rollback=dry_run), landing(run, replay.lock) as work:
        pull_ids = _with_copies(conn, pull_ids)
        if note is None and not pulls.any_retracted(conn, pull_ids):
            raise TickerbookError("That answer is not retracted.")
        if note is not None and all(pulls.any_retracted(conn, [pull_id]) for pull_id in pull_ids):
            raise TickerbookError("That answer is already retracted. See: tickerbook retract")
        before = _rows(conn, replay, pull_ids)
        if note is None:
            pulls.mark_restored(conn, pull_ids)
        else:
            pulls.mark_retracted(conn, pull_ids, note)
        replay.apply(work, pull_ids)
        after = _rows(conn, replay, pull_ids)
    return sorted(
        [*(RowChange(*row, "goes") for row in before - after), *(RowChange(*row, "comes") for row in after - before)]
    )


def _with_copies(conn: Connection, pull_ids: Sequence[int]) -> list[int]:
    """Two tables, or a retry, can each fetch one answer. The same bytes for one request on one day are that answer."""
    copies: list[int] | None = scalar(
        conn,
        """SELECT array_agg(copy.pull_id) FROM ops.pulls given
           JOIN ops.pulls copy USING (source, day, request, sha256) WHERE given.pull_id = ANY(%s)""",
        [list(pull_ids)],
    )
    return sorted({*pull_ids, *(copies or ())})


def _rows(conn: Connection, replay: Replay, pull_ids: Sequence[int]) -> set[tuple[str, str]]:
    return set(conn.execute(replay.shown, {"pull_ids": list(pull_ids)}, prepare=False).fetchall())
