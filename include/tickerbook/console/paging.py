"""A long list, a page at a time."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import psycopg

from tickerbook.console.rendering import ShownRow, records

SIZE = 50
_MOST_PAGES = 1_000_000


class Page(NamedTuple):
    rows: list[ShownRow]
    number: int
    total: int  # The rows of all pages.

    @property
    def first(self) -> int:
        return (self.number - 1) * SIZE + 1

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1


def read_page(read: Callable[[int, int], psycopg.Cursor[Any]], number: int) -> Page:
    """`read` takes a limit and an offset, and gives rows with a `total`. A number past the end means the last page."""
    number = min(max(number, 1), _MOST_PAGES)
    rows = records(read(SIZE, (number - 1) * SIZE))
    if not rows and number > 1 and (first := records(read(1, 0))):
        return read_page(read, math.ceil(first[0]["total"] / SIZE))
    return Page(rows, number, rows[0]["total"]) if rows else Page([], 1, 0)
