"""Writing many series' arrays in one binary COPY, with no Python object for any row."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from tickerbook.timelines import Array
from tickerbook.warehouse.connection import Connection

_START = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_END = b"\xff\xff"


def copy_by_series(conn: Connection, table: str, arrays: Mapping[int, Array], names: Sequence[str] = ()) -> None:
    """Copy arrays of records, by series id, into a table. Each field in `names`, or else every one, fills its column.

    A date is given as its number of days since 2000, which is how PostgreSQL takes it.
    """
    parts = [_on_the_wire(array, series_id, names) for series_id, array in arrays.items() if len(array)]
    if not parts:
        return
    columns = ", ".join(names or next(iter(arrays.values())).dtype.names or ())
    with conn.cursor().copy(f"COPY {table} (series_id, {columns}) FROM STDIN (FORMAT binary)") as copy:
        copy.write(b"".join([_START, *parts, _END]))


def _on_the_wire(array: Array, series_id: int, names: Sequence[str]) -> bytes:
    """One series' records as rows in the binary format of COPY."""
    blank = _blank_row(array.dtype, tuple(names or array.dtype.names or ()))
    rows = blank.repeat(len(array))
    rows["series_id"] = series_id
    for name in names or array.dtype.names or ():
        rows[name] = array[name]
    return rows.tobytes()


@cache
def _blank_row(dtype: np.dtype[Any], names: tuple[str, ...]) -> Array:
    """One row in the binary format of COPY, with all but its values filled in.

    A row has its count of fields, and then each field's length and value, in network order.
    """
    kinds = {"series_id": np.dtype(">i4")} | {name: dtype[name].newbyteorder(">") for name in names}
    layout: list[tuple[str, Any]] = [("fields", ">i2")]
    for name, kind in kinds.items():
        layout += [(f"{name} length", ">i4"), (name, kind)]
    row = np.zeros(1, layout)
    row["fields"] = len(kinds)
    for name, kind in kinds.items():
        row[f"{name} length"] = kind.itemsize
    return row
