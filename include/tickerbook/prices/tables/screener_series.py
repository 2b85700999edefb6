"""The rows of Nasdaq's screener by security: each goes to whoever held its ticker on its day.

An *era* is one security's time under one ticker. A series is *due* from a day if its bars from then on must be worked
out again from the rows. The rows are stored by ticker and month.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from psycopg.rows import class_row

from tickerbook.prices.rules.bars import DAY_ZERO, as_date, day_number
from tickerbook.prices.rules.screener_rows import SCREENER_ROW, ScreenerRows
from tickerbook.prices.tables.copying import copy_by_series
from tickerbook.prices.tables.series import Holder, series_of
from tickerbook.timelines import Array
from tickerbook.universe.reads.coverage import SHELF_LIFE, last_observed
from tickerbook.warehouse.connection import Connection

_BEFORE_ALL_ROWS = date(1900, 1, 1)
# The last directory answers only for some days after it, so a ticker's later rows wait for a newer one.
_ERAS = """SELECT security_id, ticker COLLATE "C" AS ticker, valid_from, valid_to,
                  least(valid_to, %(known_until)s::date + 1) AS until
           FROM universe.eras WHERE catalog IN ('equity', 'etf') AND valid_from IS NOT NULL"""
# A month is stored under its first day, so the one in which an era begins is up to 31 days before that.
_IS_MONTH_OF_ERA = "r.ticker = e.ticker AND r.month > e.valid_from - 31 AND r.month < e.until"


class _Era(NamedTuple):
    series_id: int
    valid_from: date
    until: date
    packed: bytes


class _Changed(NamedTuple):
    security_id: int
    ticker: str
    held_on: date
    eras: str  # All its eras as one text, which is stored to see when they change.
    due_from: date


def mark_due(conn: Connection) -> None:
    """Mark as due each series that was listed on a day whose files are new. One whose eras have changed is all due."""
    observed = last_observed(conn)
    if observed is None:
        return
    params = {"known_until": observed + SHELF_LIFE, "observed": observed, "ever": _BEFORE_ALL_ROWS}
    query = f"""
        WITH e AS ({_ERAS}),
        securities AS (
            SELECT security_id, (array_agg(e.ticker ORDER BY valid_from DESC))[1] AS ticker,
                   max(greatest(valid_from, least(%(observed)s, valid_to - 1))) AS held_on,
                   string_agg(concat_ws(' ', e.ticker, valid_from, valid_to), ', ' ORDER BY valid_from) AS eras,
                   min((SELECT min(day) FROM prices.screener_news
                        WHERE day >= valid_from AND day < until)) AS news_from,
                   bool_or(EXISTS (SELECT FROM prices.screener_rows r WHERE {_IS_MONTH_OF_ERA})) AS has_rows
            FROM e GROUP BY security_id),
        screened AS (
            SELECT security_id, max(screened_eras) AS eras
            FROM prices.series_owners JOIN prices.series USING (series_id) GROUP BY security_id)
        SELECT security_id, ticker::text, held_on, new.eras,
               CASE WHEN new.eras = old.eras THEN news_from ELSE %(ever)s END AS due_from
        FROM securities new LEFT JOIN screened old USING (security_id)
        WHERE (has_rows OR old.eras IS NOT NULL) AND (new.eras IS DISTINCT FROM old.eras OR news_from IS NOT NULL)"""
    changed = conn.cursor(row_factory=class_row(_Changed)).execute(query, params, prepare=False).fetchall()
    series_ids = series_of(conn, (Holder(each.security_id, each.ticker, each.held_on) for each in changed))
    conn.execute(
        """UPDATE prices.series SET screened_eras = eras, screener_due_from = least(screener_due_from, due_from)
           FROM unnest(%s::int[], %s::text[], %s::date[]) AS new (id, eras, due_from) WHERE series_id = id""",
        [
            [series_ids[each.security_id] for each in changed],
            [each.eras for each in changed],
            [each.due_from for each in changed],
        ],
        prepare=False,
    )
    conn.execute("DELETE FROM prices.screener_news WHERE day <= %(known_until)s", params)


def series_due(conn: Connection) -> dict[int, int]:
    """By series, the first day from which it is to be given the screener's rows again."""
    query = "SELECT series_id, screener_due_from - %s FROM prices.series WHERE screener_due_from IS NOT NULL ORDER BY 1"
    return dict(conn.execute(query, [DAY_ZERO]).fetchall())


def mark_done(conn: Connection, series_ids: Collection[int]) -> None:
    conn.execute("UPDATE prices.series SET screener_due_from = NULL WHERE series_id = ANY(%s)", [list(series_ids)])


def load_rows(conn: Connection, since: Mapping[int, int]) -> dict[int, list[ScreenerRows]]:
    """By series, its rows under each of its tickers, from the month of a day on."""
    query = f"""
        SELECT series_id, valid_from, until, packed
        FROM unnest(%(ids)s::int[], %(days)s::date[]) AS wanted (series_id, since)
        JOIN prices.series_owners USING (series_id) JOIN ({_ERAS}) e USING (security_id), LATERAL (
            SELECT string_agg(rows, '' ORDER BY month) AS packed FROM prices.screener_rows r
            WHERE {_IS_MONTH_OF_ERA} AND r.month > since - 31) stored
        WHERE packed IS NOT NULL ORDER BY series_id, valid_from"""
    params = {
        "ids": list(since),
        "days": [as_date(day) for day in since.values()],
        "known_until": (last_observed(conn) or _BEFORE_ALL_ROWS) + SHELF_LIFE,
    }
    eras = conn.cursor(row_factory=class_row(_Era)).execute(query, params, prepare=False, binary=True)
    found = defaultdict(list)
    for series_id, own in groupby(eras, attrgetter("series_id")):
        for era in own:
            rows = np.frombuffer(era.packed, SCREENER_ROW)
            first, after = np.searchsorted(rows["day"], [day_number(era.valid_from), day_number(era.until)])
            found[series_id].append(rows[first:after])
    return dict(found)


def listed_among(conn: Connection, series_ids: Collection[int]) -> set[int]:
    """Those of some series whose security is still listed."""
    query = """SELECT o.series_id FROM prices.series_owners o JOIN universe.eras USING (security_id)
               WHERE o.series_id = ANY(%s) AND is_active"""
    return {series_id for (series_id,) in conn.execute(query, [list(series_ids)], prepare=False)}


def counts_before(conn: Connection, since: Mapping[int, int]) -> dict[int, float]:
    """By series, its last share count before its day."""
    query = """SELECT id, shares FROM unnest(%s::int[], %s::date[]) AS wanted (id, since), LATERAL (
                   SELECT shares FROM prices.share_rows WHERE series_id = id AND day < since
                   ORDER BY day DESC LIMIT 1) last"""
    return dict(conn.execute(query, [list(since), [as_date(day) for day in since.values()]], prepare=False).fetchall())


def replace_dated(conn: Connection, table: str, since: Mapping[int, int], rows: Mapping[int, Array]) -> None:
    """Replace each series' rows of a table, from its day in `since` on. The fields of `rows` are its columns."""
    conn.execute(
        f"""DELETE FROM {table} USING unnest(%(ids)s::int[], %(days)s::date[]) AS old (id, since)
            WHERE series_id = ANY(%(ids)s) AND series_id = id AND day >= since""",
        {"ids": list(since), "days": [as_date(day) for day in since.values()]},
        prepare=False,
    )
    copy_by_series(conn, table, {each: own.compress(own["day"] >= since[each]) for each, own in rows.items()})
