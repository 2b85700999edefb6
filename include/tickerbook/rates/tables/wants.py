"""`rates.wants`: days that a read asked for and the store lacked."""

from datetime import date, datetime
from typing import Literal, NamedTuple

import psycopg

from tickerbook import clock
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.rows import Selection
from tickerbook.warehouse.connection import Connection, scalar


class Want(NamedTuple):
    want_id: int
    subject: str
    dataset: str | None
    kind: str | None
    tenor: str | None
    first_day: date
    last_day: date | None  # None for a standing want.
    last_asked_at: datetime
    tried_at: datetime | None

    @property
    def selection(self) -> Selection:
        return Selection(self.subject, self.kind, self.tenor)

    @property
    def days(self) -> DayRange:
        return DayRange(self.first_day, self.last_day or date.max)


def file_want(conn: Connection, wanted: Selection, dataset: str | None, first: date, last: date | None) -> int | None:
    """File a want, or join an equal one. None where the role may not write."""
    try:
        with conn.transaction():
            want_id: int = scalar(
                conn,
                """INSERT INTO rates.wants (subject, kind, tenor, dataset, first_day, last_day, filed_at, last_asked_at)
                   VALUES (%s, %s, %s, %s, %s, %s, %s, %s)
                   ON CONFLICT (subject, dataset, kind, tenor, first_day, last_day) WHERE state = 'open'
                   DO UPDATE SET last_asked_at = excluded.last_asked_at RETURNING want_id""",
                [*wanted, dataset, first, last, clock.now(), clock.now()],
            )
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction):
        return None
    return want_id


def open_wants(conn: Connection, dataset: str | None = None) -> list[Want]:
    rows = conn.execute(
        f"""SELECT {", ".join(Want._fields)} FROM rates.wants
            WHERE state = 'open' AND (%(dataset)s::text IS NULL OR dataset = %(dataset)s) ORDER BY want_id""",
        {"dataset": dataset},
    )
    return [Want(*row) for row in rows]


def settled(conn: Connection, wanted: Selection, dataset: str | None) -> list[tuple[DayRange, str | None]]:
    """The days that runs have answered or declined, with the reason for a decline."""
    rows = conn.execute(
        """SELECT first_day, last_day, reason FROM rates.wants
           WHERE subject = %s AND (kind, tenor, dataset) IS NOT DISTINCT FROM (%s::text, %s::text, %s::text)
             AND state IN ('answered', 'declined') AND last_day IS NOT NULL ORDER BY want_id DESC""",
        [*wanted, dataset],
    )
    return [(DayRange(first, last), reason) for first, last, reason in rows]


def is_answered(conn: Connection, want: Want) -> bool:
    """Whether any of its days has landed since it was filed."""
    query = """SELECT true FROM rates.wants w JOIN rates.series_keys k USING (subject, dataset)
               JOIN rates.points p USING (series_id)
               WHERE w.want_id = %s AND p.withdrawn_at IS NULL
                 AND p.business_date BETWEEN w.first_day AND coalesce(w.last_day, 'infinity')
                 AND (w.kind IS NULL OR k.kind = w.kind) AND (w.tenor IS NULL OR k.tenor = w.tenor)
                 AND (p.business_date = w.first_day OR (p.version = 1 AND p.recorded_at >= w.filed_at)) LIMIT 1"""
    return bool(scalar(conn, query, [want.want_id]))


def mark(
    conn: Connection, want: Want, state: Literal["open", "answered", "declined", "withdrawn"], reason: str | None = None
) -> None:
    conn.execute(
        "UPDATE rates.wants SET (state, reason, tried_at) = (%s, %s, %s) WHERE want_id = %s AND state = 'open'",
        [state, reason, clock.now(), want.want_id],
    )
