"""Public daily copies of the directory and the SEC's files, landed as a user's own archive is."""

import fcntl
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import date
from functools import partial
from itertools import islice
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.health import table_health
from tickerbook.core.landing import landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.core.source import Window
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.trading_days import trading_day_before
from tickerbook.universe.history.archive import File, Folder
from tickerbook.universe.history.importing import Import, ImportReport
from tickerbook.universe.identity.evidence import DIRECTORY, MONTH, NEAR, SEC_FUNDS, SEC_TICKERS
from tickerbook.universe.listed.copies import PREFIX
from tickerbook.universe.options import Options
from tickerbook.universe.table_names import COVERAGE, LISTED_LOCK
from tickerbook.vendors.github import Clone
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

AT_A_TIME = 16

log = logging.getLogger(__name__)


class SecArchive(NamedTuple):
    name: str
    repository: str
    paths: dict[str, str]  # By the source that each is a copy of.
    days: Window  # The directories that depend on it.
    is_large: bool = False  # It holds much else, so only one version a week is fetched.


DIRECTORIES, DIRECTORIES_REPOSITORY = "archive_directories", "jonfriesen/symbol-list-data"
SEC_ARCHIVES = (
    SecArchive(
        "archive_sec_mapper",
        "jadchaar/sec-cik-mapper",
        {SEC_TICKERS: "mappings/stocks/mappings.csv", SEC_FUNDS: "mappings/mutual_funds/mappings.csv"},
        Window(None, date(2025, 2, 28)),
    ),
    SecArchive(
        "archive_sec_datamule",
        "john-friedman/datamule-data",
        {SEC_TICKERS: "data/filer_metadata/listed_filer_metadata.csv.gz"},
        Window(date(2025, 3, 1)),
        is_large=True,
    ),
)


class _Copy(NamedTuple):
    source: str
    day: date
    path: str
    blob: str


def fetch_archives(run: Run, options: Options) -> FetchResult:
    """Archive each copy that we lack. The result's window is the days that may land."""
    options.require_chosen("archives")
    if not options.is_build and table_health(run.conn, COVERAGE).state != "unread":
        raise LeftOutError("Only a build that was unread is tried again.")
    # Today's and the weekend's copies could be dated later than the live directory, which would then be dropped.
    fetched = FetchResult(window=Window(options.since, trading_day_before(clock.today())))
    if run.settings.is_disabled(DIRECTORIES):
        fetched.left_out[DIRECTORIES] = "switched off"
        return fetched
    try:
        with _cloned(run, DIRECTORIES_REPOSITORY) as clone:
            copies = [copy for copy in _directories(clone) if fetched.window.holds(copy.day)]
            _archive(run, clone, copies)
    except SourceError as error:
        raise report_unread(run, [COVERAGE], f"{DIRECTORIES}: {error}") from None
    fetched.pulls[DIRECTORIES] = []
    if copies and (last := copies[-1].day) < clock.today() - MONTH:
        fetched.left_out[f"{DIRECTORIES} after {last}"] = "the archive has stopped"
        log.warning("github.com/%s has stopped: its last directory is of %s", DIRECTORIES_REPOSITORY, last)
    for archive in SEC_ARCHIVES:
        if days := [copy.day for copy in copies if archive.days.holds(copy.day)]:
            _fetch_sec_archive(run, archive, days[0], fetched)
    return fetched


def land_archives(run: Run, fetched: FetchResult) -> Counts:
    def show_progress(done: int, total: int) -> None:
        if done % 25 == 0 or done == total:
            log.info("archives: %d of %d days landed", done, total)

    report = ImportReport()
    if folders := _unlanded(run.conn, fetched.window):
        Import(run, report).land_all(folders, show_progress)
    for line in report.skipped:
        log.warning("Skipped %s", line)
    if report.skipped:
        fetched.left_out[f"{len(report.skipped):,} of the archives' files"] = f"such as {report.skipped[0]}"
    with landing(run, LISTED_LOCK) as work:
        counts = Counts(added=report.files["imported"] + report.files["joined on"])
        work.file_receipt(COVERAGE, counts, fetched)
    return counts


def _fetch_sec_archive(run: Run, archive: SecArchive, first_day: date, fetched: FetchResult) -> None:
    """Without the SEC's files, nine renames in ten would stay unlinked, so the days that need them wait for them."""
    if run.settings.is_disabled(archive.name):
        fetched.left_out[archive.name] = "switched off"
        return
    try:
        with _cloned(run, archive.repository, without_files=archive.is_large) as clone:
            _archive(
                run, clone, [copy for copy in _sec_files(clone, archive) if _with_eve(fetched.window).holds(copy.day)]
            )
        fetched.pulls[archive.name] = []
    except SourceError as error:
        why = (
            f"{error}. The directories from {first_day} on wait for it. To land them without it, and with few of their "
            f"renames linked, add {archive.name} to TICKERBOOK_DISABLED_SOURCES"
        )
        if archive.days.start is None:
            raise report_unread(run, [COVERAGE], f"{archive.name}: {why}") from None
        fetched.degraded[archive.name] = why
        fetched.window = fetched.window._replace(end=trading_day_before(first_day))


