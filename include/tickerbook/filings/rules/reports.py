"""A filing as standard items: in its reporting currency, and only for periods that are quarters or years."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

from tickerbook.filings.rules.facts import SHARES, Filing, in_order, reporting_currency
from tickerbook.filings.rules.formulas import Formula, evaluate, read_column
from tickerbook.filings.rules.periods import EARLIEST, Calendar

COVER = "shares_outstanding"
# An amendment can repeat the cover page of the report that it amends. An older day is a slip of the year.
OLDEST_COVER = timedelta(days=300)


@dataclass(slots=True)
class ReportColumn:
    start: date | None
    end: date
    quarters: int  # None of a balance, which has 0.
    year_start: date | None  # `start`, as other filings spell it.
    values: dict[str, float]  # By concept and by item.
    formulas: dict[str, Formula]  # By item: those that it has.
    rescaled: set[str] = field(default_factory=set)

    def read_as(self, item: str, formula: Formula | None) -> None:
        """Read an item by another formula. Without one, or if that cannot be filled, the column loses the item."""
        value = formula and evaluate(formula, self.values)
        if formula is None or value is None:
            self.drop(item)
        else:
            self.formulas[item], self.values[item] = formula, value
            self._read_again_what_uses(item)

    def drop(self, item: str) -> None:
        if self.formulas.pop(item, None):
            del self.values[item]
            self._read_again_what_uses(item)

    def _read_again_what_uses(self, item: str) -> None:
        users = [name for name, formula in self.formulas.items() if any(term.name == item for term in formula.terms)]
        for name in users:
            self.read_as(name, self.formulas.get(name))


@dataclass(slots=True)
class Report:
    filing: Filing
    currency: str | None
    flows: list[ReportColumn]
    balances: list[ReportColumn]
    year_ends: frozenset[date]  # Of its balances' days, those that end a fiscal year.
    cover: ReportColumn | None


def read_reports(filings: Iterable[Filing]) -> Iterator[Report]:
    """Oldest first. Each is read with what the filings before it have shown, and never with a later one."""
    calendar, currency = Calendar(), None
    for filing in in_order(filings):
        currency = reporting_currency(filing, currency)
        money, shares = filing.by_unit.get(currency or "", {}), filing.by_unit.get(SHARES, {})
        periods = sorted({*money, *shares}, key=lambda period: (period[1], period[0] or date.min))
        lengths, flows, balances, cover = calendar.learn(filing, periods), [], [], None
        for period in periods:
            start, end = period
            if start and period not in lengths:
                continue
            values = money.get(period, {}) | shares.get(period, {})
            formulas = read_column(values, is_instant=start is None)
            if start:
                flows.append(ReportColumn(start, end, lengths[period], calendar.same_start(start), values, formulas))
                continue
            if (
                (count := formulas.pop(COVER, None))
                and values[COVER]
                and -timedelta(7) <= filing.filed_on - end < OLDEST_COVER
            ):
                cover = ReportColumn(None, min(end, filing.filed_on), 0, None, values, {COVER: count})
            if formulas and EARLIEST <= end <= filing.filed_on and (end in calendar.ends or "total_assets" in formulas):
                balances.append(ReportColumn(None, end, 0, None, values, formulas))
        year_ends = frozenset(column.end for column in balances if column.end in calendar.year_ends)
        yield Report(filing, currency, flows, balances, year_ends, cover)
