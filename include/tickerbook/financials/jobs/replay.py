"""A company's figures worked out again, once one of its answers has been retracted or restored."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from tickerbook.core.issues import end_issues
from tickerbook.core.landing import Landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.retraction import Replay
from tickerbook.errors import PrunedError
from tickerbook.financials.rules.figures import Scope, YahooFigures, is_news
from tickerbook.financials.rules.sweeps import statement_tables
from tickerbook.financials.sources.timeseries import parse_archived
from tickerbook.financials.tables import fetches, refreshes
from tickerbook.financials.tables.figures import metric_ids
from tickerbook.financials.tables.replacements import REPLACED
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

_OWNERS = """SELECT DISTINCT o.ticker, o.security_id FROM finance.owned_fetches o JOIN finance.fetches USING (fetch_id)
             WHERE pull_id = ANY(%(pull_ids)s)"""
SHOWN = f"""SELECT 'finance.statements', concat_ws(' ', o.ticker, g.metric, g.report_date, g.value::numeric, g.currency)
            FROM ({_OWNERS}) o, finance.figures_of(o.ticker, o.security_id, 'infinity', NULL) g"""


def _replay(work: Landing, pull_ids: Sequence[int]) -> None:
    conn = work.run.conn
    owners = [fetches.Owner(*row) for row in conn.execute(_OWNERS, {"pull_ids": list(pull_ids)}).fetchall()]
    for owner in owners:
        fetches.settle_withdrawals(conn, owner)
        _fill_in(conn, owner)
    refreshes.withdraw(conn, [owner.ticker for owner in owners])
    end_issues(conn, REPLACED, list(map(str, pull_ids)), "its answer was retracted")
    work.file_changes(dict.fromkeys(statement_tables(Scope()), RowCounts(changed=len(owners))))


def _fill_in(conn: Connection, owner: fetches.Owner) -> None:
    """A fetch stored only what was news to those before it. Add what is news to those that now stand before it."""
    held: YahooFigures = {}
    for fetch in (each for each in fetches.stored_fetches(conn, owner) if not each.is_retracted):
        held = {key: figure for key, figure in held.items() if key[1] < (fetch.replaces_from or date.max)}
        held |= (stored := fetches.figures_in(conn, [fetch]))
        with suppress(PrunedError):  # Answers were not always archived.
            whole = parse_archived(pulls.load(conn, fetch.pull_id).body, fetch.ticker) if fetch.pull_id else {}
            news = {key: each for key, each in whole.items() if key not in stored and is_news(each, held.get(key))}
            fetches.add_figures(conn, fetch.fetch_id, news, metric_ids(conn, {metric for metric, _ in news}, {}))
            held |= news


REPLAYS = {fetches.SOURCE: Replay("finance.load", _replay, SHOWN)}
