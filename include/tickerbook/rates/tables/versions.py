"""Writing versions: only a changed value adds one, and none is ever changed."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from tickerbook import clock
from tickerbook.core.receipts import Counts
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.publication import Publication, Sighting
from tickerbook.rates.rules.rows import FIGURE_COLUMNS, Rate, Selection, Series
from tickerbook.rates.rules.spans import Span
from tickerbook.rates.rules.tenors import tenor_days
from tickerbook.rates.rules.timetable import Timetable
from tickerbook.rates.tables import readings
from tickerbook.rates.tables.wants import Want
from tickerbook.warehouse.connection import Connection, copy_rows, scalar
from tickerbook.warehouse.pulls import Pull

COLUMNS = (
    *("series_id", "business_date", "version", "published_at", "published_basis"),
    *("recorded_at", "pull_id", "want_id", *FIGURE_COLUMNS),
)


class VersionWriter:
    """Writes the rows of one pull. The caller holds the dataset's lock."""

    def __init__(
        self, conn: Connection, timetable: Timetable, pull: Pull, reading: readings.Reading, wants: Sequence[Want]
    ) -> None:
        self._conn, self._timetable, self._pull_id, self._wants = conn, timetable, pull.pull_id, wants
        self._dataset = timetable.declaration.key
        looks = readings.looks_before(conn, self._dataset, reading.fetch_began_at)
        self._sighting = Sighting(pull.fetched_at, reading.stated_at, looks)
        self._overtaken = readings.covered(conn, self._dataset, since=reading.fetch_began_at)
        self._series_ids: dict[Series, int] = {}
        self._first_publications: dict[tuple[str, date, bool], Publication] = {}
        self.newest_release: datetime | None = None  # Of the new rows, as stated or scheduled.

    def write(self, batch: Sequence[Rate]) -> Counts:
        series_ids = [self._series_id(row.series) for row in batch]
        stored = self._newest_versions(series_ids, [row.business_date for row in batch])
        recorded_at = clock.now().isoformat()
        points, revised = [], 0
        for series_id, row in zip(series_ids, batch, strict=True):
            day, figures = row.business_date, row.figures
            if (newest := stored.get((series_id, day))) is None:
                version, publication = 1, self._first_publication(row)
            elif newest[2:] == figures or any(span.holds(day) for span in self._overtaken):
                continue
            else:
                version, publication = newest[0] + 1, self._sighting.of_revision(newest[1])
                revised += 1
            want_id = self._want_id(row) if self._wants else None
            points.append((series_id, day, version, *publication, recorded_at, self._pull_id, want_id, *figures))
        if points:
            copy_rows(self._conn, "rates.points", COLUMNS, points)
        return Counts(added=len(points) - revised, changed=revised)

    def _newest_versions(self, series_ids: list[int], days: list[date]) -> dict[tuple[int, date], tuple[Any, ...]]:
        rows = self._conn.execute(
            f"""SELECT series_id, business_date, version, published_at, {", ".join(FIGURE_COLUMNS)} FROM rates.points
                WHERE series_id = ANY(%s::integer[]) AND business_date BETWEEN %s AND %s ORDER BY version""",
            [list(set(series_ids)), min(days), max(days)],
            prepare=False,  # A plan kept from when the table was empty would scan all of it for each batch.
        )
        return {row[:2]: row[2:] for row in rows.fetchall()}

    def _first_publication(self, row: Rate) -> Publication:
        subject, day, is_revised = key = (row.series.subject, row.business_date, row.is_revised)
        if key not in self._first_publications:
            due = self._timetable.due_at(subject, day, revised=is_revised)
            publication = self._first_publications[key] = self._sighting.of_first_version(day, due)
            release = min(due or publication.at, publication.at) if publication.basis != "stated" else publication.at
            self.newest_release = max(release, self.newest_release or release)
        return self._first_publications[key]

    def _want_id(self, row: Rate) -> int | None:
        answered = (want for want in self._wants if want.selection.holds(row.series))
        return next((want.want_id for want in answered if want.days.holds(row.business_date)), None)

    def _series_id(self, series: Series) -> int:
        if series_id := self._series_ids.get(series):
            return series_id
        self._series_ids[series] = scalar(
            self._conn,
            """WITH found AS (
                   SELECT series_id FROM rates.series_keys
                   WHERE (subject, dataset, series, kind, convention)
                         = (%(subject)s, %(dataset)s, %(series)s, %(kind)s, %(convention)s)
                     AND (tenor, maturity_date) IS NOT DISTINCT FROM (%(tenor)s::text, %(maturity_date)s::date)),
               added AS (
                   INSERT INTO rates.series_keys
                       (dataset, subject, series, kind, convention, tenor, maturity_date, tenor_days)
                   SELECT %(dataset)s, %(subject)s, %(series)s, %(kind)s, %(convention)s, %(tenor)s,
                          %(maturity_date)s, %(tenor_days)s
                   WHERE NOT EXISTS (SELECT FROM found) RETURNING series_id)
               TABLE found UNION ALL TABLE added""",
            series._asdict() | {"dataset": self._dataset, "tenor_days": series.tenor and tenor_days(series.tenor)},
        )
        return self._series_ids[series]


def newest_days(conn: Connection, dataset: str) -> dict[str, date]:
    """Each subject's newest stored day."""
    rows = conn.execute(
        """SELECT subject, max((SELECT max(business_date) FROM rates.points p WHERE p.series_id = k.series_id))
           FROM rates.series_keys k WHERE dataset = %s GROUP BY subject""",
        [dataset],
    )
    return {subject: day for subject, day in rows if day}


def newest_complete_days(conn: Connection, declaration: DatasetDeclaration) -> dict[str, date]:
    """Each subject's newest stored day. A curve is only as new as the oldest of its declared tenors."""
    rows = conn.execute(
        """SELECT subject, tenor, max((SELECT max(business_date) FROM rates.points p WHERE p.series_id = k.series_id))
           FROM rates.series_keys k WHERE dataset = %s GROUP BY subject, tenor""",
        [declaration.key],
    )
    by_tenor = {Selection(subject, tenor=tenor): day for subject, tenor, day in rows}
    newest = newest_days(conn, declaration.key)
    for series in declaration.series:
        if series.tenor and series.subject in newest:
            newest[series.subject] = min(newest[series.subject], by_tenor.get(series) or date.min)
    return newest


def count_rows(conn: Connection, dataset: str, span: Span) -> int:
    query = """SELECT count(*) FROM rates.points JOIN rates.series_keys USING (series_id)
               WHERE dataset = %s AND business_date BETWEEN %s AND %s AND version = 1"""
    return int(scalar(conn, query, [dataset, *span]))
