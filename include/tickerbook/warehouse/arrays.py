"""Many rows as one numpy array, with no Python object for any of them."""

from typing import Any

import numpy as np

from tickerbook.timelines import Array
from tickerbook.warehouse.connection import Connection

# By numpy's kind: the column as it is sent, and its type on the wire.
_SENT = {
    "i": ("{}::int8", ">i8"),
    "f": ("{}::float8", ">f8"),
    "b": ("{}", "?"),
    "M": ("{} - date '1970-01-01'", ">i4"),
    "S": ("rpad({}, 3)", "S3"),
}
_HEADER_BYTES = 20


def read_array(conn: Connection, query: str, params: Any, dtype: np.dtype[Any]) -> Array:
    """The query has a column for each field, and no null. Text is a code of up to three letters."""
    sent = {name: _SENT[dtype[name].kind] for name in dtype.names or ()}
    columns = ", ".join(f"array_send(array_agg({column.format(name)}))" for name, (column, _) in sent.items())
    ((count, *bodies),) = conn.execute(
        f"SELECT count(*), {columns} FROM ({query}) q", params, prepare=False, binary=True
    )
    records = np.empty(count, dtype)
    for (name, (_, kind)), body in zip(sent.items(), bodies, strict=True) if count else ():
        records[name] = np.frombuffer(body, [("length", ">i4"), ("value", kind)], count, _HEADER_BYTES)["value"]
    return records
