"""Quarters that were not filed, from two year-to-date figures that are on the same basis.

A year is reprinted for two more years and its nine months for one, so their newest values often are not: after a
spin-off, Abbott's would give a fourth quarter of 2011 with a negative revenue.

A filing changes an earlier figure in one of two ways. It *corrects* a period of its own year, as a 10-Q/A does, and
then the year's other quarters stand. Or it *recasts* last year's, which shows that it counts in a new way, and then any
figure that was printed before it may be on the old basis.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.filings.rules.formulas import BY_NAME, Formula, evaluate
from tickerbook.filings.rules.periods import DAY, YEAR, quarters_in
from tickerbook.filings.rules.reports import Report, ReportColumn

# A change of basis that could move the quarter by less than this share of it is no reason to go without.
MATERIAL = 0.05
# Two changes of one sign are one recast if the smaller, by the quarter, is at least this share of the larger.
ALIKE = 1 / 3
UNDER_A_YEAR = timedelta(days=350)

_FLOWS = frozenset(name for name, item in BY_NAME.items() if item.kind == "flow")

Key = tuple[str, date | None, int]  # An item, the start of its period, and the quarters in that.


@dataclass(slots=True)
class _Print:
    """A figure as it was last printed."""

    value: float
    formula: Formula
    column: ReportColumn
    quarters: int
    report: Report
    unchanged_since: date  # The filing date of the first print with this value.
    moved: float | None  # From its first print, for each of its quarters. None where this is the first.

    @property
    def filed_on(self) -> date:
        return self.report.filing.filed_on


class _Change(NamedTuple):
    """A filing's new value for a period that had been printed before."""

    filed_on: date
    end: date  # Of the period.
    per_quarter: float
    is_correction: bool  # Otherwise it is a recast.


class _Operands(NamedTuple):
    long: float
    short: float


class Quarter(NamedTuple):
    item: str
    start: date
    end: date
    value: float
    formula: Formula
    report: Report  # The later of the two.


