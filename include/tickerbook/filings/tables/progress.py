"""How far the zip has been loaded, and when the filers were last all up to date."""

from datetime import date, datetime
from typing import NamedTuple

from tickerbook.core.receipts import first_fetched_at
from tickerbook.warehouse.connection import Connection


class LoadProgress(NamedTuple):
    zip_begun_at: datetime | None = None
    zip_loaded_at: datetime | None = None
    read_on: date | None = None
    all_read_at: datetime | None = None  # When a build last read every filer, from the zip or by name.

    @property
    def is_zip_unfinished(self) -> bool:
        return self.zip_begun_at is not None and (self.zip_loaded_at is None or self.zip_loaded_at < self.zip_begun_at)


def load_progress(conn: Connection) -> LoadProgress:
    return LoadProgress(
        *conn.execute(f"SELECT {', '.join(LoadProgress._fields)} FROM filings.progress").fetchone() or ()
    )


def last_built_at(conn: Connection) -> datetime | None:
    """What was filed before this came with a build. If no build has read all its filers, it is the first update."""
    return load_progress(conn).all_read_at or first_fetched_at(conn, "filings.statements")


def advance(conn: Connection, progress: LoadProgress) -> None:
    """Each field that is given moves forward, and none moves back."""
    conn.execute(
        """INSERT INTO filings.progress AS p VALUES (true, %s, %s, %s, %s) ON CONFLICT (is_the_row) DO UPDATE SET
               zip_begun_at = greatest(p.zip_begun_at, excluded.zip_begun_at),
               zip_loaded_at = greatest(p.zip_loaded_at, excluded.zip_loaded_at),
               read_on = greatest(p.read_on, excluded.read_on),
               all_read_at = greatest(p.all_read_at, excluded.all_read_at)""",
        progress,
    )
