"""Finding each series' holes in the stored values, so that no series' answer counts for another's."""

from datetime import date, timedelta

from tickerbook import clock
from tickerbook.rates.rules.calendars import DAY, Calendar
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.holes import Hole
from tickerbook.rates.rules.rows import Selection
from tickerbook.warehouse.connection import Connection

# Points by maturity date come and go, so those of one kind count as one series.
_SERIES = """SELECT subject, kind, tenor, array_agg(series_id), min(first_day), max(last_day)
             FROM rates.series_keys k, LATERAL (
                 SELECT min(business_date) AS first_day, max(business_date) AS last_day
                 FROM rates.points p WHERE p.series_id = k.series_id AND withdrawn_at IS NULL) ends
             WHERE dataset = %s AND first_day IS NOT NULL GROUP BY 1, 2, 3 ORDER BY min(series_id)"""
_BREAKS = """SELECT before + 1, day - 1, (
                 SELECT min(fetch_began_at) FROM rates.points JOIN rates.readings USING (pull_id)
                 WHERE series_id = ANY(%(ids)s::integer[]) AND business_date = day)
             FROM (SELECT business_date AS day, lag(business_date, 1, %(first)s::date - 1) OVER (ORDER BY business_date)
                   FROM rates.points WHERE series_id = ANY(%(ids)s::integer[]) AND withdrawn_at IS NULL
                  ) AS steps (day, before)
             WHERE day - before > %(days)s AND NOT (day - before = 3 AND date_part('isodow', day) = 1)"""


def find_holes(conn: Connection, declaration: DatasetDeclaration, at_least: timedelta = DAY) -> list[Hole]:
    """What each series lacks from the dataset's first stored day on, a declared one without any value too."""
    if not (stored := conn.execute(_SERIES, [declaration.key]).fetchall()):
        return []
    history = declaration.history(clock.now())
    whole = history.within(DayRange(min(first for *_, first, _ in stored), date.max))
    calendars: dict[str, str | None] = dict(conn.execute("SELECT subject, calendar FROM rates.subjects").fetchall())
    present = {Selection(subject, tenor=term) for subject, _, tenor, *_ in stored for term in (None, tenor)}
    absent = [series for series in declaration.series if series not in present]
    # An unknown subject's rows are held back, not missing.
    found = [Hole(series, whole) for series in absent if series.subject in calendars]
    shortest = max(at_least, declaration.cadence).days
    for subject, kind, tenor, ids, _, newest in stored:
        series = Selection(subject, kind if tenor else None, tenor)
        breaks = conn.execute(_BREAKS, {"ids": ids, "first": whole.first, "days": shortest}, prepare=False)
        found.extend(
            Hole(series, DayRange(first, last).within(whole), resumed_at) for first, last, resumed_at in breaks
        )
        if (whole.last - newest).days >= shortest:
            found.append(Hole(series, DayRange(newest + DAY, whole.last).within(whole)))
    return [
        hole
        for hole in found
        if Calendar(calendars[hole.series.subject] or declaration.calendar).shift(hole.days.first - DAY, 1)
        <= hole.days.last
    ]
