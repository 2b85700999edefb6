"""Reading many securities' rows from the tables of prices, which are stored by series and not by security.

A *series* holds one security's bars. An *ownership* says whose a series is, and until which day. Those are worked out
once, and every later query goes by series alone.
"""

from functools import cached_property
from typing import Any

import numpy as np

from tickerbook.timelines import Array, in_order
from tickerbook.warehouse.arrays import as_literal, read_array
from tickerbook.warehouse.connection import Connection

OWN = "series_id = ANY(%(series)s::int[])"  # The condition that each query of `OwnedSeries.read` must have.
_OWNERSHIP = np.dtype([("series_id", "i4"), ("security_id", "i8"), ("first_day", "M8[D]"), ("last_day", "M8[D]")])
# The same rule as in the view `prices.spans`. That works out every security's series before it picks any, so this first
# finds the series that can be theirs: by ticker, by first owner, and by a merger.
_OWNERSHIPS = """
    SELECT series_id, security_id, coalesce(o.first_day, '9999-12-31') AS first_day,
           coalesce(least(seen_gone_on, min(o.first_day) OVER newer - 1), '9999-12-31') AS last_day
    FROM prices.series_owners o
    LEFT JOIN (SELECT security_id, seen_gone_on FROM universe.lives WHERE security_id = ANY(%(ids)s::bigint[])) l
        USING (security_id)
    WHERE security_id IN (SELECT unnest(%(ids)s::bigint[])) AND series_id = ANY(ARRAY(
        SELECT s.series_id FROM prices.series s JOIN universe.eras e USING (ticker)
        WHERE e.security_id = ANY(%(ids)s::bigint[])
        UNION ALL
        SELECT series_id FROM prices.series WHERE first_owner = ANY(%(ids)s::bigint[])
        UNION ALL
        SELECT series_id FROM prices.series WHERE first_owner = ANY(ARRAY(
            SELECT security_id FROM universe.securities WHERE merged_into = ANY(%(ids)s::bigint[])))))
    WINDOW newer AS (PARTITION BY security_id ORDER BY series_id DESC
                     ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"""


class OwnedSeries:
    """The series of some securities."""

    def __init__(self, conn: Connection, ids: list[int]) -> None:
        self.conn = conn
        self._ids = as_literal(ids)
        self.ownerships = read_array(conn, _OWNERSHIPS, {"ids": self._ids}, _OWNERSHIP)
        self.literal = as_literal(np.sort(self.ownerships["series_id"]).tolist())  # The series' ids, as an SQL array.
        # By series id, its place in `ownerships`.
        self._places = np.zeros(self.ownerships["series_id"].max(initial=0) + 1, "i4")
        self._places[self.ownerships["series_id"]] = np.arange(len(self.ownerships))

    def read(
        self, query: str, params: dict[str, Any], dtype: np.dtype[Any], *, keeps_later_days: bool = False
    ) -> Array:
        """A query's rows by security and day, without those after a series' last day unless `keeps_later_days`.

        `dtype` begins with `security_id`, where the query has `series_id`, and with `day`.
        """
        rest = list(dtype.names or ())[1:]
        sent = np.dtype([("series_id", "i4"), *((name, dtype[name]) for name in rest)])
        rows = read_array(self.conn, query, params | {"series": self.literal}, sent)
        places = self._places[rows["series_id"]]
        found = np.empty(len(rows), dtype)
        found["security_id"] = self.ownerships["security_id"][places]
        for name in rest:
            found[name] = rows[name]
        if not keeps_later_days:
            found = found.compress(found["day"] <= self.ownerships["last_day"][places])
        return in_order(found, "security_id", "day")

    @cached_property
    def listing_bars(self) -> Array:
        """The first bar after each listing that we saw. No return joins it to the bar before."""
        query = """SELECT series_id, first.day
                   FROM unnest(%(each)s::int[], %(owners)s::bigint[]) AS own (series_id, security_id)
                   JOIN (SELECT security_id, unnest(began_on) AS began_on FROM universe.lives
                         WHERE security_id = ANY(%(ids)s::bigint[])) listings USING (security_id),
                   LATERAL (SELECT day FROM prices.bars WHERE series_id = own.series_id AND day >= began_on
                            ORDER BY day LIMIT 1) first"""
        each, owners = (as_literal(self.ownerships[name].tolist()) for name in ("series_id", "security_id"))
        row_type = np.dtype([("security_id", "i8"), ("day", "M8[D]")])
        return self.read(query, {"ids": self._ids, "each": each, "owners": owners}, row_type)
