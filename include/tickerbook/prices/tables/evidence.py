"""The answers and quotes that each series is worked out from, and moving them when the catalog changes their owner.

A *series* is all of one security's bars. An *answer* is one security's history from a vendor or a user's file, and a
*quote* is an evening's bar. Each is stored with the ticker and the day for which it was asked, which lead to its owner.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.prices.rules.bars import OHLC, as_date, day_number, no_bars
from tickerbook.prices.sources.quotes import Quote
from tickerbook.prices.sources.source import ask_key
from tickerbook.prices.tables.series import Holder, series_of
from tickerbook.prices.tables.sources import load_origins
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

QUOTES_KEPT_FOR = timedelta(days=60)
_BAR_FIELDS = (*OHLC, "volume", "pull_id", "source")
_IS_NOT_RETRACTED = "pull_id NOT IN (TABLE ops.retracted_pulls)"
_ALL_EVIDENCE = """(SELECT series_id, ticker, held_on, pull_id FROM prices.answers
           UNION ALL SELECT series_id, ticker, held_on, pull_id FROM prices.quotes)"""


class UnretractedAnswer(NamedTuple):
    pull_id: int
    is_accepted: bool


class ArchivedPrices(NamedTuple):
    """An answer that has been archived, and the series that it was added to."""

    pull_id: int
    series_id: int
    holder: Holder  # Whom it was asked about.
    is_accepted: bool  # An operator vouches for it.


def add_answers(conn: Connection, rows: Iterable[ArchivedPrices]) -> None:
    columns = ("pull_id", "series_id", "ticker", "held_on", "is_accepted")
    stored = (
        (pull_id, series_id, who.ticker, who.held_on, is_accepted) for pull_id, series_id, who, is_accepted in rows
    )
    copy_rows(conn, "prices.answers", columns, stored)


def add_quotes(conn: Connection, rows: Iterable[tuple[int, Holder, Quote]]) -> None:
    """Store quotes. Each comes with its series' id, and with whom it was asked about."""
    columns = (*_BAR_FIELDS, "day", "previous_close", "series_id", "ticker", "held_on")
    stored = (
        (*bar[list(_BAR_FIELDS)].item(), as_date(bar["day"][0]), previous, series_id, who.ticker, who.held_on)
        for series_id, who, (bar, previous) in rows
    )
    copy_rows(conn, "prices.quotes", columns, stored)


def landed_pulls(conn: Connection, pull_ids: Collection[int]) -> set[int]:
    """Those of some pulls whose quotes are already stored."""
    query = "SELECT DISTINCT pull_id FROM prices.quotes WHERE pull_id = ANY(%s)"
    return {pull_id for (pull_id,) in conn.execute(query, [list(pull_ids)])}


def unretracted_answers(conn: Connection, series_id: int) -> list[UnretractedAnswer]:
    query = f"SELECT pull_id, is_accepted FROM prices.answers WHERE series_id = %s AND {_IS_NOT_RETRACTED}"
    return [UnretractedAnswer(*row) for row in conn.execute(query, [series_id])]


def unretracted_quotes(conn: Connection, series_id: int) -> Iterator[Quote]:
    """A series' stored quotes, except those of retracted pulls."""
    query = f"""SELECT day, previous_close, {", ".join(_BAR_FIELDS)} FROM prices.quotes
                WHERE series_id = %s AND {_IS_NOT_RETRACTED}"""
    origins = load_origins(conn)
    for day, previous, *values in conn.execute(query, [series_id]):
        bar = no_bars(1)
        bar["day"] = day_number(day)
        bar[list(_BAR_FIELDS)] = tuple(values)
        origins.describe(bar)
        yield Quote(bar, previous)


def series_of_pulls(conn: Connection, pull_ids: Sequence[int]) -> list[int]:
    """The series that have an answer or a quote from any of these pulls."""
    query = f"SELECT array_agg(DISTINCT series_id) FROM {_ALL_EVIDENCE} evidence WHERE pull_id = ANY(%s)"
    return scalar(conn, query, [list(pull_ids)]) or []


def series_with_ratios_from(conn: Connection, pull_ids: Sequence[int]) -> list[int]:
    """The series to which any of these pulls has ever given a split or a spin-off."""
    query = """SELECT array_agg(DISTINCT series_id) FROM prices.action_rows
               WHERE pull_id = ANY(%s) AND kind IN ('split', 'price_factor')"""
    return scalar(conn, query, [list(pull_ids)]) or []


