"""Companies that have statements and no security: Yahoo's abroad, and filers that the catalogs do not know."""

from typing import Any

import psycopg

from tickerbook.console.rendering import ShownRow, records
from tickerbook.errors import TickerbookError
from tickerbook.filings.reads.companies import as_cik
from tickerbook.universe.reads.search import name_matches, patterns_of, words_matched
from tickerbook.warehouse.connection import Connection

_COMPANIES = """(
    SELECT ticker, NULL AS cik, name, exchange, country
    FROM (SELECT DISTINCT ticker FROM finance.owned_fetches WHERE security_id IS NULL) fetched
    LEFT JOIN finance.active_tickers USING (ticker)
    UNION ALL
    SELECT NULL, cik, name, NULL, NULL FROM filings.filers f
    WHERE NOT EXISTS (SELECT FROM universe.eras e WHERE e.cik = f.cik AND e.catalog = 'equity')) companies"""


def search_companies(conn: Connection, text: str, limit: int, offset: int) -> psycopg.Cursor[Any]:
    """By the rules, and in the order, of the search for securities."""
    return conn.execute(
        f"""SELECT *, count(*) OVER () AS total FROM {_COMPANIES}
            WHERE ticker ~* %(ticker_start)s OR cik = %(cik)s OR {name_matches("name")}
            ORDER BY (ticker ~* %(whole_ticker)s OR cik = %(cik)s) IS TRUE DESC,
                     (ticker ~* %(ticker_start)s) IS TRUE DESC, {words_matched("name")} DESC, name, ticker, cik
            LIMIT %(limit)s OFFSET %(offset)s""",
        {**patterns_of(text.strip())._asdict(), "limit": limit, "offset": offset},
        prepare=False,
    )


def company_named(conn: Connection, ticker: str, cik: str) -> ShownRow:
    query = f"SELECT * FROM {_COMPANIES} WHERE ticker = %s OR cik = %s"
    if not (found := records(conn.execute(query, [ticker.upper(), as_cik(cik)]))):
        raise TickerbookError(f"We know no company {ticker or cik!r} outside the catalogs. Try the search.")
    return found[0]
