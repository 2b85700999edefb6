"""Keeping each filer whose CIK we hold: all at first, from the zip, and then those that EDGAR's index names."""

from collections.abc import Sequence
from contextlib import suppress

from tickerbook.core import asks, silence
from tickerbook.core.asking import Tally
from tickerbook.core.fetch import FetchResult
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.universe.identity.evidence import SEC_TICKERS, SeenFiling
from tickerbook.universe.issuers import daily_index, tables
from tickerbook.universe.issuers.asking import ask_one_by_one, take_from_zip
from tickerbook.universe.issuers.daily_index import INDEX_NAME
from tickerbook.universe.issuers.missing import Covered, DueFilers, answered_days, due_filers, filings_covered
from tickerbook.universe.issuers.submissions import NAME, path_of
from tickerbook.universe.listed import sec as ticker_files
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.options import Options
from tickerbook.universe.store.evidence import last_observed_day
from tickerbook.universe.store.filings import filings_for_identity
from tickerbook.universe.store.history_choices import store_choices, stored_choice
from tickerbook.universe.table_names import ISSUERS
from tickerbook.vendors import sec
from tickerbook.warehouse.connection import Connection, copy_rows

FEWEST_MISSES_TO_DOUBT = 50
MOST_ONE_BY_ONE = 3000  # With their pages, these take a quarter of an hour, which is longer than the zip does.


def fetch_issuers(run: Run, options: Options) -> FetchResult:
    """Issuers belong to today's catalogs too, so they are read whether or not any history was chosen."""
    store_choices(run.conn, options)
    options.require_chosen("archives", "fails")
    conn, fetched = run.conn, FetchResult()
    is_chosen = any(stored_choice(conn, source) for source in ("archives", "fails"))
    try:
        if run.settings.is_disabled(NAME):
            raise LeftOutError("switched off")
        sec.require_contact(run)
        if not is_chosen and (reason := silence.why_resting(conn, NAME)):
            raise LeftOutError(reason)
    except LeftOutError as reason:
        return FetchResult(left_out=dict.fromkeys((NAME, INDEX_NAME), str(reason)))
    _read_index(run, fetched)
    tally = _read_filers(run, due_filers(conn, _todays_ciks(run) if options.is_build else []), options)
    _note(fetched, NAME, tally)
    if tables.days_read(conn) or tables.unlanded(conn):
        silence.note_answer(conn, NAME)
        return fetched
    unknown = len(tally.empty) + len(tally.resting)
    if unknown == tally.due + len(tally.resting) >= FEWEST_MISSES_TO_DOUBT:
        fetched.degraded[NAME] = f"the SEC knows none of {unknown:,} filers"
    # Where nobody asked for them, a source that has never answered is no outage.
    if not is_chosen and NAME in fetched.degraded and (why := silence.note_failure(conn, NAME, fetched.degraded[NAME])):
        return FetchResult(began_at=fetched.began_at, left_out={NAME: why})
    return fetched


def _read_index(run: Run, fetched: FetchResult) -> None:
    """It matters from the first day that some filer's answers do not cover."""
    if run.settings.is_disabled(INDEX_NAME):
        fetched.left_out[INDEX_NAME] = "switched off"
    elif answers := answered_days(run.conn).values():
        _note(fetched, INDEX_NAME, daily_index.read_missing_days(run, min(each.last_day for each in answers)))


def _read_filers(run: Run, due: DueFilers, options: Options) -> Tally:
    wanted = [*due.unread, *due.named]
    if _is_worth_the_zip(run.conn, due):
        taken = take_from_zip(run, wanted)
        wanted = [cik for cik in wanted if cik not in taken]
    return ask_one_by_one(run, [*wanted, *due.in_turn], insists=options.is_build)


def _is_worth_the_zip(conn: Connection, due: DueFilers) -> bool:
    """At the first load, and whenever very many are due. What the SEC lacked last time, its zip will lack too."""
    lacked = {last.key for last in asks.last_asks(conn, NAME).values() if last.outcome == "empty"}
    unread = sum(path_of(cik) not in lacked for cik in due.unread)
    return unread + len(due.named) > MOST_ONE_BY_ONE or (unread > 0 and not answered_days(conn))


def _note(fetched: FetchResult, source: str, tally: Tally) -> None:
    fetched.pulls[source] = []
    if tally.trouble or tally.left:
        fetched.degraded[source] = tally.trouble or f"{tally.left:,} are left for the next run"


def land_issuers(run: Run, fetched: FetchResult) -> RowCounts:
    with landing(run, ISSUERS) as work:
        before = filings_for_identity(run.conn)
        work.file_receipt(ISSUERS, counts := _write(run.conn), fetched)
        _decide_on_news(work, before)
    return counts


def replay_issuers(work: Landing, pull_ids: Sequence[int]) -> None:
    before = filings_for_identity(work.run.conn)
    tables.read_filers_again(work.run.conn, pull_ids)
    work.file_changes({ISSUERS: _write(work.run.conn)})
    _decide_on_news(work, before)


def _decide_on_news(work: Landing, before: dict[str, list[SeenFiling]]) -> None:
    """A filing can show that a stock is a fund, or that two listings are or are not one security."""
    if filings_for_identity(work.run.conn) != before and last_observed_day(work.run.conn):
        work.file_changes(decide_again(work.run.conn))


def _write(conn: Connection) -> RowCounts:
    counts = tables.write_issuers(conn)
    conn.execute("DELETE FROM universe.filing_coverage")
    copy_rows(conn, "universe.filing_coverage", Covered._fields, filings_covered(conn).values())
    return counts


def _todays_ciks(run: Run) -> list[str]:
    """Before the first build, today's filers are not among those that we hold."""
    with suppress(SourceError, LeftOutError):
        if not run.settings.is_disabled(SEC_TICKERS):
            filers = ticker_files.read_filers(sec.ask(run, f"files/{ticker_files.FILES[SEC_TICKERS]}").body)
            return [cik for rows in filers.values() for cik, _ in rows]
    return []
