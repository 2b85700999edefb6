"""What the other areas ask of the universe."""

import re
from collections.abc import Collection, Iterable
from datetime import date
from typing import NamedTuple

from tickerbook.universe.identity.names import issuer_key
from tickerbook.universe.identity.spelling import from_directory, to_directory
from tickerbook.universe.reads.spelling import Spellings, with_class_parted
from tickerbook.warehouse.connection import Connection


class ActiveStock(NamedTuple):
    ticker: str
    name: str | None
    exchange: str | None
    security_id: int


class Respelled(NamedTuple):
    ticker: str
    is_listed: bool  # It means one ticker, which a US security has today.


def respelled(conn: Connection, typed: Collection[str], spelling: str) -> dict[str, Respelled]:
    """Each ticker, written in any vendor's way, as one vendor spells it.

    Unless the catalog shows it to mean one ticker, it is taken to be in our own spelling, or to have `/` for our dot.
    """
    spellings = Spellings(conn, only=typed)
    meanings = {text: spellings.meanings(text) for text in typed}
    for text, (literal, others) in meanings.items():
        meanings[text] = literal, others or ([with_class_parted(literal)] if literal else [])
    query = """SELECT ticker, bool_or(valid_to IS NULL) FROM universe.era_rows
               WHERE space = 'listed' AND ticker = ANY(%s) GROUP BY ticker"""
    asked = [ticker for literal, others in meanings.values() for ticker in (literal, *others)]
    is_listed: dict[str, bool] = dict(conn.execute(query, [asked]).fetchall())
    found = {}
    for text, (literal, others) in meanings.items():
        meant = [literal] if literal and literal in is_listed else [other for other in others if other in is_listed]
        ours = meant[0] if len(meant) == 1 else re.sub(r"/(?=[A-Z]$)", ".", literal or text)
        found[text] = Respelled(from_directory(ours, spelling), is_listed.get(ours, False))
    return found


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


def spelt_as(ticker: str, spelling: str) -> str:
    return from_directory(ticker, spelling)


def spelt_as_ours(symbol: str, spelling: str) -> str:
    return to_directory(symbol, spelling)


def ticker_near(conn: Connection, security_id: int, day: date) -> tuple[str, date | None]:
    """A ticker and a day that lead to a security: its own on that day, or else on the nearest that it was listed."""
    query = """SELECT ticker, greatest(valid_from, least(%(day)s, valid_to - 1)) AS held_on FROM universe.era_rows
               WHERE security_id = %(id)s AND valid_from IS NOT NULL
               ORDER BY abs(greatest(valid_from, least(%(day)s, valid_to - 1)) - %(day)s) LIMIT 1"""
    ((ticker, held_on),) = conn.execute(query, {"id": security_id, "day": day})
    return ticker, held_on


def departed(conn: Connection, since: date, spelling: str = "yahoo") -> set[str]:
    """The tickers whose listing ended after a day."""
    rows = conn.execute("SELECT ticker FROM universe.era_rows WHERE space = 'listed' AND valid_to > %s", [since])
    return {from_directory(ticker, spelling) for (ticker,) in rows}


def active_stocks(conn: Connection, spelling: str = "yahoo") -> list[ActiveStock]:
    """The listed common stocks and ADRs, the largest companies first."""
    rows = conn.execute(
        """SELECT ticker, name, exchange, security_id FROM universe.era_rows
           LEFT JOIN universe.size_ranks USING (ticker)
           WHERE valid_from IS NOT NULL AND valid_to IS NULL AND catalog = 'equity' AND kind IN ('common', 'adr')
           ORDER BY rank, ticker"""
    )
    return [ActiveStock(from_directory(ticker, spelling), *rest) for ticker, *rest in rows]


def was_renamed(conn: Connection, security_id: int, since: date) -> bool:
    """Whether a security has had another ticker or another issuer's name on any day since one."""
    query = (
        "SELECT ticker, name FROM universe.era_details WHERE security_id = %s AND (valid_to >= %s OR valid_to IS NULL)"
    )
    return len({(ticker, issuer_key(name or "")) for ticker, name in conn.execute(query, [security_id, since])}) > 1
