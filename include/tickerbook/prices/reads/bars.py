"""Securities' bars, as traded or adjusted."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from psycopg import Cursor

from tickerbook.choices import one_of
from tickerbook.days import require_in_order
from tickerbook.universe.reads.history import find_security
from tickerbook.warehouse.connection import Connection, Noted, scalar

if TYPE_CHECKING:
    from tickerbook.timelines import Array

Adjust = Literal["none", "splits", "total"]
_FOR_THE_DEAD = "prices_build has theirs from 2021 on, or else an EODHD key or import-prices"
_IS_ASKED_FOR = "security_id = ANY(%(ids)s) AND day BETWEEN %(start)s AND %(end)s"
_ADJUSTED = "(SELECT * FROM prices.adjusted_between(%(start)s, %(end)s) WHERE security_id = ANY(%(ids)s)) bars"
_DAILY = f"(SELECT * FROM prices.daily WHERE {_IS_ASKED_FOR}) bars"
_RETURNS = f"(SELECT * FROM prices.returns WHERE {_IS_ASKED_FOR})"
# Each field of a wide frame, with its relation and its column.
_WIDE_FIELDS = {
    **{name: (_DAILY, name) for name in ("open", "high", "low", "close", "volume")},
    "adjusted_close": (_ADJUSTED, "close"),
    "total_return_close": (_ADJUSTED, "total_return_close"),
    **{name: (f"{_RETURNS} bars", name) for name in ("price_return", "total_return")},
}
_FIELD_ROW = [("day", "datetime64[D]"), ("security_id", "int64"), ("value", "float64")]


class FieldRows(NamedTuple):
    rows: "Array"  # Each has a day, a security_id and a value, which is NaN for a null.
    notes: list[str]


def read_bars(conn: Connection, security_id: int, start: date | None, end: date | None, adjust: str = "none") -> Noted:
    """Read a security's bars and returns, a row a day. Adjusted prices are in the shares of the last day asked for."""
    adjust = one_of("adjustment", adjust, get_args(Adjust))
    params = _params([security_id], start, end)
    scale = "* total_return_close / close" if adjust == "total" else ""
    prices = ", ".join(
        f"round(({name} {scale})::numeric, 6)::float8 AS {name}" for name in ("open", "high", "low", "close")
    )
    bars = _DAILY if adjust == "none" else _ADJUSTED
    cursor = conn.execute(
        f"""SELECT day, {prices}, volume::bigint, price_return, total_return, reason, r.is_provisional,
            r.is_before_listing
            FROM {_RETURNS} r LEFT JOIN {bars} USING (security_id, day)
              ORDER BY day""",
        params,
        prepare=False,
    )
    return Noted(cursor, notes_on(conn, [security_id], start, end, is_adjusted=adjust != "none"))


def read_field(
    conn: Connection, security_ids: Sequence[int], field: str, start: date | None, end: date | None
) -> FieldRows:
    """Read one field, such as the close, of many securities, with notes on what is missing."""
    import numpy as np  # Every command imports this module, and few of them need numpy.

    from tickerbook.warehouse.arrays import read_array

    relation, column = _WIDE_FIELDS[one_of("field", field, list(_WIDE_FIELDS))]
    query = f"SELECT day, security_id, coalesce({column}::float8, 'NaN') AS value FROM {relation}"
    rows = read_array(conn, query, _params(security_ids, start, end), np.dtype(_FIELD_ROW))
    return FieldRows(rows, notes_on(conn, security_ids, start, end, is_adjusted=relation is _ADJUSTED))


def read_actions(conn: Connection, security_id: int, start: date | None = None, end: date | None = None) -> Cursor[Any]:
    query = """SELECT ex_date, kind, value, source, is_inferred FROM prices.actions
               WHERE security_id = ANY(%(ids)s) AND ex_date BETWEEN %(start)s AND %(end)s ORDER BY 1, 2"""
    return conn.execute(query, _params([security_id], start, end))


def notes_on(
    conn: Connection, ids: Sequence[int], start: date | None, end: date | None, *, is_adjusted: bool
) -> list[str]:
    """Notes for a reader of these securities' prices: which have none, which returns are null, and what is unsure."""
    params = _params(ids, start, end)
    return [
        *_notes_on_missing_securities(conn, params),
        *_notes_on_null_returns(conn, params, is_adjusted=is_adjusted),
        *_notes_on_unsure_bars(conn, params),
    ]


def _notes_on_missing_securities(conn: Connection, params: dict[str, object]) -> list[str]:
    query = """SELECT count(*), count(*) FILTER (WHERE NOT EXISTS (
                          SELECT FROM universe.eras e WHERE e.security_id = asked.id AND is_active))
               FROM unnest(%(ids)s::bigint[]) AS asked (id)
               WHERE id NOT IN (SELECT security_id FROM prices.series_owners WHERE first_day IS NOT NULL)"""
    [(without_prices, departed)] = conn.execute(query, params).fetchall()
    if not without_prices:
        return []
    note = f"Securities with no prices: {without_prices:,}."
    if departed:
        note += f" {departed:,} of them have left, and {_FOR_THE_DEAD}."
    if without_prices > departed:
        note += " To load the listed: tickerbook load-prices"
    return [note]


def _notes_on_null_returns(conn: Connection, params: dict[str, object], *, is_adjusted: bool) -> list[str]:
    query = f"SELECT reason, count(*), max(day) FROM {_RETURNS} r WHERE reason <> 'first bar' GROUP BY 1 ORDER BY 1"
    rows = conn.execute(query, params, prepare=False)
    nulls = [f"{reason}: {count:,}, the last on {day}" for reason, count, day in rows]
    if not nulls:
        return []
    note = f"Some returns are null ({'; '.join(nulls)})."
    if is_adjusted:
        note += " Adjusted prices stop at such a day, since nothing ties the days on its two sides."
    return [note]


def _notes_on_unsure_bars(conn: Connection, params: dict[str, object]) -> list[str]:
    """A note each for the bars that are provisional, those that are inferred, and those in dispute."""
    query = f"""SELECT min(day) FILTER (WHERE is_provisional), count(*) FILTER (WHERE is_inferred),
                       max(day) FILTER (WHERE is_inferred), count(*) FILTER (WHERE is_disputed) FROM {_DAILY}"""
    [(since, inferred, last_inferred, disputed)] = conn.execute(query, params, prepare=False).fetchall()
    notes = []
    if since:
        notes.append(f"Some bars from {since} on are provisional, and their total returns lack any dividend.")
    if inferred:
        notes.append(f"Closes inferred from the next day's change: {inferred:,}, the last on {last_inferred}.")
    if disputed:
        notes.append(
            f"Nasdaq's screener disputes {disputed:,} of the closes, or they fall between the ticks, as adjusted ones "
            "do. See prices.doubts."
        )
    return notes


def answers_about(conn: Connection, ticker: str) -> list[int]:
    """The pull ids of the archived answers about a ticker's latest holder."""
    query = """SELECT array_agg(pull_id) FROM prices.answers JOIN prices.series_owners USING (series_id)
               WHERE security_id = %s"""
    return scalar(conn, query, [find_security(conn, ticker)]) or []


def _params(ids: Sequence[int], start: date | None, end: date | None) -> dict[str, object]:
    require_in_order(start, end)
    return {"ids": list(ids), "start": start or date.min, "end": end or date.max}
