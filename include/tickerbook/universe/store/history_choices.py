"""What history the user has chosen. It says what the tables should hold, whatever became of the build."""

from datetime import date, datetime
from typing import NamedTuple, get_args

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.errors import LeftOutError
from tickerbook.universe.options import HistorySource, Options
from tickerbook.warehouse.connection import Connection


class HistoryChoice(NamedTuple):
    since: date | None  # None means all that the source has.
    chosen_at: datetime


def stored_choice(conn: Connection, source: HistorySource) -> HistoryChoice | None:
    query = "SELECT since, chosen_at FROM universe.history_choices WHERE source = %s"
    return conn.cursor(row_factory=class_row(HistoryChoice)).execute(query, [source]).fetchone()


def store_choices(conn: Connection, options: Options) -> None:
    """Each fetch of a build begins with this. So its first task does, and the nights can finish a build that dies."""
    if options.is_build:
        for source in options.sources or get_args(HistorySource):
            _widen(conn, source, None if source == "members" else options.since)


def require_choice(conn: Connection, options: Options, source: HistorySource) -> HistoryChoice:
    """What a run is to load of one source."""
    store_choices(conn, options)
    options.require_chosen(source)
    if choice := stored_choice(conn, source):
        return choice
    raise LeftOutError(f"No build has asked for {source}. To load them, run universe_history_build.")


def _widen(conn: Connection, source: HistorySource, since: date | None) -> None:
    conn.execute(
        """INSERT INTO universe.history_choices AS old VALUES (%s, %s, %s)
           ON CONFLICT (source) DO UPDATE SET chosen_at = excluded.chosen_at,
               since = CASE WHEN old.since IS NOT NULL AND excluded.since IS NOT NULL
                            THEN least(old.since, excluded.since) END""",
        [source, since, clock.now()],
    )
