"""Asking for whoever EDGAR's index shows to have filed, until each report is in the filer's facts."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from tickerbook import clock
from tickerbook.core.collecting import collect
from tickerbook.core.fetch import FetchResult, fetch, parse_fetched
from tickerbook.core.landing import landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.core.source import Window
from tickerbook.errors import LeftOutError, PrunedError
from tickerbook.filings.jobs.filer import LOCK, facts_files, land_filer
from tickerbook.filings.rules.asking import Awaited, filers_due
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.filings.sources.xbrl_index import INDEX
from tickerbook.filings.spec import STATEMENTS
from tickerbook.filings.tables import awaited, filers
from tickerbook.filings.tables.progress import Progress, advance, load_progress
from tickerbook.filings.tables.vocabulary import load_vocabulary
from tickerbook.warehouse import pulls

SECONDS_FOR_ASKING = 90 * 60
# One filer that always fails is a `degraded` issue. With more than this share unanswered, the table is behind.
MOST_UNANSWERED = 0.1


def fetch_update(run: Run, options: Mapping[str, Any]) -> FetchResult:
    progress, waiting = load_progress(run.conn), awaited.unsettled(run.conn)
    if progress.read_on is None and not waiting:
        raise LeftOutError("No filings have been loaded. Run filings_build first.")
    start = (progress.read_on or clock.today()) - timedelta(days=options.get("lookback_days", 45))
    fetched = fetch(run, [STATEMENTS.name], [INDEX], Window(start, clock.today()))
    if INDEX.name in fetched.left_out:
        return fetched
    asked_on = {cik: clock.new_york_day(moment) for cik, moment in filers.last_asked(run.conn).items()}
    due = filers_due([*waiting, *_newly_filed(run, fetched)], asked_on, clock.today())
    for request in collect(run, facts_files(run.conn), list(map(request_of, due)), fetched, SECONDS_FOR_ASKING).empty:
        pulls.archive(run.conn, SOURCE, request, b"")  # An empty answer says that it was asked.
    unanswered = set(due) - filers.last_asked(run.conn, since=fetched.began_at).keys()
    fetched.is_partial = len(unanswered) > MOST_UNANSWERED * len(due)
    return fetched


def land_update(run: Run, fetched: FetchResult) -> Counts:
    """It lands each answer that is archived and has not landed, whichever run asked for it."""
    conn, counts = run.conn, Counts()
    vocabulary = load_vocabulary(conn)
    with landing(run, LOCK) as work:
        if INDEX.name in fetched.pulls:
            awaited.add(conn, _newly_filed(run, fetched))
        waiting, settled = defaultdict(list), list[Awaited]()
        for row in awaited.unsettled(conn):
            waiting[row.cik].append(row)
        for cik, pull_id in filers.unlanded(conn).items():
            with suppress(PrunedError):
                pull = pulls.load(conn, pull_id)
                is_recent = pull.fetched_at >= fetched.began_at
                settled += [
                    row for row in waiting[cik] if (row.accession.encode() in pull.body if row.must_show else is_recent)
                ]
                counts += land_filer(conn, vocabulary, cik)
        awaited.settle(conn, settled)
        if fetched.is_complete:
            advance(conn, Progress(read_on=clock.new_york_day(fetched.began_at)))
        work.file_receipt(STATEMENTS.name, counts, fetched)
    return counts


def _newly_filed(run: Run, fetched: FetchResult) -> list[Awaited]:
    """Until the zip has been loaded, only the filers that were loaded by name are followed."""
    progress = load_progress(run.conn)
    return awaited.new_among(
        run.conn,
        parse_fetched(run, INDEX, fetched),
        of_any_filer=progress.zip_loaded_at is not None,
        read_on=progress.read_on or clock.today(),
    )
