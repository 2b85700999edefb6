"""Figures, and the statements and frequencies that they belong to."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple, get_args

from tickerbook.choices import one_of

# By metric, such as `annualTotalRevenue`, and report date: the value and its currency.
YahooFigures = dict[tuple[str, date], tuple[float, str | None]]


class Rounded(float):
    """A value read from text such as `45.1T`, which stands for any number within `margin` of it."""

    margin: float


def is_news(figure: tuple[float, str | None], held: tuple[float, str | None] | None) -> bool:
    """Text that only rounds the number that we hold is no restatement."""
    value, currency = figure
    if held and isinstance(value, Rounded) and currency == held[1]:
        return abs(value - held[0]) > value.margin
    return figure != held


StatementTable = Literal["income_stmt", "cash_flow", "balance_sheet", "financials"]  # The last is the first again.
YahooFrequency = Literal["annual", "quarterly"]
TABLES: tuple[str, ...] = get_args(StatementTable)
STATEMENTS = TABLES[:-1]
FREQUENCIES: tuple[str, ...] = get_args(YahooFrequency)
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
    statement = table and one_of("table", table, TABLES).replace("financials", "income_stmt")
    frequencies = (one_of("frequency", frequency, FREQUENCIES),) if frequency else FREQUENCIES
    return Scope((statement,) if statement else STATEMENTS, frequencies)


def split_metric(name: str) -> Metric | None:
    for frequency in (*FREQUENCIES, TRAILING):
        if name.startswith(frequency):
            return Metric(frequency, name.removeprefix(frequency))
    return None
