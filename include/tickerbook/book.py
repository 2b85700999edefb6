"""The Python reads: what `tickerbook.connect()` returns."""

import weakref
from contextlib import ExitStack
from contextvars import copy_context
from functools import partial, update_wrapper
from inspect import ismethod
from typing import Any, Self

from tickerbook import clock
from tickerbook.areas import AREAS
from tickerbook.core.health import Health, area_health
from tickerbook.core.run import start_run
from tickerbook.factors.frames import FactorReads
from tickerbook.filings.reads.frames import FilingsReads
from tickerbook.financials.reads.frames import FinancialsReads
from tickerbook.local import sample
from tickerbook.local.warehouse import open_warehouse
from tickerbook.prices.reads.frames import PricesReads
from tickerbook.rates.reads.frames import RatesReads
from tickerbook.settings import load_settings
from tickerbook.universe.holdings.frames import FileReads
from tickerbook.universe.members.reads import MembersReads
from tickerbook.universe.reads.frames import UniverseReads
from tickerbook.warehouse.connection import Connection, connect
from tickerbook.warehouse.reader import Frame, accept_infinity, noted_frame, records_frame
from tickerbook.warehouse.user_sql import run_read_only


class Book(UniverseReads, FileReads, MembersReads, FinancialsReads, FilingsReads, PricesReads, RatesReads, FactorReads):
    """An open warehouse. An embedded server that it had to start stops when it closes, or when Python exits."""

    def __init__(self, url: str | None = None, *, demo: bool = False) -> None:
        settings = sample.settings() if demo else load_settings()
        with ExitStack() as stack:
            address = stack.enter_context(open_warehouse(settings, url))
            self.conn = stack.enter_context(connect(address))
            self.start_run = lambda job: start_run(job, settings, address)
            accept_infinity(self.conn)
            self.close = weakref.finalize(self, stack.pop_all().close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sql(self, query: str, params: Any = None) -> Frame:
        """The rows of one read-only statement. The server's warnings are raised, and kept in `attrs["notes"]`."""
        return noted_frame(run_read_only(self.conn, query, params))

    def status(self) -> Frame:
        """How fresh each table and dataset is."""
        return records_frame(Health, warehouse_health(self.conn))


class SampleBook(Book):
    """The demo's sample. Its reads take place on the sample's today, and the rest of the program on the real one."""

    def __init__(self, url: str | None = None) -> None:
        super().__init__(url, demo=True)
        self._shift = clock.shift_to(sample.resumes_at(sample.existing_home()))

    def __getattribute__(self, name: str) -> Any:
        found = super().__getattribute__(name)
        if name.startswith("_") or not ismethod(found):
            return found
        context = copy_context()
        context.run(clock.CONTEXT_SHIFT.set, self._shift)
        # Unlike a decorator, this adds no Python frame, so a read's warnings still point at the caller's line.
        return update_wrapper(partial(context.run, found), found)


def warehouse_health(conn: Connection) -> list[Health]:
    return [line for area in AREAS for line in area_health(conn, area)]


def table_names(lines: list[Health]) -> list[str]:
    """Those that `status` shows, and those that it shows only once they have landed or failed."""
    return sorted({line.name for line in lines} | {table.name for area in AREAS for table in area.tables})
