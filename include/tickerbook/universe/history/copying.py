"""Taking copies from a clone into the archive of pulls."""

import gzip
import io
import logging
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

from tickerbook import disk
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.progress import Progress
from tickerbook.universe.history import missing_copies
from tickerbook.universe.history.copy_lists import Archive, Copy
from tickerbook.universe.history.missing_copies import SourceDay
from tickerbook.universe.identity.evidence import DIRECTORY
from tickerbook.vendors.github import Clone
from tickerbook.warehouse import pulls

AT_A_TIME = 16

log = logging.getLogger(__name__)


def take_copies(run: Run, archive: Archive, clone: Clone, offered: Sequence[Copy], sought: set[SourceDay]) -> None:
    """Archive each offered copy that we lack. A sought day that has no copy, or only a retracted one, is absent."""
    conn = run.conn
    query = """SELECT day, request, pull_id IN (TABLE ops.retracted_pulls) FROM ops.pulls
               WHERE starts_with(request, %s) AND sha256 IS NOT NULL"""
    is_retracted = {(day, request): gone for day, request, gone in conn.execute(query, [archive.prefix])}
    usable = {
        SourceDay(copy.source, copy.day): copy
        for copy in offered
        if not is_retracted.get((copy.day, copy.request(archive)))
    }
    missing_copies.record(conn, archive, sought - usable.keys(), "empty")
    passed_over = missing_copies.held_days(conn) | missing_copies.resting(conn, archive)
    lacking = [copy for each, copy in usable.items() if each not in passed_over]
    # A day that was absent and has since been added must no longer count as absent while it waits to land.
    absent = {each for each, ask in missing_copies.misses(conn, archive).items() if ask.outcome == "empty"}
    missing_copies.forget(conn, archive, (absent & usable.keys()) - passed_over)
    _store(run, archive, clone, [copy for copy in lacking if (copy.day, copy.request(archive)) not in is_retracted])


def _store(run: Run, archive: Archive, clone: Clone, due: Sequence[Copy]) -> None:
    conn, progress = run.conn, Progress(archive.name)
    # Packing takes as long as all the rest, and needs no interpreter.
    with closing(clone.read([copy.blob for copy in due])) as stored, ThreadPoolExecutor(2) as packers:
        bodies = zip(due, stored, strict=True)
        for done in range(0, len(due), AT_A_TIME):
            disk.require_room(run.settings.home)
            packing = [(copy, packers.submit(_packed, run, copy, body)) for copy, body in islice(bodies, AT_A_TIME)]
            with conn.transaction():
                for copy, packed in packing:
                    request, is_kept = copy.request(archive), copy.source == DIRECTORY
                    try:
                        body, gzipped = packed.result()
                    except SourceError as error:
                        log.warning("Skipped %s: %s", request, error)
                        missing_copies.record(conn, archive, [SourceDay(copy.source, copy.day)], "failed", str(error))
                        continue
                    pulls.archive(conn, copy.source, request, body, day=copy.day, keep_forever=is_kept, gzipped=gzipped)
            progress.show(done + len(packing), len(due))


def _packed(run: Run, copy: Copy, stored: bytes | SourceError) -> tuple[bytes, bytes]:
    """The file, plain and gzipped."""
    if isinstance(stored, SourceError):
        raise stored
    if copy.path.endswith(".gz"):
        return _unpacked(stored, run.settings.max_body_mb), stored
    return stored, gzip.compress(stored, compresslevel=1)


def _unpacked(packed: bytes, most_mb: int) -> bytes:
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(packed)).read((most_mb << 20) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise SourceError(f"it cannot be unpacked: {error}") from None
    if len(body) > most_mb << 20:
        raise SourceError(f"it unpacks to more than {most_mb} MB (TICKERBOOK_MAX_BODY_MB)")
    return body
