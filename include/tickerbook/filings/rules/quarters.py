"""Quarters that were not filed, from two year-to-date figures that are on the same basis.

A year is reprinted for two more years and its nine months for one, so their newest values often are not: after a
spin-off, Abbott's would give a fourth quarter of 2011 with a negative revenue.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from tickerbook.filings.rules.formulas import BY_NAME, Formula, evaluate
from tickerbook.filings.rules.periods import DAY, YEAR, quarters_in
from tickerbook.filings.rules.reports import Report, ReportColumn

# A change of basis that could move the quarter by less than this share of it is no reason to go without.
MATERIAL = 0.05
# Two changes of one sign are one recast if the smaller, by the quarter, is at least this share of the larger.
ALIKE = 1 / 3

Key = tuple[str, date | None, int]  # An item, the start of its period, and the quarters in that.


@dataclass(slots=True)
class _Print:
    """A figure as it was last printed."""

    value: float
    formula: Formula
    column: ReportColumn
    quarters: int
    report: Report
    moved: float | None  # From its first print, for each of its quarters. None where this is the first.
    recasts: dict[str, float]  # By item, the most that its filing changed an earlier period, for each quarter of that.


class Quarter(NamedTuple):
    item: str
    start: date
    end: date
    value: float
    formula: Formula
    report: Report  # The later of the two.


class YearToDate:
    def __init__(self) -> None:
        self._prints: dict[Key, _Print] = {}
        self._first: dict[Key, float] = {}
        self._used: dict[Key, tuple[float, float]] = {}  # By the longer figure: both values, when last subtracted.
        self._touched: dict[Key, None] = {}

    def note(self, report: Report) -> None:
        prints, touched = self._prints, self._touched
        recasts: dict[str, float] = {}
        for column in report.flows:
            start, quarters = column.year_start, column.quarters
            for item, formula in column.formulas.items():
                if item not in _FLOWS:
                    continue
                key, value = (item, start, quarters), column.values[item]
                if (last := prints.get(key)) and formula.tier > last.formula.tier:
                    continue
                if last and last.value != value and last.report.currency == report.currency:
                    recasts[item] = max(recasts.get(item, 0), (value - last.value) / quarters, key=abs)
                moved = (value - self._first[key]) / quarters if last else None
                self._first.setdefault(key, value)
                prints[key] = _Print(value, formula, column, quarters, report, moved, recasts)
                if quarters > 1:
                    touched[key] = None
                if quarters < YEAR and (longer := (item, start, quarters + 1)) in prints:
                    touched[longer] = None

    def new_quarters(self) -> Iterator[Quarter]:
        """Those that the reports since the last call make known, or change."""
        touched, self._touched = self._touched, {}
        for key in touched:
            item, start, quarters = key
            long = self._prints[key]
            short = self._prints.get((item, start, quarters - 1)) or self._sum_of_quarters(item, start, quarters - 1)
            if short is None or (values := (long.value, short.value)) == self._used.get(key):
                continue
            first_day = short.column.end + DAY
            if long.report.currency != short.report.currency or quarters_in(first_day, long.column.end) != 1:
                continue
            value, formula = _difference(long, short)
            if value is None or (value < 0 and (BY_NAME[item].is_never_negative or item == "revenue")):
                continue
            if _are_on_one_basis(item, long, short, self._used.get(key), MATERIAL * abs(value)):
                self._used[key] = values
                later = max(long.report, short.report, key=lambda report: report.filing.filed_on)
                yield Quarter(item, first_day, long.column.end, value, formula, later)

    def _sum_of_quarters(self, item: str, start: date | None, quarters: int) -> _Print | None:
        """Some filers tag each quarter, and not their running total."""
        parts: list[_Print] = []
        while len(parts) < quarters:
            part = self._prints.get((item, start, 1))
            if part is None or (
                parts and (part.formula, part.report.currency) != (parts[0].formula, parts[0].report.currency)
            ):
                return None
            parts.append(part)
            start = part.column.end + DAY
        last = parts[-1]
        return replace(last, value=sum(part.value for part in parts), quarters=quarters)


_FLOWS = frozenset(name for name, item in BY_NAME.items() if item.kind == "flow")


def _difference(long: _Print, short: _Print) -> tuple[float | None, Formula]:
    """By one formula where both filings can fill it. Two of one tier are two names for the same thing."""
    if long.formula != short.formula:
        for formula in (long.formula, short.formula):
            whole, part = _read_as(formula, long), _read_as(formula, short)
            if whole is not None and part is not None:
                return round(whole - part, 6), formula
        are_two_things = any(
            evaluate(one.formula, other.column.values) for one, other in ((long, short), (short, long))
        )
        if long.formula.tier != short.formula.tier or are_two_things:
            return None, long.formula
    return round(long.value - short.value, 6), long.formula


def _read_as(formula: Formula, printed: _Print) -> float | None:
    """The figure by another formula, unless that gives something else, such as only a part of it."""
    value = printed.value if formula == printed.formula else evaluate(formula, printed.column.values)
    return value if value is not None and abs(value - printed.value) <= MATERIAL * abs(printed.value) else None


def _are_on_one_basis(item: str, long: _Print, short: _Print, used: tuple[float, float] | None, slack: float) -> bool:
    if long.report is short.report:
        return True
    long_day, short_day = long.report.filing.filed_on, short.report.filing.filed_on
    if used is None:
        return _first_subtraction_holds(item, long, short, slack)
    long_moved, short_moved = long.value - used[0], short.value - used[1]
    if not long_moved:
        return long_day >= short_day  # The longer figure was printed again after the change, and stood.
    if not short_moved:
        # A slip of the sign is mended, or the longer figure follows at last where the shorter one has gone before.
        is_first_move = long.moved == long_moved / long.quarters
        return long.value == -used[0] or (is_first_move and _are_alike(long.moved or 0, short.moved or 0))
    return (
        _are_alike(long_moved / long.quarters, short_moved / short.quarters)
        or max(abs(long_moved), abs(short_moved)) <= slack
    )


def _are_alike(one: float, other: float) -> bool:
    return one * other > 0 and ALIKE <= one / other <= 1 / ALIKE


def _first_subtraction_holds(item: str, long: _Print, short: _Print, slack: float) -> bool:
    """A filing that recasts last year's figures is on a new basis, unless the filing before it had done the same."""
    earlier, later = sorted((short, long), key=lambda each: each.report.filing.filed_on)
    if later is short and short.moved is not None:
        # It is a comparative by now. It stood, or it has followed the recast that the longer one's filing began.
        return abs(short.moved) * short.quarters <= slack or _are_alike(short.moved, long.recasts.get(item, 0))
    unexplained = abs(later.recasts.get(item, 0)) - abs(earlier.recasts.get(item, 0)) / ALIKE
    return unexplained * short.quarters <= slack
