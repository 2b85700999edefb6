"""Which sources of history the user has asked a build to load, and since which day.

The choice says what the tables should hold, even if that build failed, so the nightly runs load whatever is missing.
"""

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
    """The user's choice for a source, or None if no build has asked for that source."""
    query = "SELECT since, chosen_at FROM universe.history_choices WHERE source = %s"
    return conn.cursor(row_factory=class_row(HistoryChoice)).execute(query, [source]).fetchone()


def store_choices(conn: Connection, options: Options) -> None:
    """Store the sources and the first day that a build asks for. A run that is not a build stores nothing.

    Every fetch of a build calls this first, so the whole choice is stored even if the build dies in its first task.
    The indices' members are always loaded for all days.
    """
    if options.is_build:
        for source in options.sources or get_args(HistorySource):
            _widen(conn, source, None if source == "members" else options.since)


def require_choice(conn: Connection, options: Options, source: HistorySource) -> HistoryChoice:
    """The choice that says what a run is to load of a source. Raise `LeftOutError` if it is to load nothing."""
    store_choices(conn, options)
    options.require_chosen(source)
    if choice := stored_choice(conn, source):
        return choice
    raise LeftOutError(f"No build has asked for {source}. To load them, run universe_history_build.")


def _widen(conn: Connection, source: HistorySource, since: date | None) -> None:
    """Store a choice. Of the old first day and the new, the earlier counts, and None is earlier than any day."""
    conn.execute(
        """INSERT INTO universe.history_choices AS old VALUES (%s, %s, %s)
           ON CONFLICT (source) DO UPDATE SET chosen_at = excluded.chosen_at,
               since = CASE WHEN old.since IS NOT NULL AND excluded.since IS NOT NULL
                            THEN least(old.since, excluded.since) END""",
        [source, since, clock.now()],
    )
