"""A loan's principal, spread and floor, as people write them."""

import re
from decimal import Decimal

from tickerbook.errors import SourceError, TickerbookError
from tickerbook.rates.rules.rows import exact

Amount = Decimal | str | float
# A margin of 10 % or more is rare, and one of 10 basis points or more is usual. So such a number must say which it is.
LEAST_AMBIGUOUS = 10

_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_WITH_UNIT = re.compile(r"(?P<number>.*?)\s*((?P<percent>%)|(?P<basis_points>bps?))?", re.IGNORECASE | re.DOTALL)


def as_notional(amount: Amount) -> Decimal:
    """Commas must group thousands: `1,5` could be a decimal comma, and is refused."""
    text = str(amount).strip()
    if (number := _number(text.replace(",", "") if _GROUPED.fullmatch(text) else text)) is None:
        raise TickerbookError(
            f"The notional must be a plain number, such as 1500000 or 25,000,000, and not {amount!r}."
        )
    return number


def as_percent(name: str, amount: Amount) -> Decimal:
    """`25bp`, `0.25%` and `0.25` are all 0.25."""
    parts = _WITH_UNIT.fullmatch(str(amount).strip())
    if not parts or (number := _number(parts["number"])) is None:
        raise TickerbookError(f"The {name} must be written like 25bp or 1.25%, and not {amount!r}.")
    if parts["basis_points"]:
        return number.scaleb(-2)
    if not parts["percent"] and abs(number) >= LEAST_AMBIGUOUS:
        raise TickerbookError(f"A {name} of {number} could be basis points or percent. Write {number}bp or {number}%.")
    return number


def _number(text: str) -> Decimal | None:
    try:
        return exact(text)
    except SourceError:
        return None
