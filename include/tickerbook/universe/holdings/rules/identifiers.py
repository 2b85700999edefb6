"""Recognising CUSIPs, ISINs, FIGIs and SEDOLs in a file's cells."""

import re
from functools import lru_cache

from tickerbook.universe.holdings.rules.holding import Identifier, IdentifierKind

_SHAPES: dict[IdentifierKind, re.Pattern[str]] = {
    "figi": re.compile(r"BBG[A-Z0-9]{8}\d"),
    "isin": re.compile(r"[A-Z]{2}[A-Z0-9]{9}\d"),
    "cusip": re.compile(r"[A-Z0-9]\d[A-Z0-9]{6}\d?"),
    "sedol": re.compile(r"[0-9B-DF-HJ-NP-TV-Z]{6}\d"),
}
_IN_TEXT = re.compile(r"\b(?:cusip|isin)\W{0,3}([A-Z0-9]{9}|[A-Z0-9]{12})\b", re.IGNORECASE)


@lru_cache(maxsize=100_000)
def read_identifier(text: str, heading: IdentifierKind | None = None) -> Identifier | None:
    """The identifier in a cell. Its shape outranks its column's heading: funds put foreign SEDOLs under CUSIP."""
    value = re.sub(r"[\s'-]", "", text.upper())
    if not value.strip("0"):
        return None
    if heading == "cusip" and value.isdecimal() and len(value) < 9:
        # A spreadsheet has dropped the leading zeros, of a whole CUSIP or of one that lacks its check digit.
        if _has_cusip_check(value.zfill(9)):
            return Identifier("cusip", value.zfill(9))
        if not _has_sedol_check(value):
            return Identifier("cusip", value.zfill(8))
    kind = next((kind for kind, shape in _SHAPES.items() if shape.fullmatch(value)), None)
    if kind is None or (kind == "sedol" and not _has_sedol_check(value)):
        return None
    # Outside a CUSIP column, only the check digit tells one from an order number.
    if kind == "cusip" and heading != "cusip" and len(value) == 9 and not _has_cusip_check(value):
        return None
    return Identifier(kind, value)


def identifiers_in(description: str) -> list[Identifier]:
    """As in `Apple CUSIP: 037833100`."""
    return [found for text in _IN_TEXT.findall(description) if (found := read_identifier(text))]


def cusip_of(identifier: Identifier) -> str | None:
    """The CUSIP without its check digit. A US or Canadian ISIN holds one."""
    if identifier.kind == "isin" and identifier.value.startswith(("US", "CA")):
        return identifier.value[2:10]
    return identifier.value[:8] if identifier.kind == "cusip" else None


def is_of_debt(identifier: Identifier) -> bool:
    """A CUSIP's seventh and eighth characters number the issue: digits for shares, and with a letter for debt."""
    cusip = cusip_of(identifier)
    if identifier.kind == "isin" and identifier.value.startswith("XS"):  # A Eurobond.
        return True
    return cusip is not None and cusip[0].isdecimal() and not cusip[6:].isdecimal()


def is_foreign(identifier: Identifier) -> bool:
    """North American SEDOLs begin with 2. Since 2004 new ones begin with a letter, which says nothing of the place."""
    if identifier.kind == "sedol":
        return identifier.value[0] in "034567"
    return identifier.kind == "isin" and not identifier.value.startswith("US")


def _has_cusip_check(value: str) -> bool:
    weighted = (int(character, 36) * (1 + place % 2) for place, character in enumerate(value[:8]))
    return -sum(number // 10 + number % 10 for number in weighted) % 10 == int(value[8])


def _has_sedol_check(value: str) -> bool:
    if len(value) != 7:
        return False
    return (
        sum(int(character, 36) * weight for character, weight in zip(value, (1, 3, 1, 7, 3, 9, 1), strict=True)) % 10
        == 0
    )
