"""Working a security's history out again from its evidence, after a retraction or a correction of the catalog.

The evidence is its archived answers and its stored quotes. A *retraction* is an operator's withdrawal of one of those,
and a *replay* adds all the others again, oldest first.
"""

from collections.abc import Collection, Sequence
from functools import partial

from tickerbook.core import asks
from tickerbook.core.issues import Issue, open_issues
from tickerbook.core.landing import Landing
from tickerbook.core.retraction import Replay
from tickerbook.errors import PrunedError
from tickerbook.prices.jobs.answers import write_changes
from tickerbook.prices.jobs.screener_bars import land_screener_bars_within
from tickerbook.prices.jobs.screening import Screening
from tickerbook.prices.rules.bars import History, Rank
from tickerbook.prices.rules.file_faults import fault_of_archived_import
from tickerbook.prices.rules.history import add_answer, add_quote
from tickerbook.prices.sources.imported import IMPORT
from tickerbook.prices.sources.quotes import Quote
from tickerbook.prices.sources.registry import SOURCES, source_named
from tickerbook.prices.sources.source import PriceSource
from tickerbook.prices.spec import DAILY, LOCK
from tickerbook.prices.tables import evidence, screener_files
from tickerbook.prices.tables.doubts import raise_doubts
from tickerbook.prices.tables.histories import BEFORE_EVERY_DAY, SeriesChange, load_histories
from tickerbook.prices.tables.series import backfill_again, take_those_to_review
from tickerbook.prices.tables.sources import store_sources
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

# The rows that retracting some pulls can change, as text, for showing the operator the difference. A pull of quotes
# changes only its securities' last days, and all their bars would be millions of rows.
_ROWS_AFFECTED = """
    WITH touched AS (
        SELECT series_id, '-infinity'::date AS since FROM prices.answers WHERE pull_id = ANY(%(pull_ids)s)
        UNION SELECT series_id, day FROM prices.quotes WHERE pull_id = ANY(%(pull_ids)s))
    SELECT 'prices.daily', concat_ws(' ', s.ticker, day, 'close', close, vendor)
    FROM touched JOIN prices.series s USING (series_id) JOIN prices.bars USING (series_id)
    JOIN prices.sources ON source_id = source WHERE day >= since
    UNION ALL
    SELECT 'prices.actions', concat_ws(' ', s.ticker, ex_date, kind, value)
    FROM touched JOIN prices.series s USING (series_id) JOIN prices.action_rows USING (series_id)
    WHERE ex_date >= since AND replaced_at IS NULL"""
_ROWS_AFFECTED_BY_SCREENER = """
    SELECT 'prices.daily',
           concat_ws(' ', s.ticker, b.day, 'close', close, 'volume', nullif(volume, prices.no_volume()), vendor)
    FROM prices.series s JOIN prices.bars b USING (series_id) JOIN prices.sources ON source_id = b.source
    WHERE b.day = ANY(ARRAY(SELECT day FROM prices.screener_files WHERE pull_id = ANY(%(pull_ids)s)))"""
REPLAYED_SERIES_AT_ONCE = 25
RETRACTED_IMPORT = "retracted_import"


def catch_up_with_catalog(work: Landing) -> None:
    """Join the series of securities that have been merged, and part those that have been split.

    Each job starts with this, so it also brings the stored list of the sources up to date, and works out again
    the series that an upgrade has marked.
    """
    store_sources(work.run.conn)
    if to_review := take_those_to_review(work.run.conn):
        _work_out_again(work, to_review, reviews_imports=True)
    if touched := evidence.move_to_present_owners(work.run.conn):
        _work_out_again(work, touched)
    if touched or to_review:
        raise_doubts(work.run.conn)


def replays() -> dict[str, Replay]:
    """For each source of prices, how a retraction of its pulls is replayed.

    The rows of an answer about many securities are stored apart from its body, so that body is not needed.
    """
    found = {}
    for source in SOURCES:
        if source.origin.rank == Rank.SCREENER:
            found[source.name] = Replay(LOCK, _replay_screener, _ROWS_AFFECTED_BY_SCREENER, needs_bodies=False)
        else:
            found[source.name] = Replay(
                LOCK, partial(_replay, source), _ROWS_AFFECTED, needs_bodies=source.read is not None
            )
    return found


