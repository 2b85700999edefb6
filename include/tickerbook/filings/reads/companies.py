"""Whose statements a ticker, a security id or a CIK stands for."""

import re
from datetime import date
from typing import NamedTuple

from tickerbook.errors import ParamError, TickerbookError
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.universe.reads.history import find_security, nearest_holders, try_securities
from tickerbook.warehouse.connection import Connection, scalar

MOST_NAMED = 20_000
LOAD = "To load them: tickerbook run filings_build"


class Company(NamedTuple):
    """Whose statements to read: a security's, through each CIK that it has had, or else one filer's."""

    security_id: int | None
    cik: str  # The latest.
    name: str
    note: str = ""  # How it was found, where that is in doubt.


def as_cik(text: str) -> str | None:
    """Text such as 320193 or CIK0000320193 as ten digits, or None if it is no CIK."""
    found = re.fullmatch(r"(?:CIK)? ?0*(\d{1,10})", text.strip(), re.IGNORECASE | re.ASCII)
    return found[1].zfill(10) if found else None


def find_company(conn: Connection, company: str | int, day: date | None = None) -> Company:
    """The company that a caller names.

    A whole number is a security id, and text is a CIK or else a ticker of that day.
    """
    if isinstance(company, str) and (cik := as_cik(company)):
        name = scalar(conn, "SELECT name FROM filings.filers WHERE cik = %s", [cik])
        if name is None:
            raise TickerbookError(f"No filings are stored for CIK {cik}. {_how_to_load(conn, cik)}")
        return Company(None, cik, name)
    if not scalar(conn, "SELECT true FROM universe.eras LIMIT 1"):
        raise TickerbookError("The catalogs are empty, so give a CIK, such as 320193, or run universe_build first.")

    if isinstance(company, str):
        holders, is_sure = nearest_holders(conn, company, day)
    else:
        holders, is_sure = [find_security(conn, company)], True
    for security_id in holders:
        if found := _company_of(conn, security_id, day):
            doubt = f"No directory shows who held {company} on {day}, so this is its nearest known holder."
            return found if is_sure else found._replace(note=doubt)

    ciks = _ciks_of(conn, holders[0])
    why = _how_to_load(conn, ciks[-1]) if ciks else "We know no filer of it. An ETF never has one."
    raise TickerbookError(f"No filings are stored for {company} (security {holders[0]}). {why}")


def named_ciks(conn: Connection, names: str) -> list[str]:
    """The CIKs of the filers that a trigger form names, by CIK or by ticker, each once."""
    ciks = []
    words = re.split(r"[\s,;]+", re.sub(r"(?i)\bCIK\s+", "", names).strip(" ,;\n"))
    if len(words) > MOST_NAMED:
        raise ParamError(f"filers names {len(words):,}. For more than {MOST_NAMED:,}, leave it empty and load the zip.")
    by_ticker = _ciks_by_ticker(conn, [word for word in words if not as_cik(word)])
    for word in words:
        own = [cik] if (cik := as_cik(word)) else by_ticker.get(word)
        if not own:
            raise ParamError(
                f"filers: the catalog has no stock {word[:20]!r} with a CIK. Give the CIK itself, such as 320193."
            )
        ciks += own
    return list(dict.fromkeys(ciks))


def answers_about(conn: Connection, company: str) -> list[int]:
    """The ids of the archived answers about a CIK, or about each CIK of a ticker's latest holder."""
    ciks = [cik] if (cik := as_cik(company)) else _ciks_of(conn, find_security(conn, company))
    query = "SELECT array_agg(pull_id) FROM ops.pulls WHERE source = %s AND request = ANY(%s)"
    return scalar(conn, query, [SOURCE, list(map(request_of, ciks))]) or []


def _company_of(conn: Connection, security_id: int, day: date | None) -> Company | None:
    """A security with the filer that it had on a day, or its latest. None if no filer of it is loaded."""
    row = conn.execute(
        """SELECT cik, name FROM filings.security_ciks JOIN filings.filers USING (cik) WHERE security_id = %s
           ORDER BY coalesce(valid_from > %s::date, false), valid_from DESC NULLS LAST LIMIT 1""",
        [security_id, day],
    ).fetchone()
    return Company(security_id, *row) if row else None


def _ciks_of(conn: Connection, security_id: int) -> list[str]:
    return _ciks_by_security(conn, [security_id]).get(security_id, [])


def _ciks_by_ticker(conn: Connection, tickers: list[str]) -> dict[str, list[str]]:
    """The CIKs of each ticker's latest holder. A ticker that we do not know is left out."""
    found = zip(tickers, try_securities(conn, tickers), strict=True)
    holders = {ticker: holder for ticker, holder in found if isinstance(holder, int)}
    ciks = _ciks_by_security(conn, list(holders.values()))
    return {ticker: ciks.get(holder, []) for ticker, holder in holders.items()}


def _ciks_by_security(conn: Connection, security_ids: list[int]) -> dict[int, list[str]]:
    """Each security's CIKs, oldest first."""
    query = """SELECT security_id, array_agg(cik ORDER BY valid_from NULLS FIRST) FROM filings.security_ciks
               WHERE security_id = ANY(%s::bigint[]) GROUP BY 1"""
    return dict(conn.execute(query, [security_ids], prepare=False).fetchall())


def _how_to_load(conn: Connection, cik: str) -> str:
    """What to tell a user who asks for a filer that is not stored."""
    if scalar(conn, "SELECT zip_loaded_at FROM filings.progress"):
        return "The SEC's file of all filers has none under that CIK."
    return f"""{LOAD} --conf '{{"filers": "{int(cik)}"}}'"""
