"""Which days the listed catalogs can answer for."""

from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from tickerbook import clock
from tickerbook.universe.identity.calendar import DAY
from tickerbook.universe.identity.evidence import DIRECTORY, PAIRING
from tickerbook.warehouse.connection import Connection, explained, scalar

# How long the last directory answers for the days after it. `universe.resolve` and `require_observed` say so in SQL.
SHELF_LIFE = timedelta(days=14)


class Unobserved(NamedTuple):
    """The days that no directory speaks for."""

    before: date  # Coverage starts on this day.
    gaps: list[tuple[date, date]]  # Each long gap's first day, and the first day after it.
    after: date  # The last day for which the last directory answers.


def unobserved(conn: Connection, known_at: datetime | None = None) -> Unobserved:
    """As the warehouse stands, or as it stood at an earlier moment."""
    days: list[date] | None = scalar(
        conn,
        """SELECT array_agg(day ORDER BY day) FROM universe.known_days WHERE source = %(source)s AND origin <> 'eve'
           AND CASE WHEN %(at)s::timestamptz IS NULL THEN known_to = 'infinity'
                    ELSE known_from <= %(at)s AND %(at)s < known_to END""",
        {"source": DIRECTORY, "at": known_at},
    )
    if not days:
        return Unobserved(date.max, [], date.max)
    gaps = [(last + DAY, first) for last, first in pairwise(days) if first - last > PAIRING]
    return Unobserved(days[0], gaps, days[-1] + SHELF_LIFE)


def last_observed(conn: Connection, known_at: datetime | None = None) -> date | None:
    """The day of the last directory, which a read with no day answers for."""
    day: date | None = scalar(conn, "SELECT universe.last_observed(%s)", [known_at])
    return day


def require_observed(conn: Connection, day: date) -> None:
    with explained():
        conn.execute("SELECT universe.require_observed(%s)", [day])


def is_long_ago(observed: date, known_at: datetime | None = None) -> bool:
    return clock.new_york_day(known_at or clock.now()) - observed > SHELF_LIFE


def as_last_observed(observed: date, known_at: datetime | None = None) -> str:
    """What a read with no day says of its answer."""
    caution = " Tickers may have changed hands or left since." if is_long_ago(observed, known_at) else ""
    return f"As last observed, on {observed}.{caution}"
