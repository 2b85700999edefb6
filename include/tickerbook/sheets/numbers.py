"""A file's numbers, whichever mark it has for decimals."""

import re
from collections.abc import Callable, Iterable
from math import nan

from tickerbook.errors import TickerbookError

_MISSING = frozenset({"", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none", "#n/a n/a", "<na>"})
_SHOWS_POINT = re.compile(
    r"\.(\d{1,2}|\d{4,})(?![\d.,])|,\d{3}[.,]\d{3}(?<!\.\d{3},\d{3})|,\d{3}\.|(?<![\d.,])0\.|\d{4}\."
)
_SHOWS_COMMA = re.compile(r",(\d{1,2}|\d{4,})(?![\d.,])|\.\d{3}\.\d{3}|\.\d{3},|(?<![\d.,])0,|\d{4},")
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)([kmb]?)")
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9}


def number_reader(texts: Iterable[str]) -> Callable[[str], float]:
    """From one cell to its number, or NaN for a blank. It raises `ValueError` for anything else."""
    point = comma = unclear = None
    for text in texts:
        if point and "," not in text and text.count(".") < 2:
            continue  # It can show nothing new, and most cells are such.
        point, comma = point or (_SHOWS_POINT.search(text) and text), comma or (_SHOWS_COMMA.search(text) and text)
        unclear = unclear or ("," in text and text)
    if point and comma:
        raise TickerbookError(f"The file has both {point} and {comma}, so its decimal mark is unclear. Use one.")
    if unclear and not (point or comma):
        raise TickerbookError(f"Nothing in the file shows whether {unclear} has a decimal comma. Save it with points.")
    plain = str.maketrans(
        {",": "." if comma else None, **({".": None} if comma else {})} | dict.fromkeys("$' \xa0\u202f")
    )

    def read(text: str) -> float:
        if (text := text.lower()) in _MISSING:
            return nan
        if not (found := _NUMBER.fullmatch(text.translate(plain))):
            raise ValueError(text)
        return float(found[1]) * _MULTIPLES[found[2]]

    return read
