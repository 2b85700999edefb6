"""The archive of raw answers."""

import gzip
import hashlib
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from tickerbook import clock
from tickerbook.errors import PrunedError
from tickerbook.warehouse.connection import Connection, scalar

PRUNED_AFTER = timedelta(days=30)


@dataclass(frozen=True)
class Pull:
    pull_id: int
    source: str
    request: str
    day: date
    fetched_at: datetime
    body: bytes = field(repr=False)


def archive(
    conn: Connection,
    source: str,
    request: str,
    body: bytes,
    *,
    day: date | None = None,
    keep_forever: bool = False,
    gzipped: bytes | None = None,
) -> int:
    """Store one answer and return its pull id. Pass `gzipped` where the body already came compressed."""
    digest = hashlib.sha256(body).digest()
    with conn.transaction():
        # The row lock keeps a concurrent prune from deleting the body before the pull points to it.
        if not scalar(conn, "SELECT true FROM ops.bodies WHERE sha256 = %s FOR KEY SHARE", [digest]):
            packed = gzipped or gzip.compress(body, compresslevel=3)
            conn.execute("INSERT INTO ops.bodies VALUES (%s, %b) ON CONFLICT DO NOTHING", [digest, packed])
        pull_id: int = scalar(
            conn,
            """INSERT INTO ops.pulls (source, request, day, fetched_at, sha256, is_kept_forever)
               VALUES (%s, %s, %s, %s, %s, %s) RETURNING pull_id""",
            [source, request, day or clock.today(), clock.now(), digest, keep_forever],
        )
    return pull_id


def load(conn: Connection, pull_id: int) -> Pull:
    row = conn.execute(
        """SELECT source, request, day, fetched_at, gzipped FROM ops.pulls JOIN ops.bodies USING (sha256)
           WHERE pull_id = %s""",
        [pull_id],
        binary=True,
    ).fetchone()
    if row is None:
        raise PrunedError(f"The body of pull {pull_id} is no longer in the archive. Clear the fetch to ask again.")
    source, request, day, fetched_at, gzipped = row
    return Pull(pull_id, source, request, day, fetched_at, gzip.decompress(gzipped))


def keep(conn: Connection, pull_id: int) -> None:
    """Spare a pull's body from pruning, now that stored rows depend on it."""
    conn.execute("UPDATE ops.pulls SET is_kept_forever = true WHERE pull_id = %s", [pull_id])


def prune(conn: Connection) -> int:
    """Drop the bodies of old answers that could be read again, and count them. The pulls' own rows stay."""
    with conn.transaction():
        # Fetches run side by side, and none should wait for another's pruning.
        aged = conn.execute(
            """UPDATE ops.pulls SET sha256 = NULL WHERE pull_id IN (
                   SELECT pull_id FROM ops.pulls WHERE NOT is_kept_forever AND sha256 IS NOT NULL AND fetched_at < %s
                   FOR NO KEY UPDATE SKIP LOCKED)""",
            [clock.now() - PRUNED_AFTER],
        )
        if not aged.rowcount:
            return 0
        return conn.execute(
            """DELETE FROM ops.bodies WHERE sha256 IN (
                   SELECT sha256 FROM ops.bodies b WHERE NOT EXISTS (SELECT FROM ops.pulls WHERE sha256 = b.sha256)
                   FOR UPDATE SKIP LOCKED)"""
        ).rowcount
