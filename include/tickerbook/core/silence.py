"""Optional sources that have never answered. Some sites hold an unknown client until it gives up, and always will.

Such a source is left out and tried weekly. Once it has answered, a failure is an outage like any other.
"""

from datetime import datetime, timedelta

from tickerbook import clock
from tickerbook.warehouse.connection import Connection

REST = timedelta(days=7)


def why_resting(conn: Connection, source: str) -> str | None:
    query = "SELECT cause, failed_at FROM ops.sources WHERE source = %s AND NOT has_answered AND failed_at > %s"
    row = conn.execute(query, [source, clock.now() - REST]).fetchone()
    return _reason(*row) if row else None


def note_answer(conn: Connection, source: str) -> None:
    conn.execute(
        "INSERT INTO ops.sources VALUES (%s, true) ON CONFLICT (source) DO UPDATE SET has_answered = true", [source]
    )


def note_failure(conn: Connection, source: str, cause: str) -> str | None:
    """Why the source is now left out. None where it has answered before."""
    conn.execute(
        """INSERT INTO ops.sources VALUES (%s, false, %s, %s)
           ON CONFLICT (source) DO UPDATE SET (failed_at, cause) = (excluded.failed_at, excluded.cause)""",
        [source, clock.now(), cause],
    )
    return why_resting(conn, source)


def _reason(cause: str, failed_at: datetime) -> str:
    return f"it has never answered, and is tried again on {clock.new_york_day(failed_at + REST)}: {cause}"