@contextmanager
def _cloned(run: Run, repository: str, *, without_files: bool = False) -> Iterator[Clone]:
    clone = Clone(run.settings, repository)
    clone.folder.parent.mkdir(parents=True, exist_ok=True)
    with clone.folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        log.info("github.com/%s: fetching", repository)
        clone.update(without_files=without_files)
        yield clone


def _directories(clone: Clone) -> list[_Copy]:
    copies = []
    for path, blob in sorted(clone.files("data").items()):
        with suppress(ValueError):
            if named := re.fullmatch(r"data/(\d{4}-\d\d-\d\d)\.csv", path):
                copies.append(_Copy(DIRECTORY, date.fromisoformat(named[1]), path, blob))
    if not copies:
        raise SourceError(f"github.com/{clone.name} no longer has a file data/YYYY-MM-DD.csv")
    return copies


def _sec_files(clone: Clone, archive: SecArchive) -> Iterator[_Copy]:
    """A day's last version counts. Of a large archive, a week's first, which a later run will choose again."""
    for source, path in archive.paths.items():
        by_day = {clock.new_york_day(at): blob for at, blob in clone.versions(path)}
        if not by_day:
            raise SourceError(f"github.com/{clone.name} no longer has the file {path}")
        firsts = {day.isocalendar()[:2]: day for day in sorted(by_day, reverse=True)}.values()
        yield from (_Copy(source, day, path, by_day[day]) for day in sorted(firsts if archive.is_large else by_day))


def _archive(run: Run, clone: Clone, copies: list[_Copy]) -> None:
    """A day that we hold outranks a copy, and a retracted copy is not fetched again."""
    conn = run.conn
    held = set(conn.execute("SELECT source, day FROM universe.observed_days WHERE origin <> 'eve'"))
    query = "SELECT day, request FROM ops.pulls WHERE request LIKE %s AND sha256 IS NOT NULL"
    archived = set(conn.execute(query, [f"{PREFIX}{clone.name}/%"]))
    requests = {copy: f"{PREFIX}{clone.name}/{copy.path}@{copy.blob[:12]}" for copy in copies}
    due = [
        copy for copy in copies if (copy.source, copy.day) not in held and (copy.day, requests[copy]) not in archived
    ]
    # Packing takes as long as all the rest, and needs no interpreter.
    with closing(clone.read(copy.blob for copy in due)) as stored, ThreadPoolExecutor(2) as packers:
        bodies = zip(due, stored, strict=True)
        for done in range(0, len(due), AT_A_TIME):
            if done % (10 * AT_A_TIME) == 0:
                log.info("github.com/%s: %d of %d files", clone.name, done, len(due))
            packing = [(copy, packers.submit(_packed, run, copy, body)) for copy, body in islice(bodies, AT_A_TIME)]
            with conn.transaction():
                for copy, packed in packing:
                    try:
                        body, gzipped = packed.result()
                    except SourceError as error:
                        log.warning("Skipped %s: %s", requests[copy], error)
                        continue
                    is_kept = copy.source == DIRECTORY
                    pulls.archive(
                        conn, copy.source, requests[copy], body, day=copy.day, keep_forever=is_kept, gzipped=gzipped
                    )


def _packed(run: Run, copy: _Copy, stored: bytes | SourceError) -> tuple[bytes, bytes]:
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


def _with_eve(window: Window) -> Window:
    """The first directory needs an SEC file from before it."""
    return window._replace(start=window.start and window.start - NEAR)


def _unlanded(conn: Connection, window: Window) -> list[Folder]:
    rows = conn.execute(
        """SELECT DISTINCT ON (day, source) day, source, pull_id FROM ops.pulls p
           WHERE request LIKE %s AND sha256 IS NOT NULL AND pull_id NOT IN (TABLE ops.retracted_pulls)
             AND NOT EXISTS (SELECT FROM universe.observed_days o
                             WHERE (o.source, o.day) = (p.source, p.day) AND origin <> 'eve')
           ORDER BY day, source, pull_id DESC""",
        [f"{PREFIX}%"],
    )
    folders: dict[date, Folder] = {}
    for day, source, pull_id in rows.fetchall():
        if (window if source == DIRECTORY else _with_eve(window)).holds(day):
            folders.setdefault(day, Folder(day, {})).files[source] = partial(_read, conn, pull_id)
    return list(folders.values())


def _read(conn: Connection, pull_id: int) -> list[File]:
    pull = pulls.load(conn, pull_id)
    return [File(pull.request, pull.body, pull_id=pull_id)]
