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
from tickerbook.universe.listed.job import file_side_receipts
from tickerbook.universe.listed.tables import reconcile
from tickerbook.universe.options import Options
from tickerbook.universe.store.event_lines import replace_lines
from tickerbook.universe.store.events import record_unreported, stored_listed_eras, write_events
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
        answers = work.current_pulls(table, fetched)
        has_news = False
        for source in SOURCES[kind]:
            if source.name in answers and not is_outdated(work, kind, source.name, fetched):
                reported = source.parse(answers[source.name], fetched.window)
                unlanded = _unlanded_adds_deletes(run.conn, table) if source is ADDS_DELETES else []
                has_news |= replace_lines(run.conn, kind, source.name, [*unlanded, *reported.lines], reported.replaces)
        if has_news:
            file_side_receipts(work, reconcile(run.conn, load_evidence(run.conn)))
        counts = {EVENT_TABLES[each]: n for each, n in write_events(run.conn, stored_listed_eras(run.conn)).items()}
        own = counts.pop(table)
        work.file_receipt(table, own, fetched)
        file_side_receipts(work, counts)
    return own


def is_outdated(work: Landing, kind: EventKind, source: str, fetched: FetchResult) -> bool:
    """Whether a later fetch has landed the source's lines. The delisted builds land FMP's delistings too."""
    return any(work.is_overtaken(table, source, fetched) for table in (EVENT_TABLES[kind], *DELISTED_TABLES.values()))


def land_unreported_changes(run: Run) -> None:
    with landing(run, LISTED_LOCK) as work:
        write_unreported_changes(work)


def write_unreported_changes(work: Landing, *, quietly: bool = False) -> None:
    """Record what the eras show and no vendor reported, and give each event its id. `quietly`: no empty receipt."""
    listed_eras = stored_listed_eras(work.run.conn)
    record_unreported(work.run.conn, listed_eras)
    for kind, counts in write_events(work.run.conn, listed_eras).items():
        if counts != Counts() or not quietly:
            work.file_receipt(EVENT_TABLES[kind], counts)


def open_universe_issues(run: Run) -> int:
    with landing(run, LISTED_LOCK):
        return raise_notices(run.conn, stored_listed_eras(run.conn))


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
