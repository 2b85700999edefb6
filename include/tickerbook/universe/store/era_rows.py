"""Reading and writing `universe.era_rows`. An *era* is the time for which one security had one ticker.

A *space* is a set of tickers that cannot clash: `listed` for equities and ETFs, and one for each other catalog.
"""

import json
from collections.abc import Collection, Iterable
from datetime import date
from typing import Any

import orjson
from psycopg.types.json import set_json_loads

from tickerbook.universe.identity.securities import Details, Era
from tickerbook.warehouse.connection import Connection, copy_rows

# A row has an `Era`'s fields in their order, with `details` spread out over a column each, and `earlier` as JSON.
_BEFORE_DETAILS = Era._fields[: Era._fields.index("details")]
_AFTER_EARLIER = Era._fields[Era._fields.index("earlier") + 1 :]
_COLUMNS = (*_BEFORE_DETAILS, *Details._fields, "earlier", *_AFTER_EARLIER)
_DETAILS_AT = len(_BEFORE_DETAILS)
_EARLIER_AT = _COLUMNS.index("earlier")


def stored_eras(conn: Connection, space: str, tickers: Collection[str] | None = None) -> dict[tuple[int, Era], int]:
    """The eras of a space, or of some of its tickers. A security's id and an era are mapped to the row's id."""
    query = f"SELECT era_id, security_id, {', '.join(_COLUMNS)} FROM universe.era_rows WHERE space = %s"
    params: list[object] = [space]
    if tickers is not None:
        query += " AND ticker = ANY(%s)"
        params.append(list(tickers))
    cursor = conn.cursor(binary=True)
    set_json_loads(orjson.loads, cursor)
    rows = cursor.execute(query, params, prepare=False).fetchall()
    return {(security_id, _era_from(row)): era_id for era_id, security_id, *row in rows}


def replace_eras(conn: Connection, space: str, old_row_ids: list[int], new: Iterable[tuple[int, Era]]) -> None:
    """Delete some rows, and add new eras, each given with its security's id."""
    conn.execute("DELETE FROM universe.era_rows WHERE era_id = ANY(%s)", [old_row_ids], prepare=False)
    # The exclusion constraint's index takes tickers in order up to four times as fast.
    in_order = sorted(new, key=lambda owned: owned[1].ticker)
    rows = ((space, security_id, *_row_from(era)) for security_id, era in in_order)
    copy_rows(conn, "universe.era_rows", ("space", "security_id", *_COLUMNS), rows)


def _era_from(row: list[Any]) -> Era:
    """The era in a row of `_COLUMNS`."""
    details = Details._make(row[_DETAILS_AT:_EARLIER_AT])
    earlier = []
    for superseded in row[_EARLIER_AT] or ():
        until = date.fromisoformat(superseded.pop("until"))
        earlier.append((until, Details(**superseded)))
    return Era._make((*row[:_DETAILS_AT], details, tuple(earlier), *row[_EARLIER_AT + 1 :]))


def _row_from(era: Era) -> tuple[Any, ...]:
    """An era as a row of `_COLUMNS`."""
    earlier = [{"until": day.isoformat(), **details._asdict()} for day, details in era.earlier]
    earlier_json = json.dumps(earlier) if earlier else None
    return (*era[:_DETAILS_AT], *era.details, earlier_json, *era[-len(_AFTER_EARLIER) :])