def _replay(source: PriceSource, work: Landing, pull_ids: Sequence[int]) -> None:
    """Work out again each series that has evidence from these pulls, which were just retracted or restored."""
    conn = work.run.conn
    series_ids = evidence.series_of_pulls(conn, pull_ids)
    _work_out_again(work, series_ids)
    raise_doubts(conn)
    if source.read:  # What the answer held back or replaced has to be asked for again.
        asks.forget(conn, source.name, evidence.keys_of_pulls(conn, pull_ids))
        backfill_again(conn, series_ids)


def _replay_screener(work: Landing, pull_ids: Sequence[int]) -> None:
    """Work out again the bars that come from these files of the screener, which were just retracted or restored."""
    conn = work.run.conn
    screener_files.note_retracted(conn, pull_ids)
    # A split that such a file showed may have been undone in a vendor's earlier closes.
    _work_out_again(work, evidence.series_with_ratios_from(conn, pull_ids))
    land_screener_bars_within(work)
    raise_doubts(conn)


def _work_out_again(work: Landing, series_ids: Collection[int], *, reviews_imports: bool = False) -> None:
    """Replay some whole series, lay the screener's rows under them, and write the difference.

    With `reviews_imports`, a user's file that today's checks would refuse is retracted on the way.
    """
    conn = work.run.conn
    ordered = sorted(series_ids)
    for start in range(0, len(ordered), REPLAYED_SERIES_AT_ONCE):
        whole = dict.fromkeys(ordered[start : start + REPLAYED_SERIES_AT_ONCE], BEFORE_EVERY_DAY)
        stored = load_histories(conn, whole)
        screening = Screening(conn, whole)
        histories = {
            each: screening.apply(each, _replayed_history(conn, each, screening, reviews_imports)) for each in whole
        }
        write_changes(work, [SeriesChange(each, stored[each], history) for each, history in histories.items()])
        screening.store_counts_and_idle_days(histories)


def _replayed_history(conn: Connection, series_id: int, screening: Screening, reviews_imports: bool) -> History:
    """Add a series' unretracted answers and quotes to an empty history, in the order in which they first came."""
    by_pull: dict[int, Quote | evidence.UnretractedAnswer] = {}
    by_pull |= {answer.pull_id: answer for answer in evidence.unretracted_answers(conn, series_id)}
    by_pull |= {int(quote.bar["pull_id"][0]): quote for quote in evidence.unretracted_quotes(conn, series_id)}
    history = History()
    for pull_id, step in sorted(by_pull.items()):
        if isinstance(step, Quote):
            history = add_quote(history, step.bar, step.previous_close)
            continue
        try:
            pull = pulls.load(conn, pull_id)
        except PrunedError:  # Only an answer that changed nothing is ever pruned.
            continue
        read = source_named(pull.source).read
        assert read
        answer = screening.as_traded(series_id, read(pull))
        is_reviewed = reviews_imports and pull.source == IMPORT.name and not step.is_accepted
        fault = fault_of_archived_import(answer, history) if is_reviewed else None
        if fault:
            _retract_import(conn, series_id, pull, fault)
        else:
            history = add_answer(history, answer, is_accepted=step.is_accepted)
    return history


def _retract_import(conn: Connection, series_id: int, pull: pulls.Pull, fault: str) -> None:
    """Retract a user's file that an earlier release misread, and open an issue that tells them so."""
    pulls.mark_retracted(conn, [pull.pull_id], fault, by="the upgrade")
    backfill_again(conn, [series_id])  # A vendor's answer that it outranked may not have been archived.
    detail = f"Your import of {pull.day}, {pull.request}, is retracted: {fault}."
    action = f"Import the file again. If it was right after all: tickerbook retract --undo {pull.pull_id}"
    open_issues(conn, [Issue(RETRACTED_IMPORT, str(pull.pull_id), "warning", detail, DAILY.name, action=action)])