class YearToDate:
    """Each flow's last print for each period. `note` takes the reports in order."""

    def __init__(self) -> None:
        self._prints: dict[Key, _Print] = {}
        self._first_values: dict[Key, float] = {}
        self._changes: dict[str, list[_Change]] = defaultdict(list)  # By item.
        self._subtracted: dict[Key, _Operands] = {}  # By the longer figure: both values, when last subtracted.
        self._to_subtract: dict[Key, None] = {}  # The longer figures of the pairs that have a new print, in order.

    def note(self, report: Report) -> None:
        for column in report.flows:
            for item in column.formulas:
                if item in _FLOWS:
                    self._note_print(item, column, report)

    def new_quarters(self) -> Iterator[Quarter]:
        """Those that the reports since the last call make known, or change."""
        keys, self._to_subtract = self._to_subtract, {}
        for key in keys:
            item, start, quarters = key
            long, short = self._prints[key], self._running_total(item, start, quarters - 1)
            if short is None or (long.value, short.value) == self._subtracted.get(key):
                continue
            quarter = _subtract(item, long, short)
            if quarter and self._are_on_one_basis(key, long, short, slack=MATERIAL * abs(quarter.value)):
                self._subtracted[key] = _Operands(long.value, short.value)
                yield quarter

    def _note_print(self, item: str, column: ReportColumn, report: Report) -> None:
        start, quarters, filed_on = column.year_start, column.quarters, report.filing.filed_on
        key, value, formula = (item, start, quarters), column.values[item], column.formulas[item]
        last = self._prints.get(key)
        if last and formula.tier > last.formula.tier:
            return
        if last and last.value != value and last.report.currency == report.currency:
            is_correction = formula == last.formula and _is_of_own_year(column, report)
            self._changes[item].append(_Change(filed_on, column.end, (value - last.value) / quarters, is_correction))
            if is_correction and _is_amendment(report):
                self._subtract_its_year_again(item, column.end)
        first_value = self._first_values.setdefault(key, value)
        moved = (value - first_value) / quarters if last else None
        unchanged_since = last.unchanged_since if last and last.value == value else filed_on
        self._prints[key] = _Print(value, formula, column, quarters, report, unchanged_since, moved)
        if quarters > 1:
            self._to_subtract[key] = None
        if quarters < YEAR and (longer := (item, start, quarters + 1)) in self._prints:
            self._to_subtract[longer] = None

    def _subtract_its_year_again(self, item: str, day: date) -> None:
        for key, printed in self._prints.items():
            own_item, start, quarters = key
            if (own_item, quarters) == (item, YEAR) and start and start < day < printed.column.end:
                self._to_subtract[key] = None

    def _running_total(self, item: str, start: date | None, quarters: int) -> _Print | None:
        """The year's first quarters: as printed, or added up where that figure is missing or out of date.

        A 10-Q/A that cuts the second quarter by 40 leaves the nine months 40 too high, since it does not print them.
        """
        printed = self._prints.get((item, start, quarters))
        if quarters == 1 or (printed and not self._is_out_of_date(item, printed)):
            return printed
        before = self._running_total(item, start, quarters - 1)
        last_quarter = before and self._prints.get((item, before.column.end + DAY, 1))
        added_up = before and last_quarter and self._add_up(item, before, last_quarter)
        return added_up or printed

    def _is_out_of_date(self, item: str, total: _Print) -> bool:
        return any(
            change.is_correction and change.filed_on > total.filed_on and _is_within(change, total)
            for change in self._changes[item]
        )

    def _add_up(self, item: str, before: _Print, last_quarter: _Print) -> _Print | None:
        """A running total with one more quarter. None unless the two are of one thing, and on one basis."""
        if (before.formula, before.report.currency) != (last_quarter.formula, last_quarter.report.currency):
            return None
        earlier, later = sorted((before, last_quarter), key=lambda each: each.filed_on)
        total = replace(
            last_quarter,
            value=before.value + last_quarter.value,
            column=replace(last_quarter.column, start=before.column.start),
            quarters=before.quarters + 1,
            report=later.report,
        )
        is_mixed = self._change_of_basis(item, earlier, later, but_not_in=total) > MATERIAL * abs(last_quarter.value)
        return None if is_mixed else total

    def _are_on_one_basis(self, key: Key, long: _Print, short: _Print, slack: float) -> bool:
        item = key[0]
        if long.report is short.report:
            return True
        if last := self._subtracted.get(key):
            return _have_moved_together(long, short, last, slack) or self._year_had_the_correction(
                item, long, short, last
            )
        if long.filed_on >= short.filed_on:
            has_stood = long.unchanged_since < short.filed_on  # It was the same before the shorter one's last print.
            return has_stood or self._change_of_basis(item, short, long) * short.quarters <= slack
        if short.moved is None:
            return self._change_of_basis(item, long, short) * short.quarters <= slack
        # The shorter figure is a comparative by now. It stood, or it followed the recast in the longer one's filing.
        has_stood = abs(short.moved) * short.quarters <= slack
        return has_stood or _are_alike(short.moved, self._largest_recast(item, long.filed_on))

    def _year_had_the_correction(self, item: str, year: _Print, short: _Print, last: _Operands) -> bool:
        """Whether a 10-Q/A that comes after the annual report only catches up with it.

        The annual report may instead be wrong too, and be amended later. Its fourth quarter was then right as it was,
        so the new one is taken only if it is nearer to the third.
        """
        is_amended_since = _is_amendment(short.report) and self._is_out_of_date(item, year)
        if year.quarters != YEAR or year.value != last.long or not is_amended_since:
            return False
        half = self._running_total(item, year.column.start, 2)
        if half is None:
            return False
        third = short.value - half.value
        return abs(year.value - short.value - third) < abs(last.long - last.short - third)

    def _change_of_basis(self, item: str, earlier: _Print, later: _Print, but_not_in: _Print | None = None) -> float:
        """How far the filings between two prints may have moved each quarter. Corrections in `but_not_in` do not count.

        A company that sells a business recasts last year's figures in four filings in a row. So a recast is nothing new
        if the filing of the earlier print had made one like it.
        """
        since = [
            abs(change.per_quarter)
            for change in self._changes[item]
            if earlier.filed_on < change.filed_on <= later.filed_on
            and not (but_not_in and change.is_correction and _is_within(change, but_not_in))
        ]
        return max(since) - abs(self._largest_recast(item, earlier.filed_on)) / ALIKE if since else 0

    def _largest_recast(self, item: str, filed_on: date) -> float:
        """The most that a day's filings recast an earlier period, for each quarter of that period."""
        recasts = (each for each in self._changes[item] if each.filed_on == filed_on and not each.is_correction)
        return max((recast.per_quarter for recast in recasts), key=abs, default=0)


