"""Stretches of days."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.rates.rules.calendars import DAY


class DayRange(NamedTuple):
    """Both ends are included. A range that ends before it starts is empty."""

    first: date
    last: date

    @property
    def is_empty(self) -> bool:
        return self.last < self.first

    def holds(self, day: date) -> bool:
        return self.first <= day <= self.last

    def within(self, bounds: "DayRange") -> "DayRange":
        return DayRange(max(self.first, bounds.first), min(self.last, bounds.last))

    def widened(self, margin: timedelta) -> "DayRange":
        return DayRange(self.first - margin, self.last + margin)

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"


def merged(ranges: Iterable[DayRange]) -> list[DayRange]:
    """The same days, in order, as the fewest ranges."""
    result: list[DayRange] = []
    for day_range in sorted(day_range for day_range in ranges if not day_range.is_empty):
        if result and day_range.first <= result[-1].last + DAY:
            result[-1] = DayRange(result[-1].first, max(result[-1].last, day_range.last))
        else:
            result.append(day_range)
    return result


def gaps(whole: DayRange, covered: Iterable[DayRange]) -> list[DayRange]:
    """The days of `whole` that are not covered."""
    found, first = [], whole.first
    for day_range in merged(day_range.within(whole) for day_range in covered):
        found.append(DayRange(first, day_range.first - DAY))
        first = day_range.last + DAY
    return merged([*found, DayRange(first, whole.last)])


def bridged(ranges: Iterable[DayRange], whole: DayRange, years: int) -> list[DayRange]:
    """One range for all that fall in the same piece of `whole`, so that scattered days cost one request."""
    days = merged(ranges)
    pieces = (merged(day_range.within(piece) for day_range in days) for piece in by_years(whole, years))
    return merged(DayRange(parts[0].first, parts[-1].last) for parts in pieces if parts)


def by_years(day_range: DayRange, years: int) -> Iterator[DayRange]:
    """The range in pieces of at most so many calendar years."""
    for year in range(day_range.first.year, day_range.last.year + 1, years):
        yield day_range.within(DayRange(date(year, 1, 1), date(year + years - 1, 12, 31)))
