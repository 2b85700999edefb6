"""One security's life."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

import psycopg

from tickerbook.errors import TickerbookError
from tickerbook.universe.reads.coverage import require_observed
from tickerbook.universe.reads.spelling import directory_ticker, directory_tickers
from tickerbook.warehouse.connection import Connection, scalar


def find_security(conn: Connection, security: int | str, day: date | None = None) -> int:
    """The living id behind an id, or behind a ticker: its holder on a day, or else its latest holder."""
    return find_securities(conn, [security], day)[0]


def find_securities(conn: Connection, securities: Iterable[int | str], day: date | None = None) -> list[int]:
    """`find_security` for many at once, in their order. The first one that is not found raises its error."""
    security_ids = []
    for found in try_securities(conn, securities, day):
        if isinstance(found, TickerbookError):
            raise found
        security_ids.append(found)
    return security_ids


def try_securities(
    conn: Connection, securities: Iterable[int | str], day: date | None = None
) -> list[int | TickerbookError]:
    """For each id or ticker, in their order, its living id or the error that says why it has none."""
    given = list(securities)
    ids = [each for each in given if not _is_ticker(each)]
    tickers = [str(each) for each in given if _is_ticker(each)]
    found: dict[int | str, int | TickerbookError] = {}
    if ids:
        found.update(_living_ids(conn, ids))
    if tickers:
        found.update(_holders_on(conn, tickers, day) if day else _latest_holders(conn, tickers))
    listed = _ever_listed(conn, [each for each in found.values() if isinstance(each, int)])

    answers: list[int | TickerbookError] = []
    for security in given:
        answer = found.get(security)
        if answer is None:
            answer = TickerbookError(
                f"No security held {security} on {day}." if day else f"We know no security {security}."
            )
        elif isinstance(answer, int) and answer not in listed:
            answer = TickerbookError(
                f"Security {answer} was never listed: the answer that showed it was disproved or retracted."
            )
        answers.append(answer)
    return answers


def _is_ticker(security: int | str) -> bool:
    return isinstance(security, str) and not security.strip().isdecimal()


def _living_ids(conn: Connection, ids: list[int | str]) -> Iterator[tuple[int | str, int]]:
    bigints = [int(each) for each in ids if abs(int(each)) < 2**63]
    query = "SELECT id, universe.current_id(id) FROM unnest(%s::bigint[]) AS id"
    living: dict[int, int | None] = dict(conn.execute(query, [bigints]).fetchall())
    for each in ids:
        if (security_id := living.get(int(each))) is not None:
            yield each, security_id


def _holders_on(conn: Connection, tickers: list[str], day: date) -> Iterator[tuple[str, int | TickerbookError]]:
    query = "SELECT ticker, universe.resolve(ticker, %s) FROM unnest(%s::text[]) AS ticker"
    holders = conn.execute(query, [day, tickers]).fetchall()
    yield from ((ticker, holder) for ticker, holder in holders if holder is not None)
    if unheld := [ticker for ticker, holder in holders if holder is None]:
        try:
            require_observed(conn, day)
        except TickerbookError as unobserved:
            yield from dict.fromkeys(unheld, unobserved).items()


def _latest_holders(conn: Connection, tickers: list[str]) -> Iterator[tuple[str, int | TickerbookError]]:
    meant = directory_tickers(conn, tickers)
    query = """SELECT DISTINCT ON (ticker) ticker, security_id FROM universe.era_rows WHERE ticker = ANY(%s)
               ORDER BY ticker, space = 'listed' DESC, valid_from DESC NULLS LAST, era_id"""
    ours = [ticker for ticker in meant.values() if isinstance(ticker, str)]
    holders: dict[str, int] = dict(conn.execute(query, [ours], prepare=False).fetchall())
    for typed, ticker in meant.items():
        if isinstance(ticker, TickerbookError):
            yield typed, ticker
        elif ticker in holders:
            yield typed, holders[ticker]


def _ever_listed(conn: Connection, security_ids: list[int]) -> set[int]:
    query = "SELECT security_id FROM universe.era_rows WHERE security_id = ANY(%s::bigint[])"
    return {security_id for (security_id,) in conn.execute(query, [security_ids], prepare=False)}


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
    """A row for each period in which its ticker, name, kind, exchange and identifiers all held, oldest first."""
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
