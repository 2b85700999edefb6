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


class _Place(NamedTuple):
    end: date
    quarters: int


class DateCheck:
    """Takes one filer's reports in order, and removes their misdated columns."""

    def __init__(self) -> None:
        self._results: dict[_Place, _Results] = {}  # As last printed.
        self._places: dict[_Results, _Place] = {}
        self._refused: set[tuple[_Place, _Results]] = set()

    def check(self, report: Report) -> None:
        printed = {_place(column): results for column in report.flows if (results := _results(column))}
        # An amendment may be what mends such a slip, and so may a second filing that says the same.
        misdated = set() if report.filing.form.endswith("/A") else self._misdated(printed)
        misdated = {place for place in misdated if (place, printed[place]) not in self._refused}
        for place, results in printed.items():
            if place in misdated:
                self._refused.add((place, results))
            else:
                self._results[place], self._places[results] = results, place
        if misdated:
            report.flows = [column for column in report.flows if _place(column) not in misdated]

    def _misdated(self, printed: dict[_Place, _Results]) -> set[_Place]:
        borrowed = {place for place, results in printed.items() if self._are_of_another_period(results, place)}
        # Where two periods have changed places, one of them can be new, and its results not yet known.
        suspects = borrowed | {self._places[printed[place]] for place in borrowed}
        restated = {
            place for place in suspects & printed.keys() if self._results.get(place) not in (None, printed[place])
        }
        if not restated:
            return set()  # Two periods may just be alike.
        return restated | {place for place in borrowed if place not in self._results}

    def _are_of_another_period(self, results: _Results, place: _Place) -> bool:
        known = self._places.get(results, place)
        return known.quarters != place.quarters or abs(known.end - place.end) > SAME_DAY


def _place(column: ReportColumn) -> _Place:
    return _Place(column.end, column.quarters)


def _results(column: ReportColumn) -> _Results | None:
    revenue, net_income = column.values.get("revenue"), column.values.get("net_income")
    return _Results(revenue, net_income) if revenue and net_income else None