def _is_amendment(report: Report) -> bool:
    return report.filing.form.endswith("/A")


def _is_of_own_year(column: ReportColumn, report: Report) -> bool:
    """Whether a column is of the year that its report is about, and not last year's comparative."""
    reports_until = max(each.end for each in report.flows) if _is_amendment(report) else report.filing.filed_on
    return reports_until - column.end < UNDER_A_YEAR


def _is_within(change: _Change, total: _Print) -> bool:
    return total.column.start is not None and total.column.start < change.end <= total.column.end


def _subtract(item: str, long: _Print, short: _Print) -> Quarter | None:
    """None unless the two figures are of one thing, and a quarter apart."""
    first_day = short.column.end + DAY
    if long.report.currency != short.report.currency or quarters_in(first_day, long.column.end) != 1:
        return None
    value, formula = _difference(long, short)
    if value is None or (value < 0 and (BY_NAME[item].is_never_negative or item == "revenue")):
        return None
    later = max(long, short, key=lambda each: each.filed_on)
    return Quarter(item, first_day, long.column.end, value, formula, later.report)


def _difference(long: _Print, short: _Print) -> tuple[float | None, Formula]:
    """By one formula where both filings can fill it. Otherwise, two formulas of one tier name the same thing."""
    if long.formula != short.formula:
        for formula in (long.formula, short.formula):
            whole, part = _read_as(formula, long), _read_as(formula, short)
            if whole is not None and part is not None:
                return round(whole - part, 6), formula
        # One of the filings fills both formulas, with values that are far apart.
        are_two_things = evaluate(long.formula, short.column.values) or evaluate(short.formula, long.column.values)
        if long.formula.tier != short.formula.tier or are_two_things:
            return None, long.formula
    return round(long.value - short.value, 6), long.formula


def _read_as(formula: Formula, printed: _Print) -> float | None:
    """The figure by another formula, unless that gives something else, such as only a part of it."""
    value = printed.value if formula == printed.formula else evaluate(formula, printed.column.values)
    return value if value is not None and abs(value - printed.value) <= MATERIAL * abs(printed.value) else None


def _have_moved_together(long: _Print, short: _Print, last: _Operands, slack: float) -> bool:
    """Whether two figures that were on one basis when they were last subtracted are on one again."""
    long_moved, short_moved = long.value - last.long, short.value - last.short
    if not long_moved:
        # The longer figure stands if it was printed again after the shorter one had changed.
        return long.filed_on >= short.filed_on
    if not short_moved:
        is_sign_mended = long.value == -last.long
        is_first_move = long.moved == long_moved / long.quarters
        follows_the_shorter = is_first_move and _are_alike(long.moved or 0, short.moved or 0)
        return is_sign_mended or follows_the_shorter
    is_one_recast = _are_alike(long_moved / long.quarters, short_moved / short.quarters)
    return is_one_recast or max(abs(long_moved), abs(short_moved)) <= slack


def _are_alike(one: float, other: float) -> bool:
    return one * other > 0 and ALIKE <= one / other <= 1 / ALIKE
