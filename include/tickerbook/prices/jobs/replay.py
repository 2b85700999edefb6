"""A security's history worked out again, after a retraction or a correction of the catalog."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from tickerbook.core.landing import Landing
from tickerbook.core.retraction import Replay
from tickerbook.errors import PrunedError
from tickerbook.prices.jobs.answers import write_changes
from tickerbook.prices.rules.bars import History
from tickerbook.prices.rules.history import add_answer, add_quote
from tickerbook.prices.sources import eodhd_history, imported, yahoo_chart
from tickerbook.prices.sources.quotes import BULK, QUOTES, Quote
from tickerbook.prices.spec import LOCK
from tickerbook.prices.tables import evidence
from tickerbook.prices.tables.doubts import raise_doubts
from tickerbook.prices.tables.histories import ALL_DAYS, Change, load_histories
from tickerbook.prices.tables.series import ask_again
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

READERS = {
    yahoo_chart.SOURCE: yahoo_chart.read_chart,
    eodhd_history.SOURCE: eodhd_history.read_history,
    imported.SOURCE: imported.read_imported,
}
# An answer about many securities changes only their last days, and all their bars would be millions of rows.
_SHOWN = """
    WITH touched AS (
        SELECT series_id, '-infinity'::date AS since FROM prices.answers WHERE pull_id = ANY(%(pull_ids)s)
        UNION SELECT series_id, day FROM prices.quotes WHERE pull_id = ANY(%(pull_ids)s))
    SELECT 'prices.daily', concat_ws(' ', s.ticker, day, 'close', close, prices.vendor(source))
    FROM touched JOIN prices.series s USING (series_id) JOIN prices.bars USING (series_id) WHERE day >= since
    UNION ALL
    SELECT 'prices.actions', concat_ws(' ', s.ticker, ex_date, kind, value)
    FROM touched JOIN prices.series s USING (series_id) JOIN prices.action_rows USING (series_id)
    WHERE ex_date >= since AND replaced_at IS NULL"""


def follow_the_catalog(work: Landing) -> None:
    """Join the series of securities that have been merged, and part those that have been split."""
    if touched := evidence.follow_the_catalog(work.run.conn):
        _work_out_again(work, touched)
        raise_doubts(work.run.conn)


def _replay(work: Landing, pull_ids: Sequence[int]) -> None:
    _work_out_again(work, evidence.series_of_pulls(work.run.conn, pull_ids))


def _replay_and_ask_again(work: Landing, pull_ids: Sequence[int]) -> None:
    _replay(work, pull_ids)
    ask_again(work.run.conn, evidence.series_of_pulls(work.run.conn, pull_ids))


def _work_out_again(work: Landing, series_ids: Collection[int]) -> None:
    conn = work.run.conn
    for series_id in sorted(series_ids):
        stored = load_histories(conn, {series_id: ALL_DAYS})[series_id]
        write_changes(work, [Change(series_id, stored, _history(conn, series_id))])


def _history(conn: Connection, series_id: int) -> History:
    steps: dict[int, Quote | evidence.StoredAnswer] = {
        each.pull_id: each for each in evidence.standing_answers(conn, series_id)
    }
    steps |= {int(quote.bar["pull_id"][0]): quote for quote in evidence.standing_quotes(conn, series_id)}
    history = History()
    for pull_id, step in sorted(steps.items()):
        if isinstance(step, Quote):
            history = add_quote(history, *step)
        else:
            with suppress(PrunedError):  # It had changed nothing.
                pull = pulls.load(conn, pull_id)
                history = add_answer(history, READERS[pull.source](pull), is_accepted=step.is_accepted)
    return history


REPLAYS = {
    **dict.fromkeys(READERS, Replay(LOCK, _replay_and_ask_again, _SHOWN)),
    **dict.fromkeys((QUOTES, BULK), Replay(LOCK, _replay, _SHOWN, needs_bodies=False)),
}
