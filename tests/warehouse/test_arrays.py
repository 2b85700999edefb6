"""Small columns are packed on their way, and must come out as they went in."""

import numpy as np

from tickerbook.warehouse.arrays import read_array

DTYPE = np.dtype(
    [
        *(("flag", "?"), ("tiny", "i1"), ("small", "i2"), ("middle", "i4"), ("large", "i8"), ("value", "f8")),
        *(("day", "M8[D]"), ("other_day", "M8[D]"), ("code", "S3")),
    ]
)
ROWS = [
    (True, 127, 32767, 2**31 - 1, 2**63 - 1, 1e308, "9999-12-31", "0001-01-01", "USD"),
    (False, -128, -32768, -(2**31), -(2**63), -0.5, "0001-01-01", "9999-12-31", ""),
    (True, 0, -1, 0, 0, 0.1, "1969-12-31", "2024-02-29", "JPY"),
    (False, -1, 1, -1, -1, 2.0, "1970-01-01", "2000-01-01", "10"),
]


def test_each_type_keeps_its_extremes(conn):
    row = "(%s, %s::int, %s::int, %s::int, %s::int8, %s::float8, %s::date, %s::date, %s::text)"
    query = f"SELECT * FROM (VALUES {', '.join([row] * len(ROWS))}) given ({', '.join(DTYPE.names)})"
    cells = [cell for each in ROWS for cell in each]
    assert read_array(conn, query, cells, DTYPE).tolist() == np.array(ROWS, DTYPE).tolist()
    assert len(read_array(conn, f"{query} WHERE false", cells, DTYPE)) == 0
