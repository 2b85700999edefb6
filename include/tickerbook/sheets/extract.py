"""A table on its way into a file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class ExtractColumn(NamedTuple):
    name: str
    type: str  # As PostgreSQL names it.
    comment: str


@dataclass(frozen=True)
class Extract:
    table: str
    comment: str
    sources: Sequence[str]  # The attributions that must go with the rows.
    columns: Sequence[ExtractColumn]
    batches: Iterable[Sequence[Sequence[Any]]]
    # Each of these costs a pass over the table, so only the formats that need them ask.
    count_up_to: Callable[[int], int]
    digits: Callable[[list[str]], Mapping[str, tuple[int, int]]]  # Of decimal columns, before and after the point.
