"""Which filers we should know of, for which days we hold their filings, and which of them to ask the SEC about."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.core import asks
from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import SEC_TICKERS
from tickerbook.universe.issuers import daily_index, tables
from tickerbook.universe.issuers.submissions import NAME, cik_in, path_of
from tickerbook.warehouse.connection import Connection

# A name or an industry code can change without any filing that we use.
ASKED_AGAIN_AFTER, REFRESHES_A_RUN = timedelta(days=30), 200
# While days of EDGAR's index are missing, nothing says who has filed. After this long, every filer is read again.
LONGEST_WITHOUT_INDEX = timedelta(days=5)


class Covered(NamedTuple):
    """The days for which we hold all of a filer's filings."""

    cik: str
    first_day: date | None  # None where that goes back to its first filing.
    last_day: date


class DueFilers(NamedTuple):
    """CIKs, each in one list."""

    unread: list[str]  # We lack their filings, older pages of them, or any word of them for days.
    named: list[str]  # The index shows that they have filed.
    in_turn: list[str]  # A few of those that were asked about longest ago.


def held_filers(conn: Connection, others: Sequence[str] = ()) -> list[str]:
    """Each CIK that we hold, and the `others`. Those of listed securities come first."""
    rows = conn.execute(
        """WITH held AS (
               SELECT cik, CASE WHEN valid_to IS NULL THEN 0 ELSE 1 END AS place FROM universe.era_details
               UNION SELECT filer ->> 0, 2 FROM universe.sightings, jsonb_array_elements(value) filer WHERE source = %s
               UNION SELECT unnest(%s::text[]), 2)
           SELECT cik FROM held WHERE cik ~ '^\\d{10}$' GROUP BY cik ORDER BY min(place), cik""",
        [SEC_TICKERS, list(others)],
    )
    return [cik for (cik,) in rows]


def due_filers(conn: Connection, others: Sequence[str]) -> DueFilers:
    coverage, read_on, last_asks = filings_covered(conn), tables.days_read(conn), asks.last_asks(conn, NAME)
    awaited = daily_index.awaited_days(conn)
    waiting = {cik_in(path) for _, path in tables.unlanded(conn)}
    unread, named, asked_on = [], [], dict[str, date]()
    for cik in held_filers(conn, others):
        if cik in waiting:
            continue
        last, covered = last_asks.get(path_of(cik)), coverage.get(cik)
        if covered is None or covered.first_day or covered.last_day < clock.today() - LONGEST_WITHOUT_INDEX:
            unread.append(cik)
        elif cik in awaited or (last and last.outcome == "failed"):
            named.append(cik)
        else:
            asked_on[cik] = clock.new_york_day(last.asked_at) if last else read_on[cik]
    old = [cik for cik, day in asked_on.items() if day < clock.today() - ASKED_AGAIN_AFTER]
    return DueFilers(unread, named, sorted(old, key=asked_on.__getitem__)[:REFRESHES_A_RUN])


def answered_days(conn: Connection) -> dict[str, Covered]:
    """By CIK, the newest unbroken range of days that its standing answers cover."""
    query = """SELECT DISTINCT ON (cik) cik, lower(days) AS first_day, upper(days) - 1 AS last_day
               FROM (SELECT cik, unnest(range_agg(daterange(filings_from, filings_until, '[]'))) AS days
                     FROM universe.issuer_answers
                     WHERE filings_until IS NOT NULL AND pull_id NOT IN (TABLE ops.retracted_pulls) GROUP BY cik) ranges
               ORDER BY cik, days DESC"""
    return {each.cik: each for each in conn.cursor(row_factory=class_row(Covered)).execute(query)}


def filings_covered(conn: Connection) -> dict[str, Covered]:
    """By CIK. After its last answer a filer stays covered for as long as each day's index lacks it."""
    answers, awaited, last_closed = answered_days(conn), daily_index.awaited_days(conn), daily_index.last_closed_day()
    unread_days = daily_index.missing_days(conn, min((each.last_day for each in answers.values()), default=last_closed))
    coverage = {}
    for cik, answered in answers.items():
        by_the_index = min(_first_after(answered.last_day, unread_days) - DAY, last_closed)
        # An answer can lag the index, so a filing that it lacks ends the coverage, however late the answer is.
        last_day = min(max(answered.last_day, by_the_index), awaited.get(cik, date.max) - DAY)
        coverage[cik] = answered._replace(last_day=last_day)
    return coverage


def _first_after(day: date, days: Sequence[date]) -> date:
    place = bisect_right(days, day)
    return days[place] if place < len(days) else date.max
