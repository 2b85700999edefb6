"""Many rows as one numpy array, with no Python object for any of them.

The server spends most of such a read on each value that it sends. So small columns travel packed, several to a number.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tickerbook.timelines import Array
from tickerbook.warehouse.connection import Connection

_HEADER_BYTES = 20  # Of an array on the wire.
_WORD_BITS = 63
_DAYS_BEFORE_1970 = 719_162  # Since 0001-01-01.


class _Packing(NamedTuple):
    sql: str  # It turns a column into a whole number that is not negative.
    bits: int
    offset: int = 0  # What that has added.


_PACKINGS = {
    np.dtype("?"): _Packing("{0}::int", 1),
    np.dtype("i1"): _Packing("{0}::int + 128", 8, 128),
    np.dtype("i2"): _Packing("{0}::int + 32768", 16, 32768),
    np.dtype("i4"): _Packing("{0}::int8 + 2147483648", 32, 2147483648),
    np.dtype("M8[D]"): _Packing("{0} - date '0001-01-01'", 22, _DAYS_BEFORE_1970),
    # Nearly all such codes are a currency, and nearly all of those are dollars or none.
    np.dtype("S3"): _Packing(
        f"""CASE {{0}} WHEN 'USD' THEN {int.from_bytes(b"USD")} WHEN '' THEN 0
            ELSE ('x' || encode(convert_to({{0}}, 'UTF8'), 'hex'))::bit(24)::int END""",
        24,
    ),
}


class _Packed(NamedTuple):
    name: str
    packing: _Packing
    shift: int


def read_array(conn: Connection, query: str, params: Any, dtype: np.dtype[Any]) -> Array:
    """The query has a column for each field, and no null. Text is a code of up to three letters."""
    whole = [name for name in dtype.names or () if dtype[name] not in _PACKINGS]
    words = _fill_words(dtype)
    columns = [f"{name}::{'float8' if dtype[name].kind == 'f' else 'int8'}" for name in whole]
    columns += [" | ".join(map(_shifted, word)) for word in words]
    sent = ", ".join(f"array_send(array_agg({column}))" for column in columns)
    ((count, *bodies),) = conn.execute(f"SELECT count(*), {sent} FROM ({query}) q", params, prepare=False, binary=True)
    records = np.empty(count, dtype)
    if count:
        for name, body in zip(whole, bodies, strict=False):
            records[name] = _values(body, count, ">f8" if dtype[name].kind == "f" else ">i8")
        for word, body in zip(words, bodies[len(whole) :], strict=True):
            _unpack(_values(body, count, ">i8").astype("i8"), word, records)
    return records


def as_literal(values: Iterable[object]) -> str:
    """Numbers or days as a parameter that the query casts to an array. psycopg takes far longer over a list."""
    return "{" + ",".join(map(str, values)) + "}"


def _fill_words(dtype: np.dtype[Any]) -> list[list[_Packed]]:
    """Put each small field in the first word that has room for it."""
    words: list[list[_Packed]] = []
    for name in dtype.names or ():
        if (packing := _PACKINGS.get(dtype[name])) is None:
            continue
        word = next((each for each in words if _bits_used(each) + packing.bits <= _WORD_BITS), None)
        if word is None:
            words.append(word := [])
        word.append(_Packed(name, packing, _bits_used(word)))
    return words


def _bits_used(word: list[_Packed]) -> int:
    return sum(field.packing.bits for field in word)


def _shifted(field: _Packed) -> str:
    number = f"({field.packing.sql.format(field.name)})::int8"
    return f"({number} << {field.shift})" if field.shift else number


def _values(body: bytes, count: int, kind: str) -> Array:
    return np.frombuffer(body, [("length", ">i4"), ("value", kind)], count, _HEADER_BYTES)["value"]


def _unpack(numbers: Array, word: list[_Packed], into: Array) -> None:
    for name, packing, shift in word:
        values = (numbers >> shift & (1 << packing.bits) - 1) - packing.offset
        if into.dtype[name].kind == "S":
            into[name] = (values << 8).astype(">u4").view("S4")
        else:
            into[name] = values.view("M8[D]") if into.dtype[name].kind == "M" else values
