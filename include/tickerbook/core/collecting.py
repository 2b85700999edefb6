"""A source that is asked for many files, one by one. Each is archived as it comes, so a later run resumes."""

import gzip
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tickerbook.core.fetch import FetchResult
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.transport.messages import Answer
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

FAILURES_IN_A_ROW = 5
UNREADABLE = " (unreadable)"  # After the request of an archived answer that must never land.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Files:
    """A source whose files are each named by a request. `check` raises `SourceError` for one that is not whole."""

    name: str
    ask: Callable[[Run, str], Answer]
    check: Callable[[str, bytes], object]
    keep_forever: bool = False
    absent: tuple[int, ...] = ()  # The statuses which say that there is no such file.


def archived_requests(conn: Connection, source: str) -> dict[str, int]:
    """The newest pull of each request whose answer is whole, still in the archive and not retracted."""
    query = """SELECT request, max(pull_id) FROM ops.pulls
               WHERE source = %s AND sha256 IS NOT NULL AND request NOT LIKE %s
               AND pull_id NOT IN (TABLE ops.retracted_pulls) GROUP BY 1 ORDER BY 1"""
    return dict(conn.execute(query, [source, f"%{UNREADABLE}"]).fetchall())


def collect(run: Run, files: Files, requests: Sequence[str], fetched: FetchResult, seconds: float) -> list[str]:
    """Ask in order until the time is up, and return the requests that have no file. A failure degrades the source."""
    if run.settings.is_disabled(files.name):
        fetched.left_out[files.name] = "switched off"
        return []
    began, absent, failures, streak = time.monotonic(), [], [], 0
    for done, request in enumerate(requests):
        if streak == FAILURES_IN_A_ROW or time.monotonic() - began > seconds:
            failures += [] if streak else [f"{len(requests) - done:,} are left for the next run"]
            break
        if done % 100 == 0:
            log.info("%s: %d of %d", files.name, done, len(requests))
        try:
            _collect_one(run, files, request)
            streak = 0
        except LeftOutError as reason:
            fetched.left_out[files.name] = str(reason)
            return []
        except SourceError as error:
            if error.status in files.absent:
                absent.append(request)
            else:
                log.warning("%s: %s: %s", files.name, request, error)
                failures.append(f"{request}: {error}")
                streak += 1
    fetched.pulls[files.name] = []
    if failures:
        fetched.degraded[files.name] = failures[0] + (f", and {len(failures) - 1:,} more" if failures[1:] else "")
    return absent


def _collect_one(run: Run, files: Files, request: str) -> None:
    body = files.ask(run, request).body
    try:
        pulls.refuse_retracted(run.conn, files.name, request, body)
        files.check(request, body)
    except SourceError:
        pulls.archive(run.conn, files.name, request + UNREADABLE, body)
        raise
    # A zip gains nothing from being packed again.
    gzipped = gzip.compress(body, compresslevel=0) if request.endswith(".zip") else None
    pulls.archive(run.conn, files.name, request, body, keep_forever=files.keep_forever, gzipped=gzipped)
