"""Reading the rows and values of vendors' JSON, where anything may be null, blank or of another type."""

import math
import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from tickerbook.errors import SourceError
from tickerbook.transport.messages import excerpt, parse_json

VendorRow = Mapping[str, Any]
# Vendors write the start of Unix time, in one zone or another, for a date that they do not know.
_UNKNOWN_DAYS = (date(1969, 12, 31), date(1970, 1, 1))
_SHAPES = {
    "isin": re.compile(r"[A-Z]{2}[A-Z0-9]{9}\d"),
    "cusip": re.compile(r"[A-Z0-9*@#]{9}"),
    "figi": re.compile(r"[A-Z0-9]{12}"),
    "cik": re.compile(r"\d{10}"),
}


def rows_of(body: bytes, *fields: str, under: tuple[str, ...] = ()) -> list[VendorRow]:
    """A JSON array of objects that all have the fields, found `under` some keys. Other fields are ignored."""
    rows = parse_json(body)
    for key in under:
        rows = rows.get(key) if isinstance(rows, dict) else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise SourceError(f"expected a list of rows, got {excerpt(body)}")
    if missing := [field for field in fields if any(field not in row for row in rows)]:
        raise SourceError(f"a row lacks {', '.join(missing)}")
    return rows


def some_rows_of(body: bytes, *fields: str, under: tuple[str, ...] = ()) -> list[VendorRow]:
    """As `rows_of`, for a list that is never empty."""
    if rows := rows_of(body, *fields, under=under):
        return rows
    raise SourceError("the list is empty")


def text(value: object) -> str:
    if value is None or isinstance(value, list | dict):
        return ""
    return " ".join(str(value).encode(errors="replace").decode().split())


def day(value: object) -> date | None:
    try:
        stated = date.fromisoformat(text(value)[:10])
    except ValueError:
        return None
    return stated if stated not in _UNKNOWN_DAYS and 1700 < stated.year < 2200 else None


def number(value: object) -> float | None:
    try:
        amount = float(text(value))
    except ValueError:
        return None
    return amount if math.isfinite(amount) else None


def identifier(kind: str, value: object) -> str | None:
    """An ISIN, CUSIP, FIGI or CIK. A placeholder or a malformed one is None, or it would link strangers."""
    stated = text(value).upper().zfill(10 if kind == "cik" else 0)
    digits = stated[2:] if kind == "isin" else stated
    return stated if _SHAPES[kind].fullmatch(stated) and digits.strip("0") else None


def stated(**attributes: object) -> dict[str, Any]:
    """The attributes that have a value, as JSON can hold them."""
    given = {name: value for name, value in attributes.items() if value not in (None, "")}
    return {name: value.isoformat() if isinstance(value, date) else value for name, value in given.items()}
