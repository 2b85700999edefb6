"""What a source that only shows today said about each ticker, day by day."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from operator import itemgetter
from typing import Generic, TypeVar

Value = TypeVar("Value")
_day = itemgetter(0)


@dataclass
class TickerTimeline(Generic[Value]):
    """Only changes are kept: a ticker's value holds until its next one. None means that it was absent."""

    days: list[date] = field(default_factory=list)
    changes: dict[str, list[tuple[date, Value | None]]] = field(default_factory=dict)
    _latest: tuple[date, Mapping[str, Value]] | None = None  # The snapshot put last, which the next is compared with.

    def day_before(self, day: date) -> date | None:
        index = bisect_left(self.days, day)
        return self.days[index - 1] if index else None

    def day_from(self, day: date) -> date | None:
        """The first observed day that is not before `day`."""
        index = bisect_left(self.days, day)
        return self.days[index] if index < len(self.days) else None

    def value(self, ticker: str, day: date) -> Value | None:
        changes = self.changes.get(ticker, ())
        index = bisect_right(changes, day, key=_day)
        return changes[index - 1][1] if index else None

    def snapshot(self, day: date) -> Mapping[str, Value]:
        index = bisect_right(self.days, day)
        if self._latest and index and self._latest[0] == self.days[index - 1]:
            return self._latest[1]
        return {ticker: value for ticker in self.changes if (value := self.value(ticker, day)) is not None}

    def put(self, day: date, snapshot: Mapping[str, Value]) -> set[str]:
        """Observe a day, anywhere among the others or in place of one. Return the tickers whose changes differ."""
        assumed = self.snapshot(day)
        differing = {ticker for ticker, _ in snapshot.items() ^ assumed.items()}
        index = bisect_right(self.days, day)
        following = self.days[index] if index < len(self.days) else None
        for ticker in differing:
            points = dict(self.changes.get(ticker, ()))
            if following:
                points[following] = self.value(ticker, following)
            points[day] = snapshot.get(ticker)
            self.changes[ticker] = _without_repeats(sorted(points.items(), key=_day))
        if self.day_from(day) != day:
            insort(self.days, day)
        self._latest = (day, snapshot)
        return differing

    def drop(self, day: date) -> set[str]:
        """Forget an observed day. Return the tickers whose changes differ."""
        before = self.day_before(day)
        differing = self.put(day, self.snapshot(before) if before else {})
        self.days.remove(day)
        return differing


def _without_repeats(points: list[tuple[date, Value | None]]) -> list[tuple[date, Value | None]]:
    before = [None, *(value for _, value in points)]
    return [point for point, previous in zip(points, before, strict=False) if point[1] != previous]
