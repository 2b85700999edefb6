"""Many securities' stored series. Whose each is is worked out once, and every later query goes by series alone."""

from functools import cached_property
from typing import Any

import numpy as np

from tickerbook.timelines import Array, in_order
from tickerbook.warehouse.arrays import as_literal, read_array
from tickerbook.warehouse.connection import Connection

OWN = "series_id = ANY(%(series)s::int[])"  # The condition that each query of `Series.read` must have.
_SPAN = np.dtype([("series_id", "i4"), ("security_id", "i8"), ("first_day", "M8[D]"), ("last_day", "M8[D]")])
# As `prices.spans`, which works out every security's before it picks any.
_SPANS = """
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
    def __init__(self, conn: Connection, ids: list[int]) -> None:
        self.conn, self._ids = conn, as_literal(ids)
        self.spans = read_array(conn, _SPANS, {"ids": self._ids}, _SPAN)
        self.literal = as_literal(np.sort(self.spans["series_id"]).tolist())
        self._places = np.zeros(self.spans["series_id"].max(initial=0) + 1, "i4")  # By series id, its span's.
        self._places[self.spans["series_id"]] = np.arange(len(self.spans))

    def read(
        self, query: str, params: dict[str, Any], dtype: np.dtype[Any], *, keeps_later_days: bool = False
    ) -> Array:
        """A query's rows by security and day, without those after a series' last day unless `keeps_later_days`.

        `dtype` begins with `security_id`, where the query has `series_id`, and with `day`.
        """
        rest = list(dtype.names or ())[1:]
        sent = np.dtype([("series_id", "i4"), *((name, dtype[name]) for name in rest)])
        rows = read_array(self.conn, query, params | {"series": self.literal}, sent)
        places, found = self._places[rows["series_id"]], np.empty(len(rows), dtype)
        found["security_id"] = self.spans["security_id"][places]
        for name in rest:
            found[name] = rows[name]
        if not keeps_later_days:
            found = found.compress(found["day"] <= self.spans["last_day"][places])
        return in_order(found, "security_id", "day")

    @cached_property
    def seams(self) -> Array:
        """The first bar after each listing that we saw. No return joins it to the bar before."""
        query = """SELECT series_id, first.day
                   FROM unnest(%(each)s::int[], %(owners)s::bigint[]) AS own (series_id, security_id)
                   JOIN (SELECT security_id, unnest(began_on) AS began_on FROM universe.lives
                         WHERE security_id = ANY(%(ids)s::bigint[])) listings USING (security_id),
                   LATERAL (SELECT day FROM prices.bars WHERE series_id = own.series_id AND day >= began_on
                            ORDER BY day LIMIT 1) first"""
        each, owners = (as_literal(self.spans[name].tolist()) for name in ("series_id", "security_id"))
        seam = np.dtype([("security_id", "i8"), ("day", "M8[D]")])
        return self.read(query, {"ids": self._ids, "each": each, "owners": owners}, seam)
