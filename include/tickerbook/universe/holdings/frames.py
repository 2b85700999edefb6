"""A user's file with ids added, as a DataFrame."""

import warnings
from pathlib import Path

from tickerbook.days import Day, Moment, as_day, as_moment
from tickerbook.sheets.dates import DateOrder
from tickerbook.warehouse.reader import DAY_DTYPE, Frame, Reader


class FileReads(Reader):
    def resolve_file(
        self,
        path: str | Path,
        on: Day | None = None,
        known_at: Moment | None = None,
        spelling: str | None = None,
        date_order: DateOrder | None = None,
        ticker_column: str | None = None,
        date_column: str | None = None,
    ) -> Frame:
        """A file of holdings or trades, with `security_id`, `reason`, `matched_name` and `resolved_on` added.

        The file's own columns stay text. `frame.attrs["summary"]` counts the ids and the reasons.
        """
        import pandas as pd

        from tickerbook.universe.holdings.resolve_file import HoldingsOptions, resolve_file

        options = HoldingsOptions(
            on=as_day(on) if on else None,
            known_at=as_moment(known_at) if known_at else None,
            spelling=spelling,
            date_order=date_order,
            ticker_column=ticker_column,
            date_column=date_column,
        )
        resolved = resolve_file(self.conn, Path(path), options)
        if resolved.needs_attention:
            warnings.warn(resolved.summary, stacklevel=2)
        frame = pd.DataFrame(resolved.rows, columns=resolved.columns)
        frame = frame.astype({"security_id": "Int64", "resolved_on": DAY_DTYPE})
        frame.attrs["summary"] = resolved.summary
        return frame
