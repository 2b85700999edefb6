"""What one answer changes: the values that it brings, those that it withdraws, and what is too implausible to land."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.plausibility import Present, implausible_values
from tickerbook.rates.rules.rows import Rate, Series

# An answer that lacks more of one series' stored values is likelier faulty than a correction.
MOST_WITHDRAWN = 5


class HeldValue(NamedTuple):
    series: Series
    business_date: date
    why: str


class News(NamedTuple):
    rows: list[Rate]  # New or changed.
    withdrawn: list[tuple[Series, date]]
    held: list[HeldValue]


def news_of(
    declaration: DatasetDeclaration, rows: Sequence[Rate], present: Present, asked: DayRange, *, is_waived: bool = False
) -> News:
    """`present` has the stored values of the series that the answer speaks for, from some days before `asked`."""
    by_series: dict[Series, list[Rate]] = defaultdict(list)
    for row in sorted(rows, key=attrgetter("business_date")):
        by_series[row.series].append(row)
    news = News([], [], [])
    for series, of_series in by_series.items():
        stored = present.get(series, {})
        doubted = (
            {} if is_waived else {r.business_date: why for r, why in implausible_values(declaration, of_series, stored)}
        )
        news.held.extend(HeldValue(series, day, why) for day, why in doubted.items())
        fresh = (row for row in of_series if not stored or stored.get(row.business_date) != row.figures)
        news.rows.extend(row for row in fresh if row.business_date not in doubted)
    subject_days = {(row.series.subject, row.business_date) for row in rows} if present else set()
    for series, stored in present.items():
        answered = {row.business_date for row in by_series.get(series, ())}
        lacking = sorted(day for day in stored if asked.holds(day) and day not in answered)
        gone = [day for day in lacking if (series.subject, day) in subject_days or _is_skipped(day, answered, lacking)]
        if is_waived or len(gone) <= MOST_WITHDRAWN:
            news.withdrawn.extend((series, day) for day in gone)
        else:
            news.held.extend(HeldValue(series, day, "the publisher no longer has the stored value") for day in gone)
    return news


def _is_skipped(day: date, answered: Collection[date], lacking: Sequence[date]) -> bool:
    """Whether the answer passes over a day, and has not just stopped short. It may lack its one newest day."""
    if not answered or day < min(answered):
        return False
    return day < max(answered) or sum(other > max(answered) for other in lacking) == 1
