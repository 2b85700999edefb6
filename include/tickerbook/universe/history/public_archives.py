"""Public daily copies of the directory and the SEC's files, landed as a user's own archive is."""

import logging
from datetime import date
from functools import partial

from tickerbook import clock, disk
from tickerbook.core import asks
from tickerbook.core.asks import Result
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts, has_landed
from tickerbook.core.run import Run
from tickerbook.core.source import Window
from tickerbook.errors import SourceError
from tickerbook.progress import Progress
from tickerbook.trading_days import is_trading_day, trading_day_before
from tickerbook.universe.history import missing_copies
from tickerbook.universe.history.archive import ArchiveFile, Folder
from tickerbook.universe.history.copy_lists import (
    ARCHIVES,
    DIRECTORIES,
    SEC_ARCHIVES,
    Archive,
    directory_copies,
    sec_copies,
)
from tickerbook.universe.history.copying import take_copies
from tickerbook.universe.history.importing import HistoryImportReport, Import
from tickerbook.universe.history.missing_copies import WHOLE_REPOSITORY, SourceDay
from tickerbook.universe.identity.evidence import DIRECTORY, MONTH, NEAR
from tickerbook.universe.options import Options
from tickerbook.universe.store.history_choices import HistoryChoice, require_choice
from tickerbook.universe.table_names import COVERAGE, LISTED_LOCK
from tickerbook.vendors.github import cloned
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

log = logging.getLogger(__name__)


def fetch_archives(run: Run, options: Options) -> FetchResult:
    """Archive each copy that we lack. The result's window is the days that may land."""
    choice = require_choice(run.conn, options, "archives")
    fetched = FetchResult(window=missing_copies.days_to_load(choice.since))
    if run.settings.is_disabled(DIRECTORIES.name):
        fetched.left_out[DIRECTORIES.name] = "switched off"
        return fetched
    if options.is_build:  # A build asks for everything again, and lets nothing rest.
        for archive in ARCHIVES:
            asks.forget(run.conn, archive.name, asks.last_asks(run.conn, archive.name))
    _fetch_directories(run, choice, fetched, insists=options.is_build)
    for archive in SEC_ARCHIVES:
        _fetch_sec_archive(run, archive, fetched)
    return fetched


def land_archives(run: Run, fetched: FetchResult) -> RowCounts:
    report = HistoryImportReport()
    if DIRECTORIES.name not in fetched.left_out:
        _import(run, fetched.window, report)
    with landing(run, LISTED_LOCK) as work:
        for archive in ARCHIVES:
            if archive.name in fetched.left_out or DIRECTORIES.name in fetched.left_out:
                fetched.not_needed.append(archive.name)
            elif bad := missing_copies.bad_copies(run.conn, archive):
                more = f", and {len(bad) - 1:,} more" if len(bad) > 1 else ""
                fetched.degraded.setdefault(archive.name, f"{bad[0].key}: {bad[0].cause}{more}")
        counts = RowCounts(added=report.files["imported"] + report.files["joined on"])
        work.file_receipt(COVERAGE, counts, fetched)
    return counts


def _fetch_directories(run: Run, choice: HistoryChoice, fetched: FetchResult, *, insists: bool) -> None:
    conn, window = run.conn, fetched.window
    lacking = set(missing_copies.expected_directories(window)) - missing_copies.held_days(conn)
    sought = (lacking | missing_copies.misses(conn, DIRECTORIES).keys()) - missing_copies.resting(conn, DIRECTORIES)
    if not (sought or insists):
        fetched.pulls[DIRECTORIES.name] = []
        return
    try:
        with cloned(run, DIRECTORIES.repository, expected_mb=DIRECTORIES.clone_mb) as clone:
            copies = directory_copies(clone)
            # A holiday since the build is no hole: it would only put a partial day between two whole ones.
            built_on = clock.new_york_day(choice.chosen_at)
            offered = [
                copy for copy in copies if window.holds(copy.day) and (is_trading_day(copy.day) or copy.day < built_on)
            ]
            take_copies(run, DIRECTORIES, clone, offered, sought)
    except SourceError as error:
        _report_failure(run, DIRECTORIES, str(error), fetched, stops_all=True)
        return
    fetched.pulls[DIRECTORIES.name] = []
    if (last := copies[-1].day) < clock.today() - MONTH:
        fetched.left_out[f"{DIRECTORIES.name} after {last}"] = "the archive has stopped"


