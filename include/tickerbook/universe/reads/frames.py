"""The universe's reads of `tickerbook.connect()`, as DataFrames."""

import warnings
from collections.abc import Iterable
from datetime import datetime

from tickerbook.choices import one_of
from tickerbook.days import Day, Moment, as_day, as_moment
from tickerbook.universe.reads.coverage import as_last_observed, is_long_ago, last_observed
from tickerbook.universe.reads.exits import REASONS, read_exits
from tickerbook.universe.reads.history import find_security, history, is_in_directory
from tickerbook.universe.reads.listed import is_of_directory, listed
from tickerbook.warehouse.reader import Frame, Reader, as_frame, noted_frame


class UniverseReads(Reader):
    def resolve(
        self,
        tickers: str | Iterable[str],
        on: Day | Iterable[Day] | None = None,
        known_at: Moment | None = None,
        spelling: str | None = None,
    ) -> Frame:
        """Each ticker's `security_id` on its day, and the `reason` where there is none.

        Without a day, the answer is as last observed, and `day` says when that was. With `known_at`, the answers that
        the warehouse would have given then. A Series keeps its index.
        """
        from tickerbook.universe.reads.resolve import resolve

        moment = as_moment(known_at) if known_at else None
        if on is None:
            self._warn_if_long_ago(moment)
        return resolve(self.conn, tickers, on, moment, spelling)

    def listed(
        self,
        on: Day | None = None,
        catalog: str | None = None,
        kind: str | None = None,
        exchange: str | None = None,
        *,
        operating: bool = False,
    ) -> Frame:
        """The universe on a day, or as last observed. A day that was not observed is an error.

        With `operating`, only operating companies' stock: common shares and ADRs, less SPACs and when-issued lines.
        """
        if not on and is_of_directory(catalog):
            self._warn_if_long_ago()
        return noted_frame(listed(self.conn, as_day(on) if on else None, catalog, kind, exchange, operating=operating))

    def history(self, security: int | str, on: Day | None = None) -> Frame:
        """A security's tickers, names, kinds, exchanges and identifiers over time, by id or by ticker."""
        security_id = find_security(self.conn, security, as_day(on) if on else None)
        if not on and is_in_directory(self.conn, security_id):
            self._warn_if_long_ago()
        return as_frame(history(self.conn, security_id))

    def exits(
        self,
        security: int | str | None = None,
        start: Day | None = None,
        end: Day | None = None,
        *,
        reason: str | None = None,
        on: Day | None = None,
    ) -> Frame:
        """Why each security left, with the evidence and its delisting return: all, or one, by `last_day`.

        `reason` is acquired, failed, withdrew, redeemed or unknown. A ticker means its latest holder, or its holder
        `on` a day.
        """
        security_id = None if security is None else find_security(self.conn, security, as_day(on) if on else None)
        first_day = None if start is None else as_day(start)
        last_day = None if end is None else as_day(end)
        wanted = reason and one_of("reason", reason, REASONS)
        return as_frame(read_exits(self.conn, security_id, first_day, last_day, wanted))

    def _warn_if_long_ago(self, known_at: datetime | None = None) -> None:
        if (observed := last_observed(self.conn, known_at)) and is_long_ago(observed, known_at):
            warnings.warn(as_last_observed(observed, known_at), stacklevel=3)
