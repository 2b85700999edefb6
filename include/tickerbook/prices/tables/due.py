"""Which securities are followed, and which of them are due to be asked for."""

from collections.abc import Collection
from datetime import date, datetime, timedelta
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.prices.tables.series import Holder
from tickerbook.warehouse.connection import Connection

OVERLAP, URGENT_FOR, NEW_FOR, GONE_FOR = (timedelta(days=days) for days in (30, 7, 14, 30))
ROTATION = timedelta(days=14)
# A night asks for a tenth, so that those of one backfill do not all fall due together.
NIGHTS_IN_ROTATION, FEWEST_IN_A_NIGHT = 10, 200
WHOLE_AGAIN_IN_DOUBT = timedelta(days=90)

# Each stock and ETF, and whatever else has a series, under its last ticker. One that has left counts for a month,
# unless its ticker has a new holder.
_FOLLOWED = """
    SELECT e.security_id, e.ticker::text, universe.yahoo_ticker(e.ticker, e.kind) AS symbol, e.valid_to,
           greatest(e.valid_from, least(%(today)s, e.valid_to - 1)) AS held_on, r.rank,
           e.began_by IS NOT NULL AND e.valid_from > %(today)s - %(new_for)s::interval AS is_new, e.valid_from,
           s.series_id, s.settled_until, s.doubt_day, s.urgent_at, s.asked_at, s.asked_whole_at, s.failed_at
    FROM (SELECT DISTINCT ON (security_id) * FROM universe.era_rows WHERE space = 'listed' AND valid_from IS NOT NULL
          ORDER BY security_id, valid_from DESC, valid_to DESC) e
    LEFT JOIN (SELECT security_id, max(series_id) AS series_id FROM prices.series_owners
      GROUP BY 1) o USING (security_id)
    LEFT JOIN prices.series s ON s.series_id = o.series_id LEFT JOIN universe.size_ranks r ON r.ticker = e.ticker
    WHERE (e.catalog = 'etf' OR e.kind IN ('common', 'adr', 'fund') OR s.series_id IS NOT NULL
      OR e.security_id = ANY(%(also)s))
      AND (NOT e.is_when_issued OR s.series_id IS NOT NULL OR e.security_id = ANY(%(also)s))
      AND (e.valid_to IS NULL OR (e.valid_to > %(today)s - %(gone_for)s::interval OR e.security_id = ANY(%(also)s))
        AND NOT EXISTS (
          SELECT FROM universe.era_rows later WHERE later.ticker = e.ticker AND later.space = 'listed'
             AND later.valid_from >= e.valid_to AND later.security_id <> e.security_id))"""


class Followed(NamedTuple):
    security_id: int
    ticker: str
    symbol: str  # Yahoo's.
    valid_to: date | None
    held_on: date
    rank: int | None  # By size.
    is_new: bool
    valid_from: date
    series_id: int | None
    settled_until: date | None
    doubt_day: date | None
    urgent_at: datetime | None
    asked_at: datetime | None
    asked_whole_at: datetime | None
    failed_at: datetime | None

    @property
    def holder(self) -> Holder:
        return Holder(self.security_id, self.ticker, self.held_on)

    @property
    def is_urgent(self) -> bool:
        return self.urgent_at is not None and clock.now() - self.urgent_at < URGENT_FOR

    @property
    def since(self) -> date | None:
        """The first day to ask for. None is all history."""
        if not (self.settled_until and self.asked_whole_at):
            return None
        since = self.settled_until - OVERLAP
        is_time = self.is_urgent or clock.now() - self.asked_whole_at > WHOLE_AGAIN_IN_DOUBT
        return None if self.doubt_day and (is_time or self.doubt_day >= since) else since


def followed(conn: Connection, also: Collection[int] = ()) -> list[Followed]:
    params = {"today": clock.today(), "new_for": NEW_FOR, "gone_for": GONE_FOR, "also": list(also)}
    return conn.cursor(row_factory=class_row(Followed)).execute(_FOLLOWED, params, prepare=False).fetchall()


def lacking_a_bar(conn: Connection, day: date) -> list[Followed]:
    """The listed ones, the largest first."""
    query = """SELECT series_id FROM prices.series s WHERE EXISTS (SELECT FROM prices.bars
               WHERE (series_id, day) = (s.series_id, %s))"""
    have = {series_id for (series_id,) in conn.execute(query, [day])}
    return sorted(
        (each for each in followed(conn) if each.valid_to is None and each.series_id not in have), key=_by_size
    )


def charts_due(everyone: Collection[Followed], closed_at: datetime) -> list[Followed]:
    """Departures and jumps, then the backfill, then the night's share of the rest. `closed_at` is the last close."""
    urgent, backfill, rest = list[Followed](), list[Followed](), list[Followed]()
    for each in sorted(everyone, key=_by_size):
        is_asked = each.asked_at is not None and each.asked_at >= closed_at
        if each.valid_to:
            if not each.asked_at or clock.new_york_day(each.asked_at) < each.valid_to or not each.asked_whole_at:
                urgent.insert(0, each)  # Yahoo erases it soon.
        elif not (each.asked_at and each.asked_whole_at):
            backfill.append(each)
        elif each.is_urgent and each.urgent_at and (not is_asked or each.urgent_at > each.asked_at):
            urgent.append(each)
        elif not is_asked:
            rest.append(each)
    backfill.sort(key=lambda each: (each.failed_at is not None, not each.is_new))
    rest.sort(key=lambda each: each.asked_at or closed_at)
    overdue = sum(clock.now() - (each.asked_at or closed_at) >= ROTATION for each in rest)
    return [*urgent, *backfill, *rest[: max(overdue, len(everyone) // NIGHTS_IN_ROTATION, FEWEST_IN_A_NIGHT)]]


def _by_size(each: Followed) -> tuple[bool, int, str]:
    return each.rank is None, each.rank or 0, each.ticker
