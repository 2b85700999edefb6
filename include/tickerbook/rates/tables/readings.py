"""`rates.readings`: which days each landed pull was asked for, and which it answered."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from psycopg.types.range import Range

from tickerbook import clock
from tickerbook.rates.rules.calendars import DAY
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.holes import LandedFetch
from tickerbook.rates.rules.polling import LONGEST_CLOSURE, REREAD
from tickerbook.rates.rules.publication import Look
from tickerbook.rates.rules.rows import CurveDay
from tickerbook.warehouse.connection import Connection, scalar


class Reading(NamedTuple):
    pull_id: int
    asked: DayRange
    fetch_began_at: datetime
    stated_at: datetime | None = None
    is_waived: bool = False  # An operator has vouched for whatever is implausible in it.


def save(conn: Connection, dataset: str, reading: Reading, covered: DayRange | None, held_subjects: list[str]) -> None:
    conn.execute(
        """INSERT INTO rates.readings
               (pull_id, dataset, fetch_began_at, stated_at, asked, covered, held_subjects, is_waived)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s)
           ON CONFLICT (pull_id) DO UPDATE SET held_subjects = excluded.held_subjects""",
        [
            *(reading.pull_id, dataset, reading.fetch_began_at, reading.stated_at),
            *(_to_sql(reading.asked), _to_sql(covered), held_subjects, reading.is_waived),
        ],
    )


def save_blank_days(conn: Connection, dataset: str, days: Iterable[CurveDay]) -> None:
    for day in days:
        conn.execute(
            """INSERT INTO rates.blank_days (dataset, subject, kind, business_date, recorded_at)
               VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING""",
            [dataset, *day, clock.now()],
        )


def covered(conn: Connection, dataset: str, since: datetime | None = None) -> list[DayRange]:
    """The days that have been answered: ever, or by a fetch that began after `since`."""
    query = """SELECT range_agg(covered) FROM rates.standing_readings
               WHERE dataset = %s AND fetch_began_at > coalesce(%s::timestamptz, '-infinity')"""
    return _day_ranges(scalar(conn, query, [dataset, since]))


def known(conn: Connection, dataset: str) -> list[DayRange]:
    """The days that are left to each series' holes. That the history starts late is believed for a week at a time."""
    if not (answered := covered(conn, dataset)):
        return []
    query = """SELECT range_agg(asked * daterange(NULL, %s)) FROM rates.standing_readings
               WHERE dataset = %s AND fetch_began_at > %s"""
    before = _day_ranges(scalar(conn, query, [answered[0].first, dataset, clock.now() - LONGEST_CLOSURE]))
    return [*before, DayRange(answered[0].first, answered[-1].last)]


def asks(conn: Connection, dataset: str) -> list[LandedFetch]:
    """The landed fetches, newest first."""
    query = """SELECT fetch_began_at, range_agg(asked) FROM rates.standing_readings WHERE dataset = %s
               GROUP BY 1 ORDER BY 1 DESC"""
    return [LandedFetch(at, _day_ranges(asked)) for at, asked in conn.execute(query, [dataset])]


def looks_before(conn: Connection, dataset: str, moment: datetime) -> list[Look]:
    rows = conn.execute(
        """SELECT max(fetch_began_at), asked FROM rates.standing_readings
           WHERE dataset = %s AND fetch_began_at >= %s AND fetch_began_at < %s AND NOT isempty(covered)
           GROUP BY asked""",
        [dataset, moment - REREAD, moment],
    )
    return [Look(at, _from_sql(asked)) for at, asked in rows]


def holding(conn: Connection, dataset: str, identifiers: list[str]) -> list[Reading]:
    """The readings that hold back rows of these subjects, oldest first."""
    return _readings(conn, "dataset = %s AND held_subjects && %s", [dataset, identifiers])


def overlapping(conn: Connection, dataset: str, day_range: DayRange) -> list[Reading]:
    """Those that were asked for any of these days, oldest first."""
    return _readings(conn, "dataset = %s AND asked && %s", [dataset, _to_sql(day_range)])


def days_asked(conn: Connection, pull_ids: Sequence[int]) -> list[DayRange]:
    return _day_ranges(
        scalar(conn, "SELECT range_agg(asked) FROM rates.readings WHERE pull_id = ANY(%s)", [list(pull_ids)])
    )


def _readings(conn: Connection, where: str, params: Sequence[object]) -> list[Reading]:
    query = f"SELECT {', '.join(Reading._fields)} FROM rates.standing_readings WHERE {where} ORDER BY 3, 1"
    return [Reading(pull_id, _from_sql(asked), *rest) for pull_id, asked, *rest in conn.execute(query, params)]


def _to_sql(day_range: DayRange | None) -> Range[date]:
    return Range(day_range.first, day_range.last, "[]") if day_range else Range(empty=True)


def _from_sql(days: Any) -> DayRange:
    return DayRange(days.lower, days.upper - DAY)


def _day_ranges(multirange: Any) -> list[DayRange]:
    return [_from_sql(days) for days in multirange or ()]
