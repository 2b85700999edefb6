"""What a source looks like that serves a whole list."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from tickerbook.core.run import Run
from tickerbook.transport.messages import Answer

Row = TypeVar("Row", covariant=True)


@dataclass(frozen=True)
class ListSource(Generic[Row]):
    name: str
    ask: Callable[[Run], Iterable[Answer]]
    read: Callable[[Sequence[bytes]], Sequence[Row]]  # Raises `SourceError` unless the list is whole.
    is_essential: bool = True
