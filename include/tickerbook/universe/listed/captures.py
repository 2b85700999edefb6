"""The directories that were accepted, and those among them that wait for a landing."""

from datetime import datetime
from typing import NamedTuple

from psycopg.types.json import Jsonb

from tickerbook.errors import SourceError
from tickerbook.universe.listed.nasdaq_directory import Directory
from tickerbook.universe.listed.shrinkage import count_by_exchange, implausible_loss
from tickerbook.warehouse.connection import Connection, scalar


class Capture(NamedTuple):
    pull_id: int  # Of the newest accepted directory.
    began_at: datetime  # When the latest accepted fetch began, which may have brought an older file.


def check_plausible(conn: Connection, directory: Directory, way_out: str) -> None:
    """Raise where a directory has lost too much since the last accepted one before it."""
    last = conn.execute(
        """SELECT created_at, rows_by_exchange FROM universe.captures WHERE created_at <= %s
           ORDER BY created_at DESC, pull_id DESC LIMIT 1""",
        [directory.created_at],
    ).fetchone()
    if last:
        days_between = (directory.created_at.date() - last[0].astimezone(directory.created_at.tzinfo).date()).days
        if loss := implausible_loss(last[1], count_by_exchange(directory.listings), days_between):
            raise SourceError(f"the directory is implausibly short: {loss}. If that is right, {way_out}")


def accept(conn: Connection, pull_id: int, directory: Directory, began_at: datetime, *, is_pending: bool) -> None:
    conn.execute(
        "INSERT INTO universe.captures VALUES (%s, %s, %s, %s, %s)",
        [pull_id, began_at, directory.created_at, Jsonb(count_by_exchange(directory.listings)), is_pending],
    )


def take_pending(conn: Connection) -> list[int]:
    """The pulls to apply, oldest first: none older than the last applied. All pending captures count as done."""
    rows = conn.execute(
        """SELECT pull_id FROM universe.captures WHERE is_pending
           AND created_at >= (SELECT coalesce(max(created_at), '-infinity') FROM universe.captures WHERE NOT is_pending)
           ORDER BY created_at, pull_id"""
    ).fetchall()
    # A capture that arrives between the two statements must stay pending, unless it is already outdated.
    conn.execute(
        """UPDATE universe.captures SET is_pending = false WHERE is_pending AND (pull_id = ANY(%s)
           OR created_at < (SELECT max(created_at) FROM universe.captures WHERE NOT is_pending))""",
        [[pull_id for (pull_id,) in rows]],
    )
    return [pull_id for (pull_id,) in rows]


def newest_capture(conn: Connection) -> Capture | None:
    pull_id = scalar(conn, "SELECT pull_id FROM universe.captures ORDER BY created_at DESC, pull_id DESC LIMIT 1")
    return Capture(pull_id, scalar(conn, "SELECT max(began_at) FROM universe.captures")) if pull_id else None


def has_pending(conn: Connection) -> bool:
    return bool(scalar(conn, "SELECT true FROM universe.captures WHERE is_pending LIMIT 1"))
