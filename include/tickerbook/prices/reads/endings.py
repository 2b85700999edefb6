"""How a position ends when its security leaves: at its last bar, with its delisting return."""

from collections.abc import Set
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
from psycopg.rows import class_row

from tickerbook.clock import NEW_YORK
from tickerbook.prices.rules.market_hours import finished_at, last_finished_day
from tickerbook.timelines import Array, Timeline, in_order
from tickerbook.trading_days import trading_day_after
from tickerbook.universe.reads.exits import REASONS
from tickerbook.universe.reads.spells import last_departures
from tickerbook.warehouse.connection import Connection

ENDING = np.dtype(
    [
        ("security_id", "i8"),
        ("day", "M8[D]"),  # Of its last bar.
        ("left_on", "M8[D]"),
        ("close", "f8"),
        ("marks", "i2"),
        ("reason", "i1"),  # A place in `REASONS`.
        ("delisting_return", "f8"),  # NaN where nothing shows it.
        ("is_over_the_counter", "?"),
        ("is_assumed", "?"),
        ("lacks_last_days", "?"),  # It may have traded after its last bar.
    ]
)
LONGEST_USUAL_HALT = 7  # Days between a last trade and the directory's dropping the stock.


class _Exit(NamedTuple):
    security_id: int
    last_bar: date
    left_on: date
    last_close: float
    marks: int  # The last bar's flags, such as that its dividends are unknown.
    reason: str
    delisting_return: float
    delisting_return_basis: str | None
    is_screened: bool  # Nasdaq's screener gave or confirmed its last bar, so it would have shown a later one.
    is_imported: bool
    answered_at: datetime | None  # When the source of its last bar last gave its history.


class Endings:
    """The departures of some securities, each with its last bar. `records` has them by security and day."""

    def __init__(self, conn: Connection, ids: list[int]) -> None:
        departed = list(last_departures(conn, ids))
        exits = _read_exits(conn, departed) if departed else []
        quoted_days, screened_days = (_quoted_days(conn), _screened_days(conn)) if exits else (set(), set())
        either_days = quoted_days | screened_days
        endings = [_ending(each, either_days if each.is_screened else quoted_days) for each in exits]
        self.records = in_order(np.array(endings, ENDING), "security_id", "day")
        self._timeline = Timeline(self.records["security_id"], self.records["day"])

    def first_from(self, ids: Array, days: Array) -> Array:
        """The place of each security's first ending whose last bar is of its day or later."""
        return self._timeline.first_from(ids, days)


def _read_exits(conn: Connection, ids: list[int]) -> list[_Exit]:
    """Read how some securities left, each with its last bar.

    A departure counts only if that bar `is_at_the_end`: within three months of it, or followed by days on which the
    screener went on without the stock. Other bars may just be cut short, so they get no ending, and a return past them
    is null.
    """
    query = """
        SELECT security_id, last_bar, left_on, last_close, marks, reason, delisting_return_basis, is_screened,
               coalesce(delisting_return, 'NaN') AS delisting_return,
               s.rank = prices.rank_users_file() AS is_imported,
               (SELECT max(fetched_at) FROM prices.answers JOIN ops.pulls p USING (pull_id)
                WHERE series_id = x.series_id AND p.source = s.name
                  AND pull_id NOT IN (TABLE ops.retracted_pulls)) AS answered_at
        FROM prices.exit_returns x JOIN prices.sources s ON s.source_id = x.source
        WHERE security_id = ANY(%s) AND is_at_the_end"""
    return conn.cursor(row_factory=class_row(_Exit)).execute(query, [ids], prepare=False).fetchall()


def _ending(exit_row: _Exit, watched_days: Set[date]) -> tuple[object, ...]:
    """One record of `ENDING`. `watched_days` are those on which any trade of this security would have been stored."""
    fields = exit_row._asdict() | {
        "day": exit_row.last_bar,
        "close": exit_row.last_close,
        "reason": REASONS.index(exit_row.reason),
        "is_over_the_counter": exit_row.delisting_return_basis == "over the counter",
        "is_assumed": exit_row.delisting_return_basis == "assumed",
        "lacks_last_days": _lacks_last_days(exit_row, watched_days),
    }
    return tuple(fields[name] for name in ENDING.names or ())


def _lacks_last_days(exit_row: _Exit, watched_days: Set[date]) -> bool:
    """Whether it may have traded after its last bar, on a day for which nothing that we asked would have shown it."""
    known_until = exit_row.last_bar
    # A vendor's history runs to the day on which it is asked for. A user's file may have been cut at any day.
    may_be_cut = exit_row.is_imported and (exit_row.left_on - exit_row.last_bar).days > LONGEST_USUAL_HALT
    if exit_row.answered_at and not may_be_cut:
        known_until = max(known_until, last_finished_day(exit_row.answered_at.astimezone(NEW_YORK)))
    day = trading_day_after(known_until)
    while day < exit_row.left_on and day in watched_days:
        day = trading_day_after(day)
    return day < exit_row.left_on


def _quoted_days(conn: Connection) -> set[date]:
    """The trading days on whose evening we asked for every close. A day later, Yahoo may have erased a stock."""
    query = """SELECT day, max(fetched_at) FROM ops.pulls
               WHERE source = ANY(ARRAY(SELECT name FROM prices.sources WHERE is_provisional))
                 AND pull_id NOT IN (TABLE ops.retracted_pulls) GROUP BY day"""
    return {day for day, fetched_at in conn.execute(query) if fetched_at >= finished_at(day)}


def _screened_days(conn: Connection) -> set[date]:
    """The days for which Nasdaq's screener has every exchange's file, and so would have shown any listed stock."""
    query = "SELECT day FROM prices.screener_days WHERE exchanges = (SELECT max(exchanges) FROM prices.screener_days)"
    return {day for (day,) in conn.execute(query)}
