"""Which securities we *follow*, which means that we ask for their prices each night, and which closes they lack."""

from bisect import bisect_left
from collections.abc import Collection
from datetime import date, datetime, timedelta
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.core.receipts import first_fetched_at
from tickerbook.prices.sources.source import AskedSecurity, ask_key
from tickerbook.trading_days import is_trading_day
from tickerbook.warehouse.connection import Connection

NEW_FOR = timedelta(days=14)  # A listing is new for so long, and its history is then asked for before the others.
GONE_FOR = timedelta(days=30)  # One that has left is still followed for so long.
# Holes are looked for this far back. An older one is filled when the whole history is next asked for.
HOLES_WATCHED_FOR = timedelta(days=90)
# Some securities do not trade on a day, and Yahoo does not know some at all.
SHARE_THAT_MAY_LACK_A_CLOSE = 0.1

# Each stock and ETF, and whatever else was once named or imported, under its last ticker. One that has left counts
# for a month, unless its ticker has a new holder.
_FOLLOWED = """
    SELECT l.security_id, l.ticker, universe.yahoo_ticker(l.ticker, l.kind) AS symbol,
           l.ticker_from AS valid_from, l.left_on AS valid_to, l.first_day AS listed_from,
           greatest(l.ticker_from, least(%(today)s, l.left_on - 1)) AS held_on, r.rank,
           (l.security_id, l.ticker_from) IN (
               SELECT security_id, valid_from FROM universe.eras
               WHERE began_by IS NOT NULL AND valid_from > %(today)s - %(new_for)s::interval) AS is_new,
           l.catalog = 'etf' AS is_etf,
           s.series_id, s.first_day, s.settled_until, s.doubt_day, s.urgent_at, s.asked_whole_at, s.whole_due_at
    FROM universe.lives l
    LEFT JOIN (SELECT security_id, max(series_id) AS series_id FROM prices.series_owners GROUP BY 1) o
        USING (security_id)
    LEFT JOIN prices.series s ON s.series_id = o.series_id LEFT JOIN universe.size_ranks r ON r.ticker = l.ticker
    WHERE l.ticker_from IS NOT NULL AND NOT l.is_ticker_taken
      AND ((l.catalog = 'etf' OR l.kind IN ('common', 'adr', 'fund')) AND NOT l.is_when_issued
           OR s.series_id IN (SELECT series_id FROM prices.answers) OR l.security_id = ANY(%(also)s))
      AND (NOT l.has_left OR l.left_on > %(today)s - %(gone_for)s::interval OR l.security_id = ANY(%(also)s))
    ORDER BY r.rank, l.ticker COLLATE "C"
"""


class FollowedSecurity(NamedTuple):
    security_id: int
    ticker: str
    symbol: str  # Yahoo's.
    valid_from: date  # Since when it has had this ticker.
    valid_to: date | None  # The day on which it left. None while it is listed.
    listed_from: date  # Under any ticker.
    held_on: date  # The last day until today on which it held the ticker.
    rank: int | None  # By size.
    is_new: bool
    is_etf: bool
    series_id: int | None
    first_day: date | None  # Of its bars.
    settled_until: date | None  # The last day that a vendor's history has given.
    doubt_day: date | None
    urgent_at: datetime | None  # Since when it has had a jump or a doubt for a chart to settle.
    asked_whole_at: datetime | None  # When all its history last came.
    whole_due_at: datetime | None  # When that is to be asked for again.

    @property
    def subject(self) -> AskedSecurity:
        return AskedSecurity(self.security_id, self.ticker, self.held_on, self.symbol, self.valid_to)

    @property
    def key(self) -> str:
        """Its key in `ops.asks`."""
        return ask_key(self.symbol, self.security_id)

    @property
    def is_backfilled(self) -> bool:
        """Whether all its history has been asked for, and has given some bars."""
        return self.asked_whole_at is not None and self.first_day is not None


def followed_securities(conn: Connection, also: Collection[int] = ()) -> list[FollowedSecurity]:
    """The securities that we follow, and those with an id in `also`, the largest first."""
    params = {"today": clock.today(), "new_for": NEW_FOR, "gone_for": GONE_FOR, "also": list(also)}
    return conn.cursor(row_factory=class_row(FollowedSecurity)).execute(_FOLLOWED, params, prepare=False).fetchall()


def watched_days(last_day: date, since: date | None = None) -> list[date]:
    """The trading days on which holes are looked for, oldest first. They reach back at least to `since`."""
    reach = HOLES_WATCHED_FOR
    if since:
        reach = max(reach, last_day - since)
    days = (last_day - timedelta(days=back) for back in range(reach.days, -1, -1))
    return [day for day in days if is_trading_day(day)]


def first_night(conn: Connection) -> date | None:
    """The day on which the evening's closes were first fetched, if they ever were.

    With Yahoo's charts switched off, nothing asks for a whole history, so holes are looked for from this day on.
    """
    moment = first_fetched_at(conn, "prices.daily")
    return clock.new_york_day(moment) if moment else None


def missing_closes(
    conn: Connection, securities: Collection[FollowedSecurity], days: list[date], *, ignores_screener: bool = False
) -> dict[int, list[date]]:
    """By security id, those of the sorted trading days on which it was listed and has no bar. Only the listed count.

    With `ignores_screener`, a day that only Nasdaq's screener has is missing too, since a chart would add the day's
    range and its dividends.
    """
    screener = "SELECT source_id FROM prices.sources WHERE rank = prices.rank_screener()"
    is_counted = f"source <> ALL(ARRAY({screener}))" if ignores_screener else "true"
    listed = [each for each in securities if each.valid_to is None and days and each.listed_from <= days[-1]]
    # For each security, the place among `days` from which it should have bars. The query counts the bars from there,
    # and returns their days only where some are missing.
    starts = [bisect_left(days, each.listed_from) for each in listed]
    rows = conn.execute(
        f"""SELECT security_id, start, coalesce(held.days, '{{}}')
           FROM unnest(%(securities)s::bigint[], %(series)s::int[], %(starts)s::int[]) AS w (security_id, id, start),
           LATERAL (SELECT array_agg(day) AS days FROM prices.bars WHERE series_id = id AND {is_counted}
                    AND day BETWEEN (%(days)s::date[])[start + 1] AND (%(days)s::date[])[%(count)s]) held
           WHERE coalesce(cardinality(held.days), 0) < %(count)s - start""",
        {
            "securities": [each.security_id for each in listed],
            "series": [each.series_id for each in listed],
            "starts": starts,
            "days": days,
            "count": len(days),
        },
        prepare=False,
    )
    return {security_id: sorted(set(days[start:]) - set(held)) for security_id, start, held in rows}
