"""Quarters that were not filed, from two year-to-date figures that are on the same basis.

A year is reprinted for two more years and its nine months for one, so their newest values often are not: after a
spin-off, Abbott's would give a fourth quarter of 2011 with a negative revenue.

A filing changes an earlier figure in one of two ways. It *corrects* a period of its own year, as a 10-Q/A does, and
then the year's other quarters stand. Or it *recasts* last year's, which shows that it counts in a new way, and then any
figure that was printed before it may be on the old basis.

A *print* is one filing's value for one period. Of the two figures that are subtracted, *long* is the one with a quarter
more than *short*: the year and its nine months give the fourth quarter.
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

_FlowKey = tuple[str, date | None, int]  # An item, the first day of its period, and the quarters in that period.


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
    """Keeps each flow's last print for each period, and subtracts them. `note` takes the reports in order."""

    def __init__(self) -> None:
        self._prints: dict[_FlowKey, _Print] = {}
        self._first_values: dict[_FlowKey, float] = {}
        self._changes: dict[str, list[_Change]] = defaultdict(list)  # By item.
        self._subtracted: dict[_FlowKey, _Operands] = {}  # By the longer figure: both values, when last subtracted.
        self._to_subtract: dict[_FlowKey, None] = {}  # The longer figures of the pairs that have a new print, in order.

    def note(self, report: Report) -> None:
        for column in report.flows:
            for item in column.formulas:
                if item in _FLOWS:
                    self._note_print(item, column, report)

    def new_quarters(self) -> Iterator[Quarter]:
        """The subtracted quarters that the reports since the last call make known, or change."""
        keys, self._to_subtract = self._to_subtract, {}
        for key in keys:
            item, start, quarters = key
            long = self._prints[key]
            short = self._running_total(item, start, quarters - 1)
            if short is None or (long.value, short.value) == self._subtracted.get(key):
                continue
            quarter = _subtract(item, long, short)
            if quarter and self._are_on_one_basis(key, long, short, slack=MATERIAL * abs(quarter.value)):
                self._subtracted[key] = _Operands(long.value, short.value)
                yield quarter

    def _note_print(self, item: str, column: ReportColumn, report: Report) -> None:
        """Keep a column's value as its period's last print, and queue the subtractions that it takes part in."""
        start, quarters, filed_on = column.year_start, column.quarters, report.filing.filed_on
        key = (item, start, quarters)
        value, formula = column.values[item], column.formulas[item]
        last = self._prints.get(key)
        if last and formula.tier > last.formula.tier:
            return  # A lower tier never replaces a higher one.
        if last and last.value != value and last.report.currency == report.currency:
            self._note_change(item, last, column, report)

        first_value = self._first_values.setdefault(key, value)
        moved = (value - first_value) / quarters if last else None
        unchanged_since = last.unchanged_since if last and last.value == value else filed_on
        self._prints[key] = _Print(value, formula, column, quarters, report, unchanged_since, moved)

        if quarters > 1:
            self._to_subtract[key] = None
        longer = (item, start, quarters + 1)
        if longer in self._prints:
            self._to_subtract[longer] = None

    def _note_change(self, item: str, last: _Print, column: ReportColumn, report: Report) -> None:
        """Record that a report gives a period a new value, as a correction or as a recast."""
        is_correction = column.formulas[item] == last.formula and _is_of_own_year(column, report)
        per_quarter = (column.values[item] - last.value) / column.quarters
        self._changes[item].append(_Change(report.filing.filed_on, column.end, per_quarter, is_correction))
        if is_correction and _is_amendment(report):
            self._subtract_its_year_again(item, column.end)

    def _subtract_its_year_again(self, item: str, day: date) -> None:
        """Queue the fourth quarter of the fiscal year that has `day` in it, since an amendment has changed
        that year.
        """
        for key, printed in self._prints.items():
            own_item, start, quarters = key
            if (own_item, quarters) == (item, YEAR) and start and start < day < printed.column.end:
                self._to_subtract[key] = None

    def _running_total(self, item: str, start: date | None, quarters: int) -> _Print | None:
        """The total of a year's first quarters: as printed, or added up where that print is missing or out of date.

        A 10-Q/A that cuts the second quarter by 40 leaves the nine months 40 too high, since it does not print them.
        """
        printed = self._prints.get((item, start, quarters))
        if quarters == 1 or (printed and not self._is_out_of_date(item, printed)):
            return printed
        before = self._running_total(item, start, quarters - 1)
        if before is None:
            return printed
        last_quarter = self._prints.get((item, before.column.end + DAY, 1))
        if last_quarter is None:
            return printed
        return self._add_up(item, before, last_quarter) or printed

    def _is_out_of_date(self, item: str, total: _Print) -> bool:
        """Whether one of a total's quarters has been corrected since the total was printed."""
        return any(
            change.is_correction and change.filed_on > total.filed_on and _is_within(change, total)
            for change in self._changes[item]
        )

    def _add_up(self, item: str, before: _Print, last_quarter: _Print) -> _Print | None:
        """A running total with one more quarter, or None unless both have one formula and currency, and are on one
        basis.
        """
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

    def _are_on_one_basis(self, key: _FlowKey, long: _Print, short: _Print, slack: float) -> bool:
        """Whether two prints count in the same way, so that their difference is a real quarter.

        A change of basis that could move that quarter by no more than `slack` is let pass.
        """
        item, _, _ = key
        if long.report is short.report:
            return True
        if last := self._subtracted.get(key):
            # The pair was on one basis when it was last subtracted, so only what has changed since then matters.
            if _have_moved_together(long, short, last, slack):
                return True
            return self._year_had_the_correction(item, long, short, last)
        if long.filed_on >= short.filed_on:
            # The usual order, as when the annual report follows the nine months.
            had_its_value_before = long.unchanged_since < short.filed_on
            return had_its_value_before or self._change_of_basis(item, short, long) * short.quarters <= slack
        if short.moved is None:
            # The shorter figure is new, as when a company's first 10-Q gives last year's nine months.
            return self._change_of_basis(item, long, short) * short.quarters <= slack
        # The shorter figure is a reprint. It must have kept its value, or have followed a recast in the longer one's
        # filing.
        has_kept_its_value = abs(short.moved) * short.quarters <= slack
        return has_kept_its_value or _are_alike(short.moved, self._largest_recast(item, long.filed_on))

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
        new_fourth, old_fourth = year.value - short.value, last.long - last.short
        return abs(new_fourth - third) < abs(old_fourth - third)

    def _change_of_basis(self, item: str, earlier: _Print, later: _Print, but_not_in: _Print | None = None) -> float:
        """The most by which the filings between two prints may have moved each quarter. Zero or less means not at all.

        Corrections to the periods within `but_not_in` do not count, since that total has them already.
        """
        moves = []
        for change in self._changes[item]:
            is_between = earlier.filed_on < change.filed_on <= later.filed_on
            if is_between and not (but_not_in and change.is_correction and _is_within(change, but_not_in)):
                moves.append(abs(change.per_quarter))
        if not moves:
            return 0
        # A company that sells a business recasts last year's figures in four filings in a row. So a recast is nothing
        # new if the filing of the earlier print had made one like it.
        already_known = abs(self._largest_recast(item, earlier.filed_on)) / ALIKE
        return max(moves) - already_known

    def _largest_recast(self, item: str, filed_on: date) -> float:
        """The most that a day's filings recast an earlier period, for each quarter of that period."""
        recasts = (each for each in self._changes[item] if each.filed_on == filed_on and not each.is_correction)
        return max((recast.per_quarter for recast in recasts), key=abs, default=0)


