"""`rates.subjects`, and the identifiers that feeds asked for in vain."""

import re
from collections.abc import Collection

from tickerbook import clock
from tickerbook.choices import not_a_choice
from tickerbook.core.issues import Issue, end_issues, open_issues
from tickerbook.errors import TickerbookError
from tickerbook.rates.rules.calendars import Calendar
from tickerbook.rates.rules.conventions import parse_convention
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.polling import subject_backoff
from tickerbook.rates.rules.rows import Subject, SubjectType
from tickerbook.rates.rules.timetable import Timetable
from tickerbook.warehouse.connection import Connection, scalar

UNKNOWN_SUBJECT = "unknown_subject"


def find_subject(conn: Connection, identifier: str) -> Subject | None:
    row = conn.execute(
        """SELECT s.subject, s.type, s.calendar, coalesce(s.convention, u.convention)
           FROM rates.subjects s LEFT JOIN rates.subjects u ON u.subject = s.underlying
           WHERE %(name)s IN (s.subject, upper(s.isin), upper(s.figi)) ORDER BY s.subject = %(name)s DESC LIMIT 1""",
        {"name": identifier.strip().upper()},
    ).fetchone()
    return Subject(*row) if row else None


def subject_named(conn: Connection, identifier: str) -> Subject:
    if subject := find_subject(conn, identifier):
        return subject
    raise not_a_choice(
        "subject", identifier, scalar(conn, "SELECT array_agg(subject ORDER BY subject) FROM rates.subjects")
    )


def timetable_of(conn: Connection, declaration: DatasetDeclaration) -> Timetable:
    return Timetable(declaration, dict(conn.execute("SELECT subject, calendar FROM rates.subjects").fetchall()))


def add_subject(
    conn: Connection,
    symbol: str,
    type: SubjectType,
    name: str,
    currency: str,
    *,
    calendar: str | None = None,
    convention: str | None = None,
    underlying: str | None = None,
    isin: str | None = None,
    figi: str | None = None,
) -> None:
    """Add a subject. The next run lands the rows that were held back for it."""
    symbol, currency = symbol.strip().upper(), currency.strip().upper()
    isin, figi = (code and code.strip().upper() for code in (isin, figi))
    if not re.fullmatch(r"[A-Z0-9][A-Z0-9_.-]{0,39}", symbol):
        raise TickerbookError("A symbol is up to 40 letters, digits, dots, dashes and underscores.")
    if not re.fullmatch(r"[A-Z]{3}", currency):
        raise TickerbookError(f"{currency!r} is not a currency code, such as USD.")
    if type == "index" and not (underlying or convention):
        raise TickerbookError("An index needs the underlying rate whose convention it inherits.")
    identifiers = [code for code in (symbol, isin, figi) if code]
    for code in identifiers:
        if taken := find_subject(conn, code):
            raise TickerbookError(f"{code} already names the subject {taken.symbol}.")
    with conn.transaction():
        conn.execute(
            """INSERT INTO rates.subjects (subject, type, name, currency, calendar, convention, underlying, isin, figi)
               VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s)""",
            [
                *(symbol, type, name, currency, calendar and Calendar(calendar).name),
                convention and parse_convention(convention).label,
                *(underlying and subject_named(conn, underlying).symbol, isin, figi),
            ],
        )
        query = "UPDATE rates.subject_misses SET next_try_at = %s WHERE upper(identifier) = ANY(%s)"
        conn.execute(query, [clock.now(), identifiers])


def missed_identifiers(conn: Connection, dataset: str, *, is_retry_due: bool) -> list[str]:
    query = "SELECT array_agg(identifier) FROM rates.subject_misses WHERE dataset = %s AND (next_try_at <= %s) = %s"
    return scalar(conn, query, [dataset, clock.now(), is_retry_due]) or []


def note_misses(conn: Connection, declaration: DatasetDeclaration, identifiers: Collection[str]) -> None:
    """Put off the next look-up of each, and raise its issue on the day's first miss."""
    now = clock.now()
    for identifier in identifiers:
        key = [declaration.key, identifier]
        query = "DELETE FROM rates.subject_misses WHERE (dataset, identifier) = (%s, %s) RETURNING misses, missed_at"
        misses, missed_at = conn.execute(query, key).fetchone() or (0, None)
        conn.execute(
            "INSERT INTO rates.subject_misses VALUES (%s, %s, %s, %s, %s)",
            [*key, misses + 1, now, now + subject_backoff(misses + 1)],
        )
        if missed_at is None or declaration.day_at(missed_at) < declaration.day_at(now):
            detail = f"{declaration.key} has rows for {identifier}, which names no subject. They are held back."
            action = "tickerbook rates add-subject"
            issue = Issue(UNKNOWN_SUBJECT, ":".join(key), "warning", detail, declaration.table, action=action)
            open_issues(conn, [issue])


def forget_misses(conn: Connection, dataset: str, identifiers: list[str]) -> None:
    conn.execute("DELETE FROM rates.subject_misses WHERE dataset = %s AND identifier = ANY(%s)", [dataset, identifiers])
    end_issues(conn, UNKNOWN_SUBJECT, [f"{dataset}:{name}" for name in identifiers], "the subject now resolves")
