"""The equity and ETF catalogs: capture the directory, ask for detail, land."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, Source, Window, fetch
from tickerbook.core.issues import unread_in_run
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.errors import SourceError, TickerbookError, UnreadError
from tickerbook.transport.messages import Answer
from tickerbook.universe.jobs.options import Options
from tickerbook.universe.jobs.profiles import look_up_listings
from tickerbook.universe.jobs.screener import SCREENER, capture_screener, read_capture
from tickerbook.universe.rules.evidence import DIRECTORY, Evidence, Listing
from tickerbook.universe.sources import sec
from tickerbook.universe.sources.nasdaq_directory import ask_directory, read_directory, read_piped
from tickerbook.universe.tables import captures
from tickerbook.universe.tables.evidence import last_observed_day, load_evidence, observe, timelines
from tickerbook.universe.tables.listed import reconcile
from tickerbook.universe.tables.lookups import pending, take_pending
from tickerbook.universe.tables.names import LISTED_LOCK, LISTED_TABLES
from tickerbook.universe.tables.profiles import store_profiles
from tickerbook.universe.tables.screened import forget_absences, observe_screener
from tickerbook.warehouse import pulls

# Nothing older than the newest directory ever lands, so one with a garbled date would stop the catalogs.
FURTHEST_AHEAD = timedelta(days=7)


def capture_directory(run: Run, options: Options) -> None:
    """Archive today's directory for the next landing. Raise `UnreadError` unless it is whole and plausible."""
    if (options.listing_source or run.settings.listing_source) == "fmp":
        capture_screener(run, options)
        return

    def ask(run: Run, _: Window) -> Iterator[Answer]:
        answer = ask_directory(run.http)
        with suppress(SourceError):
            answer = replace(answer, day=read_piped(answer.body).created_at.date())
        yield answer
        directory = read_directory([answer.body])
        if directory.created_at > clock.now() + FURTHEST_AHEAD:
            raise SourceError(f"the directory is dated {directory.created_at:%Y-%m-%d}")
        if not options.accept_shrink:
            captures.check_plausible(run.conn, directory, "run again with the param accept_shrink")

    fetched = fetch(run, LISTED_TABLES, [Source(DIRECTORY, ask, keep_forever=True)])
    if DIRECTORY in fetched.left_out:
        raise TickerbookError("The listed catalogs are made from Nasdaq's directory, which cannot be switched off.")
    (pull_id,) = fetched.pulls[DIRECTORY]
    directory = read_directory([pulls.load(run.conn, pull_id).body])
    captures.accept(run.conn, pull_id, directory, fetched.began_at, is_pending=True)


def fetch_listed(table: str, run: Run, options: Options) -> FetchResult | None:
    """Ask for detail on the captured directory. Either landing may be first to apply it, so each asks the SEC."""
    if options.is_build:
        capture_directory(run, options)
    capture = captures.newest_capture(run.conn)
    if capture is None or not (options.is_build or last_observed_day(run.conn)):
        return None
    if unread_in_run(run.conn, run.job, run.run_id, since=capture[1]) and not captures.has_pending(run.conn):
        raise UnreadError("The directory is unread, and no earlier one waits to land. See: tickerbook issues")
    fetched = fetch(run, [table], sec.SOURCES)
    # The table is as fresh as its directory: a landing of earlier captures must not close a later outage.
    pull = pulls.load(run.conn, capture[0])
    fetched.pulls[pull.source], fetched.began_at = [capture[0]], capture[1]
    look_up_listings(run, table, _listings(pull), pull.day, options, fetched)
    return fetched


def land_listed(table: str, run: Run, fetched: FetchResult) -> Counts:
    with landing(run, LISTED_LOCK) as work:
        # Whichever landing applies a day needs both catalogs' answers to pair its arrivals. The other's stay queued,
        # which is how a retry of its fetch knows them to be paid for.
        (other,) = set(LISTED_TABLES) - {table}
        profiles = take_pending(run.conn, table)
        store_profiles(run.conn, pending(run.conn, other) + profiles)
        evidence = load_evidence(run.conn)
        for pull_id in captures.take_pending(run.conn):
            _observe_capture(run, evidence, pulls.load(run.conn, pull_id))
        _observe_sec(work, evidence, fetched)
        counts = reconcile(run.conn, evidence)
        # A sector or a market value is part of the catalog, though it changes no era.
        described = Counts(changed=len({each.finding.key for each in profiles if each.finding.attributes}))
        work.file_receipt(table, described if counts[table] == Counts() else counts[table], fetched)
        file_side_receipts(work, {name: n for name, n in counts.items() if name != table})
    return counts[table]


def file_side_receipts(work: Landing, counts: dict[str, Counts]) -> None:
    """Receipts for the tables that a landing changed besides its own."""
    for table, count in counts.items():
        if count != Counts():
            work.file_receipt(table, count)


def _listings(capture: pulls.Pull) -> dict[str, Listing]:
    return read_capture(capture.body) if capture.source == SCREENER else read_directory([capture.body]).listings


def _observe_capture(run: Run, evidence: Evidence, capture: pulls.Pull) -> None:
    if capture.source == SCREENER:
        observe_screener(run.conn, evidence, capture.day, _listings(capture))
    else:
        observe(run.conn, evidence, DIRECTORY, capture.day, _listings(capture), "live")
        forget_absences(run.conn)


def _observe_sec(work: Landing, evidence: Evidence, fetched: FetchResult) -> None:
    """The SEC's files carry no date, so they count for the newest directory, which they were asked about."""
    for source, read in sec.READERS.items():
        if source not in fetched.pulls or any(work.is_overtaken(table, source, fetched) for table in LISTED_TABLES):
            continue
        timeline = timelines(evidence)[source]
        day = max(evidence.directory.days[-1:] + timeline.days[-1:])
        snapshot = read(pulls.load(work.run.conn, fetched.pulls[source][0]).body)
        if day in timeline.days[-1:]:
            snapshot = {**timeline.snapshot(day), **snapshot}  # Absence from these files means nothing.
        observe(work.run.conn, evidence, source, day, snapshot, "live")