def _is_amendment(report: Report) -> bool:
    return report.filing.form.endswith("/A")


def _is_of_own_year(column: ReportColumn, report: Report) -> bool:
    """Whether a column is of the year that its report is about, and not last year's comparative."""
    # An amendment can be filed years late, so it goes by its own latest period, and not by its date.
    reports_until = max(each.end for each in report.flows) if _is_amendment(report) else report.filing.filed_on
    return reports_until - column.end < UNDER_A_YEAR


def _is_within(change: _Change, total: _Print) -> bool:
    """Whether a change is to a period that ends within a total's period."""
    return total.column.start is not None and total.column.start < change.end <= total.column.end


def _subtract(item: str, long: _Print, short: _Print) -> Quarter | None:
    """The quarter by which one figure is longer than another.

    It is None unless the two are of one thing and a quarter apart, or where it would be a negative revenue or expense.
    """
    first_day = short.column.end + DAY
    if long.report.currency != short.report.currency or quarters_in(first_day, long.column.end) != 1:
        return None
    value, formula = _difference(long, short)
    if value is None or (value < 0 and (BY_NAME[item].is_never_negative or item == "revenue")):
        return None
    later = max(long, short, key=lambda each: each.filed_on)
    return Quarter(item, first_day, long.column.end, value, formula, later.report)


def _difference(long: _Print, short: _Print) -> tuple[float | None, Formula]:
    """One figure less another, and the formula that the result is of. The value is None where they are two things.

    Filers change concepts between filings. If both filings can fill one formula, that is used for both. If not, two
    formulas of one tier are taken to name the same thing.
    """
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
    """A print's value by another formula, or None if that gives something else, such as only a part of it."""
    value = printed.value if formula == printed.formula else evaluate(formula, printed.column.values)
    return value if value is not None and abs(value - printed.value) <= MATERIAL * abs(printed.value) else None


def _have_moved_together(long: _Print, short: _Print, last: _Operands, slack: float) -> bool:
    """Whether two figures that were on one basis when they were last subtracted are on one again."""
    long_moved, short_moved = long.value - last.long, short.value - last.short
    if not long_moved:
        # The longer figure stands if it was printed again after the shorter one had changed.
        return long.filed_on >= short.filed_on
    if not short_moved:
        # The longer figure alone has changed. Either that mends a slip of its sign, or it catches up with a recast that
        # the shorter one already had.
        is_sign_mended = long.value == -last.long
        is_first_move = long.moved == long_moved / long.quarters
        follows_the_shorter = is_first_move and _are_alike(long.moved or 0, short.moved or 0)
        return is_sign_mended or follows_the_shorter
    is_one_recast = _are_alike(long_moved / long.quarters, short_moved / short.quarters)
    return is_one_recast or max(abs(long_moved), abs(short_moved)) <= slack


def _are_alike(one: float, other: float) -> bool:
    """Whether two changes have one sign and a similar size, as the effects of one recast on two periods have."""
    return one * other > 0 and ALIKE <= one / other <= 1 / ALIKE
