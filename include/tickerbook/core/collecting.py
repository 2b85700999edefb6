"""A source of many files. Each is archived as it comes, and a later landing reads the archive."""

import gzip
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tickerbook.core.asking import CANARIES, UNREADABLE, Asking, ItemReply, Tally, ask_each
from tickerbook.core.fetch import FetchResult
from tickerbook.core.run import Run
from tickerbook.errors import AbsentError, LeftOutError
from tickerbook.transport.messages import Answer
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection


@dataclass(frozen=True)
class FileSource:
    """A source whose files are each named by a request.

    `ask` raises `AbsentError` where there is no such file, and `check` raises `SourceError` for one that is not whole.
    """

    name: str
    ask: Callable[[Run, str], Answer]
    check: Callable[[str, bytes], object]
    keep_forever: bool = False


def archived_requests(conn: Connection, source: str) -> dict[str, int]:
    """The newest pull of each request whose answer is whole, still in the archive and not retracted."""
    query = """SELECT request, max(pull_id) FROM ops.pulls
               WHERE source = %s AND sha256 IS NOT NULL AND request NOT LIKE %s
               AND pull_id NOT IN (TABLE ops.retracted_pulls) GROUP BY 1 ORDER BY 1"""
    return dict(conn.execute(query, [source, f"%{UNREADABLE}"]).fetchall())


def collect(
    run: Run, files: FileSource, missing: Sequence[str], fetched: FetchResult, seconds: float, *, insists: bool = False
) -> Tally:
    """Ask for the missing files until the time is up. The source is degraded while any fails or is left over."""
    if run.settings.is_disabled(files.name):
        fetched.left_out[files.name] = "switched off"
        return Tally()
    asking = Asking[str, bytes](
        files.name,
        ask=partial(_ask, run, files),
        read=partial(_checked, files),
        store=partial(_archive, run.conn, files),
        canaries=partial(last_answered, run.conn, files.name),
    )
    try:
        tally = ask_each(run, asking, missing, seconds, insists=insists)
    except LeftOutError as reason:
        fetched.left_out[files.name] = str(reason)
        return Tally()
    fetched.pulls[files.name] = []
    if tally.trouble or tally.left:
        fetched.degraded[files.name] = tally.trouble or f"{tally.left:,} are left for the next run"
    return tally


def _ask(run: Run, files: FileSource, request: str) -> bytes:
    try:
        return files.ask(run, request).body
    except AbsentError:
        return b""


def _checked(files: FileSource, request: str, body: bytes) -> bytes:
    files.check(request, body)
    return body


def _archive(conn: Connection, files: FileSource, replies: Sequence[ItemReply[str, bytes]]) -> None:
    for reply in replies:
        if reply.parsed is None:
            continue
        pulls.refuse_retracted(conn, files.name, reply.item, reply.body)
        # A zip gains nothing from being packed again.
        gzipped = gzip.compress(reply.body, compresslevel=0) if reply.item.endswith(".zip") else None
        pulls.archive(conn, files.name, reply.item, reply.body, keep_forever=files.keep_forever, gzipped=gzipped)


def last_answered(conn: Connection, source: str) -> list[str]:
    """The keys of a few items that the source has, as canaries."""
    query = """SELECT key FROM ops.asks WHERE source = %s AND answered_at IS NOT NULL
               ORDER BY outcome <> 'answered', answered_at DESC LIMIT %s"""
    return [key for (key,) in conn.execute(query, [source, CANARIES])]
