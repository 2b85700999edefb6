"""Sums that count a line twice, because a filer's concept for one line includes another."""

from tickerbook.filings.rules.formulas import ceilings, is_near, readings
from tickerbook.filings.rules.mapping import ITEMS
from tickerbook.filings.rules.reports import Report, ReportColumn

ROUNDING = 0.01
_WITH_CEILING = [item.name for item in ITEMS if item.ceiling]


def check_sums(report: Report) -> None:
    """Mend or leave out each item that is a sum of several lines and exceeds its ceiling in the mapping."""
    for column in (*report.flows, *report.balances):
        for item in _WITH_CEILING:
            if item in column.formulas and len(column.formulas[item].added) > 1:
                _keep_under_ceiling(column, item)


def _keep_under_ceiling(column: ReportColumn, item: str) -> None:
    """Replace a sum that is too large with the fewer lines that fill its place exactly, or else leave it out.

    Some filers tag all their selling, general and administrative expense as the general and administrative, and give
    the marketing in it in a note. The two then add up to more than the operating expenses.
    """
    values, lines = column.values, column.formulas[item].added
    amounts = [values[line] for line in lines]
    # A ceiling that one line alone exceeds is itself off, as when it is a note's part of the total.
    believable = [ceiling for ceiling in ceilings(item, values) if max(amounts) <= ceiling + ROUNDING * abs(ceiling)]
    if not believable:
        return
    ceiling = min(believable)
    # Other income can be netted in a total of costs, so an excess that is small beside each line is no overlap.
    allowance = max(ROUNDING * abs(ceiling), min(amounts) / 2 if column.start else 0)
    if values[item] - ceiling > allowance:
        shorter = (
            formula
            for formula, value in readings(item, values).items()
            if set(formula.added) < set(lines) and is_near(value, ceiling, ROUNDING)
        )
        column.read_as(item, next(shorter, None))
