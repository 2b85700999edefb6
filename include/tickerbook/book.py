"""The Python reads: what `tickerbook.connect()` returns."""

from __future__ import annotations

import warnings
import weakref
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self

from tickerbook.areas import AREAS
from tickerbook.core.health import Health, area_health
from tickerbook.financials.reads.frames import FinancialsReads
from tickerbook.local import sample
from tickerbook.local.warehouse import open_warehouse
from tickerbook.rates.reads.frames import RatesReads
from tickerbook.settings import load_settings
from tickerbook.universe.holdings.frames import FileReads
from tickerbook.universe.members.reads import MembersReads
from tickerbook.universe.reads.frames import UniverseReads
from tickerbook.warehouse.connection import Connection, connect
from tickerbook.warehouse.reader import accept_infinity, as_frame, records_frame
from tickerbook.warehouse.user_sql import run_read_only

if TYPE_CHECKING:
    import pandas as pd


class Book(UniverseReads, FileReads, MembersReads, FinancialsReads, RatesReads):
    """An open warehouse. An embedded server that it had to start stops when it closes, or when Python exits."""

    def __init__(self, url: str | None = None, *, demo: bool = False) -> None:
        settings = sample.settings() if demo else load_settings()
        with ExitStack() as stack:
            self.conn = stack.enter_context(connect(stack.enter_context(open_warehouse(settings, url))))
            accept_infinity(self.conn)
            self.close = weakref.finalize(self, stack.pop_all().close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sql(self, query: str, params: Any = None) -> pd.DataFrame:
        """The rows of one read-only statement. The server's warnings are raised, and kept in `attrs["notes"]`."""
        found = run_read_only(self.conn, query, params)
        for note in found.notes:
            warnings.warn(note, stacklevel=2)
        frame = as_frame(found.cursor)
        frame.attrs["notes"] = found.notes
        return frame

    def status(self) -> pd.DataFrame:
        """How fresh each table and dataset is."""
        return records_frame(Health, warehouse_health(self.conn))


def warehouse_health(conn: Connection) -> list[Health]:
    return [line for area in AREAS for line in area_health(conn, area)]


def table_names(lines: list[Health]) -> list[str]:
    """Those that `status` shows, and those that it shows only once they have landed or failed."""
    return sorted({line.name for line in lines} | {table.name for area in AREAS for table in area.tables})
