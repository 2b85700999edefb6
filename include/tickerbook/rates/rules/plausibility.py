"""Which of an answer's values can be believed, beside those that are stored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from statistics import median_low
from typing import Any

from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.polling import REREAD
from tickerbook.rates.rules.rows import Rate, Series

Present = Mapping[Series, Mapping[date, tuple[Any, ...]]]  # The figures of each stored value. The value comes first.

# In percentage points. SOFR rose by 2.82 on 2019-09-17, and the 3-month yield fell from 0.84 to 0.03 on 2008-09-17.
LARGEST_JUMP, SMALL_JUMP, LARGEST_MULTIPLE = Decimal("3.5"), Decimal("0.9"), 20
LARGEST_INDEX_MOVE = Decimal("0.1")
FEWEST_TO_SHOW_A_SLIDE = 10


def implausible_values(
    declaration: DatasetDeclaration, rows: Sequence[Rate], present: Mapping[date, tuple[Any, ...]]
) -> Iterator[tuple[Rate, str]]:
    """One series' implausible rows, each with the reason. `rows` are oldest first.

    A value is held to the last one that was believed. A revision may instead be near the value that it replaces.
    """
    earlier = [day for day in present if day < rows[0].business_date]
    last_day, last = (max(earlier), present[max(earlier)][0]) if earlier else (date.min, None)
    for position, row in enumerate(rows):
        day, stored = row.business_date, present.get(row.business_date)
        usual = [*(stored[:1] if stored else ()), *([last] if day - last_day <= REREAD else ())]
        is_unchanged = stored and stored[0] == row.value
        why = (
            None if is_unchanged else _why_implausible(declaration, row, usual or _ahead(rows[position : position + 5]))
        )
        if why:
            yield row, why
        if stored or not why:
            last_day, last = day, stored[0] if stored and why else row.value


def looks_slid(declaration: DatasetDeclaration, rows: Sequence[Rate], present: Present) -> str | None:
    """Why a curve's values seem to stand under the wrong tenors. A slide leaves some series without any."""
    points = [row for row in rows if row.series.tenor]
    answered: dict[date, set[Series]] = defaultdict(set)
    early = {}
    for series, day, *_ in points:
        answered[day].add(series)
        if day < declaration.quoted_since.get(series.tenor or "", day):
            early[day] = series.tenor
    for day, tenor in early.items():
        quoted = {each for each, since in declaration.quoted_since.items() if since <= day}
        if blank := quoted - {series.tenor for series in answered[day]}:
            return f"on {day} it has a value for {tenor}, which was not yet quoted, and none for {min(blank)}"
    compared, differing = _compare_with_stored(points, present)
    if compared >= FEWEST_TO_SHOW_A_SLIDE and 2 * differing > compared:
        for series, days in present.items():
            if series.tenor and any(day in answered and series not in answered[day] for day in days):
                return f"it changes {differing:,} of {compared:,} stored values, and lacks {series}"
    return None


def _compare_with_stored(rows: Sequence[Rate], present: Present) -> tuple[int, int]:
    """How many of the rows have a stored value, and how many of those differ from it."""
    compared = differing = 0
    for series, day, value, *_ in rows:
        if stored := present.get(series, {}).get(day):
            compared += 1
            if stored[0] != value:
                differing += 1
    return compared, differing


def _ahead(rows: Sequence[Rate]) -> list[Decimal]:
    """With nothing before it, a value is held to the middle one of the days from it on."""
    near = [row.value for row in rows if row.business_date - rows[0].business_date <= REREAD]
    return [median_low(near)] if len(near) > 2 else []


def _is_jump(row: Rate, usual: Decimal, point: int) -> bool:
    jump = abs(row.value - usual)
    if row.unit == "index":
        return jump > abs(usual) * LARGEST_INDEX_MOVE
    if jump < SMALL_JUMP * point:
        return False
    smaller, larger = sorted((abs(row.value), abs(usual)))
    return jump > LARGEST_JUMP * point or larger >= smaller * LARGEST_MULTIPLE


def _why_implausible(declaration: DatasetDeclaration, row: Rate, usual: Sequence[Decimal]) -> str | None:
    day, value, tenor = row.business_date, row.value, row.series.tenor
    if day.weekday() > 4:
        return f"{value} is for a {'Saturday' if day.weekday() == 5 else 'Sunday'}"
    if tenor and day < declaration.quoted_since.get(tenor, day):
        return f"{value} is from before it was first quoted"
    point = 100 if row.unit == "basis_points" else 1
    if row.unit != "index" and abs(value) > declaration.highest_percent * point:
        return f"{value} is beyond {declaration.highest_percent}%"
    if usual and all(_is_jump(row, each, point) for each in usual):
        return f"{value} is far from {usual[0]}"
    traded = [] if tenor else [rate for rate in row.percentiles if rate is not None]
    if traded and not min(traded) - point <= value <= max(traded) + point:
        return f"{value} is far from its own percentiles, {min(traded)} to {max(traded)}"
    return None
