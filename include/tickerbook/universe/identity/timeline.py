"""What a source that only shows today said about each ticker, day by day.

A day is *observed* if we have the source's file of it. A *snapshot* is one day's value for every ticker.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from operator import itemgetter
from typing import Generic, TypeVar

Value = TypeVar("Value")
_day = itemgetter(0)  # The day of a change.


@dataclass
class TickerTimeline(Generic[Value]):
    """One source's history. Only changes are kept: a ticker's value holds until its next. None means absent."""

    days: list[date] = field(default_factory=list)  # The observed days, in order.
    changes: dict[str, list[tuple[date, Value | None]]] = field(default_factory=dict)
    # The snapshot that was put last, and its day. The next day's is compared with it, so it is kept ready.
    _latest_day: date | None = None
    _latest: Mapping[str, Value] = field(default_factory=dict)

    def day_before(self, day: date) -> date | None:
        """The last observed day before `day`."""
        index = bisect_left(self.days, day)
        return self.days[index - 1] if index else None

    def day_from(self, day: date) -> date | None:
        """The first observed day that is not before `day`."""
        index = bisect_left(self.days, day)
        return self.days[index] if index < len(self.days) else None

    def value(self, ticker: str, day: date) -> Value | None:
        """A ticker's value in the last file until a day, or None if that lacks it."""
        changes = self.changes.get(ticker, ())
        index = bisect_right(changes, day, key=_day)
        if not index:
            return None
        _, value = changes[index - 1]
        return value

    def snapshot(self, day: date) -> Mapping[str, Value]:
        """Every ticker's value in the last file until a day."""
        index = bisect_right(self.days, day)
        if index and self.days[index - 1] == self._latest_day:
            return self._latest
        if index == len(self.days):  # A night asks for the newest file, whose values are each ticker's last change.
            last_changes = ((ticker, changes[-1]) for ticker, changes in self.changes.items() if changes)
            return {ticker: value for ticker, (_, value) in last_changes if value is not None}
        return {ticker: value for ticker in self.changes if (value := self.value(ticker, day)) is not None}

    def put(self, day: date, snapshot: Mapping[str, Value]) -> set[str]:
        """Add a day's file, anywhere among the others or in place of one.

        Return the tickers whose changes now differ.
        """
        assumed = self.snapshot(day)
        differing = {ticker for ticker, _ in snapshot.items() ^ assumed.items()}
        index = bisect_right(self.days, day)
        following = self.days[index] if index < len(self.days) else None
        for ticker in differing:
            points = dict(self.changes.get(ticker, ()))
            if following:  # The next observed day must keep its value, whatever this day now says.
                points[following] = self.value(ticker, following)
            points[day] = snapshot.get(ticker)
            self.changes[ticker] = _without_repeats(sorted(points.items(), key=_day))
        if self.day_from(day) != day:
            insort(self.days, day)
        self._latest_day = day
        self._latest = snapshot
        return differing

    def drop(self, day: date) -> set[str]:
        """Forget an observed day, as if its file had said nothing new. Return the tickers whose changes now differ."""
        before = self.day_before(day)
        differing = self.put(day, self.snapshot(before) if before else {})
        self.days.remove(day)
        return differing


def _without_repeats(points: list[tuple[date, Value | None]]) -> list[tuple[date, Value | None]]:
    """Of some days with their values, in order, those on which the value changed. Before the first it was None."""
    changes: list[tuple[date, Value | None]] = []
    previous = None
    for day, value in points:
        if value != previous:
            changes.append((day, value))
        previous = value
    return changes
