"""What a read asked for and the store lacks."""

from datetime import date

from tickerbook import clock
from tickerbook.rates.reads.datasets import carriers
from tickerbook.rates.rules.calendars import DAY, Calendar
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.rows import Selection, Subject
from tickerbook.rates.sources.registry import registry
from tickerbook.rates.tables import wants
from tickerbook.rates.tables.subjects import timetable_of
from tickerbook.warehouse.connection import Connection, scalar

EARLIEST_DAY = date(1900, 1, 1)


def want_missing_days(
    conn: Connection,
    subject: Subject,
    dataset: str | None,
    start: date | None,
    end: date | None,
    *,
    kind: str | None = None,
    tenor: str | None = None,
    files: bool = True,
) -> list[str]:
    """File a want for the business days that should be out and are not stored, and say what became of it."""
    now, wanted = clock.now(), Selection(subject.symbol, kind, tenor)
    keys = [dataset] if dataset else [key for key, licence in carriers(conn, subject.symbol) if licence != "off"]
    installed = [registry().datasets[key].declaration for key in keys if key in registry().datasets]
    able = [declaration for declaration in installed if subject.symbol in declaration.releases]
    if able and kind and not (able := [declaration for declaration in able if kind in declaration.data_types]):
        return [f"{dataset} does not carry {wanted}." if dataset else f"No dataset carries {wanted}."]
    if able:
        timetable = timetable_of(conn, able[0])
        calendar, newest_due = timetable.calendar(subject.symbol), timetable.newest_due(subject.symbol, now)
    else:
        calendar = Calendar(subject.calendar or "weekdays")
        newest_due = calendar.shift(clock.today(), -1)
    last = min(end or newest_due, newest_due)
    stored = _stored_days(conn, wanted, dataset, start, last)
    first = max(start or min(stored, default=calendar.shift(max(last, EARLIEST_DAY) + DAY, -1)), EARLIEST_DAY)
    if not (missing := [day for day in calendar.open_days(first, last) if day not in stored]):
        return []
    reaching = [declaration for declaration in able if declaration.history(now).holds(missing[-1])]
    key = next((declaration.key for declaration in (*reaching, *able)), None)
    settled = wants.settled(conn, wanted, key)
    lack = f"No {wanted} is stored for {_describe(missing)}."
    if not (unasked := [day for day in missing if not any(day_range.holds(day) for day_range, _ in settled)]):
        reason = next(reason for day_range, reason in settled if day_range.holds(missing[0]))
        return [f"{lack} Declined: {reason or 'the publisher has nothing more'}."]
    is_standing = end is None and unasked == [newest_due] and not _is_never_stored(conn, wanted)
    want_id = files and wants.file_want(conn, wanted, key, unasked[0], None if is_standing else unasked[-1])
    return [f"{lack} The next run of rates_update will ask for it (want {want_id})." if want_id else lack]


def _is_never_stored(conn: Connection, wanted: Selection) -> bool:
    """A standing want is asked for at every run, which a tenor that the publisher does not have is not worth."""
    query = """SELECT NOT bool_or(kind = coalesce(%(kind)s, kind)
                                  AND tenor IS NOT DISTINCT FROM coalesce(%(tenor)s, tenor))
               FROM rates.series_keys WHERE subject = %(subject)s"""
    return bool(scalar(conn, query, wanted._asdict()))


def explain_unpublished(
    conn: Connection, wanted: Selection, start: date | None, end: date | None, *, is_by_priority: bool
) -> list[str]:
    """Why a read leaves out values that are stored: they are estimates, or stand where the publisher left a blank."""
    # Only a point that one series alone has can be either. OFFSET 0 keeps the slower tests to those.
    left_out = conn.execute(
        """SELECT v.dataset, v.tenor, e.reason, array_agg(business_date ORDER BY business_date)
           FROM (SELECT min(dataset) AS dataset, min(series_id) AS series_id, tenor, business_date FROM rates.versions
                 WHERE subject = %(subject)s AND business_date BETWEEN %(first)s AND %(last)s AND withdrawn_at IS NULL
                   AND kind = coalesce(%(kind)s, kind) AND tenor IS NOT DISTINCT FROM coalesce(%(tenor)s, tenor)
                 GROUP BY kind, tenor, maturity_date, business_date HAVING min(series_id) = max(series_id) OFFSET 0) v
           LEFT JOIN rates.estimates e ON (e.dataset, e.subject, e.tenor) = (v.dataset, %(subject)s, v.tenor)
               AND business_date BETWEEN e.first_day AND e.last_day
           WHERE e.reason IS NOT NULL
              OR %(is_by_priority)s AND EXISTS (SELECT FROM rates.filled_blank(series_id, business_date))
           GROUP BY 1, 2, 3 ORDER BY min(business_date), 2""",
        {**wanted._asdict(), "first": start or date.min, "last": end or date.max, "is_by_priority": is_by_priority},
        prepare=False,
    )
    return [
        f"There is no {wanted._replace(tenor=tenor)} for {_describe(days)}. "
        + (f"{reason}." if reason else f"Its publisher left it blank, so the value from {dataset} is not used.")
        for dataset, tenor, reason, days in left_out
    ]


def _stored_days(conn: Connection, wanted: Selection, dataset: str | None, start: date | None, last: date) -> set[date]:
    rows = conn.execute(
        """SELECT DISTINCT business_date FROM rates.versions
           WHERE subject = %s AND kind = coalesce(%s, kind) AND tenor IS NOT DISTINCT FROM coalesce(%s, tenor)
             AND dataset = coalesce(%s, dataset) AND business_date BETWEEN %s AND %s AND withdrawn_at IS NULL""",
        [*wanted, dataset, start or date.min, last],
        prepare=False,
    )
    return {day for (day,) in rows}


def _describe(days: list[date]) -> str:
    return str(days[0]) if len(days) == 1 else f"{len(days)} business days of {DayRange(days[0], days[-1])}"
