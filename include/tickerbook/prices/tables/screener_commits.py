"""From which day the screener's archive was asked for, and which of its commits have been read."""

from collections.abc import Collection, Mapping
from datetime import date, datetime

from tickerbook.warehouse.connection import Connection, scalar


def chosen_since(conn: Connection) -> date | None:
    """None where the archive was never asked for."""
    since: date | None = scalar(conn, "SELECT since FROM prices.screener_choice")
    return since


def choose(conn: Connection, since: date) -> None:
    """A later day than before takes nothing away."""
    conn.execute(
        """INSERT INTO prices.screener_choice AS old VALUES (true, %s)
           ON CONFLICT (is_the_row) DO UPDATE SET since = least(old.since, excluded.since)""",
        [since],
    )


def note_commits(conn: Connection, days: Mapping[datetime, date]) -> set[datetime]:
    """These are the archive's commits, each with the day that had closed. Return those that have been read."""
    conn.execute("DELETE FROM prices.screener_commits WHERE NOT is_read AND committed_at <> ALL(%s)", [list(days)])
    conn.execute(
        """INSERT INTO prices.screener_commits SELECT *, false FROM unnest(%s::timestamptz[], %s::date[])
           ON CONFLICT DO NOTHING""",
        [list(days), list(days.values())],
    )
    return {moment for (moment,) in conn.execute("SELECT committed_at FROM prices.screener_commits WHERE is_read")}


def mark_read(conn: Connection, commits: Collection[datetime]) -> None:
    conn.execute("UPDATE prices.screener_commits SET is_read = true WHERE committed_at = ANY(%s)", [list(commits)])
