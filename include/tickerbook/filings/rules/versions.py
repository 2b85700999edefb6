"""A filer's figures, each with a version for every filing that changed it."""

from collections.abc import Iterable
from datetime import date
from itertools import groupby
from typing import Literal, NamedTuple

from tickerbook.filings.rules.debt import DebtCheck
from tickerbook.filings.rules.facts import ANNUAL_FORMS, Filing, base_form
from tickerbook.filings.rules.formulas import BY_NAME, Formula
from tickerbook.filings.rules.misdated import DateCheck
from tickerbook.filings.rules.periods import YEAR
from tickerbook.filings.rules.quarters import MATERIAL, Quarter, YearToDate
from tickerbook.filings.rules.reports import Report, ReportColumn, read_reports
from tickerbook.filings.rules.revenue import RevenueCheck
from tickerbook.filings.rules.share_counts import check_scale
from tickerbook.filings.rules.splits import Split, find_splits
from tickerbook.filings.rules.sums import check_sums

Method = Literal["filed", "combined", "subtracted", "rescaled"]
_SUBTRACTED = 0.5  # Added to its tier, so that a subtracted quarter ranks below a filed one and above the next tier.
_COUNTS = frozenset(name for name, item in BY_NAME.items() if item.is_count)


class _FigureKey(NamedTuple):
    item: str
    is_annual: bool
    period_end: date


class Version(NamedTuple):
    item: str
    is_annual: bool
    period_end: date
    days: int  # In the period. A balance has 0.
    value: float
    currency: str | None
    filed_on: date
    accession: str
    concept: str
    method: Method


class FilerVersions(NamedTuple):
    versions: list[list[Version]]  # Of each figure, oldest first.
    splits: list[Split]


def is_recast(before: Version, after: Version) -> bool:
    """Whether a new version moves a figure so far that the company may be counting in a new way."""
    return abs(after.value - before.value) > MATERIAL * abs(before.value)


def standardise(filings: Iterable[Filing]) -> FilerVersions:
    """Turn a filer's filings into the versions of its standard figures, and find its splits.

    Each report is checked and mended in order of filing, so no version depends on anything that was filed after it.
    """
    reports = list(read_reports(filings))
    share_count = None
    history, year_to_date = _History(), YearToDate()
    date_check, revenue_check, debt_check = DateCheck(), RevenueCheck(), DebtCheck()
    for _, same_day in groupby(reports, lambda report: report.filing.filed_on):
        for report in same_day:
            date_check.check(report)
            share_count = check_scale(report, share_count)
            revenue_check.check(report)
            check_sums(report)
            debt_check.check(report)
            history.add_report(report)
            year_to_date.note(report)
        for quarter in year_to_date.new_quarters():
            history.add_quarter(quarter)
    return FilerVersions(list(history.versions.values()), find_splits(reports))


def _method(column: ReportColumn, item: str) -> Method:
    """How a column's item came about: as filed, combined from several concepts, or put on the right scale."""
    if item in column.rescaled:
        return "rescaled"
    return "filed" if column.formulas[item].is_filed else "combined"


class _History:
    """The versions of each figure so far."""

    def __init__(self) -> None:
        self.versions: dict[_FigureKey, list[Version]] = {}
        # The best rank that each figure has had, where lower is better. A worse one never replaces it.
        self._ranks: dict[_FigureKey, float] = {}

    def add_report(self, report: Report) -> None:
        """Add a report's quarters, years and balances.

        A balance at a year's end counts as both quarterly and annual.
        """
        for column in report.flows:
            if column.quarters in (1, YEAR):
                self._add_column(report, column, is_annual=column.quarters == YEAR)
        for column in report.balances:
            self._add_column(report, column, is_annual=False)
            if column.end in report.year_ends:
                self._add_column(report, column, is_annual=True)
        if report.cover:
            self._add_column(report, report.cover, is_annual=False)
            if base_form(report.filing.form) in ANNUAL_FORMS:
                self._add_column(report, report.cover, is_annual=True)

    def add_quarter(self, quarter: Quarter) -> None:
        """Add a quarter that was worked out by subtraction."""
        item, start, end, value, formula, report = quarter
        figure = _FigureKey(item, False, end)
        if self._is_news(figure, formula.tier + _SUBTRACTED, value, report.currency):
            self._add(figure, start, value, report.currency, report, formula, "subtracted")

    def _add_column(self, report: Report, column: ReportColumn, *, is_annual: bool) -> None:
        for item, formula in column.formulas.items():
            figure, value = _FigureKey(item, is_annual, column.end), column.values[item]
            currency = None if item in _COUNTS else report.currency
            if self._is_news(figure, formula.tier, value, currency):
                self._add(figure, column.start, value, currency, report, formula, _method(column, item))

    def _is_news(self, figure: _FigureKey, rank: float, value: float, currency: str | None) -> bool:
        """Whether a value changes the figure, and ranks high enough to.

        The figure takes on the value's rank even if the value is a repeat.
        """
        if rank > self._ranks.get(figure, rank):
            return False
        self._ranks[figure] = rank
        versions = self.versions.get(figure)
        return not versions or versions[-1].value != value or versions[-1].currency != currency

    def _add(
        self,
        figure: _FigureKey,
        start: date | None,
        value: float,
        currency: str | None,
        report: Report,
        formula: Formula,
        method: Method,
    ) -> None:
        """Append a version.

        Where several filings of one day change a figure, only what stood at the day's end is kept.
        """
        filing = report.filing
        versions = self.versions.setdefault(figure, [])
        if versions and versions[-1].filed_on == filing.filed_on:
            versions.pop()
            if versions and (versions[-1].value, versions[-1].currency) == (value, currency):
                return  # The day's last filing undid its first.
        days = (figure.period_end - start).days + 1 if start else 0
        versions.append(
            Version(*figure, days, value, currency, filing.filed_on, filing.accession, formula.label, method)
        )
