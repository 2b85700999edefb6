"""Debt whose lines overlap or fall short, found by the totals that the same filing gives.

The facts do not say which line is inside which. McDonald's counts its commercial paper and current maturities as
long-term debt, and gives both in a note, so the three added up are 1.5 billion more than it owed at the end of 2025.
"""

from datetime import date, timedelta
from typing import Literal, NamedTuple

from tickerbook.filings.rules.formulas import ConceptValues, Formula, ceilings, is_near, readings
from tickerbook.filings.rules.mapping import DUE_IN_A_YEAR, OTHER_SHORT_TERM_DEBT
from tickerbook.filings.rules.periods import YEAR
from tickerbook.filings.rules.reports import Report, ReportColumn

DEBT, LONG, SHORT = "debt", "long_term_debt", "short_term_debt"
BORROWINGS, PAPER = "ShortTermBorrowings", "CommercialPaper"
TOTALS = ("DebtLongtermAndShorttermCombinedAmount", "DebtAndCapitalLeaseObligations", "ifrs-full:Borrowings")
# These mean the long-term debt together with its current portion.
LONG_TERM_TOTALS = ("LongTermDebt", "LongTermDebtAndCapitalLeaseObligationsIncludingCurrentMaturities")
CURRENT_PORTIONS = ("LongTermDebtCurrent", "LongTermDebtAndCapitalLeaseObligationsCurrent")
BONDS = {DEBT: "ifrs-full:BondsIssued", LONG: "ifrs-full:NoncurrentPortionOfNoncurrentBondsIssued"}

# Two amounts are the same line if they differ by less than the first share, and agree if by less than the second.
EXACT, ROUNDING = 0.001, 0.01
# A note's total can be at face value, or have finance leases in it. Those move it by less than this share.
FACE_VALUE = 0.1
# The face value of convertible bonds can be this many times what the balance sheet carries.
DEEPEST_DISCOUNT = 1.5
# The totals are often only in the annual report, so what one shows holds for the quarters until the next.
REMEMBERED_FOR = timedelta(days=400)

DebtVerdict = Literal["right", "wrong", "unknown"]  # On the sum of a balance sheet's lines of debt.


class _Fault(NamedTuple):
    """A sum that a filing showed to be wrong."""

    filed_on: date
    items: list[str]  # Those that had to be mended or left out.


class DebtCheck:
    """Takes one filer's reports in order, and leaves each balance sheet with its right debt or with none."""

    def __init__(self) -> None:
        self._false_totals: set[str] = set()  # Concepts for all debt that this filer uses for long-term debt alone.
        self._faults: dict[frozenset[str], _Fault] = {}  # By the concepts that were added up.

    def check(self, report: Report) -> None:
        """Mend the balance sheets that have a total to check by. The others go by what such checks have shown."""
        filed_on = report.filing.filed_on
        new_faults = {}
        unchecked = []
        for column in report.balances:
            before = {item: column.values[item] for item in (DEBT, LONG, SHORT) if item in column.formulas}
            if not before:
                continue
            lines = _lines_of_debt(column)
            verdict = self._mend(column)
            if verdict == "wrong":
                mended = [item for item in before if column.values.get(item) != before[item]]
                new_faults[lines] = _Fault(filed_on, mended)
            elif verdict == "right":
                self._faults.pop(lines, None)
            else:
                unchecked.append((column, lines))
        self._faults |= new_faults
        for column, lines in unchecked:
            self._drop_if_known_wrong(column, lines, filed_on)
        _drop_scraps(report)

    def _drop_if_known_wrong(self, column: ReportColumn, lines: frozenset[str], filed_on: date) -> None:
        """Leave out a sum that cannot be checked, if a recent filing showed the sum of the same lines to be wrong."""
        fault = self._faults.get(lines)
        if fault and filed_on - fault.filed_on < REMEMBERED_FOR:
            for item in fault.items:
                column.drop(item)

    def _mend(self, column: ReportColumn) -> DebtVerdict:
        """Mend one balance sheet's debt as far as its own totals allow, and say whether the mapping's sum was right."""
        _add_commercial_paper(column)
        _keep_bonds_only_if_apart(column)
        self._note_false_totals(column.values)
        has_overlap = _count_current_portion_once(column)
        totals = [name for name in TOTALS if name not in self._false_totals and _may_be_total(name, column)]
        verdict = _compare_with_total(column, totals[0]) if totals else _compare_with_long_term_total(column)
        if _is_more_than_is_due_later(column):
            column.drop(LONG)
            return "wrong"
        return "wrong" if has_overlap else verdict

    def _note_false_totals(self, values: ConceptValues) -> None:
        """Remember each concept for all debt under which this filer gives only its long-term debt.

        Walmart's "combined" debt is its long-term debt and the current portion, without its larger borrowings.
        """
        current = _current_portion(values)
        if LONG in values and values.get(BORROWINGS, 0) > current > 0:
            long_term = values[LONG] + current
            self._false_totals.update(name for name in TOTALS if is_near(values.get(name, 0), long_term, EXACT))