def last_landed_at(conn: Connection, source: str) -> dict[int, datetime]:
    """By security id, when the newest of a source's unretracted answers was fetched."""
    query = f"""SELECT security_id, max(fetched_at) FROM prices.answers JOIN ops.pulls USING (pull_id)
                JOIN prices.series_owners USING (series_id) WHERE source = %s AND {_IS_NOT_RETRACTED} GROUP BY 1"""
    return dict(conn.execute(query, [source]).fetchall())


def keys_of_pulls(conn: Connection, pull_ids: Sequence[int]) -> list[str]:
    """The keys in `ops.asks` of the securities that these answers are about."""
    query = """SELECT request, security_id FROM prices.answers JOIN ops.pulls USING (pull_id)
               JOIN prices.series_owners USING (series_id) WHERE pull_id = ANY(%s)"""
    return [ask_key(code, security_id) for code, security_id in conn.execute(query, [list(pull_ids)])]


def prune_quotes(conn: Connection) -> None:
    """Delete the old quotes whose close a later source has confirmed. Any other may still be needed for a replay."""
    conn.execute(
        """DELETE FROM prices.quotes q USING prices.bars b, prices.sources s WHERE q.day < %s
           AND (b.series_id, b.day) = (q.series_id, q.day) AND s.source_id = b.source
           AND NOT s.is_provisional AND abs(b.close - q.close) < 0.001""",
        [clock.today() - QUOTES_KEPT_FOR],
    )


class _Stray(NamedTuple):
    """Evidence in a series that was asked under a ticker and day which the catalog now gives to another security."""

    series_id: int
    security_id: int
    ticker: str
    held_on: date


def move_to_present_owners(conn: Connection) -> set[int]:
    """Give each security one series, with all that was asked under its tickers. Return the series that changed.

    The catalog may have split one security in two, or merged two, since the answers and quotes were stored.
    """
    query = f"""SELECT DISTINCT x.series_id, e.security_id, x.ticker, x.held_on FROM {_ALL_EVIDENCE} x
                JOIN prices.series_owners o USING (series_id)
                JOIN universe.eras e ON e.ticker = x.ticker AND e.catalog IN ('equity', 'etf')
                    AND e.valid_from <= x.held_on AND (x.held_on < e.valid_to OR e.valid_to IS NULL)
                WHERE e.security_id <> o.security_id ORDER BY x.held_on DESC"""
    strays = conn.cursor(row_factory=class_row(_Stray)).execute(query).fetchall()
    homes = series_of(conn, (Holder(stray.security_id, stray.ticker, stray.held_on) for stray in strays))
    changed = set()
    for stray in strays:
        home = homes[stray.security_id]
        for table in ("answers", "quotes"):
            query = f"UPDATE prices.{table} SET series_id = %s WHERE (series_id, ticker, held_on) = (%s, %s, %s)"
            conn.execute(query, [home, stray.series_id, stray.ticker, stray.held_on])
        changed |= {stray.series_id, home}

    query = """SELECT array_agg(series_id ORDER BY series_id) FROM prices.series_owners GROUP BY security_id
               HAVING count(*) > 1"""
    for (of_one_security,) in conn.execute(query).fetchall():
        oldest, *others = of_one_security
        _join_series(conn, oldest, others)
        changed -= set(others)
        changed.add(oldest)
    return changed


def _join_series(conn: Connection, oldest: int, others: list[int]) -> None:
    """Move the evidence of the `others` into the oldest series, and delete them. The caller then works that one out."""
    # A series holds one quote of each pull, so where two have one, only the older series' is kept.
    conn.execute(
        """DELETE FROM prices.quotes q WHERE series_id = ANY(%(others)s) AND EXISTS (
               SELECT FROM prices.quotes twin WHERE twin.pull_id = q.pull_id AND twin.series_id < q.series_id
                  AND (twin.series_id = %(oldest)s OR twin.series_id = ANY(%(others)s)))""",
        {"oldest": oldest, "others": others},
    )
    conn.execute("DELETE FROM prices.action_rows WHERE series_id = ANY(%s) AND replaced_at IS NULL", [others])
    for table in ("answers", "quotes", "replaced_bars", "action_rows"):
        conn.execute(f"UPDATE prices.{table} SET series_id = %s WHERE series_id = ANY(%s)", [oldest, others])
    # The replay that follows writes these again.
    for table in ("bars", "payouts", "share_rows", "idle_days", "unknown_dividend_ends", "series"):
        conn.execute(f"DELETE FROM prices.{table} WHERE series_id = ANY(%s)", [others])
