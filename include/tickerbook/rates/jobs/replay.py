"""A dataset's values worked out again from its standing answers, once one has been retracted or restored."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any

from tickerbook import clock
from tickerbook.core.landing import Landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.retraction import Replay
from tickerbook.errors import PrunedError
from tickerbook.rates.jobs.verify import verify
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.news import HeldValue, news_of
from tickerbook.rates.rules.polling import REREAD
from tickerbook.rates.rules.publication import Arrival
from tickerbook.rates.rules.rows import Rate, Series
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed
from tickerbook.rates.sources.registry import all_datasets
from tickerbook.rates.tables import held, readings, subjects, versions
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

PointKey = tuple[Series, date]
SHOWN = """
    SELECT 'rates.observations', concat_ws(' ', subject, tenor, maturity_date, kind, business_date, value)
    FROM rates.observations o WHERE EXISTS (
        SELECT FROM rates.readings r WHERE r.pull_id = ANY(%(pull_ids)s) AND r.dataset = o.dataset
        AND r.asked @> o.business_date)"""


def replays() -> dict[str, Replay]:
    return {each.key: Replay(each.declaration.table, partial(_replay, each), SHOWN) for each in all_datasets()}


def _replay(dataset: Dataset, work: Landing, pull_ids: Sequence[int]) -> None:
    conn, counts = work.run.conn, RowCounts()
    timetable = subjects.timetable_of(conn, dataset.declaration)
    for days in readings.days_asked(conn, pull_ids):
        wanted, doubted = _standing_values(conn, dataset, days)
        stored = versions.Stored(conn, dataset.key, days)
        served = {point: newest.figures for point, newest in stored.newest.items() if newest.figures}
        changed = {point for point, (_, row) in wanted.items() if row.figures != served.get(point)}
        versions.withdraw(conn, stored, (served.keys() - wanted.keys()) | (served.keys() & changed))
        counts += RowCounts(ended=len(served.keys() - wanted.keys()))
        by_pull = defaultdict(list)
        for pull_id, row in map(wanted.__getitem__, changed):
            by_pull[pull_id].append(row)
        for pull_id, rows in by_pull.items():
            counts += versions.VersionWriter(conn, timetable, pull_id, Arrival(clock.now())).write(rows, stored)
        pulls.keep(conn, *{pull_id for pull_id, _ in wanted.values()})
        held.replace_held(conn, dataset.key, days, None, doubted)
    held.report_held(conn, dataset.declaration)
    work.file_changes({dataset.declaration.table: counts})
    verify(conn)


def _standing_values(
    conn: Connection, dataset: Dataset, days: DayRange
) -> tuple[dict[PointKey, tuple[int, Rate]], list[HeldValue]]:
    """What landing each standing answer in turn would leave of these days: each row with its pull, and what is held."""
    values: dict[PointKey, tuple[int, Rate]] = {}
    present: dict[Series, dict[date, tuple[Any, ...]]] = defaultdict(dict)
    doubted: dict[PointKey, HeldValue] = {}
    for reading in readings.overlapping(conn, dataset.key, days.widened(REREAD)):
        with suppress(PrunedError):  # It had changed nothing.
            pull, asked = pulls.load(conn, reading.pull_id), reading.asked
            feed = Feed(dataset.declaration, asked, partial(subjects.find_subject, conn), pull.request)
            rows = dataset.rows(feed, pull.body)
            spoken_for = {row.series for row in rows} | (present.keys() if dataset.is_whole(asked) else set())
            beside = {series: present[series] for series in spoken_for}
            news = news_of(dataset.declaration, rows, beside, asked, is_waived=reading.is_waived)
            for row in news.rows:
                present[row.series][row.business_date] = row.figures
                values[row.series, row.business_date] = pull.pull_id, row
            for series, day in news.withdrawn:
                del present[series][day], values[series, day]
            doubted = {
                (s, day): each for (s, day), each in doubted.items() if not (s in spoken_for and asked.holds(day))
            }
            doubted |= {(each.series, each.business_date): each for each in news.held}
    within = {(series, day): value for (series, day), value in values.items() if days.holds(day)}
    return within, [each for each in doubted.values() if days.holds(each.business_date)]
