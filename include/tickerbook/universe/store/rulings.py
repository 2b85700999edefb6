"""The stored rulings: operators' decisions that two tickers are one security, or that one ticker was two."""

from datetime import date

from tickerbook import clock
from tickerbook.errors import TickerbookError
from tickerbook.universe.identity.evidence import Ruling
from tickerbook.warehouse.connection import Connection, scalar


def rulings_in_force(conn: Connection) -> list[Ruling]:
    """The rulings that have not been undone, oldest first."""
    query = "SELECT ruling_id, day, ticker, old_ticker FROM universe.rulings WHERE undone_at IS NULL ORDER BY ruling_id"
    return [Ruling(*row) for row in conn.execute(query)]


def add_ruling(conn: Connection, day: date, ticker: str, old_ticker: str | None, note: str, ruled_by: str) -> Ruling:
    """Store that from `day` on, `ticker` is the security that was `old_ticker`, or without one is a new security."""
    ruling_id = scalar(
        conn,
        """INSERT INTO universe.rulings (day, ticker, old_ticker, note, ruled_by, ruled_at)
           VALUES (%s, %s, %s, %s, %s, %s) RETURNING ruling_id""",
        [day, ticker, old_ticker, note, ruled_by, clock.now()],
    )
    return Ruling(ruling_id, day, ticker, old_ticker)


def undo_ruling(conn: Connection, ruling_id: int) -> None:
    """Mark a ruling as undone. Its row stays, as a record. It is an error if no such ruling is in force."""
    query = "UPDATE universe.rulings SET undone_at = %s WHERE ruling_id = %s AND undone_at IS NULL"
    if not conn.execute(query, [clock.now(), ruling_id]).rowcount:
        raise TickerbookError(f"There is no standing ruling {ruling_id}. See: tickerbook rulings")
