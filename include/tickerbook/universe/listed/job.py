"""The equity and ETF catalogs: ask for detail on the captured directory, and land both."""

from typing import Any

from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.issues import unread_in_run
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.core.source import Source
from tickerbook.errors import UnreadError
from tickerbook.universe.identity.evidence import DIRECTORY, SEC_TICKERS, Evidence
from tickerbook.universe.listed import captures, nasdaq_directory, sec
from tickerbook.universe.listed.capture import capture_directory
from tickerbook.universe.listed.screened import forget_absences, observe_screener
from tickerbook.universe.listed.tables import reconcile_news
from tickerbook.universe.lookups.listings import BY_IDENTIFIER, BY_TICKER, look_up_listings
from tickerbook.universe.lookups.queue import pending, take_pending
from tickerbook.universe.lookups.tables import store_profiles
from tickerbook.universe.options import Options
from tickerbook.universe.store.evidence import (
    last_observed_day,
    load_observed,
    load_sec_files,
    observe,
    store_size_ranks,
    timelines,
)
from tickerbook.universe.table_names import LISTED_LOCK, LISTED_TABLES
from tickerbook.warehouse import pulls


def sources_of(table: str) -> list[Source[Any, Any]]:
    lookups = [each for each in (*BY_TICKER[table], *BY_IDENTIFIER[table]) if each.can_ask(each.example)]
    return [nasdaq_directory.LISTED, *sec.SOURCES, *lookups]


def fetch_listed(table: str, run: Run, options: Options) -> FetchResult | None:
    """Ask for detail on the captured directory. Either landing may be first to apply it, so each asks the SEC."""
    if options.is_build:
        capture_directory(run, options)
    capture = captures.newest_capture(run.conn)
    if capture is None or not (options.is_build or last_observed_day(run.conn)):
        return None
    if unread_in_run(run.conn, run.job, run.run_id, since=capture.began_at) and not captures.has_pending(run.conn):
        raise UnreadError("The directory is unread, and no earlier one waits to land. See: tickerbook issues")
    pull = pulls.load(run.conn, capture.pull_id)
    fetched = fetch(run, [table], sec.dated(pull.day))
    # The table is as fresh as its directory: a landing of earlier captures must not close a later outage.
    fetched.pulls[pull.source], fetched.began_at = [capture.pull_id], capture.began_at
    look_up_listings(run, table, captures.load(run.conn, pull).listings, pull.day, options, fetched)
    return fetched


def land_listed(table: str, run: Run, fetched: FetchResult) -> RowCounts:
    with landing(run, LISTED_LOCK) as work:
        # Whichever landing applies a day needs both catalogs' answers to pair its arrivals. The other's stay queued,
        # which is how a retry of its fetch knows them to be paid for.
        (other,) = set(LISTED_TABLES) - {table}
        profiles = take_pending(run.conn, table)
        has_news = store_profiles(run.conn, pending(run.conn, other) + profiles)
        # As a rule, the evening's second landing brings nothing that the first has not decided on.
        captured = captures.take_pending(run.conn)
        evidence = load_observed(run.conn) if captured else load_sec_files(run.conn)
        for pull_id in captured:
            _observe_capture(run, evidence, pulls.load(run.conn, pull_id))
            has_news = True
        has_news |= _observe_sec(work, evidence, table, fetched)
        counts = {table: RowCounts()}
        if has_news:
            counts = reconcile_news(run.conn, evidence if captured else load_observed(run.conn))
        # A sector or a market value is part of the catalog, though it changes no era.
        described = RowCounts(changed=len({each.finding.key for each in profiles if each.finding.attributes}))
        work.file_receipt(table, counts[table] or described, fetched)
        work.file_changes({name: n for name, n in counts.items() if name != table})
    return counts[table]


def _observe_capture(run: Run, evidence: Evidence, capture: pulls.Pull) -> None:
    directory = captures.load(run.conn, capture)
    if capture.source == DIRECTORY:
        listings = directory.continuing(evidence.directory.snapshot(capture.day))
        observe(run.conn, evidence, DIRECTORY, capture.day, listings, "live")
        forget_absences(run.conn)
    else:
        observe_screener(run.conn, evidence, capture.day, directory.listings)


def _observe_sec(work: Landing, evidence: Evidence, table: str, fetched: FetchResult) -> bool:
    """Say whether the files add to the evidence."""
    (other,), has_news = set(LISTED_TABLES) - {table}, False
    for source, day, snapshot, _ in work.answers(table, sec.SOURCES, fetched):
        if work.is_overtaken(other, source, fetched):
            continue
        if source == SEC_TICKERS:
            store_size_ranks(work.run.conn, snapshot)
        if is_observed := (timeline := timelines(evidence)[source]).day_from(day) == day:
            snapshot = {**timeline.snapshot(day), **snapshot}  # Absence from these files means nothing.
        has_news |= bool(observe(work.run.conn, evidence, source, day, snapshot, "live")) or not is_observed
    return has_news
