"""The symbol changes, listings and delistings that vendors report, and those that only the catalogs show."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts, last_read_at, newest_fetch
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import TickerbookError
from tickerbook.universe.changes import eodhd_renames, fmp_events, nasdaq_status
from tickerbook.universe.changes.nasdaq_adds_deletes import ADDS_DELETES, archived_lines
from tickerbook.universe.changes.reported import ReportedEvents, check_events
from tickerbook.universe.identity.evidence import EventKind
from tickerbook.universe.listed.tables import reconcile_news
from tickerbook.universe.options import Options
from tickerbook.universe.store.event_lines import replace_lines
from tickerbook.universe.store.events import write_due_events, write_events
from tickerbook.universe.store.evidence import last_observed_day, load_observed
from tickerbook.universe.store.notices import raise_due_notices
from tickerbook.universe.table_names import DELISTED_TABLES, EVENT_TABLES, LISTED_LOCK
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

SOURCES: dict[EventKind, Sequence[Source[Window, ReportedEvents]]] = {
    "symbol_change": [fmp_events.RENAMES, eodhd_renames.RENAMES],
    "listing": [ADDS_DELETES, nasdaq_status.status_updates(EVENT_TABLES["listing"]), fmp_events.IPOS],
    "delisting": [ADDS_DELETES, nasdaq_status.status_updates(EVENT_TABLES["delisting"]), fmp_events.DELISTINGS],
}
LONGEST_CATCH_UP = timedelta(days=366)


def require_catalogs(run: Run) -> None:
    if last_observed_day(run.conn) is None:
        raise TickerbookError("The catalogs are empty, so events would get no ids. Run universe_build first.")


def capture_adds_deletes(run: Run) -> None:
    """Archive the one-day file for the next landing, since it may be gone by the time that a repair asks."""
    fetch(run, [], [replace(ADDS_DELETES, is_required=False)])


def fetch_changes(kind: EventKind, run: Run, options: Options) -> FetchResult:
    table, today = EVENT_TABLES[kind], clock.today()
    start = (
        options.start if options.is_build else _update_start(run.conn, table, today - timedelta(options.lookback_days))
    )
    window = Window(start, today + timedelta(options.ahead_days))
    sources = [source.checked_by(partial(check_events, run, options, kind, source.name)) for source in SOURCES[kind]]
    return fetch(run, [table], sources, window, insists=options.is_build)


def land_changes(kind: EventKind, run: Run, fetched: FetchResult) -> RowCounts:
    table = EVENT_TABLES[kind]
    with landing(run, LISTED_LOCK) as work:
        if land_lines(work, table, kind, SOURCES[kind], fetched):
            work.file_changes(reconcile_news(run.conn, load_observed(run.conn)))
        if nasdaq_status.NAME in {*fetched.degraded, *fetched.left_out} - fetched.pulls.keys():
            nasdaq_status.note_backlog(run.conn, table, nasdaq_status.first_day(run.conn, table, fetched.window))
        counts = write_events(run.conn)
        own = counts.pop(table)
        work.file_receipt(table, own, fetched)
        work.file_changes(counts)
    return own


def land_lines(
    work: Landing, table: str, kind: EventKind, sources: Sequence[Source[Window, ReportedEvents]], fetched: FetchResult
) -> bool:
    """Store the sources' lines, and say if any changed. FMP's delistings also land with the delisted builds."""
    conn, has_news = work.run.conn, False
    for source, _, reported, pull_ids in work.answers(table, sources, fetched):
        if any(work.is_overtaken(each, source, fetched) for each in (EVENT_TABLES[kind], *DELISTED_TABLES.values())):
            continue
        lines = list(reported.lines)
        if source == ADDS_DELETES.name:
            # A one-day file is gone tomorrow, so one that never landed lands with the next.
            lines += archived_lines(conn, since=last_read_at(conn, table, source))
        if source == nasdaq_status.NAME:
            nasdaq_status.note_backlog(conn, table, reported.unread_from)
        if replace_lines(conn, kind, source, lines, reported.replaces):
            pulls.keep(conn, *pull_ids)
            has_news = True
    return has_news


def land_unreported_changes(run: Run) -> None:
    with landing(run, LISTED_LOCK) as work:
        for table, counts in write_due_events(run.conn).items():
            work.file_receipt(table, counts)


def open_universe_issues(run: Run) -> int:
    with landing(run, LISTED_LOCK):
        return raise_due_notices(run.conn)


def _update_start(conn: Connection, table: str, lookback: date) -> date:
    """Back to the last landing, and for a source that has been failing, to the last that it was part of."""
    newest = newest_fetch(conn, table)
    if newest is None:
        return lookback
    reads = filter(None, (last_read_at(conn, table, source) for source in newest.degraded))
    last_whole = min(map(clock.new_york_day, reads), default=lookback)
    return min(lookback, clock.new_york_day(newest.fetch_began_at), max(last_whole, lookback - LONGEST_CATCH_UP))
