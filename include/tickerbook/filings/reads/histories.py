"""Many securities' versions and reports, as arrays, each with the first close at which it was known."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from tickerbook.filings.rules.as_of import VERSION
from tickerbook.filings.rules.splits import CLEAR_SPLIT
from tickerbook.timelines import Array, in_order
from tickerbook.warehouse.arrays import read_array
from tickerbook.warehouse.connection import Connection, execute_noted

FORM = np.dtype([("security_id", "i8"), ("known_from", "M8[D]"), ("form", "S3")])
SPLIT = np.dtype([("security_id", "i8"), ("filed_on", "M8[D]")])
# A report can come after its day's close, so it counts from the day after.
_KNOWN_FROM = "greatest(filed_on + 1, h.valid_from) AS known_from"
_OWNERS = "(SELECT * FROM filings.security_ciks WHERE security_id = ANY(%(ids)s) OFFSET 0) h"


def read_versions(conn: Connection, ids: list[int], items: Sequence[str], first: date, last: date) -> dict[str, Array]:
    """By item, the versions of periods from `first` on. Whose they are is as in `filings.security_statements_on`."""
    versions = read_array(
        conn,
        f"""SELECT value, currency, period_end - days + 1 AS period_start, period_end, filed_on, security_id,
                   {_KNOWN_FROM}, array_position(%(items)s, i.item) - 1 AS position, is_annual, is_recast,
                   filed_on - date '1970-01-01' + 100000 * coalesce(filed_on >= h.valid_from, true)::int AS rank
            FROM filings.figures f JOIN filings.item_rows i USING (item_id) JOIN {_OWNERS} ON f.cik = h.cik
                 AND coalesce(period_end < h.valid_to, true)
                 AND coalesce(filed_on >= h.valid_from - filings.days_of_grace(currency), true)
            WHERE f.item_id = ANY(ARRAY(SELECT item_id FROM filings.item_rows WHERE item = ANY(%(items)s)))
              AND filed_on < %(last)s AND (period_end >= %(first)s OR is_recast)""",
        {"ids": ids, "items": list(items), "first": first, "last": last},
        VERSION,
    )
    return {item: versions[versions["position"] == position] for position, item in enumerate(items)}


def read_forms(conn: Connection, ids: list[int]) -> Array:
    """Each security's first report, and each change in how it reports. A form is 10, 20 or 40, or else blank."""
    forms = read_array(
        conn,
        f"""SELECT security_id, known_from, form FROM (
                SELECT *, lag(form) OVER (PARTITION BY security_id, form = '' ORDER BY known_from) AS form_before FROM (
                    SELECT security_id, {_KNOWN_FROM},
                           CASE WHEN left(form, 2) IN ('10', '20', '40') THEN left(form, 2) ELSE '' END AS form
                    FROM filings.report_rows r JOIN {_OWNERS} ON r.cik = h.cik
                     AND coalesce(filed_on < h.valid_to, true) AND coalesce(filed_on >= h.valid_from - 120, true)) own
            ) reports WHERE form IS DISTINCT FROM form_before""",
        {"ids": ids},
        FORM,
    )
    forms["form"] = np.char.strip(forms["form"])
    return in_order(forms, "security_id", "known_from", "form")


def read_splits(conn: Connection, ids: list[int]) -> Array:
    """The days of the filings that were the first on a new share basis, and showed it."""
    query = f"SELECT security_id, filed_on FROM filings.splits JOIN {_OWNERS} USING (cik) WHERE known_on = filed_on"
    return in_order(read_array(conn, query, {"ids": ids}, SPLIT), "security_id", "filed_on")


def read_clear_splits(conn: Connection, ids: list[int]) -> Array:
    """The days of the first filings on a new share basis, for the splits that are too large to be corrections."""
    query = f"""SELECT security_id, filed_on FROM filings.splits JOIN {_OWNERS} USING (cik)
                WHERE greatest(ratio, 1 / ratio) >= {CLEAR_SPLIT}
                  AND coalesce(filed_on >= h.valid_from, true) AND coalesce(filed_on < h.valid_to, true)"""
    return in_order(read_array(conn, query, {"ids": ids}, SPLIT), "security_id", "filed_on")


def notes_until(conn: Connection, day: date) -> list[str]:
    return execute_noted(conn, "SELECT filings.warn_if_short(%s), filings.warn_without_securities()", [day]).notes
