"""Columns that a filer has put under the wrong period.

Amazon's annual report for 2012 has each quarter of 2012 under 2011, and each of 2011 under 2012. A real restatement
never lands on exactly the revenue and the net income of another period.
"""

from datetime import date, timedelta
from typing import NamedTuple

from tickerbook.filings.rules.reports import Report, ReportColumn

SAME_DAY = timedelta(days=7)  # Filings can differ by a few days on when one period ended.


class _Results(NamedTuple):
    revenue: float
    net_income: float


class _ColumnPeriod(NamedTuple):
    end: date
    quarters: int


class DateCheck:
    """Takes one filer's reports in order, and removes their misdated columns."""

    def __init__(self) -> None:
        self._results: dict[_ColumnPeriod, _Results] = {}  # As last printed.
        self._periods: dict[_Results, _ColumnPeriod] = {}  # The period under which each was last printed.
        self._refused: set[tuple[_ColumnPeriod, _Results]] = set()

    def check(self, report: Report) -> None:
        """Remove a report's misdated columns, and remember the results of the others."""
        printed = {_period_of(column): results for column in report.flows if (results := _results_of(column))}
        # An amendment is believed, since it may be what mends such a slip. So is a second filing that repeats a refused
        # column.
        misdated = set() if report.filing.form.endswith("/A") else self._misdated(printed)
        misdated = {period for period in misdated if (period, printed[period]) not in self._refused}
        for period, results in printed.items():
            if period in misdated:
                self._refused.add((period, results))
            else:
                self._results[period], self._periods[results] = results, period
        if misdated:
            report.flows = [column for column in report.flows if _period_of(column) not in misdated]

    def _misdated(self, printed: dict[_ColumnPeriod, _Results]) -> set[_ColumnPeriod]:
        """The periods under which a report prints results that we know as another period's.

        That counts only if it would restate something. Otherwise two periods may just be alike.
        """
        borrowed = {period for period, results in printed.items() if self._are_of_another_period(results, period)}
        # Where two periods have been swapped, one of them can be new, and its results not yet known.
        suspects = borrowed | {self._periods[printed[period]] for period in borrowed}
        restated = {
            period for period in suspects & printed.keys() if self._results.get(period) not in (None, printed[period])
        }
        if not restated:
            return set()
        return restated | {period for period in borrowed if period not in self._results}

    def _are_of_another_period(self, results: _Results, period: _ColumnPeriod) -> bool:
        """Whether these very results were last printed under a different period."""
        known = self._periods.get(results, period)
        return known.quarters != period.quarters or abs(known.end - period.end) > SAME_DAY


def _period_of(column: ReportColumn) -> _ColumnPeriod:
    return _ColumnPeriod(column.end, column.quarters)


def _results_of(column: ReportColumn) -> _Results | None:
    revenue, net_income = column.values.get("revenue"), column.values.get("net_income")
    return _Results(revenue, net_income) if revenue and net_income else None
