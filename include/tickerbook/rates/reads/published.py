"""A rate as it had been published at each of many moments."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from tickerbook.errors import TickerbookError
from tickerbook.rates.reads.datasets import require_served
from tickerbook.rates.rules import tenors
from tickerbook.rates.tables.subjects import find_subject, subject_named
from tickerbook.warehouse.connection import Connection, execute_noted

OLDEST = 10  # Days. No market closes for longer.


class Published(NamedTuple):
    business_date: date | None
    value: float | None


def last_published(conn: Connection, name: str, moments: Sequence[datetime]) -> list[Published]:
    """`name` is a subject, or a curve and a tenor, as in UST_PAR_3M. A bill's rate is its coupon equivalent."""
    curve, _, tenor = name.rpartition("_")
    found = None if find_subject(conn, name) else find_subject(conn, curve)
    subject = found if found and found.type == "rate_curve" else subject_named(conn, name)
    if subject.type == "rate_curve" and subject is not found:
        raise TickerbookError(f"{subject.symbol} is a curve. Add a tenor, as in rate_{subject.symbol.lower()}_10y.")
    require_served(conn, subject.symbol, None)
    cursor, notes = execute_noted(
        conn,
        """SELECT v.business_date, v.value::float8
           FROM unnest(%(moments)s::timestamptz[], %(days)s::date[]) WITH ORDINALITY AS asked (moment, day, place)
           LEFT JOIN LATERAL (
               SELECT * FROM rates.series(%(subject)s, day - %(oldest)s, day, %(tenor)s, published_as_of => moment)
               ORDER BY business_date DESC, kind LIMIT 1) v ON true
           ORDER BY place""",
        {
            "moments": list(moments),
            "days": [moment.date() for moment in moments],
            "subject": subject.symbol,
            "tenor": tenors.tenor(tenor) if subject is found else None,
            "oldest": OLDEST,
        },
    )
    if notes:  # The curve has no such tenor.
        raise TickerbookError(notes[0])
    return [Published(*row) for row in cursor]
