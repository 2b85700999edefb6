"""Earnings announcements, which are the 8-Ks with item 2.02."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from tickerbook.days import require_in_order
from tickerbook.filings.reads.companies import as_cik
from tickerbook.timelines import Array, in_order
from tickerbook.universe.reads.history import find_security
from tickerbook.warehouse.arrays import read_array
from tickerbook.warehouse.connection import Connection, Noted, execute_noted, scalar

ANNOUNCEMENT = np.dtype([("security_id", "i8"), ("first_close", "M8[D]"), ("filed_on", "M8[D]")])
FILER_FORM = np.dtype([("cik", "i8"), ("first_close", "M8[D]"), ("is_foreign", "?")])
COVERAGE = np.dtype([("cik", "i8"), ("first_day", "M8[D]"), ("last_day", "M8[D]")])
FOREIGN_FORMS = ["20-F", "40-F", "6-K", "F-1", "20FR12B", "40FR12B"]
HOW_TO_LOAD = "To read them: tickerbook run universe_history_update"


def read_earnings(
    conn: Connection, company: str | int | None, start: date | None, end: date | None, on: date | None = None
) -> Noted:
    """A company's announcements whose first close lies between two days, with notes on what they may lack.

    A whole number is a security id. Text is a CIK if it looks like one, and else a ticker. None means all securities.
    """
    require_in_order(start, end)
    cik = as_cik(company) if isinstance(company, str) else None
    security_id = None
    if company is None:
        whose = "security_earnings WHERE true"
    elif cik:
        whose = "earnings WHERE cik = %(cik)s"
    else:
        whose = "security_earnings WHERE security_id = %(id)s"
        security_id = find_security(conn, company, on)
        latest = "SELECT cik FROM filings.security_ciks WHERE security_id = %s ORDER BY valid_from DESC NULLS LAST"
        cik = scalar(conn, latest, [security_id])
    found = execute_noted(
        conn,
        f"""SELECT * FROM filings.{whose}
            AND first_close BETWEEN coalesce(%(start)s::date, '-infinity') AND coalesce(%(end)s::date, 'infinity')
            ORDER BY first_close, announced_at, 1""",
        {"cik": cik, "id": security_id, "start": start, "end": end},
    )
    notes = _notes_of_all(conn) if company is None else _notes_of_filer(conn, cik)
    return Noted(found.cursor, found.notes + notes)


def _notes_of_all(conn: Connection) -> list[str]:
    return [] if has_coverage(conn) else [f"No filer's submissions have been read. {HOW_TO_LOAD}"]


def _notes_of_filer(conn: Connection, cik: str | None) -> list[str]:
    """Why a filer's list of announcements may be empty or short."""
    if cik is None:
        return ["We know no filer at the SEC for this security, so it has no earnings dates."]
    covered = conn.execute("SELECT first_day FROM universe.filing_coverage WHERE cik = %s", [cik]).fetchone()
    if covered is None:
        return [f"The submissions of CIK {cik} have not been read. {HOW_TO_LOAD}"]
    (first_day,) = covered
    notes = [f"Its filings before {first_day} could not be read."] if first_day else []
    forms = filer_forms(conn, [cik])
    if len(forms) and forms["is_foreign"][-1]:
        notes.append("It is a foreign filer. Those report on Form 6-K, which does not say whether it holds results.")
    return notes


def announcements(conn: Connection, ids: Sequence[int]) -> Array:
    """Some securities' announcements as an array for the panel, sorted by security and first close."""
    query = "SELECT security_id, first_close, filed_on FROM filings.security_earnings WHERE security_id = ANY(%s)"
    return in_order(read_array(conn, query, [list(ids)], ANNOUNCEMENT), "security_id", "first_close", "filed_on")


def filer_forms(conn: Connection, ciks: Sequence[str]) -> Array:
    """The filings by which we tell whether a filer reports as a foreign one. The last before a day decides for it."""
    query = """SELECT cik, first_close, form = ANY(%(foreign)s) AS is_foreign FROM universe.issuer_filings
               WHERE cik = ANY(%(ciks)s) AND (form = ANY(%(foreign)s) OR form IN ('10-K', '8-K'))"""
    found = read_array(conn, query, {"ciks": list(ciks), "foreign": FOREIGN_FORMS}, FILER_FORM)
    return in_order(found, "cik", "first_close", "is_foreign")


def filing_coverage(conn: Connection, ciks: Sequence[str]) -> Array:
    """For each of some filers, the first and the last day for which its list of filings has been read."""
    query = """SELECT cik, coalesce(first_day, '1900-01-01') AS first_day, last_day FROM universe.filing_coverage
               WHERE cik = ANY(%s)"""
    return in_order(read_array(conn, query, [list(ciks)], COVERAGE), "cik")


def has_coverage(conn: Connection) -> bool:
    """Whether any filer's list of filings has been read."""
    return bool(scalar(conn, "SELECT true FROM universe.filing_coverage LIMIT 1"))
