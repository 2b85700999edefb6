"""Reading what people type into a page's form. A mistake is shown under the form, which stays."""

from collections.abc import Callable
from datetime import date
from typing import TypeVar

import psycopg

from tickerbook.days import as_day
from tickerbook.errors import TickerbookError

T = TypeVar("T")
# Pages count back and ahead from a day, which overflows near the years 1 and 9999.
FIRST_DAY, LAST_DAY = date(1900, 1, 1), date(2199, 12, 31)
NOT_STORABLE = "That is not a value that the warehouse can hold."


def typed_day(text: str) -> date | None:
    """None for an empty field."""
    if not text.strip():
        return None
    if not FIRST_DAY <= (day := as_day(text)) <= LAST_DAY:
        raise TickerbookError(f"{day} is out of range. Give a day from {FIRST_DAY} to {LAST_DAY}.")
    return day


def attempt(read: Callable[[], T]) -> tuple[T | None, str | None]:
    """What `read` gives, or else the problem with the input."""
    try:
        return read(), None
    except TickerbookError as error:
        return None, str(error)
    except psycopg.DataError:
        return None, NOT_STORABLE
