"""Eras as they are stored."""

import json
from collections.abc import Collection, Iterable
from datetime import date
from typing import Any

import orjson
from psycopg.types.json import set_json_loads

from tickerbook.universe.identity.securities import Details, Era
from tickerbook.warehouse.connection import Connection, copy_rows

_BEFORE, _AFTER = Era._fields[: Era._fields.index("details")], Era._fields[Era._fields.index("earlier") + 1 :]
_COLUMNS = (*_BEFORE, *Details._fields, "earlier", *_AFTER)


def stored_eras(conn: Connection, space: str, tickers: Collection[str] | None = None) -> dict[tuple[int, Era], int]:
    """A ticker space's eras, each with its security's id, mapped to the id of its row."""
    set_json_loads(orjson.loads, cursor := conn.cursor(binary=True))
    rows = cursor.execute(
        f"SELECT era_id, security_id, {', '.join(_COLUMNS)} FROM universe.era_rows WHERE space = %s"
        + (" AND ticker = ANY(%s)" if tickers is not None else ""),
        [space] if tickers is None else [space, list(tickers)],
        prepare=False,
    )
    return {(security_id, _era(row)): era_id for era_id, security_id, *row in rows.fetchall()}


def replace_eras(conn: Connection, space: str, old_row_ids: list[int], new: Iterable[tuple[int, Era]]) -> None:
    conn.execute("DELETE FROM universe.era_rows WHERE era_id = ANY(%s)", [old_row_ids], prepare=False)
    # The exclusion constraint's index takes tickers in order up to four times as fast.
    in_order = sorted(new, key=lambda owned: owned[1].ticker)
    rows = ((space, security_id, *_row(era)) for security_id, era in in_order)
    copy_rows(conn, "universe.era_rows", ("space", "security_id", *_COLUMNS), rows)


def _era(row: list[Any]) -> Era:
    start, end = len(_BEFORE), len(_BEFORE) + len(Details._fields)
    earlier = tuple((date.fromisoformat(was.pop("until")), Details(**was)) for was in row[end] or ())
    return Era._make((*row[:start], Details._make(row[start:end]), earlier, *row[end + 1 :]))


def _row(era: Era) -> tuple[Any, ...]:
    earlier = [{"until": day.isoformat(), **details._asdict()} for day, details in era.earlier]
    return (*era[: len(_BEFORE)], *era.details, json.dumps(earlier) if earlier else None, *era[-len(_AFTER) :])
