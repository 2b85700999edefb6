"""Operators' rulings on why a security left, and taking them back."""

import getpass
from datetime import date
from typing import NamedTuple

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.errors import TickerbookError
from tickerbook.universe.reads.exits import Reason
from tickerbook.universe.reads.history import find_security
from tickerbook.universe.table_names import EXITS
from tickerbook.warehouse.connection import scalar


class ExitRuling(NamedTuple):
    ruling_id: int
    security_id: int


class _Departure(NamedTuple):
    ticker: str
    held_on: date


def rule_exit(run: Run, security: str, day: date | None, reason: Reason, note: str) -> ExitRuling:
    """About its first departure after a day on which it was listed, or without a day its last."""
    conn = run.conn
    with landing(run, EXITS) as work:
        security_id = find_security(conn, security, day)
        # A day in the middle of its last era stays its own, even if later evidence moves either end.
        query = """SELECT ticker, greatest(ticker_from, left_on - 7) AS held_on FROM universe.departures
                   WHERE security_id = %s AND left_on > coalesce(%s::date, '-infinity') ORDER BY left_on"""
        departures = conn.cursor(row_factory=class_row(_Departure)).execute(query, [security_id, day]).fetchall()
        if not departures:
            raise TickerbookError(
                f"We know of no day on which {security} left. If a former holder of its ticker is meant, add --on."
            )
        ticker, held_on = departures[0] if day else departures[-1]
        ruling_id = scalar(
            conn,
            """INSERT INTO universe.exit_rulings (ticker, held_on, reason, note, ruled_by, ruled_at)
               VALUES (%s, %s, %s, %s, %s, %s) RETURNING ruling_id""",
            [ticker, held_on, reason, note, getpass.getuser(), clock.now()],
        )
        work.file_changes({EXITS: RowCounts(changed=1)})
    return ExitRuling(ruling_id, security_id)


def undo_exit_ruling(run: Run, ruling_id: int) -> None:
    query = "UPDATE universe.exit_rulings SET undone_at = %s WHERE ruling_id = %s AND undone_at IS NULL"
    with landing(run, EXITS) as work:
        if not run.conn.execute(query, [clock.now(), ruling_id]).rowcount:
            raise TickerbookError(f"There is no standing ruling {ruling_id}. They are in universe.exit_rulings.")
        work.file_changes({EXITS: RowCounts(changed=1)})