def _fetch_sec_archive(run: Run, archive: Archive, fetched: FetchResult) -> None:
    """Without the SEC's files, nine renames in ten would stay unlinked, so the days that need them wait for them."""
    conn = run.conn
    days = [each.day for each in _archived(conn, DIRECTORIES, fetched.window) if archive.days.holds(each.day)]
    if days and run.settings.is_disabled(archive.name):
        fetched.left_out[archive.name] = "switched off"
        return
    last_fetch = asks.last_asks(conn, archive.name).get(WHOLE_REPOSITORY)
    fetched_on = clock.new_york_day(last_fetch.asked_at) if last_fetch else date.min
    waiting = [each.day for each in _unlanded(conn, DIRECTORIES, fetched.window) if archive.days.holds(each.day)]
    waiting = [day for day in waiting if day >= fetched_on]
    misses = missing_copies.misses(conn, archive)
    sought = {each for each, ask in misses.items() if ask.outcome == "failed" and not ask.is_resting}
    if not days or (last_fetch and not waiting and not sought):
        fetched.not_needed.append(archive.name)
        return
    try:
        with cloned(run, archive.repository, expected_mb=archive.clone_mb, without_files=archive.is_large) as clone:
            offered = [copy for copy in sec_copies(clone, archive) if _with_eve(fetched.window).holds(copy.day)]
            take_copies(run, archive, clone, offered, sought)
        asks.record(conn, archive.name, [Result(WHOLE_REPOSITORY, "answered")])
        fetched.pulls[archive.name] = []
    except SourceError as error:
        why = str(error)
        if waiting:
            why += (
                f". The directories from {waiting[0]} on wait for it. To land them without it, and with few of their "
                f"renames linked, add {archive.name} to TICKERBOOK_DISABLED_SOURCES"
            )
            end = min(trading_day_before(waiting[0]), fetched.window.end or date.max)
            fetched.window = fetched.window._replace(end=end)
        _report_failure(run, archive, why, fetched, stops_all=archive.days.start is None)


def _report_failure(run: Run, archive: Archive, why: str, fetched: FetchResult, *, stops_all: bool) -> None:
    """The table is unread while nothing at all can land. After that, its health goes by how much it lacks."""
    if stops_all and not has_landed(run.conn, COVERAGE):
        raise report_unread(run, [COVERAGE], f"{archive.name}: {why}") from None
    log.warning("%s: failed: %s", archive.name, why)
    fetched.degraded[archive.name] = why
    fetched.is_partial = True


def _import(run: Run, window: Window, report: HistoryImportReport) -> None:
    conn, progress = run.conn, Progress("archived days")

    def after_each_day(done: int, total: int) -> None:
        progress.show(done, total)
        disk.require_room(run.settings.home)

    unlanded = {archive.name: _unlanded(conn, archive, window) for archive in ARCHIVES}
    pull_ids = {each: pull_id for of_archive in unlanded.values() for each, pull_id in of_archive.items()}
    folders: dict[date, Folder] = {}
    for each in sorted(pull_ids, key=lambda each: (each.day, each.source)):
        folders.setdefault(each.day, Folder(each.day, {})).files[each.source] = partial(_read, conn, pull_ids[each])
    if folders or _has_undecided_days(conn):
        Import(run, report).land_all(list(folders.values()), after_each_day)
    for archive in ARCHIVES:
        for each in unlanded[archive.name]:
            if cause := report.causes.get(each):
                log.warning("Skipped %s: %s", each.key, cause)
            missing_copies.record(conn, archive, [each], "failed" if cause else "answered", cause)


def _has_undecided_days(conn: Connection) -> bool:
    """A landing that was killed after its last day has stored the days, and not yet decided what they mean."""
    return conn.execute("SELECT FROM universe.observed_days WHERE known_from IS NULL LIMIT 1").fetchone() is not None


def _archived(conn: Connection, archive: Archive, window: Window) -> dict[SourceDay, int]:
    """The newest pull of each copy that is in the archive of pulls and not retracted. The oldest day comes first."""
    rows = conn.execute(
        """SELECT source, day, max(pull_id) FROM ops.pulls
           WHERE source = ANY(%s) AND starts_with(request, %s) AND sha256 IS NOT NULL
             AND pull_id NOT IN (TABLE ops.retracted_pulls) GROUP BY 1, 2 ORDER BY 2""",
        [list(archive.paths), archive.prefix],
    )
    return {
        SourceDay(source, day): pull_id
        for source, day, pull_id in rows
        if (window if source == DIRECTORY else _with_eve(window)).holds(day)
    }


def _unlanded(conn: Connection, archive: Archive, window: Window) -> dict[SourceDay, int]:
    passed_over = missing_copies.held_days(conn) | missing_copies.resting(conn, archive)
    return {each: pull_id for each, pull_id in _archived(conn, archive, window).items() if each not in passed_over}


def _with_eve(window: Window) -> Window:
    """The first directory needs an SEC file from before it."""
    return window._replace(start=window.start and window.start - NEAR)


def _read(conn: Connection, pull_id: int) -> list[ArchiveFile]:
    pull = pulls.load(conn, pull_id)
    return [ArchiveFile(pull.request, pull.body, pull_id=pull_id)]