def _add_commercial_paper(column: ReportColumn) -> None:
    """Add the commercial paper to the short-term borrowings, where it cannot be in them.

    Borrowings mostly include the paper. They cannot where the paper is more than they are, as at NextEra.
    """
    values, lines = column.values, _lines(column, SHORT)
    if BORROWINGS in lines and values.get(PAPER, 0) > values[BORROWINGS] * (1 + FACE_VALUE):
        column.read_as(SHORT, _sum_of(SHORT, {*lines, PAPER}, values) or column.formulas[SHORT])


def _keep_bonds_only_if_apart(column: ReportColumn) -> None:
    """Under IFRS, keep the bonds in the sum with the borrowings only if the borrowings cannot include them.

    Some filers' borrowings do. TSMC's cannot, since its bonds are far more. Where it is unclear, the item is left out.
    """
    values = column.values
    for item, bonds in BONDS.items():
        lines = _lines(column, item)
        if bonds not in lines:
            continue
        borrowings = lines[0]
        if not 0 < values[bonds] <= values[borrowings]:
            continue
        long_and_short = values.get(LONG, 0) + values.get(SHORT, 0)
        are_all_debt = item == DEBT and is_near(long_and_short, values[borrowings], ROUNDING)
        if values[bonds] == values[borrowings] or are_all_debt:
            column.read_as(item, _sum_of(item, {borrowings}, values))
        else:
            column.drop(item)


def _count_current_portion_once(column: ReportColumn) -> bool:
    """Mend a sum that has the current portion of long-term debt twice, and return whether it had.

    Some filers' short-term borrowings are, or include, that portion.
    """
    values = column.values
    if not values.get(BORROWINGS):
        return False
    if BORROWINGS in _lines(column, DEBT):
        # Here the borrowings are added to a long-term total, which has the current portion in it already.
        current = _current_portion(values) or values.get(DUE_IN_A_YEAR, 0)
        if not is_near(values[BORROWINGS], current, EXACT):
            return False
        long_term_total = _lines(column, DEBT)[0]
        column.read_as(DEBT, _sum_of(DEBT, {long_term_total}, values))
        return True
    if BORROWINGS in _lines(column, SHORT) and _borrowings_have_current_portion(values):
        column.read_as(SHORT, _sum_of(SHORT, {BORROWINGS}, values))
        return True
    return False


def _borrowings_have_current_portion(values: ConceptValues) -> bool:
    """Whether the short-term borrowings are the current portion plus another line, or that portion by another name."""
    borrowings, current = values[BORROWINGS], _current_portion(values)
    if current in (0, borrowings):  # There is nothing to count twice, or `evaluate` has counted equal lines once.
        return False
    for name in OTHER_SHORT_TERM_DEBT:
        if values.get(name) and is_near(borrowings, current + values[name], EXACT):
            return True
    # What a long-term total has beyond the noncurrent debt is the current portion, under whichever concept.
    beyond = [values[name] - values[LONG] for name in LONG_TERM_TOTALS if name in values and LONG in values]
    return current not in beyond and any(is_near(borrowings, each, EXACT) for each in beyond)


def _may_be_total(name: str, column: ReportColumn) -> bool:
    """Whether a concept can be the company's whole debt. One that is less than a line of debt is some note's total."""
    values = column.values
    largest_line = max(values.get(line, 0) for line in (LONG, SHORT, *_lines(column, DEBT)))
    is_one_of_several = name in _lines(column, DEBT) and len(_lines(column, DEBT)) > 1
    return name in values and not is_one_of_several and values[name] >= (1 - FACE_VALUE) * largest_line


def _compare_with_total(column: ReportColumn, name: str) -> DebtVerdict:
    """Judge the sum of the lines by the total that the filing gives under `name`, and mend the debt if they differ."""
    values, total = column.values, column.values[name]
    added_up = values[LONG] + values[SHORT] if LONG in values and SHORT in values else values.get(DEBT)
    if added_up is None:
        return "unknown"
    if is_near(added_up, total, EXACT):
        if DEBT in values and not is_near(values[DEBT], total, EXACT):  # Two lines that are equal by chance.
            column.read_as(DEBT, _sum_of(DEBT, {name}, values))
        return "right"
    twice = _counted_twice(column, added_up - total, total)
    if not twice and is_near(added_up, total, FACE_VALUE):
        return "right"
    # The total is taken if it is more than the lines, or if we know which line the sum has twice. An excess that equals
    # the short-term borrowings proves nothing, since the total may as well have left those out.
    is_sure = total > added_up or bool(twice and twice != [BORROWINGS]) or name in _lines(column, DEBT)
    column.read_as(DEBT, _sum_of(DEBT, {name}, values) if is_sure else None)
    if twice:
        _mend_the_parts(column, twice)
    return "wrong"


