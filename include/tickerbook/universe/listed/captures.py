"""The directories that were accepted, and those among them that wait for a landing."""

from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

from psycopg.types.json import Jsonb

from tickerbook.core.source import ALL_DAYS
from tickerbook.errors import SourceError
from tickerbook.universe.identity.evidence import DIRECTORY
from tickerbook.universe.listed import copies, fmp_listed
from tickerbook.universe.listed.nasdaq_directory import Directory, read_directory
from tickerbook.universe.listed.sizes import Size, are_alike, implausible_gain, implausible_loss
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, scalar

DAYS_REMEMBERED = 3
_HALF = r"(nasdaq|other)listed\.txt"  # An imported directory can come as these two files.


class Capture(NamedTuple):
    pull_id: int  # Of the newest accepted directory.
    began_at: datetime  # When the latest accepted fetch began, which may have brought an older file.


def load(conn: Connection, capture: pulls.Pull) -> Directory:
    if capture.source == fmp_listed.LISTED.name:
        return fmp_listed.LISTED.parse([capture], ALL_DAYS)
    if copies.is_copy(capture.request):
        return copies.read_directory(capture.body, capture.day)
    query = "SELECT min(pull_id) FROM ops.pulls WHERE (source, day) = (%s, %s) AND pull_id > %s AND %s ~* %s"
    other_half = scalar(conn, query, [DIRECTORY, capture.day, capture.pull_id, capture.request, _HALF])
    return read_directory([capture.body, *([pulls.load(conn, other_half).body] if other_half else [])])


def check_plausible(conn: Connection, directory: Directory, day: date, way_out: str) -> None:
    """Raise where a directory has lost or gained too much since the last accepted one before it.

    That one may have been the wrong one, so a return to the size of the days before it is believed. So is a gain that
    was refused on an earlier day and is still there.
    """
    rows = conn.execute(
        """SELECT DISTINCT ON (day) day, rows_by_exchange, etfs_by_exchange, is_partial
           FROM universe.standing_captures
           WHERE day <= %s ORDER BY day DESC, created_at DESC, pull_id DESC LIMIT %s""",
        [day, DAYS_REMEMBERED],
    )
    size, known = directory.size, [(Size(*counts), (day - then).days) for then, *counts in rows]
    if not known or any(are_alike(earlier, size, days) for earlier, days in known):
        return
    last, days = known[0]
    fault = implausible_loss(last, size, days)
    if not fault and (fault := implausible_gain(last, size, days)) and _was_refused_before(conn, size, day):
        return
    if fault:
        raise SourceError(f"the directory is implausibly {fault}. If that is right, {way_out}")


def _was_refused_before(conn: Connection, size: Size, day: date) -> bool:
    query = "SELECT pull_id FROM ops.pulls WHERE source = %s AND day < %s ORDER BY day DESC, pull_id DESC LIMIT 1"
    if (last := scalar(conn, query, [DIRECTORY, day])) and not pulls.any_retracted(conn, [last]):
        with suppress(SourceError):
            return are_alike(load(conn, pulls.load(conn, last)).size, size, days_between=1)
    return False


def accept(conn: Connection, pull_id: int, directory: Directory, began_at: datetime, *, is_pending: bool) -> None:
    rows, etfs, is_partial = directory.size
    conn.execute(
        """INSERT INTO universe.captures
               (pull_id, began_at, created_at, rows_by_exchange, etfs_by_exchange, is_partial, is_pending)
           VALUES (%s, %s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING""",
        [pull_id, began_at, directory.created_at, Jsonb(rows), Jsonb(etfs), is_partial, is_pending],
    )


def is_partial(conn: Connection, pull_id: int) -> bool:
    return bool(scalar(conn, "SELECT is_partial FROM universe.captures WHERE pull_id = %s", [pull_id]))


def take_pending(conn: Connection) -> list[int]:
    """The pulls to apply, oldest first: none older than the last applied. All pending captures count as done."""
    last_applied = (
        "(SELECT coalesce(max(created_at), '-infinity') FROM universe.standing_captures WHERE NOT is_pending)"
    )
    rows = conn.execute(
        f"""SELECT pull_id FROM universe.standing_captures WHERE is_pending AND created_at >= {last_applied}
            ORDER BY created_at, pull_id"""
    ).fetchall()
    # A capture that arrives between the two statements must stay pending, unless it is already outdated.
    conn.execute(
        f"""UPDATE universe.captures SET is_pending = false
            WHERE is_pending AND (pull_id = ANY(%s) OR created_at < {last_applied})""",
        [[pull_id for (pull_id,) in rows]],
    )
    return [pull_id for (pull_id,) in rows]


def landed_on(conn: Connection, day: date) -> list[pulls.Pull]:
    """A day's directories that are neither pending nor retracted, oldest first."""
    rows = conn.execute(
        """SELECT c.pull_id FROM universe.standing_captures c JOIN ops.pulls p USING (pull_id)
           WHERE c.day = %(day)s AND NOT is_pending AND NOT (request ~* %(half)s AND EXISTS (
               SELECT FROM ops.retracted_pulls JOIN ops.pulls other USING (pull_id)
               WHERE (other.source, other.day) = (p.source, p.day) AND other.pull_id = p.pull_id + 1))
           ORDER BY created_at, c.pull_id""",
        {"day": day, "half": _HALF},
    )
    return [pulls.load(conn, pull_id) for (pull_id,) in rows.fetchall()]


def newest_capture(conn: Connection) -> Capture | None:
    query = """SELECT pull_id, max(began_at) OVER () FROM universe.standing_captures
               ORDER BY created_at DESC, pull_id DESC LIMIT 1"""
    row = conn.execute(query).fetchone()
    return Capture(*row) if row else None


def has_pending(conn: Connection) -> bool:
    return bool(scalar(conn, "SELECT true FROM universe.standing_captures WHERE is_pending LIMIT 1"))
