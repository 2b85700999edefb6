"""A security's history worked out again, after a retraction or a correction of the catalog."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

from tickerbook.core import asks
from tickerbook.core.issues import Issue, open_issues
from tickerbook.core.landing import Landing
from tickerbook.core.retraction import Replay
from tickerbook.errors import PrunedError
from tickerbook.prices.jobs.answers import write_changes
from tickerbook.prices.jobs.screener_bars import land_within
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

# An answer about many securities changes only their last days, and all their bars would be millions of rows.
_SHOWN = """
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
_SHOWN_OF_THE_SCREENER = """
    SELECT 'prices.daily', concat_ws(' ', s.ticker, b.day, 'close', close, 'volume', nullif(volume, -1), vendor)
    FROM prices.series s JOIN prices.bars b USING (series_id) JOIN prices.sources ON source_id = b.source
    WHERE b.day = ANY(ARRAY(SELECT day FROM prices.screener_files WHERE pull_id = ANY(%(pull_ids)s)))"""
SERIES_AT_ONCE = 25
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
    """The rows of an answer about many securities are stored apart, so it can be retracted after it has been pruned."""
    found = {}
    for source in SOURCES:
        if source.origin.rank == Rank.SCREENER:
            found[source.name] = Replay(LOCK, _replay_screener, _SHOWN_OF_THE_SCREENER, needs_bodies=False)
        else:
            found[source.name] = Replay(LOCK, partial(_replay, source), _SHOWN, needs_bodies=source.read is not None)
    return found


def _replay(source: PriceSource, work: Landing, pull_ids: Sequence[int]) -> None:
    conn = work.run.conn
    series_ids = evidence.series_of_pulls(conn, pull_ids)
    _work_out_again(work, series_ids)
    raise_doubts(conn)
    if source.read:  # What the answer held back or replaced has to be asked for again.
        asks.forget(conn, source.name, evidence.keys_of_pulls(conn, pull_ids))
        backfill_again(conn, series_ids)


def _replay_screener(work: Landing, pull_ids: Sequence[int]) -> None:
    conn = work.run.conn
    screener_files.note_retracted(conn, pull_ids)
    # A split that such a file showed may have been undone in a vendor's earlier closes.
    _work_out_again(work, evidence.series_with_ratios_from(conn, pull_ids))
    land_within(work)
    raise_doubts(conn)


def _work_out_again(work: Landing, series_ids: Collection[int], *, reviews_imports: bool = False) -> None:
    conn, ordered = work.run.conn, sorted(series_ids)
    for start in range(0, len(ordered), SERIES_AT_ONCE):
        whole = dict.fromkeys(ordered[start : start + SERIES_AT_ONCE], BEFORE_EVERY_DAY)
        stored, screening = load_histories(conn, whole), Screening(conn, whole)
        histories = {each: screening.apply(each, _history(conn, each, screening, reviews_imports)) for each in whole}
        write_changes(work, [SeriesChange(each, stored[each], history) for each, history in histories.items()])
        screening.store_counts_and_idle_days(histories)


def _history(conn: Connection, series_id: int, screening: Screening, reviews_imports: bool) -> History:
    steps: dict[int, Quote | evidence.UnretractedAnswer] = {
        each.pull_id: each for each in evidence.unretracted_answers(conn, series_id)
    }
    steps |= {int(quote.bar["pull_id"][0]): quote for quote in evidence.unretracted_quotes(conn, series_id)}
    history = History()
    for pull_id, step in sorted(steps.items()):
        if isinstance(step, Quote):
            history = add_quote(history, *step)
        else:
            with suppress(PrunedError):  # It had changed nothing.
                pull = pulls.load(conn, pull_id)
                read = source_named(pull.source).read
                assert read
                answer = screening.as_traded(series_id, read(pull))
                is_reviewed = reviews_imports and pull.source == IMPORT.name and not step.is_accepted
                if is_reviewed and (fault := fault_of_archived_import(answer, history)):
                    _retract_import(conn, series_id, pull, fault)
                else:
                    history = add_answer(history, answer, is_accepted=step.is_accepted)
    return history


def _retract_import(conn: Connection, series_id: int, pull: pulls.Pull, fault: str) -> None:
    pulls.mark_retracted(conn, [pull.pull_id], fault, by="the upgrade")
    backfill_again(conn, [series_id])  # A vendor's answer that it outranked may not have been archived.
    detail = f"Your import of {pull.day}, {pull.request}, is retracted: {fault}."
    action = f"Import the file again. If it was right after all: tickerbook retract --undo {pull.pull_id}"
    open_issues(conn, [Issue(RETRACTED_IMPORT, str(pull.pull_id), "warning", detail, DAILY.name, action=action)])
