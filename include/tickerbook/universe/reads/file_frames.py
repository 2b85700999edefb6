"""A user's file with ids added, as a DataFrame."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from tickerbook.days import Day, Moment, as_day, as_moment
from tickerbook.sheets.dates import DateOrder
from tickerbook.warehouse.reader import Reader

if TYPE_CHECKING:
    import pandas as pd


class FileReads(Reader):
    def resolve_file(
        self,
        path: str | Path,
        on: Day | None = None,
        known_at: Moment | None = None,
        spelling: str | None = None,
        date_order: DateOrder | None = None,
    ) -> pd.DataFrame:
        """A CSV file or workbook of tickers, CUSIPs, ISINs or FIGIs, with `security_id` and `reason` added."""
        import pandas as pd

        from tickerbook.universe.reads.resolve_file import FileOptions, resolve_file

        options = FileOptions(
            as_day(on) if on else None, as_moment(known_at) if known_at else None, spelling, date_order
        )
        header, rows = resolve_file(self.conn, Path(path), options)
        return pd.DataFrame(rows, columns=header).astype({"security_id": "Int64"})
