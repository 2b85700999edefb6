"""Writing versions: only a changed value adds one, and none is ever deleted."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple, Self

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.polling import REREAD
from tickerbook.rates.rules.publication import Arrival, Publication
from tickerbook.rates.rules.rows import FIGURE_COLUMNS, Rate, Selection, Series
from tickerbook.rates.rules.tenors import tenor_days
from tickerbook.rates.rules.timetable import Timetable
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.tables.wants import Want
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

COLUMNS = (
    *("series_id", "business_date", "version", "published_at", "published_basis"),
    *("recorded_at", "pull_id", "want_id", *FIGURE_COLUMNS),
)
_NEWEST_DAY = """max((SELECT max(business_date) FROM rates.points p
                      WHERE p.series_id = k.series_id AND withdrawn_at IS NULL))"""


class Newest(NamedTuple):
    version: int
    published_at: datetime
    figures: tuple[Any, ...] | None  # None where the value is withdrawn.


class Stored:
    """A dataset's newest versions within some days, of some series or of all."""

    def __init__(self, conn: Connection, dataset: str, days: DayRange, only: Collection[Series] | None = None) -> None:
        query = f"SELECT series_id, {', '.join(Series._fields)} FROM rates.series_keys WHERE dataset = %s"
        self.series_ids = {Series(*key): series_id for series_id, *key in conn.execute(query, [dataset])}
        by_id = {number: series for series, number in self.series_ids.items() if only is None or series in only}
        rows = conn.execute(
            f"""SELECT series_id, business_date, version, published_at, withdrawn_at, {", ".join(FIGURE_COLUMNS)}
                FROM rates.points WHERE series_id = ANY(%s::integer[]) AND business_date BETWEEN %s AND %s
                ORDER BY version""",
            [list(by_id), *days],
            prepare=False,  # A plan kept from when the table was empty would scan all of it for each answer.
        )
        self.newest = {
            (by_id[series_id], day): Newest(version, published_at, None if withdrawn_at else tuple(figures))
            for series_id, day, version, published_at, withdrawn_at, *figures in rows.fetchall()
        }
        self.present: dict[Series, dict[date, tuple[Any, ...]]] = {}
        for (series, day), newest in self.newest.items():
            if newest.figures:
                self.present.setdefault(series, {})[day] = newest.figures

    @classmethod
    def beside(cls, conn: Connection, dataset: Dataset, asked: DayRange, rows: Sequence[Rate]) -> Self:
        """What an answer is compared with."""
        only = None if dataset.is_whole(asked) else {row.series for row in rows}
        return cls(conn, dataset.key, DayRange(asked.first - REREAD, asked.last), only)


def withdraw(conn: Connection, stored: Stored, points: Collection[tuple[Series, date]]) -> RowCounts:
    """Stop serving the values, with all their versions. A read of an earlier moment still has them."""
    conn.cursor().executemany(
        """UPDATE rates.points SET withdrawn_at = %s
           WHERE (series_id, business_date) = (%s, %s) AND withdrawn_at IS NULL""",
        [(clock.now(), stored.series_ids[series], day) for series, day in points],
    )
    return RowCounts(ended=len(points))


class VersionWriter:
    """Writes the rows of one pull, as seen at one moment. The caller holds the dataset's lock."""

    def __init__(
        self, conn: Connection, timetable: Timetable, pull_id: int, arrival: Arrival, wants: Sequence[Want] = ()
    ) -> None:
        self._conn, self._timetable, self._pull_id, self._arrival = conn, timetable, pull_id, arrival
        self._dataset, self._wants = timetable.declaration.key, wants
        self._first_publications: dict[tuple[str, date, bool], Publication] = {}
        self.newest_release: datetime | None = None  # Of the new rows, as stated or scheduled.

    def write(self, rows: Sequence[Rate], stored: Stored) -> RowCounts:
        """Add a version for each row."""
        recorded_at = clock.now().isoformat()
        points, revised = [], 0
        for row in rows:
            day = row.business_date
            if (newest := stored.newest.get((row.series, day))) is None:
                version, publication = 1, self._first_publication(row)
            else:
                version, publication = newest.version + 1, self._arrival.of_revision(newest.published_at)
                revised += 1
            series_id = stored.series_ids.get(row.series) or self._add_series(row.series, stored)
            want_id = self._want_id(row) if self._wants else None
            points.append((series_id, day, version, *publication, recorded_at, self._pull_id, want_id, *row.figures))
        if points:
            copy_rows(self._conn, "rates.points", COLUMNS, points)
        return RowCounts(added=len(points) - revised, changed=revised)

    def _first_publication(self, row: Rate) -> Publication:
        subject, day, is_revised = key = (row.series.subject, row.business_date, row.is_revised)
        if key not in self._first_publications:
            due = self._timetable.due_at(subject, day, revised=is_revised)
            publication = self._first_publications[key] = self._arrival.of_first_version(day, due)
            release = min(due or publication.at, publication.at) if publication.basis != "stated" else publication.at
            self.newest_release = max(release, self.newest_release or release)
        return self._first_publications[key]

    def _want_id(self, row: Rate) -> int | None:
        answered = (want for want in self._wants if want.selection.holds(row.series))
        return next((want.want_id for want in answered if want.days.holds(row.business_date)), None)

    def _add_series(self, series: Series, stored: Stored) -> int:
        series_id: int = scalar(
            self._conn,
            f"""INSERT INTO rates.series_keys (dataset, tenor_days, {", ".join(Series._fields)})
                VALUES (%s, %s, %s, %s, %s, %s, %s, %s) RETURNING series_id""",
            [self._dataset, series.tenor and tenor_days(series.tenor), *series],
        )
        stored.series_ids[series] = series_id
        return series_id


def newest_days(conn: Connection, dataset: str) -> dict[str, date]:
    """Each subject's newest stored day."""
    rows = conn.execute(
        f"SELECT subject, {_NEWEST_DAY} FROM rates.series_keys k WHERE dataset = %s GROUP BY subject", [dataset]
    )
    return {subject: day for subject, day in rows if day}


def newest_complete_days(conn: Connection, declaration: DatasetDeclaration) -> dict[str, date]:
    """Each subject's newest stored day. A curve is only as new as the oldest of its declared tenors."""
    rows = conn.execute(
        f"SELECT subject, tenor, {_NEWEST_DAY} FROM rates.series_keys k WHERE dataset = %s GROUP BY subject, tenor",
        [declaration.key],
    )
    by_tenor = {Selection(subject, tenor=tenor): day for subject, tenor, day in rows}
    newest = newest_days(conn, declaration.key)
    for series in declaration.series:
        if series.tenor and series.subject in newest:
            newest[series.subject] = min(newest[series.subject], by_tenor.get(series) or date.min)
    return newest


def count_rows(conn: Connection, dataset: str, day_range: DayRange) -> int:
    query = """SELECT count(DISTINCT (series_id, business_date))
               FROM rates.points JOIN rates.series_keys USING (series_id)
               WHERE dataset = %s AND business_date BETWEEN %s AND %s AND withdrawn_at IS NULL"""
    return int(scalar(conn, query, [dataset, *day_range]))
