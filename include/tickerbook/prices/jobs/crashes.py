"""A fall on a day when the whole market crashed is no missing split, however like one it looks.

MGM lost a third on 2020-03-16, as a stock does at a split of 3 for 2. The market lost 12% that day.
"""

from datetime import date

import numpy as np

from tickerbook.core.landing import Landing
from tickerbook.prices.jobs.answers import write_changes
from tickerbook.prices.rules.bars import day_number
from tickerbook.prices.rules.history import with_crash
from tickerbook.prices.tables.histories import SeriesChange, load_histories
from tickerbook.warehouse.connection import Connection

CRASH_BELOW = 0.95  # The market has crashed if the median security's close over the one before is lower.
DEEPEST_FALL = 0.4  # A close over the one before. No crash leaves less of one stock in a day.
# The numbers of securities by which the market is judged.
MOST_WITNESSES = 100
FEWEST_WITNESSES = 3


def believe_falls_in_crashes(work: Landing) -> None:
    """Give back its return to each unexplained fall that came on a day when the market crashed.

    This is a step of its own, since the other securities' bars that show the crash can land after the one that fell.
    """
    conn = work.run.conn
    # The second condition implies the first, which is there so that the index of doubtful bars is used.
    query = f"""SELECT series_id, day FROM prices.bars
                WHERE marks & prices.marks_of_doubt() > 0 AND marks & prices.mark_unexplained_jump() > 0
                  AND marks & prices.mark_move_disputed() = 0 AND close < base AND close > base * {DEEPEST_FALL}"""
    falls = conn.execute(query).fetchall()
    days_of_falls = {day for _, day in falls}
    crashes = {day for day in days_of_falls if _has_market_crashed(conn, day)}
    for series_id, day in falls:
        if day in crashes:
            stored = load_histories(conn, {series_id: day_number(day)})[series_id]
            write_changes(work, [SeriesChange(series_id, stored, with_crash(stored, day_number(day)))])


def _has_market_crashed(conn: Connection, day: date) -> bool:
    """Whether the market crashed on a day, judged by the securities that were loaded first, which are the largest."""
    query = """SELECT close / base FROM (SELECT series_id FROM prices.series WHERE first_day < %(day)s
                                         AND settled_until >= %(day)s ORDER BY series_id LIMIT %(most)s) s
               JOIN prices.bars USING (series_id) WHERE day = %(day)s"""
    moves = [move for (move,) in conn.execute(query, {"day": day, "most": MOST_WITNESSES})]
    return len(moves) >= FEWEST_WITNESSES and bool(np.median(moves) < CRASH_BELOW)
