"""The symbol changes, listings and delistings that vendors report, and those that only the catalogs show."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import Counts, last_read_at, newest_fetch
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS, Source, Window
from tickerbook.errors import SourceError, TickerbookError
from tickerbook.universe.changes import eodhd_renames, fmp_events
from tickerbook.universe.changes.nasdaq_adds_deletes import ADDS_DELETES
from tickerbook.universe.changes.nasdaq_status import status_updates
from tickerbook.universe.changes.reported import ReportedEvents, check_events
from tickerbook.universe.identity.evidence import PAIRING, EventKind, EventLine
from tickerbook.universe.listed.tables import reconcile
from tickerbook.universe.options import Options
from tickerbook.universe.store.event_lines import replace_lines
from tickerbook.universe.store.events import write_events
from tickerbook.universe.store.evidence import last_observed_day, load_evidence
from tickerbook.universe.store.notices import raise_notices
from tickerbook.universe.table_names import DELISTED_TABLES, EVENT_TABLES, LISTED_LOCK
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection, scalar

SOURCES: dict[EventKind, Sequence[Source[Window, ReportedEvents]]] = {
    "symbol_change": [fmp_events.RENAMES, eodhd_renames.RENAMES],
    "listing": [ADDS_DELETES, status_updates(), fmp_events.IPOS],
    # A symbol can stay in the directory for months after its suspension.
    "delisting": [ADDS_DELETES, status_updates(reach_back=PAIRING), fmp_events.DELISTINGS],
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
    return fetch(run, [table], sources, window)


def land_changes(kind: EventKind, run: Run, fetched: FetchResult) -> Counts:
    table = EVENT_TABLES[kind]
    with landing(run, LISTED_LOCK) as work:
        if land_lines(work, table, kind, SOURCES[kind], fetched):
            work.file_changes(reconcile(run.conn, load_evidence(run.conn)))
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
    for source, _, reported in work.answers(table, sources, fetched):
        if not any(
            work.is_overtaken(each, source, fetched) for each in (EVENT_TABLES[kind], *DELISTED_TABLES.values())
        ):
            unlanded = _unlanded_adds_deletes(conn, table) if source == ADDS_DELETES.name else []
            has_news |= replace_lines(conn, kind, source, [*unlanded, *reported.lines], reported.replaces)
    return has_news


def land_unreported_changes(run: Run) -> None:
    with landing(run, LISTED_LOCK) as work:
        for table, counts in write_events(run.conn, with_unreported=True).items():
            work.file_receipt(table, counts)


def open_universe_issues(run: Run) -> int:
    with landing(run, LISTED_LOCK):
        return raise_notices(run.conn)


def _update_start(conn: Connection, table: str, lookback: date) -> date:
    """Back to the last landing, and for a source that has been failing, to the last that it was part of."""
    newest = newest_fetch(conn, table)
    if newest is None:
        return lookback
    reads = filter(None, (last_read_at(conn, table, source) for source in newest.degraded))
    last_whole = min(map(clock.new_york_day, reads), default=lookback)
    return min(lookback, clock.new_york_day(newest.fetch_began_at), max(last_whole, lookback - LONGEST_CATCH_UP))


def _unlanded_adds_deletes(conn: Connection, table: str) -> list[EventLine]:
    """A one-day file is gone tomorrow, so what a capture or a failed night fetched lands with the next."""
    pull_ids = scalar(
        conn,
        """SELECT array_agg(pull_id ORDER BY pull_id) FROM ops.pulls
           WHERE source = %s AND fetched_at >= coalesce(%s::timestamptz, '-infinity')""",
        [ADDS_DELETES.name, last_read_at(conn, table, ADDS_DELETES.name)],
    )
    lines: list[EventLine] = []
    for pull_id in pull_ids or ():
        with suppress(SourceError):  # Among the pulls of failed fetches, some were the reason.
            lines += ADDS_DELETES.parse([pulls.load(conn, pull_id)], ALL_DAYS).lines
    return lines
