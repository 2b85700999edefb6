"""The list of the sources in the warehouse, where the views read it, and what it says of stored bars."""

from typing import NamedTuple

import numpy as np

from tickerbook.prices.rules.bars import Bars, Origin
from tickerbook.prices.sources.registry import SOURCES
from tickerbook.warehouse.connection import Connection


class Origins(NamedTuple):
    """What the rules need to know of each source, by its stored id."""

    by_id: dict[int, Origin]

    def describe(self, bars: Bars) -> None:
        """Give stored bars the rank of their source, and say which are provisional."""
        for source_id in np.unique(bars["source"]).tolist():
            own = bars["source"] == source_id
            origin = self.by_id[source_id]
            bars["rank"][own] = origin.rank
            bars["is_provisional"][own] = origin.is_provisional


def store_sources(conn: Connection) -> None:
    """Write the registry's sources to `prices.sources`. One that has left the registry keeps its row, for its bars."""
    conn.cursor().executemany(
        """INSERT INTO prices.sources AS old VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (source_id) DO UPDATE
           SET (name, vendor, title, rank, is_provisional) =
               (excluded.name, excluded.vendor, excluded.title, excluded.rank, excluded.is_provisional)
           WHERE old IS DISTINCT FROM excluded""",
        [
            (each.origin.id, each.name, each.vendor, each.title, each.origin.rank, each.origin.is_provisional)
            for each in SOURCES
        ],
    )


def load_origins(conn: Connection) -> Origins:
    rows = conn.execute("SELECT source_id, rank, is_provisional FROM prices.sources")
    return Origins({source_id: Origin(source_id, rank, is_provisional) for source_id, rank, is_provisional in rows})
