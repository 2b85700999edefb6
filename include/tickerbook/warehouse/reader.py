"""The base of each area's Python reads: rows as DataFrames, whose dtypes do not depend on the values that came."""

import warnings
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any, TypeAlias, get_args, get_type_hints

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format

from tickerbook.warehouse.connection import Connection, Noted

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pd.DataFrame"  # pandas takes a second to import, so only a read that makes one does.
# Microseconds are what pandas gives a parsed date, and unlike nanoseconds they reach the year 9999.
DAY_DTYPE, MOMENT_DTYPE = "datetime64[us]", "datetime64[us, UTC]"
_DTYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), "Int64"),
    **dict.fromkeys(("float4", "float8"), "float64"),
    "bool": "boolean",
    "date": DAY_DTYPE,
    "timestamp": DAY_DTYPE,
    "timestamptz": MOMENT_DTYPE,
}
_FIELD_DTYPES = {date: DAY_DTYPE, datetime: MOMENT_DTYPE}
_FIRST, _LAST = datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
_INFINITIES = {
    "date": {b"-infinity": _FIRST.date(), b"infinity": _LAST.date()},
    "timestamp": {b"-infinity": _FIRST.replace(tzinfo=None), b"infinity": _LAST.replace(tzinfo=None)},
    "timestamptz": {b"-infinity": _FIRST, b"infinity": _LAST},
}


class Reader:
    conn: Connection


def as_frame(cursor: psycopg.Cursor[Any]) -> Frame:
    """A query's rows. Dates are datetime64, whole numbers stay whole beside nulls, and numerics stay exact decimals."""
    return rows_frame(cursor.description or [], cursor.fetchall())


def noted_frame(noted: Noted) -> Frame:
    """The notes are raised as warnings, and kept in `attrs["notes"]`."""
    for note in noted.notes:
        warnings.warn(note, stacklevel=3)
    frame = as_frame(noted.cursor)
    frame.attrs["notes"] = noted.notes
    return frame


def rows_frame(columns: Sequence[psycopg.Column], rows: Sequence[Sequence[Any]]) -> Frame:
    """As `as_frame`, for rows that were already fetched."""
    # A type's display name may carry a precision, as in timestamp(3), which an array's brackets follow.
    types = (
        column.type_display if "[" in column.type_display else column.type_display.split("(")[0] for column in columns
    )
    return _frame([column.name for column in columns], map(_DTYPES.get, types), rows)


def records_frame(record_type: type, records: Iterable[Any]) -> Frame:
    """Dataclasses or named tuples, a row each. A field that is annotated as a date or a time is datetime64."""
    fields = get_type_hints(record_type)
    dtypes = (_FIELD_DTYPES.get(next(iter(get_args(hint)), hint)) for hint in fields.values())
    return _frame(list(fields), dtypes, [[getattr(record, name) for name in fields] for record in records])


def _frame(names: Sequence[str], dtypes: Iterable[str | None], rows: Sequence[Sequence[Any]]) -> Frame:
    import pandas as pd

    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    series = [
        pd.Series(list(cells), name=name, dtype=dtype)
        for name, dtype, cells in zip(names, dtypes, columns, strict=True)
    ]
    return pd.concat(series, axis="columns") if series else pd.DataFrame(index=range(len(rows)))


def accept_infinity(conn: Connection) -> None:
    """Read `infinity` as 9999-12-31 and `-infinity` as 0001-01-01, which Python has, and which compare as they do."""
    for type_name in _INFINITIES:
        conn.adapters.register_loader(type_name, _InfinityLoader)


class _InfinityLoader(Loader):
    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual: Any = psycopg.adapters.get_loader(oid, Format.TEXT)
        self._load_finite = usual(oid, context).load
        self._infinities: Any = _INFINITIES[psycopg.adapters.types[oid].name]

    def load(self, data: Buffer) -> Any:
        return self._infinities.get(bytes(data)) or self._load_finite(data)
