"""What a universe run was asked to do: its DAG's params, and the check of a list that one of them waives."""

from collections.abc import Set
from datetime import date
from typing import Literal

from pydantic import BaseModel

from tickerbook.errors import LeftOutError, SourceError

HistorySource = Literal["archives", "fails", "members"]
FEW_ROWS, LARGEST_LOSS = 10, 0.15


class Options(BaseModel):
    is_build: bool = False
    start: date | None = None
    lookback_days: int = 10
    ahead_days: int = 30
    accept_shrink: bool = False
    listing_source: Literal["nasdaq", "fmp"] | None = None  # None leaves it to the setting.
    lookup_minutes: float | None = None  # None leaves it to the kind of run.
    lookup_calls: int | None = None
    sources: list[HistorySource] | None = None  # Of history. None means all.
    since: date | None = None

    def require_chosen(self, *sources: HistorySource) -> None:
        if self.sources and not set(sources) & set(self.sources):
            raise LeftOutError("It is not among this run's sources.")


def count_believed(held: Set[object], just_added: Set[object], offered: Set[object]) -> int:
    """How many rows a new list is held to. If it lacks most of what the last one added, that one was the wrong one."""
    is_undone = 2 * len(just_added & offered) < len(just_added)
    return len((is_undone and held - just_added) or held)


def check_loss(
    options: Options, had: int, has: int, what: str = "rows", few: int = FEW_ROWS, share: float = LARGEST_LOSS
) -> None:
    if not options.accept_shrink and had - has > max(few, had * share):
        raise SourceError(
            f"the list is implausibly short: it went from {had:,} {what} to {has:,}. "
            "If that is right, trigger a new run with the param accept_shrink"
        )
