"""The archive of raw answers, and which of them are retracted."""

import getpass
import gzip
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from tickerbook import clock
from tickerbook.errors import PrunedError, SourceError
from tickerbook.warehouse.connection import Connection, scalar

PRUNED_AFTER = timedelta(days=30)
_NEXT_ID = "nextval('ops.pulls_pull_id_seq')"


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
    pull_id: int | None = None,
) -> int:
    """Store one answer and return its pull id. Pass `gzipped` where the body already came compressed."""
    digest = hashlib.sha256(body).digest()
    with conn.transaction():
        # The row lock keeps a concurrent prune from deleting the body before the pull points to it.
        if not scalar(conn, "SELECT true FROM ops.bodies WHERE sha256 = %s FOR KEY SHARE", [digest]):
            packed = gzipped or gzip.compress(body, compresslevel=3)
            conn.execute("INSERT INTO ops.bodies VALUES (%s, %b) ON CONFLICT DO NOTHING", [digest, packed])
        stored_id: int = scalar(
            conn,
            f"""INSERT INTO ops.pulls (pull_id, source, request, day, fetched_at, sha256, is_kept_forever)
                VALUES (coalesce(%s, {_NEXT_ID}), %s, %s, %s, %s, %s, %s) RETURNING pull_id""",
            [pull_id, source, request, day or clock.today(), clock.now(), digest, keep_forever],
        )
    return stored_id


def archive_many(conn: Connection, source: str, bodies: Mapping[str, bytes], day: date) -> None:
    """Store many small answers, by request, in three statements. Call it inside a transaction."""
    digests = [hashlib.sha256(body).digest() for body in bodies.values()]
    conn.execute("SELECT FROM ops.bodies WHERE sha256 = ANY(%b) FOR KEY SHARE", [digests])  # As in `archive`.
    conn.execute(
        "INSERT INTO ops.bodies SELECT * FROM unnest(%b::bytea[], %b::bytea[]) ON CONFLICT DO NOTHING",
        [digests, [gzip.compress(body, compresslevel=1) for body in bodies.values()]],
    )
    conn.execute(
        """INSERT INTO ops.pulls (source, request, day, fetched_at, sha256, is_kept_forever)
           SELECT %s, request, %s, %s, sha256, false FROM unnest(%s::text[], %b::bytea[]) AS given (request, sha256)""",
        [source, day, clock.now(), list(bodies), digests],
    )


def reserve_ids(conn: Connection, count: int) -> list[int]:
    """Ids for answers whose rows are worked out before it is known whether they are worth archiving."""
    return [pull_id for (pull_id,) in conn.execute(f"SELECT {_NEXT_ID} FROM generate_series(1, %s)", [count])]


def load(conn: Connection, pull_id: int) -> Pull:
    if not (found := load_many(conn, [pull_id])):
        raise PrunedError(f"The body of pull {pull_id} is no longer in the archive. Clear the fetch to ask again.")
    return found[0]


def load_many(conn: Connection, pull_ids: Sequence[int]) -> list[Pull]:
    """Those that are still in the archive, oldest first."""
    rows = conn.execute(
        """SELECT pull_id, source, request, day, fetched_at, gzipped
           FROM unnest(%s::bigint[]) pull_id JOIN ops.pulls USING (pull_id) JOIN ops.bodies USING (sha256)
           ORDER BY pull_id""",
        [list(pull_ids)],
        binary=True,
    )
    return [
        Pull(pull_id, source, request, day, fetched_at, gzip.decompress(gzipped))
        for pull_id, source, request, day, fetched_at, gzipped in rows
    ]


def keep(conn: Connection, *pull_ids: int) -> None:
    """Spare the pulls' bodies from pruning, now that stored rows depend on them."""
    query = "UPDATE ops.pulls SET is_kept_forever = true WHERE pull_id = ANY(%s) AND sha256 IS NOT NULL"
    conn.execute(query, [list(pull_ids)])


def standing(conn: Connection, source: str, day: date | None = None) -> list[int]:
    """A source's pulls that are in the archive and not retracted: all, or those of one day."""
    query = """SELECT array_agg(pull_id ORDER BY pull_id) FROM ops.pulls WHERE source = %s AND day = coalesce(%s, day)
               AND sha256 IS NOT NULL AND pull_id NOT IN (TABLE ops.retracted_pulls)"""
    return scalar(conn, query, [source, day]) or []


def any_retracted(conn: Connection, pull_ids: Iterable[int]) -> bool:
    return bool(scalar(conn, "SELECT true FROM ops.retracted_pulls WHERE pull_id = ANY(%s)", [list(pull_ids)]))


def retracted_twin(conn: Connection, source: str, request: str, body: bytes) -> int | None:
    """The retracted pull that an answer repeats, byte for byte."""
    query = """SELECT max(pull_id) FROM ops.retracted_pulls JOIN ops.pulls USING (pull_id)
               WHERE (source, request, sha256) = (%s, %s, %s)"""
    twin: int | None = scalar(conn, query, [source, request, hashlib.sha256(body).digest()])
    return twin


def retracted_requests(conn: Connection, source: str) -> set[str]:
    query = "SELECT request FROM ops.retracted_pulls JOIN ops.pulls USING (pull_id) WHERE source = %s"
    return {request for (request,) in conn.execute(query, [source])}


def refuse_retracted(conn: Connection, source: str, request: str, body: bytes) -> None:
    """Or a vendor that still serves a wrong answer would undo its retraction with the next run."""
    if twin := retracted_twin(conn, source, request, body):
        raise SourceError(
            f"it repeats a retracted answer. If that is right after all: tickerbook retract --undo {twin}"
        )


def mark_retracted(conn: Connection, pull_ids: Sequence[int], note: str, by: str | None = None) -> None:
    keep(conn, *pull_ids)  # Undoing it needs them.
    conn.execute(
        """INSERT INTO ops.retractions (pull_id, note, retracted_by, retracted_at)
           SELECT unnest(%s::bigint[]), %s, %s, %s ON CONFLICT DO NOTHING""",
        [list(pull_ids), note, by or getpass.getuser(), clock.now()],
    )


def mark_restored(conn: Connection, pull_ids: Sequence[int]) -> None:
    query = "UPDATE ops.retractions SET restored_at = %s WHERE pull_id = ANY(%s) AND restored_at IS NULL"
    conn.execute(query, [clock.now(), list(pull_ids)])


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
