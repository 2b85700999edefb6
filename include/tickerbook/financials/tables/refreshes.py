"""When each ticker's statements were last asked for, and so which are due."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from tickerbook import clock
from tickerbook.financials.rules.figures import Scope
from tickerbook.financials.rules.sweeps import Sweep
from tickerbook.financials.tables import queue
from tickerbook.financials.tables.undecided import HAS_LEFT, NEW_AND_EMPTY
from tickerbook.universe.reads.holders import active_stocks
from tickerbook.warehouse.connection import Connection, scalar

_NO_DETAILS = "NULL AS name, NULL AS exchange, NULL AS category_name, NULL AS country"
# A ticker that was loaded by name has no verdict, or an older one that its figures have disproved. It is dropped once
# its company has been fetched under another ticker. One on which Yahoo failed has no fetch yet, and stays due.
# A new listing that came back empty is left to the next check.
_LOADED_BY_NAME = f"""
    SELECT ticker FROM (
        SELECT DISTINCT ON (ticker) ticker, security_id FROM finance.owned_fetches f
        WHERE NOT EXISTS (SELECT FROM finance.active_tickers v WHERE v.ticker = f.ticker
                          AND (v.is_active OR v.upsert_datetime AT TIME ZONE 'UTC' > f.fetched_at))
        ORDER BY ticker, fetched_at DESC) last_fetch
    WHERE security_id IS NULL OR finance.last_ticker(security_id, 'infinity') = ticker
    UNION
    SELECT ticker FROM finance.undecided u WHERE job = 'load' AND reason <> '{NEW_AND_EMPTY}' AND NOT EXISTS (
        SELECT FROM finance.active_tickers v
        WHERE v.ticker = u.ticker AND v.upsert_datetime AT TIME ZONE 'UTC' > u.failed_at)"""
# The active tickers, those loaded by name, and the new tickers of renamed companies, with when each was last refreshed.
# A refresh made while another security was thought to hold the ticker does not count.
_WANTED = f"""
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
    SELECT ticker, asked_at FROM wanted LEFT JOIN refreshed USING (ticker)"""


def queue_named(conn: Connection, sweep: Sweep, tickers: Sequence[str]) -> None:
    due = f"""SELECT ticker, {_NO_DETAILS}, NULL::timestamptz AS asked_at, line
              FROM unnest(%(tickers)s::text[]) WITH ORDINALITY AS named (ticker, line)"""
    queue.fill(conn, sweep, due, {"tickers": list(tickers)})


def has_candidates(conn: Connection) -> bool:
    query = f"SELECT EXISTS (SELECT FROM finance.active_tickers WHERE is_active) OR EXISTS ({_LOADED_BY_NAME})"
    return bool(scalar(conn, query))


def queue_due(conn: Connection, sweep: Sweep) -> None:
    """The stocks are numbered by size, so that of those never asked the largest come first."""
    due = f"""SELECT ticker, {_NO_DETAILS}, asked_at, line FROM ({_WANTED}) wanted LEFT JOIN (
                  SELECT ticker, min(line) AS line FROM unnest(%(tickers)s::text[]) WITH ORDINALITY AS s (ticker, line)
                  GROUP BY ticker) sized USING (ticker)
              WHERE asked_at IS NULL OR asked_at <= %(cutoff)s
                 OR ticker IN (SELECT ticker FROM finance.undecided WHERE job = 'load')"""
    queue.fill(conn, sweep, due, _params(conn, sweep.scope, timedelta(days=sweep.limits.due_after_days)))


class Backlog(NamedTuple):
    wanted: int
    old: int  # Last refreshed too long ago.
    never_loaded: int
    just_found: int  # Those of the never loaded that a check has only now found.
    failing: int  # Old or never loaded, since Yahoo fails on them. The other counts leave them out.
    oldest: datetime | None


def backlog(conn: Connection, scope: Scope, age: timedelta, grace: timedelta) -> Backlog:
    query = f"""SELECT count(*),
                       count(*) FILTER (WHERE reason IS NULL AND asked_at <= %(cutoff)s),
                       count(*) FILTER (WHERE reason IS NULL AND asked_at IS NULL),
                       count(*) FILTER (WHERE reason IS NULL AND asked_at IS NULL
                                        AND coalesce(upsert_datetime AT TIME ZONE 'UTC' > %(new)s, true)),
                       count(*) FILTER (WHERE reason <> ALL(%(harmless)s)
                                        AND coalesce(asked_at <= %(cutoff)s, is_active)),
                       min(asked_at) FILTER (WHERE reason IS NULL)
                FROM ({_WANTED}) wanted LEFT JOIN finance.active_tickers USING (ticker)
                LEFT JOIN (SELECT ticker, reason FROM finance.undecided WHERE job = 'load') u USING (ticker)"""
    own = {"new": clock.now() - grace, "harmless": [NEW_AND_EMPTY, HAS_LEFT]}
    (counts,) = conn.execute(query, _params(conn, scope, age + grace) | own)
    return Backlog(*counts)


def _params(conn: Connection, scope: Scope, age: timedelta) -> dict[str, object]:
    stocks = active_stocks(conn, spelling="yahoo")
    return {
        "tickers": [stock.ticker for stock in stocks],
        "holders": [stock.security_id for stock in stocks],
        "statements": list(scope.statements),
        "frequencies": list(scope.frequencies),
        "parts": len(scope.statements) * len(scope.frequencies),
        "cutoff": clock.now() - age,
    }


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
