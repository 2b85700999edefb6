"""What the other areas ask of the universe."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from tickerbook.universe.rules.spelling import from_directory
from tickerbook.warehouse.connection import Connection


class ActiveStock(NamedTuple):
    ticker: str
    name: str | None
    exchange: str | None
    security_id: int


def holders(conn: Connection, tickers: Iterable[str], day: date, spelling: str = "yahoo") -> dict[str, int]:
    """The id that held each ticker, in one vendor's spelling alone, on a day. `BRK.B` is not Yahoo's, and so a miss.

    Any day after the last directory is answered as last observed, so that jobs go on through an outage of Nasdaq's.
    """
    rows = conn.execute(
        """SELECT asked, min(e.security_id) FROM unnest(%(tickers)s::text[]) AS asked
           CROSS JOIN LATERAL (
               SELECT upper(asked) WHERE asked ~ '^[A-Za-z]+$'
               UNION SELECT ticker FROM universe.spellings WHERE spelling = upper(asked) AND vendor = %(vendor)s
           ) meant(ticker)
           JOIN universe.era_rows e ON e.ticker = meant.ticker AND e.space = 'listed'
               AND e.valid_from <= %(day)s AND (%(day)s < e.valid_to OR e.valid_to IS NULL)
           GROUP BY asked HAVING count(DISTINCT e.security_id) = 1""",
        {"tickers": list(tickers), "vendor": spelling, "day": day},
    )
    return dict(rows.fetchall())


def active_stocks(conn: Connection, spelling: str = "yahoo") -> list[ActiveStock]:
    """The listed common stocks and ADRs."""
    rows = conn.execute(
        """SELECT ticker, name, exchange, security_id FROM universe.eras
           WHERE is_active AND catalog = 'equity' AND kind IN ('common', 'adr') ORDER BY ticker"""
    )
    return [ActiveStock(from_directory(ticker, spelling), *rest) for ticker, *rest in rows]
