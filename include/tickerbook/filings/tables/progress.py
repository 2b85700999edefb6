"""How far the zip has been loaded, and when the filers were last all up to date."""

from datetime import date, datetime
from typing import NamedTuple

from tickerbook.warehouse.connection import Connection


class Progress(NamedTuple):
    zip_begun_at: datetime | None = None
    zip_loaded_at: datetime | None = None
    read_on: date | None = None

    @property
    def is_zip_unfinished(self) -> bool:
        return self.zip_begun_at is not None and (self.zip_loaded_at is None or self.zip_loaded_at < self.zip_begun_at)


def load_progress(conn: Connection) -> Progress:
    return Progress(*conn.execute(f"SELECT {', '.join(Progress._fields)} FROM filings.progress").fetchone() or ())


def advance(conn: Connection, progress: Progress) -> None:
    """Each field that is given moves forward, and none moves back."""
    conn.execute(
        """INSERT INTO filings.progress AS p VALUES (true, %s, %s, %s) ON CONFLICT (is_the_row) DO UPDATE SET
               zip_begun_at = greatest(p.zip_begun_at, excluded.zip_begun_at),
               zip_loaded_at = greatest(p.zip_loaded_at, excluded.zip_loaded_at),
               read_on = greatest(p.read_on, excluded.read_on)""",
        progress,
    )
