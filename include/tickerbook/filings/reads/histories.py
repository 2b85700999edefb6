"""Many securities' versions and reports, as arrays, each with the first close at which it was known."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from tickerbook.filings.rules.as_of import VERSION
from tickerbook.filings.rules.splits import CLEAR_SPLIT
from tickerbook.timelines import EVER, Array, in_order
from tickerbook.warehouse.arrays import as_literal, read_array
from tickerbook.warehouse.connection import Connection, execute_noted

FORM = np.dtype([("security_id", "i8"), ("known_from", "M8[D]"), ("form", "S3")])
SPLIT = np.dtype([("security_id", "i8"), ("filed_on", "M8[D]")])
_TENURE = np.dtype([("security_id", "i8"), ("cik", "i8"), ("valid_from", "M8[D]"), ("valid_to", "M8[D]")])
_FILED = [("tenure", "i4"), ("filed_on", "M8[D]")]
_FIGURE = np.dtype(
    [
        *(*_FILED, ("position", "i1"), ("is_annual", "?")),
        *(("period_end", "M8[D]"), ("days", "i2"), ("currency", "S3"), ("is_recast", "?"), ("value", "f8")),
    ]
)
# As `filings.days_of_grace`: the SEC's ticker file can be weeks behind a new filer's first report.
DAYS_OF_GRACE = 120
_OUTRANKS_ANY_DAY = 100_000  # More than any day's number since 1970.


class FilingHistories:
    """What some securities' filers have filed, given to each security as `filings.security_statements_on` does.

    A *tenure* is the days for which one filer's statements are one security's. A security has a second when its company
    takes a new CIK, as Google did when it became Alphabet.
    """

    def __init__(self, conn: Connection, ids: list[int]) -> None:
        query = f"""SELECT security_id, cik, coalesce(valid_from, '{EVER}') AS valid_from,
                           coalesce(valid_to, '9999-12-31') AS valid_to
                    FROM filings.security_ciks WHERE security_id = ANY(%s::bigint[]) AND cik ~ '^[0-9]{{10}}$'"""
        self._conn = conn
        self._tenures = in_order(read_array(conn, query, [as_literal(ids)], _TENURE), "security_id", "valid_from")

    def versions(self, items: Sequence[str], first: date, last: date) -> dict[str, Array]:
        """By item, the versions of the periods from `first` on that were filed before `last`."""
        item_ids: dict[str, int] = dict(self._conn.execute("SELECT item, item_id FROM filings.item_rows").fetchall())
        query = """SELECT *, array_position(%(items)s::smallint[], item_id) - 1 AS position FROM filings.figures
                   WHERE cik = filer.cik AND item_id = ANY(%(items)s::smallint[])
                     AND filed_on < %(last)s AND (period_end >= %(first)s OR is_recast)"""
        asked = {"items": as_literal(item_ids.get(item, -1) for item in items), "first": first, "last": last}
        figures, tenures = self._read(query, asked, _FIGURE)
        # A share count, which has no currency, gets no grace: an empty shell's hundred shares would be the newest.
        earliest = tenures["valid_from"] - np.where(figures["currency"] == b"", 0, DAYS_OF_GRACE)
        is_own = (figures["period_end"] < tenures["valid_to"]) & (figures["filed_on"] >= earliest)
        return {
            item: _as_versions(figures, tenures, np.flatnonzero(is_own & (figures["position"] == position)))
            for position, item in enumerate(items)
        }

    def forms(self) -> Array:
        """Each security's reports, with how the form begins: 10, 20 or 40 for a quarterly or annual one, and else
        blank.
        """
        query = """SELECT filed_on, CASE WHEN starts_with(form, '10') THEN 1 WHEN starts_with(form, '20') THEN 2
                                         WHEN starts_with(form, '40') THEN 3 ELSE 0 END AS kind
                   FROM filings.report_rows WHERE cik = filer.cik"""
        reports, tenures = self._read(query, {}, np.dtype([*_FILED, ("kind", "i1")]))
        forms = np.empty(len(reports), FORM)
        forms["security_id"], forms["known_from"] = tenures["security_id"], _known_from(reports, tenures)
        forms["form"] = np.array([b"", b"10", b"20", b"40"])[reports["kind"]]
        filed_on = reports["filed_on"]
        is_own = (filed_on < tenures["valid_to"]) & (filed_on >= tenures["valid_from"] - DAYS_OF_GRACE)
        return in_order(forms.compress(is_own), "security_id", "known_from", "form")

    def splits(self) -> tuple[Array, Array]:
        """Two lists of the days on which a security's company first filed on a new share basis.

        The first has the filings that themselves showed their split. The second has the splits that are too large to be
        mere corrections.
        """
        query = f"""SELECT filed_on, known_on = filed_on AS is_shown,
                           greatest(ratio, 1 / ratio) >= {CLEAR_SPLIT} AS is_clear
                    FROM filings.splits WHERE cik = filer.cik"""
        found, tenures = self._read(query, {}, np.dtype([*_FILED, ("is_shown", "?"), ("is_clear", "?")]))
        splits = np.empty(len(found), SPLIT)
        splits["security_id"], splits["filed_on"] = tenures["security_id"], found["filed_on"]
        is_own = (found["filed_on"] >= tenures["valid_from"]) & (found["filed_on"] < tenures["valid_to"])
        shown, clear = splits[found["is_shown"]], splits[found["is_clear"] & is_own]
        return in_order(shown, "security_id", "filed_on"), in_order(clear, "security_id", "filed_on")

    def _read(self, query: str, params: dict[str, Any], dtype: np.dtype[Any]) -> tuple[Array, Array]:
        """Run a query for each tenure's `filer.cik`. Return all the rows, and the tenure of each."""
        ciks = as_literal(f"{cik:010d}" for cik in self._tenures["cik"].tolist())
        # OFFSET keeps it to the index. As a join, each piece of a panel would scan the whole table.
        for_each = f"""SELECT filer.place - 1 AS tenure, own.*
                       FROM unnest(%(ciks)s::text[]) WITH ORDINALITY AS filer (cik, place),
                       LATERAL ({query} OFFSET 0) own"""
        rows = read_array(self._conn, for_each, params | {"ciks": ciks}, dtype)
        return rows, np.take(self._tenures, rows["tenure"])


def _known_from(filed: Array, tenures: Array) -> Array:
    """The first close at which each filing counts for its security. A report can come after its day's close."""
    return np.asarray(np.maximum(filed["filed_on"] + 1, tenures["valid_from"]))


def _as_versions(figures: Array, tenures: Array, places: Array) -> Array:
    """The figures at `places`, as the records that `ItemFigures` takes."""
    figures, tenures = np.take(figures, places), np.take(tenures, places)
    versions = np.empty(len(places), VERSION)
    for name in ("value", "currency", "period_end", "filed_on", "is_annual", "is_recast"):
        versions[name] = figures[name]
    versions["period_start"] = figures["period_end"] - figures["days"].astype(int) + 1
    versions["security_id"], versions["known_from"] = tenures["security_id"], _known_from(figures, tenures)
    # What a filer files while it is the security's outranks what it had filed before.
    is_in_tenure = figures["filed_on"] >= tenures["valid_from"]
    versions["rank"] = figures["filed_on"].astype(int) + np.where(is_in_tenure, _OUTRANKS_ANY_DAY, 0)
    return versions


def notes_until(conn: Connection, day: date) -> list[str]:
    """The warnings that a read of the filings up to a day would give, such as that they are not all loaded."""
    return execute_noted(conn, "SELECT filings.warn_if_short(%s), filings.warn_without_securities()", [day]).notes
