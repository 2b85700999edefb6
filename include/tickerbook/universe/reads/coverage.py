"""Which days the listed catalogs can answer for."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from tickerbook import clock
from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import DIRECTORY, LONGEST_LAG, SEC_FUNDS
from tickerbook.warehouse.connection import Connection, explained, scalar

# How long the last directory answers for the days after it. `universe.resolve` and `require_observed` say so in SQL.
SHELF_LIFE = timedelta(days=14)
LOAD_HISTORY = "To load earlier years, with no key: tickerbook run universe_history_build"


class Unobserved(NamedTuple):
    """The days that no directory speaks for."""

    before: date  # Coverage starts on this day.
    gaps: list[tuple[date, date]]  # Each long gap's first day, and the first day after it.
    after: date  # The last day for which the last directory answers.
    partial: Sequence[tuple[date, date]] = ()  # The days that a partial directory answers for.
    sighted: Sequence[tuple[date, date]] = ()  # Those that the fails-to-deliver files cover.


def unobserved(conn: Connection, known_at: datetime | None = None) -> Unobserved:
    """As the warehouse stands, or as it stood at an earlier moment."""
    observed = conn.execute(
        """SELECT day, is_partial FROM universe.known_days WHERE source = %(source)s AND origin <> 'eve'
           AND CASE WHEN %(at)s::timestamptz IS NULL THEN known_to = 'infinity'
                    ELSE known_from <= %(at)s AND %(at)s < known_to END ORDER BY day""",
        {"source": DIRECTORY, "at": known_at},
    ).fetchall()
    sighted = conn.execute(
        """SELECT first_day, last_day + 1 FROM universe.coverage, universe.cusip_span_inputs
           WHERE kind = 'fails' AND first_landed_at <= coalesce(%s::timestamptz, 'infinity')""",
        [known_at],
    ).fetchall()
    if not (days := [day for day, _ in observed]):
        return Unobserved(date.max, [], date.max, sighted=sighted)
    gaps = [(last + DAY, first) for last, first in pairwise(days) if first - last > LONGEST_LAG]
    ends = [*days[1:], date.max]
    partial = [(day, end) for (day, is_partial), end in zip(observed, ends, strict=True) if is_partial]
    return Unobserved(days[0], gaps, days[-1] + SHELF_LIFE, partial, sighted)


def maybe_off_nasdaq(conn: Connection, tickers: list[str]) -> list[tuple[str, date, date | None]]:
    """When each ticker may have been an ETF's that a partial directory cannot see.

    That is while the SEC's file of funds had it, and beyond any such ETF's era whose start or end we did not see.
    """
    return conn.execute(
        """WITH maybe AS (
               SELECT ticker, daterange(day - 90, until) AS days FROM (
                   SELECT *, lead(day) OVER (PARTITION BY ticker ORDER BY day) AS until FROM universe.sightings
                   WHERE source = %(funds)s AND ticker = ANY(%(tickers)s)) s WHERE value IS NOT NULL
               UNION ALL
               SELECT ticker, daterange(
                   CASE WHEN began_by IS NOT NULL AND date_basis <> 'seen_after_gap' THEN valid_from END,
                   CASE WHEN ended_by <> 'unknown' THEN valid_to END)
               FROM universe.era_rows
               WHERE ticker = ANY(%(tickers)s) AND catalog = 'etf' AND exchange IS DISTINCT FROM 'NASDAQ')
           SELECT ticker, coalesce(lower(days), '0001-01-01'), upper(days)
           FROM (SELECT ticker, unnest(range_agg(days)) AS days FROM maybe GROUP BY 1) merged""",
        {"funds": SEC_FUNDS, "tickers": tickers},
    ).fetchall()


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
