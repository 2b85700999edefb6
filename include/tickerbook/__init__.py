"""Market reference data in PostgreSQL. Start with `tickerbook.connect()`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tickerbook.errors import TickerbookError

if TYPE_CHECKING:
    from tickerbook.book import Book

__all__ = ["TickerbookError", "connect"]


def connect(url: str | None = None, *, demo: bool = False) -> Book:
    """Open the warehouse at `url`, the one that the settings name, or with `demo` the sample."""
    from tickerbook.book import Book, SampleBook  # Every DAG parse imports this package, and must stay light.

    return SampleBook(url) if demo else Book(url)
