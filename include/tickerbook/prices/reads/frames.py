"""The prices' reads of `tickerbook.connect()`, as DataFrames."""

import warnings
from collections.abc import Iterable
from datetime import date

from tickerbook.days import Day, as_day
from tickerbook.errors import TickerbookError
from tickerbook.prices.reads.bars import read_actions, read_bars, read_field
from tickerbook.universe.reads.history import find_securities, find_security
from tickerbook.warehouse.reader import DAY_DTYPE, Frame, Reader, as_frame, noted_frame


class PricesReads(Reader):
    def prices(
        self,
        security: str | int,
        start: Day | None = None,
        end: Day | None = None,
        *,
        adjust: str = "none",
        on: Day | None = None,
    ) -> Frame:
        """One security's bars and returns, by day, through all its tickers.

        A ticker means its latest holder, or its holder `on` a day. `adjust` is none, splits, or total for dividends
        too. A warning and `attrs["notes"]` say what is missing.
        """
        security_id = find_security(self.conn, security, _day(on))
        frame = noted_frame(read_bars(self.conn, security_id, _day(start), _day(end), adjust))
        frame.attrs["security_id"] = security_id
        return frame.set_index("day")

    def wide_prices(
        self,
        securities: Iterable[str | int],
        field: str = "total_return",
        start: Day | None = None,
        end: Day | None = None,
        *,
        on: Day | None = None,
    ) -> Frame:
        """A row a day and a column a security, under the ticker or id that was given.

        `field` is open, high, low, close or volume as traded, adjusted_close, total_return_close, price_return or
        total_return. A security with no prices keeps its column.
        """
        import pandas as pd

        given = list(dict.fromkeys([securities] if isinstance(securities, str) else securities))
        if any(pd.isna(each) for each in given):
            raise TickerbookError("Some of the securities are null. Drop those, whose tickers did not resolve.")
        ids = find_securities(self.conn, given, _day(on))
        rows, notes = read_field(self.conn, sorted(set(ids)), field, _day(start), _day(end))
        for note in notes:
            warnings.warn(note, stacklevel=2)
        frame = pd.DataFrame(rows).pivot(index="day", columns="security_id", values="value").reindex(columns=ids)
        frame.index = frame.index.astype(DAY_DTYPE)
        frame.columns = pd.Index(given)
        frame.attrs["notes"] = notes
        return frame.astype("float64")

    def actions(self, security: str | int, *, on: Day | None = None) -> Frame:
        """One security's splits and dividends."""
        return as_frame(read_actions(self.conn, find_security(self.conn, security, _day(on))))


def _day(day: Day | None) -> date | None:
    return None if day is None else as_day(day)
