"""Asking the SEC about each filer whose CIK we hold: the new ones first, and then a few of the oldest answers again."""

from collections.abc import Sequence
from contextlib import suppress

from tickerbook.core import silence
from tickerbook.core.collecting import Files, collect
from tickerbook.core.fetch import FetchResult
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import Counts
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.universe.identity.evidence import SEC_TICKERS
from tickerbook.universe.issuers import tables
from tickerbook.universe.issuers.missing import due_filers
from tickerbook.universe.issuers.submissions import NAME, read_issuer
from tickerbook.universe.listed import sec as ticker_files
from tickerbook.universe.options import Options
from tickerbook.universe.store.history_choices import store_choices, stored_choice
from tickerbook.universe.table_names import ISSUERS
from tickerbook.vendors import sec

SUBMISSIONS = Files(NAME, lambda run, path: sec.ask(run, path, sec.DATA), read_issuer)
SECONDS = 3 * 3600  # All filers take under an hour, and the rest is for waiting out throttles.
FEWEST_MISSES_TO_DOUBT = 50


def fetch_issuers(run: Run, options: Options) -> FetchResult:
    """Issuers belong to today's catalogs too, so they are read whether or not any history was chosen."""
    store_choices(run.conn, options)
    options.require_chosen("archives", "fails")
    conn, fetched = run.conn, FetchResult()
    is_chosen = any(stored_choice(conn, source) for source in ("archives", "fails"))
    if not is_chosen and (reason := silence.why_resting(conn, NAME)):
        fetched.left_out[NAME] = reason
        return fetched
    due = due_filers(conn, _todays_ciks(run) if options.is_build else [])
    tally = collect(run, SUBMISSIONS, due, fetched, SECONDS, insists=options.is_build)
    if tables.days_read(conn) or tables.unlanded(conn):
        silence.note_answer(conn, NAME)
        return fetched
    if len(tally.empty) + len(tally.resting) == len(due) >= FEWEST_MISSES_TO_DOUBT:
        fetched.degraded[NAME] = f"the SEC knows none of {len(due):,} filers"
    # Where nobody asked for them, a source that has never answered is no outage.
    if not is_chosen and NAME in fetched.degraded and (why := silence.note_failure(conn, NAME, fetched.degraded[NAME])):
        return FetchResult(began_at=fetched.began_at, left_out={NAME: why})
    return fetched


def land_issuers(run: Run, fetched: FetchResult) -> Counts:
    with landing(run, ISSUERS) as work:
        work.file_receipt(ISSUERS, counts := tables.write_issuers(run.conn), fetched)
    return counts


def replay_issuers(work: Landing, _: Sequence[int]) -> None:
    work.file_changes({ISSUERS: tables.write_issuers(work.run.conn)})


def _todays_ciks(run: Run) -> list[str]:
    """Before the first build, today's filers are not among those that we hold."""
    with suppress(SourceError, LeftOutError):
        if not run.settings.is_disabled(SEC_TICKERS):
            filers = ticker_files.read_filers(sec.ask(run, f"files/{ticker_files.FILES[SEC_TICKERS]}").body)
            return [cik for rows in filers.values() for cik, _ in rows]
    return []
