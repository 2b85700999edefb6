"""`finance.active_tickers`: whether Yahoo has any statement for a ticker."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.financials.rules.sweeps import Sweep
from tickerbook.financials.rules.tickers import Candidate
from tickerbook.financials.tables import queue
from tickerbook.warehouse.connection import Connection, copy_rows, scalar


def queue_due(conn: Connection, sweep: Sweep, candidates: Iterable[Candidate]) -> None:
    """Queue each candidate that has no verdict, an old one, or one in doubt.

    Of duplicates, the first row that has a name counts.
    """
    with conn.transaction():
        conn.execute(
            """CREATE TEMP TABLE candidates (
                   line integer, ticker text COLLATE "C", name text, exchange text, category_name text, country text
               ) ON COMMIT DROP"""
        )
        rows = ((line, *candidate) for line, candidate in enumerate(candidates))
        copy_rows(conn, "candidates", ["line", *Candidate._fields], rows)
        conn.execute("ANALYZE candidates")
        queue.fill(
            conn,
            sweep,
            """SELECT c.*, v.upsert_datetime AS asked_at
               FROM (SELECT DISTINCT ON (ticker) * FROM candidates ORDER BY ticker, name IS NULL, line) c
               LEFT JOIN finance.active_tickers v ON v.ticker = c.ticker
               WHERE v.ticker IS NULL OR v.upsert_datetime AT TIME ZONE 'UTC' <= %(cutoff)s
                  OR c.ticker IN (SELECT ticker FROM finance.undecided WHERE job = %(job)s)""",
            {"cutoff": clock.now() - timedelta(days=sweep.limits.due_after_days)},
        )


def active_among(conn: Connection, tickers: Sequence[str]) -> set[str]:
    """Those that are known to be live, or that are too likely so for one empty answer to have settled it."""
    query = """SELECT ticker FROM finance.active_tickers WHERE is_active AND ticker = ANY(%(tickers)s)
               UNION SELECT ticker FROM finance.undecided WHERE empty_days > 0 AND ticker = ANY(%(tickers)s)"""
    return {ticker for (ticker,) in conn.execute(query, {"tickers": list(tickers)})}


def were_active(conn: Connection, tickers: Sequence[str]) -> dict[str, bool]:
    """By its verdict, or without one by its having statements. A ticker with neither is left out."""
    query = """SELECT ticker, true FROM finance.fetches WHERE ticker = ANY(%(tickers)s)
               UNION SELECT ticker, is_active FROM finance.active_tickers WHERE ticker = ANY(%(tickers)s)
               ORDER BY 2 DESC"""
    return dict(conn.execute(query, {"tickers": list(tickers)}).fetchall())


def found_active_on(conn: Connection, tickers: Sequence[str]) -> dict[str, date]:
    """The day of the verdict, for those of the tickers that are active."""
    query = "SELECT ticker, upsert_datetime::date FROM finance.active_tickers WHERE is_active AND ticker = ANY(%s)"
    return dict(conn.execute(query, [list(tickers)]).fetchall())


def last_found_active(conn: Connection) -> str | None:
    query = "SELECT ticker FROM finance.active_tickers WHERE is_active ORDER BY upsert_datetime DESC LIMIT 1"
    ticker: str | None = scalar(conn, query)
    return ticker


def withdraw(conn: Connection, tickers: Sequence[str]) -> None:
    """Make inactive tickers undecided, and so due again."""
    conn.execute("DELETE FROM finance.active_tickers WHERE NOT is_active AND ticker = ANY(%s)", [list(tickers)])


def land(conn: Connection, verdicts: Mapping[Candidate, bool], checked_at: datetime) -> RowCounts:
    """A detail that the list leaves blank keeps its stored value."""
    if not verdicts:
        return RowCounts()
    columns = [list(column) for column in zip(*verdicts, strict=True)]
    counts = conn.execute(
        """WITH landed AS (
               INSERT INTO finance.active_tickers AS v
                   (ticker, name, exchange, category_name, country, is_active, upsert_datetime)
               SELECT *, %s AT TIME ZONE 'UTC'
               FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[], %s::text[], %s::boolean[])
               ON CONFLICT (ticker) DO UPDATE SET
                   name = coalesce(excluded.name, v.name), exchange = coalesce(excluded.exchange, v.exchange),
                   category_name = coalesce(excluded.category_name, v.category_name),
                   country = coalesce(excluded.country, v.country),
                   is_active = excluded.is_active, upsert_datetime = excluded.upsert_datetime
               RETURNING ticker, is_active)
           SELECT count(*) FILTER (WHERE was IS NULL), count(*) FILTER (WHERE was <> is_active)
           FROM (SELECT is_active, (SELECT is_active FROM finance.active_tickers WHERE ticker = l.ticker) AS was
                 FROM landed l) compared""",
        [checked_at, *columns, list(verdicts.values())],
    ).fetchone()
    return RowCounts(*counts or ())
