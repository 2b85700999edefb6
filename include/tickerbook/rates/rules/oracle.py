"""Published figures against what the stored fixings, or a second source, say they should be."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from tickerbook.rates.rules.calendars import DAY, Calendar
from tickerbook.rates.rules.compounding import INDEX_PLACES, Family, Growth, rounded
from tickerbook.rates.rules.day_ranges import DayRange

ValuesByDay = Mapping[date, Decimal]

# Two levels, each rounded to eight places.
STEP_TOLERANCE = Decimal("1.01e-8")

MISMATCH = "rate_mismatch"  # The kind of its issue.


class Mismatch(NamedTuple):
    day: date
    found: Decimal | None  # None for a fixing that is missing.
    expected: Decimal | None
    days: int = 1  # One wrong fixing spoils many days in a row, and is reported once.
    fixings: tuple[date, ...] = ()  # The days whose fixings the index contradicts.


@dataclass
class Check:
    name: str
    dataset: str
    checked: int = 0
    matched: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)
    _in_mismatch: bool = False

    def count(
        self,
        day: date,
        found: Decimal | None,
        expected: Decimal | None,
        *,
        is_new: bool = False,
        is_in_hole: bool = False,
    ) -> None:
        """Count one day. A mismatch right after another joins it, unless it `is_new`.

        A figure computed across a missing fixing `is_in_hole`. It matches only by chance, which ends no mismatch.
        """
        is_match = found is not None and found == expected
        self.checked += 1
        if is_match:
            self.matched += 1
        elif self._in_mismatch and not is_new:
            self.mismatches[-1] = self.mismatches[-1]._replace(days=self.mismatches[-1].days + 1)
        else:
            self.mismatches.append(Mismatch(day, found, expected))
        self._in_mismatch = not is_match or (is_in_hole and self._in_mismatch)


def check_family(
    family: Family, stored: Mapping[str, ValuesByDay], calendar: Calendar, covered: Sequence[DayRange]
) -> list[Check]:
    """Check the fixings, the index and each average, within each stretch of days that has been read."""
    checks = {name: Check(name, family.dataset) for name in (family.rate, family.index, *family.averages)}
    for day_range in covered:
        since_base = day_range._replace(first=max(day_range.first, family.base_day))
        if not (fixings := _within(stored[family.rate], since_base)):
            continue
        growth = Growth(fixings, calendar.shift(max(fixings), 1), family.days_a_year)
        reach = DayRange(growth.first, growth.until)
        levels = _within(stored[family.index], reach)
        days = _days_with_a_fixing(family, stored, calendar, since_base)
        for day in days:
            checks[family.rate].count(day, fixings.get(day), fixings.get(day))
        missing = [day for day in days if day not in fixings]
        _check_index(checks[family.index], family, growth, levels, missing)
        _blame_fixings(checks[family.index], growth, levels, list(fixings), missing)
        closures = frozenset(calendar.open_days(days[0], days[-1])) - set(days)
        observed = replace(calendar, also_closed=closures, also_open=frozenset(days))
        for name, window_start in family.averages.items():
            for day, average in _within(stored[name], reach).items():
                if (start := window_start(day, observed)) >= growth.first:
                    checks[name].count(
                        day, average, growth.average(start, day), is_in_hole=_any_between(missing, start, day)
                    )
    return list(checks.values())


def compare_sources(name: str, dataset: str, pairs: Iterable[tuple[date, Decimal, Decimal]]) -> Check:
    check = Check(name, dataset)
    for day, found, expected in pairs:
        check.count(day, found, expected)
    return check


def _within(values: ValuesByDay, day_range: DayRange) -> dict[date, Decimal]:
    return {day: value for day, value in sorted(values.items()) if day_range.holds(day)}


def _days_with_a_fixing(
    family: Family, stored: Mapping[str, ValuesByDay], calendar: Calendar, day_range: DayRange
) -> list[date]:
    """The index shows which days were open, unplanned closures included. Before it starts, the calendar must."""
    fixings, levels = list(_within(stored[family.rate], day_range)), list(_within(stored[family.index], day_range))
    first = family.base_day if day_range.holds(family.base_day) else fixings[0]
    early = calendar.open_days(first, levels[0] - DAY) if levels else []
    return sorted({*fixings, *early, *levels[:-1]})  # The newest level runs a day ahead of the fixings.


def _check_index(check: Check, family: Family, growth: Growth, levels: ValuesByDay, missing: Sequence[date]) -> None:
    """Exactly, from the base, where the fixings reach it. Otherwise each level from the one before."""
    before, was_step_wrong = date.max, False
    for day, level, stepped in _steps(growth, levels):
        is_in_hole = _any_between(missing, before, day)
        is_step_wrong = stepped is not None and abs(level - stepped) > STEP_TOLERANCE
        if growth.first == family.base_day:
            carried = growth.level(family.base_day, family.base_level, day)
            # In a hole, the level can drift off before any one step is out of tolerance.
            is_new = is_step_wrong and not was_step_wrong and not is_in_hole
            check.count(day, level, rounded(carried, INDEX_PLACES), is_new=is_new, is_in_hole=is_in_hole)
        elif stepped is not None:
            check.count(day, level, rounded(stepped, INDEX_PLACES) if is_step_wrong else level, is_in_hole=is_in_hole)
        before, was_step_wrong = day, is_step_wrong or (is_in_hole and was_step_wrong)


def _blame_fixings(
    check: Check, growth: Growth, levels: ValuesByDay, fixings: Sequence[date], missing: Sequence[date]
) -> None:
    """A wrong step from one level to the next blames its fixings, unless a step across one of the two is right."""
    days = list(levels)

    def is_right(start: int, end: int) -> bool:
        if start < 0 or end >= len(days):
            return False
        carried = growth.level(days[start], levels[days[start]], days[end])
        return abs(levels[days[end]] - carried) <= STEP_TOLERANCE

    for end in range(1, len(days)) if check.mismatches else ():
        ranges = ((end - 1, end), (end - 1, end + 1), (end - 2, end))
        begun = [place for place, mismatch in enumerate(check.mismatches) if mismatch.day <= days[end]]
        if (
            begun
            and not any(is_right(*day_range) for day_range in ranges)
            and not _any_between(missing, *days[end - 1 : end + 1])
        ):
            blamed = fixings[bisect_left(fixings, days[end - 1]) : bisect_left(fixings, days[end])]
            mismatch = check.mismatches[begun[-1]]
            check.mismatches[begun[-1]] = mismatch._replace(fixings=(*mismatch.fixings, *blamed))


def _any_between(days: Sequence[date], start: date, end: date) -> bool:
    return bisect_left(days, start) < bisect_left(days, end)


def _steps(growth: Growth, levels: ValuesByDay) -> Iterator[tuple[date, Decimal, Decimal | None]]:
    before = None
    for day, level in levels.items():
        yield day, level, growth.level(before, levels[before], day) if before else None
        before = day