def _counted_twice(column: ReportColumn, excess: float, total: float) -> list[str]:
    """The short-term lines whose amount is the `excess` of a sum over the filed total: one of them, or all, or none."""
    values = column.values
    # Without a short-term item, the debt is a long-term total followed by the short-term lines.
    short_term = _lines(column, SHORT) or _lines(column, DEBT)[1:]
    lines = [name for name in short_term if values[name]]
    each_alone = [[line] for line in lines]
    for chosen in [*each_alone, lines]:
        amount = sum(values[name] for name in chosen)
        # The total can differ a little by the costs of issue, which are small beside it and beside the line.
        if chosen and abs(amount - excess) <= min(ROUNDING * total, amount / 5):
            return chosen
    return []


def _mend_the_parts(column: ReportColumn, twice: list[str]) -> None:
    """Take the lines that were counted twice out of the short-term debt, or leave out the part that is in doubt."""
    values = column.values
    rest = {name for name in _lines(column, SHORT) if name not in twice}
    if sum(values[name] for name in rest) >= sum(values[name] for name in twice):
        column.read_as(SHORT, _sum_of(SHORT, rest, values))
    elif PAPER in twice:  # A company that means to roll its paper over counts it as long-term.
        column.drop(SHORT)
    else:
        column.drop(LONG)


def _compare_with_long_term_total(column: ReportColumn) -> DebtVerdict:
    """Judge the debt where the filing has no total of all debt, by its total of long-term debt.

    Drop a debt in doubt.
    """
    values = column.values
    totals = [values[name] for name in LONG_TERM_TOTALS if name in values and name not in _lines(column, LONG)]
    if not totals or LONG not in _lines(column, DEBT):
        return "unknown"
    current = _current_portion(values)
    # If the two are equal, either the noncurrent debt has the current portion in it or the total lacks it.
    may_overlap = current > 0 and SHORT in values and set(totals) == {values[LONG]}
    lacks_a_line = min(totals) > DEEPEST_DISCOUNT * values[DEBT]
    if may_overlap or lacks_a_line:
        column.drop(DEBT)
        return "wrong"
    return "right"


def _is_more_than_is_due_later(column: ReportColumn) -> bool:
    """Whether long-term debt exceeds all the noncurrent liabilities, which shows that it has its current
    portion in it.
    """
    return any(column.values.get(LONG, 0) > ceiling * (1 + ROUNDING) > 0 for ceiling in ceilings(LONG, column.values))


def _drop_scraps(report: Report) -> None:
    """Leave out a debt that is less than a year's interest.

    A group with a finance arm, such as Ford, gives its debt by segment, which the facts leave out. What is left under
    the plain concepts is a scrap of it.
    """
    yearly_interest = [
        column.values["interest_expense"] * YEAR / column.quarters
        for column in report.flows
        if "interest_expense" in column.formulas
    ]
    owed = [column.values[DEBT] for column in report.balances if DEBT in column.formulas]
    if yearly_interest and owed and min(yearly_interest) > max(owed) > 0:
        for column in report.balances:
            for item in (DEBT, LONG, SHORT):
                column.drop(item)


def _current_portion(values: ConceptValues) -> float:
    """The part of the long-term debt that is due within a year, or 0 where the filing gives none."""
    return next((values[name] for name in CURRENT_PORTIONS if name in values), 0)


def _lines(column: ReportColumn, item: str) -> list[str]:
    """The concepts and items that the column's formula for an item adds up."""
    return column.formulas[item].added if item in column.formulas else []


def _lines_of_debt(column: ReportColumn) -> frozenset[str]:
    """The concepts that the debt is added up from, apart from those that are zero."""
    concepts = []
    for line in _lines(column, DEBT):
        concepts += _lines(column, line) or [line]  # A line that is itself an item has lines of its own.
    return frozenset(concept for concept in concepts if column.values[concept])


def _sum_of(item: str, lines: set[str], values: ConceptValues) -> Formula | None:
    """The item's formula that adds up just these lines, if the mapping has one."""
    return next((way for way in readings(item, values) if {term.name for term in way.terms} == lines), None)
