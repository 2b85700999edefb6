"""From which day the screener's archive was asked for, and which of its commits have been read."""

from collections.abc import Collection, Mapping
from datetime import date, datetime

from tickerbook.warehouse.connection import Connection, scalar


def chosen_since(conn: Connection) -> date | None:
    """The first day that a build has asked the archive for, or None if none has."""
    since: date | None = scalar(conn, "SELECT since FROM prices.screener_choice")
    return since


def choose(conn: Connection, since: date) -> None:
    """Record that the archive is wanted from a day on. If an earlier day was asked for before, that one stays."""
    conn.execute(
        """INSERT INTO prices.screener_choice AS old VALUES (true, %s)
           ON CONFLICT (is_the_row) DO UPDATE SET since = least(old.since, excluded.since)""",
        [since],
    )


def note_commits(conn: Connection, days: Mapping[datetime, date]) -> set[datetime]:
    """Record the archive's commits, each with the last day that had closed by then. Return those already read.

    An unread commit that the archive no longer has is forgotten.
    """
    conn.execute("DELETE FROM prices.screener_commits WHERE NOT is_read AND committed_at <> ALL(%s)", [list(days)])
    conn.execute(
        """INSERT INTO prices.screener_commits SELECT *, false FROM unnest(%s::timestamptz[], %s::date[])
           ON CONFLICT DO NOTHING""",
        [list(days), list(days.values())],
    )
    return {moment for (moment,) in conn.execute("SELECT committed_at FROM prices.screener_commits WHERE is_read")}


def mark_read(conn: Connection, commits: Collection[datetime]) -> None:
    conn.execute("UPDATE prices.screener_commits SET is_read = true WHERE committed_at = ANY(%s)", [list(commits)])
