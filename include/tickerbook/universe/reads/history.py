"""One security's life."""

from datetime import date
from typing import Any

import psycopg

from tickerbook.errors import TickerbookError
from tickerbook.universe.reads.coverage import require_observed
from tickerbook.universe.reads.spelling import directory_ticker
from tickerbook.warehouse.connection import Connection, scalar


def find_security(conn: Connection, security: int | str, day: date | None = None) -> int:
    """The living id behind an id, or behind a ticker: its holder on a day, or else its latest holder."""
    if not isinstance(security, str) or security.strip().isdecimal():
        found = scalar(conn, "SELECT universe.current_id(%s)", [int(security)]) if int(security) < 2**63 else None
    elif day:
        found = scalar(conn, "SELECT universe.resolve(%s, %s)", [security, day])
        if found is None:
            require_observed(conn, day)
    else:
        found = scalar(
            conn,
            """SELECT security_id FROM universe.era_rows WHERE ticker = %s
               ORDER BY space = 'listed' DESC, valid_from DESC NULLS LAST LIMIT 1""",
            [directory_ticker(conn, security)],
        )
    if found is None:
        raise TickerbookError(f"No security held {security} on {day}." if day else f"We know no security {security}.")
    if not scalar(conn, "SELECT true FROM universe.era_rows WHERE security_id = %s LIMIT 1", [found]):
        raise TickerbookError(
            f"Security {found} was never listed: the answer that showed it was disproved or retracted."
        )
    return int(found)


def nearest_holders(conn: Connection, ticker: str, day: date | None) -> tuple[list[int], bool]:
    """A ticker's holder, and whether that is sure. On a day without a directory: all holders, nearest first."""
    try:
        return [find_security(conn, ticker, day)], True
    except TickerbookError:
        query = """SELECT array_agg(security_id ORDER BY least(abs(valid_from - %(day)s), abs(valid_to - %(day)s)))
                   FROM universe.era_rows WHERE space = 'listed' AND ticker = %(ticker)s AND valid_from IS NOT NULL
                     AND NOT EXISTS (
                         SELECT FROM universe.directory_coverage WHERE %(day)s BETWEEN first_day AND last_day)"""
        if day and (holders := scalar(conn, query, {"day": day, "ticker": directory_ticker(conn, ticker)})):
            return holders, False
        raise


def is_in_directory(conn: Connection, security_id: int) -> bool:
    """Whether it is or was an equity or an ETF, so that what we know of it ends with the last directory."""
    return bool(scalar(conn, "SELECT space = 'listed' FROM universe.securities WHERE security_id = %s", [security_id]))


def history(conn: Connection, security_id: int) -> psycopg.Cursor[Any]:
    """A row for each span in which its ticker, name, kind, exchange and identifiers all held, oldest first."""
    return conn.execute(
        """SELECT d.security_id, d.ticker, d.valid_from, d.valid_to, d.name, d.exchange, d.kind,
                  d.cik, d.figi, d.isin, d.cusip, d.series_id,
                  CASE WHEN is_first THEN e.date_basis END AS date_basis,
                  CASE WHEN is_last THEN e.ended_by END AS ended_by,
                  CASE WHEN is_last AND e.ended_by = 'delisting' THEN s.successor_id END AS successor_id,
                  CASE WHEN is_first THEN e.evidence END AS evidence, d.end_basis, d.is_spac, d.is_when_issued
           FROM universe.era_details d JOIN universe.securities s USING (security_id)
           JOIN universe.eras e ON e.security_id = d.security_id AND e.ticker = d.ticker
               AND (e.valid_from IS NULL AND d.valid_from IS NULL
                    OR e.valid_from <= d.valid_from AND (d.valid_to <= e.valid_to OR e.valid_to IS NULL)),
           LATERAL (SELECT d.valid_from IS NOT DISTINCT FROM e.valid_from, d.valid_to IS NOT DISTINCT FROM e.valid_to)
               AS edge(is_first, is_last)
           WHERE d.security_id = %s ORDER BY d.valid_from NULLS FIRST, d.valid_to""",
        [security_id],
    )


def other_holders(conn: Connection, security_id: int) -> psycopg.Cursor[Any]:
    """The eras in which other securities held any of this one's tickers."""
    return conn.execute(
        """SELECT security_id, ticker::text, valid_from, valid_to, name, end_basis FROM universe.era_rows
           WHERE security_id <> %(id)s
             AND (space, ticker) IN (SELECT space, ticker FROM universe.era_rows WHERE security_id = %(id)s)
           ORDER BY ticker, valid_from NULLS FIRST""",
        {"id": security_id},
    )
