"""Which of a filer's periods are quarters and fiscal years.

The SEC's fields `fy` and `fp` do not say, since they describe a fact's filing, and not the fact.
"""

from collections.abc import Iterable
from datetime import date, timedelta

from tickerbook.filings.rules.facts import ANNUAL_FORMS, Filing, Period, base_form

DAY = timedelta(days=1)
YEAR = 4  # In quarters.
SHORTEST_STUB = 28  # Days. The shortest period of an annual report that we take for a fiscal one.
EARLIEST = date(1990, 1, 1)  # An earlier day is a slip of the year.
# The days in one to four quarters. A retailer's quarter has 12 to 17 weeks, and its year 52 or 53.
_LENGTHS = {1: range(77, 121), 2: range(160, 204), 3: range(245, 291), YEAR: range(350, 381)}
_QUARTERS = {days: quarters for quarters, lengths in _LENGTHS.items() for days in lengths}
# How far two filings can differ on the day on which one period began, the nearest first.
_SLIPS = [timedelta(days=days) for days in (0, -1, 1, -2, 2, -3, 3)]


def quarters_in(start: date, end: date) -> int | None:
    """How many quarters a period is, or None if it is no whole number of them."""
    return _QUARTERS.get((end - start).days + 1)


class FiscalCalendar:
    """What the filings so far have shown of a filer's periods."""

    def __init__(self) -> None:
        self.ends: set[date] = set()
        self.year_ends: set[date] = set()
        self._starts: set[date] = set()

    def learn(self, filing: Filing, periods: Iterable[Period]) -> dict[Period, int]:
        """Note the days on which a filing's periods end, and return how many quarters each of them has.

        Only periods of one to three quarters and fiscal years are returned.
        """
        lengths: dict[Period, int] = {}
        for start, end in periods:
            if start is None or not EARLIEST <= start < end <= filing.filed_on:
                continue
            quarters = quarters_in(start, end)
            if not quarters and base_form(filing.form) in ANNUAL_FORMS and (end - start).days >= SHORTEST_STUB:
                self.ends.add(end)  # A first year, or the stub before a new year end, has a balance sheet too.
            if quarters and (quarters < YEAR or self._is_fiscal_year(filing, end)):
                lengths[start, end] = quarters
                self.ends.update((start - DAY, end))
                if quarters == YEAR:
                    self.year_ends.update((start - DAY, end))
        return lengths

    def note_year_end(self, day: date) -> None:
        self.ends.add(day)
        self.year_ends.add(day)

    def same_start(self, start: date) -> date:
        """A period's first day as earlier filings gave it, if that is within a few days of `start`.

        One filing can begin a year on the last day of the year before, and the next on the day after.
        """
        known = next((start + slip for slip in _SLIPS if start + slip in self._starts), start)
        self._starts.add(known)
        return known

    def _is_fiscal_year(self, filing: Filing, end: date) -> bool:
        """Whether the twelve months to `end` are a fiscal year. Amazon's quarterly reports give the last twelve too."""
        if base_form(filing.form) in ANNUAL_FORMS or end in self.year_ends:
            return True
        if filing.form.startswith("10-Q"):
            return False
        return not self.year_ends or any(_is_anniversary(end, known) for known in self.year_ends)


def _is_anniversary(day: date, other: date) -> bool:
    """Whether two days are whole years apart, give or take ten days: a year of 52 or 53 weeks ends on varying dates."""
    days_past = (day - other).days % 365.25
    return min(days_past, 365.25 - days_past) <= 10
