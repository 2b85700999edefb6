"""When each ticker's statements were last asked for, and so which are due."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from tickerbook import clock
from tickerbook.financials.rules.figures import Scope
from tickerbook.financials.rules.sweeps import Sweep
from tickerbook.financials.tables import queue
from tickerbook.universe.reads.holders import active_stocks
from tickerbook.warehouse.connection import Connection, scalar

_NO_DETAILS = "NULL AS name, NULL AS exchange, NULL AS category_name, NULL AS country"
# A ticker that was loaded by name has no verdict, or an older one that its figures have disproved. It is dropped once
# its company has been fetched under another ticker. One on which Yahoo failed has no fetch yet, and stays due.
_LOADED_BY_NAME = """
    SELECT ticker FROM (
        SELECT DISTINCT ON (ticker) ticker, security_id FROM finance.owned_fetches f
        WHERE NOT EXISTS (SELECT FROM finance.active_tickers v WHERE v.ticker = f.ticker
                          AND (v.is_active OR v.upsert_datetime AT TIME ZONE 'UTC' > f.fetched_at))
        ORDER BY ticker, fetched_at DESC) last_fetch
    WHERE security_id IS NULL OR finance.last_ticker(security_id, 'infinity') = ticker
    UNION
    SELECT ticker FROM finance.undecided u WHERE job = 'load' AND NOT EXISTS (
        SELECT FROM finance.active_tickers v
        WHERE v.ticker = u.ticker AND v.upsert_datetime AT TIME ZONE 'UTC' > u.failed_at)"""


def queue_named(conn: Connection, sweep: Sweep, tickers: Sequence[str]) -> None:
    due = f"""SELECT ticker, {_NO_DETAILS}, NULL::timestamptz AS asked_at, line
              FROM unnest(%(tickers)s::text[]) WITH ORDINALITY AS named (ticker, line)"""
    queue.fill(conn, sweep, due, {"tickers": list(tickers)})


def has_candidates(conn: Connection) -> bool:
    query = f"SELECT EXISTS (SELECT FROM finance.active_tickers WHERE is_active) OR EXISTS ({_LOADED_BY_NAME})"
    return bool(scalar(conn, query))


def queue_due(conn: Connection, sweep: Sweep) -> None:
    """Queue what is due of the active tickers, those loaded by name, and the new tickers of renamed companies.

    A refresh made while another security was thought to hold the ticker does not count.
    """
    stocks = active_stocks(conn, spelling="yahoo")
    due = f"""
        WITH held AS (SELECT * FROM unnest(%(tickers)s::text[], %(holders)s::bigint[]) AS held (ticker, security_id)),
        wanted AS (
            SELECT ticker FROM finance.active_tickers WHERE is_active
            UNION
            ({_LOADED_BY_NAME})
            UNION
            SELECT ticker FROM held h WHERE NOT EXISTS (SELECT FROM finance.active_tickers WHERE ticker = h.ticker)
                AND EXISTS (SELECT FROM finance.fetches_of(NULL, h.security_id) f WHERE f.ticker <> h.ticker LIMIT 1)),
        refreshed AS (
            SELECT ticker, min(refreshed_at) AS asked_at FROM finance.refreshes r LEFT JOIN held h USING (ticker)
            WHERE statement = ANY(%(statements)s) AND frequency = ANY(%(frequencies)s)
              AND (h.security_id IS NULL OR h.security_id = r.security_id)
            GROUP BY ticker HAVING count(*) = %(parts)s)
        SELECT ticker, {_NO_DETAILS}, asked_at, 0 AS line FROM wanted LEFT JOIN refreshed USING (ticker)
        WHERE asked_at IS NULL OR asked_at <= %(cutoff)s"""
    params = {
        "tickers": [stock.ticker for stock in stocks],
        "holders": [stock.security_id for stock in stocks],
        "statements": list(sweep.scope.statements),
        "frequencies": list(sweep.scope.frequencies),
        "parts": len(sweep.scope.statements) * len(sweep.scope.frequencies),
        "cutoff": clock.now() - timedelta(days=sweep.limits.due_after_days),
    }
    queue.fill(conn, sweep, due, params)


def record(conn: Connection, tickers: Collection[str], holders: Mapping[str, int], scope: Scope, at: datetime) -> None:
    conn.execute(
        """INSERT INTO finance.refreshes (ticker, security_id, statement, frequency, refreshed_at)
           SELECT *, %s FROM unnest(%s::text[], %s::bigint[]), unnest(%s::text[]) s, unnest(%s::text[]) f
           ON CONFLICT (ticker, statement, frequency) DO UPDATE
           SET (security_id, refreshed_at) = (excluded.security_id, excluded.refreshed_at)""",
        [at, list(tickers), [holders.get(t) for t in tickers], list(scope.statements), list(scope.frequencies)],
    )


def withdraw(conn: Connection, tickers: Sequence[str]) -> None:
    """Make the tickers due again. Their figures stay."""
    conn.execute("DELETE FROM finance.refreshes WHERE ticker = ANY(%s)", [list(tickers)])
