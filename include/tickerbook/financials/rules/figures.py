"""Figures, and the statements and frequencies that they belong to."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from tickerbook.choices import nearest
from tickerbook.errors import ParamError

# By metric, such as `annualTotalRevenue`, and report date: the value and its currency.
Figures = dict[tuple[str, date], tuple[float, str | None]]


class Rounded(float):
    """A value read from text such as `45.1T`, which stands for any number within `margin` of it."""

    margin: float


def is_news(figure: tuple[float, str | None], held: tuple[float, str | None] | None) -> bool:
    """Text that only rounds the number that we hold is no restatement."""
    value, currency = figure
    if held and isinstance(value, Rounded) and currency == held[1]:
        return abs(value - held[0]) > value.margin
    return figure != held


class StatementTable(StrEnum):
    INCOME_STMT = "income_stmt"
    CASH_FLOW = "cash_flow"
    BALANCE_SHEET = "balance_sheet"
    FINANCIALS = "financials"

    @property
    def statement(self) -> str:
        """`financials` is the income statement under another name."""
        return StatementTable.INCOME_STMT.value if self is StatementTable.FINANCIALS else self.value


class Frequency(StrEnum):
    ANNUAL = "annual"
    QUARTERLY = "quarterly"


STATEMENTS = tuple(dict.fromkeys(table.statement for table in StatementTable))
FREQUENCIES = tuple(frequency.value for frequency in Frequency)
TRAILING = "trailing"

# Nearly every company that has a statement has these lines of it.
HEADLINES = {
    "TotalRevenue": "income_stmt",
    "NetIncome": "income_stmt",
    "DilutedEPS": "income_stmt",
    "TotalAssets": "balance_sheet",
    "FreeCashFlow": "cash_flow",
    "OperatingCashFlow": "cash_flow",
}


class Metric(NamedTuple):
    frequency: str
    item: str
    statement: str | None = None  # None for an item that Yahoo sent unasked.
    position: int | None = None  # Its line on the statement.

    @property
    def name(self) -> str:
        return self.frequency + self.item


@dataclass(frozen=True)
class Scope:
    """What a load asks for."""

    statements: tuple[str, ...] = STATEMENTS
    frequencies: tuple[str, ...] = FREQUENCIES

    def covers(self, metric: Metric) -> bool:
        return metric.statement in self.statements and metric.frequency in self.frequencies


def scope_of(table: str | None, frequency: str | None) -> Scope:
    """The scope that a caller names. What is not named is all taken."""
    for given, choices in ((table, list(StatementTable)), (frequency, list(Frequency))):
        if given is not None and given not in choices:
            raise ParamError(f"{given!r} is not one of {', '.join(choices)}. The nearest is {nearest(given, choices)}.")
    return Scope(
        (StatementTable(table).statement,) if table else STATEMENTS, (str(frequency),) if frequency else FREQUENCIES
    )


def split_metric(name: str) -> Metric | None:
    for frequency in (*FREQUENCIES, TRAILING):
        if name.startswith(frequency):
            return Metric(frequency, name.removeprefix(frequency))
    return None
