"""How far the zip has been loaded, and when the filers were last all up to date."""

from datetime import date, datetime
from typing import NamedTuple

from tickerbook.core.receipts import first_fetched_at
from tickerbook.warehouse.connection import Connection


class LoadProgress(NamedTuple):
    zip_begun_at: datetime | None = None
    zip_loaded_at: datetime | None = None
    read_on: date | None = None  # Whatever was filed before this day has been read.
    all_read_at: datetime | None = None  # When a build last read every filer, from the zip or by name.

    @property
    def is_zip_unfinished(self) -> bool:
        return self.zip_begun_at is not None and (self.zip_loaded_at is None or self.zip_loaded_at < self.zip_begun_at)


def load_progress(conn: Connection) -> LoadProgress:
    return LoadProgress(
        *conn.execute(f"SELECT {', '.join(LoadProgress._fields)} FROM filings.progress").fetchone() or ()
    )


def last_built_at(conn: Connection) -> datetime | None:
    """When a build last read every filer, so that the updates need look only at what was filed since.

    If no build has, it is the time of the first update.
    """
    return load_progress(conn).all_read_at or first_fetched_at(conn, "filings.statements")


def advance(conn: Connection, progress: LoadProgress) -> None:
    """Move each field that is given forward. None ever moves back, so an old run that is cleared undoes nothing."""
    conn.execute(
        """INSERT INTO filings.progress AS p VALUES (true, %s, %s, %s, %s) ON CONFLICT (is_the_row) DO UPDATE SET
               zip_begun_at = greatest(p.zip_begun_at, excluded.zip_begun_at),
               zip_loaded_at = greatest(p.zip_loaded_at, excluded.zip_loaded_at),
               read_on = greatest(p.read_on, excluded.read_on),
               all_read_at = greatest(p.all_read_at, excluded.all_read_at)""",
        progress,
    )
