"""A fall on a day when the whole market crashed is no missing split, however like one it looks.

MGM lost a third on 2020-03-16, as a stock does at a split of 3 for 2. The market lost 12% that day.
"""

from datetime import date

import numpy as np

from tickerbook.core.landing import Landing
from tickerbook.prices.jobs.answers import write_changes
from tickerbook.prices.rules.bars import Mark, day_number
from tickerbook.prices.rules.history import with_crash
from tickerbook.prices.tables.histories import SeriesChange, load_histories
from tickerbook.warehouse.connection import Connection

CRASH = 0.95  # The median security's close over the one before.
DEEPEST_FALL = 0.4  # No crash takes more of one stock in a day.
WITNESSES, FEWEST_WITNESSES = 100, 3


def bear_out_crashes(work: Landing) -> None:
    """Believe each unexplained fall that came on such a day. Other securities' bars can land after its own."""
    conn = work.run.conn
    query = f"""SELECT series_id, day FROM prices.bars WHERE marks & 63 > 0 AND marks & {Mark.UNEXPLAINED_JUMP} > 0
                AND marks & {Mark.MOVE_DISPUTED} = 0 AND close < base AND close > base * {DEEPEST_FALL}"""
    falls = conn.execute(query).fetchall()
    crashes = {day for day in {day for _, day in falls} if _has_market_crashed(conn, day)}
    for series_id, day in falls:
        if day in crashes:
            stored = load_histories(conn, {series_id: day_number(day)})[series_id]
            write_changes(work, [SeriesChange(series_id, stored, with_crash(stored, day_number(day)))])


def _has_market_crashed(conn: Connection, day: date) -> bool:
    """By the securities that were loaded first, which are the largest."""
    query = """SELECT close / base FROM (SELECT series_id FROM prices.series WHERE first_day < %(day)s
                                         AND settled_until >= %(day)s ORDER BY series_id LIMIT %(most)s) s
               JOIN prices.bars USING (series_id) WHERE day = %(day)s"""
    moves = [move for (move,) in conn.execute(query, {"day": day, "most": WITNESSES})]
    return len(moves) >= FEWEST_WITNESSES and bool(np.median(moves) < CRASH)
