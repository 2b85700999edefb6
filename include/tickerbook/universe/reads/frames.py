"""The universe's reads of `tickerbook.connect()`, as DataFrames."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tickerbook import clock
from tickerbook.days import Day, Moment, as_day, as_moment
from tickerbook.universe.reads.history import find_security, history
from tickerbook.universe.reads.listed import listed
from tickerbook.warehouse.reader import Reader, as_frame

if TYPE_CHECKING:
    import pandas as pd


class UniverseReads(Reader):
    def resolve(
        self,
        tickers: str | Iterable[str],
        on: Day | Iterable[Day] | None = None,
        known_at: Moment | None = None,
        spelling: str | None = None,
    ) -> pd.DataFrame:
        """Each ticker's `security_id` on its day (today by default), and the `reason` where there is none.

        With `known_at`, the answers that the warehouse would have given then. A Series keeps its index.
        """
        from tickerbook.universe.reads.resolve import resolve

        days = clock.today() if on is None else on
        return resolve(self.conn, tickers, days, as_moment(known_at) if known_at else None, spelling)

    def listed(
        self, on: Day | None = None, catalog: str | None = None, kind: str | None = None, exchange: str | None = None
    ) -> pd.DataFrame:
        """The universe on a day, today by default. A day before coverage is an error."""
        return as_frame(listed(self.conn, as_day(on or clock.today()), catalog, kind, exchange))

    def history(self, security: int | str, on: Day | None = None) -> pd.DataFrame:
        """A security's tickers, names, exchanges and identifiers over time, by id or by ticker."""
        return as_frame(history(self.conn, find_security(self.conn, security, as_day(on) if on else None)))
