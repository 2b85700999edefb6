"""A filing as standard items: in its reporting currency, and only for periods that are quarters or years."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from tickerbook.filings.rules.facts import ANNUAL_FORMS, SHARES, Filing, Period, in_order, reporting_currency
from tickerbook.filings.rules.formulas import Formula, evaluate, read_column
from tickerbook.filings.rules.periods import EARLIEST, FiscalCalendar

COVER = "shares_outstanding"
# An amendment can repeat the cover page of the report that it amends. An older day is a slip of the year.
OLDEST_COVER = timedelta(days=300)
NEWEST_COVER = timedelta(days=7)  # A cover can be dated a few days after its filing.


@dataclass(slots=True)
class ReportColumn:
    """What one filing gives for one period, or for one day."""

    start: date | None
    end: date
    quarters: int  # In the period. A balance has 0.
    year_start: date | None  # `start` as the filer's earlier filings gave it, which can be a day or two off.
    values: dict[str, float]  # By concept and by item.
    formulas: dict[str, Formula]  # For each item that the column has, how it was read.
    rescaled: set[str] = field(default_factory=set)

    def read_as(self, item: str, formula: Formula | None) -> None:
        """Read an item by another formula. Without one, or if that cannot be filled, the column loses the item."""
        value = evaluate(formula, self.values) if formula else None
        if formula is None or value is None:
            self.drop(item)
        else:
            self.formulas[item], self.values[item] = formula, value
            self._read_again_what_uses(item)

    def drop(self, item: str) -> None:
        """Leave an item out, and with it the items that are worked out from it."""
        if self.formulas.pop(item, None):
            del self.values[item]
            self._read_again_what_uses(item)

    def _read_again_what_uses(self, item: str) -> None:
        """After an item has changed, work out again those whose formulas name it, as gross profit's names revenue."""
        users = [name for name, formula in self.formulas.items() if any(term.name == item for term in formula.terms)]
        for name in users:
            self.read_as(name, self.formulas.get(name))


@dataclass(slots=True)
class Report:
    """One filing's columns: flows are of periods, balances of days, and the cover has the front page's share count."""

    filing: Filing
    currency: str | None
    flows: list[ReportColumn]
    balances: list[ReportColumn]
    year_ends: frozenset[date]  # Of its balances' days, those that end a fiscal year.
    cover: ReportColumn | None


def read_reports(filings: Iterable[Filing]) -> Iterator[Report]:
    """The filings as reports, oldest first.

    Each is read with what earlier filings have shown, never with a later one.
    """
    calendar, currency = FiscalCalendar(), None
    for filing in in_order(filings):
        currency = reporting_currency(filing, currency)
        yield _read_report(filing, currency, calendar)


def _read_report(filing: Filing, currency: str | None, calendar: FiscalCalendar) -> Report:
    """Sort a filing's periods into flows, balances and the cover, and read each one's standard items."""
    money = filing.by_unit.get(currency or "", {})
    shares = filing.by_unit.get(SHARES, {})
    periods = sorted({*money, *shares}, key=_by_end)
    lengths = calendar.learn(filing, periods)
    if not lengths and filing.form in ANNUAL_FORMS and (year_end := _last_day_with_equity(money)):
        calendar.note_year_end(year_end)

    flows, balances = [], []
    cover = None
    for period in periods:
        start, end = period
        if start and period not in lengths:
            continue  # It is no quarter, year to date or fiscal year.
        values = money.get(period, {}) | shares.get(period, {})
        formulas = read_column(values, is_instant=start is None)
        if start:
            flows.append(ReportColumn(start, end, lengths[period], calendar.same_start(start), values, formulas))
            continue
        cover_formula = formulas.pop(COVER, None)
        if cover_formula and values[COVER] and _may_be_day_of_cover(end, filing):
            cover = ReportColumn(None, min(end, filing.filed_on), 0, None, values, {COVER: cover_formula})
        # A note can have a balance of any day, such as that of an acquisition.
        is_balance_sheet = end in calendar.ends or "total_assets" in formulas
        if formulas and is_balance_sheet and EARLIEST <= end <= filing.filed_on:
            balances.append(ReportColumn(None, end, 0, None, values, formulas))
    year_ends = frozenset(column.end for column in balances if column.end in calendar.year_ends)
    return Report(filing, currency, flows, balances, year_ends, cover)


def _last_day_with_equity(money: Mapping[Period, Mapping[str, float]]) -> date | None:
    """The day of a filing's newest balance sheet. In an annual report without flows, only that shows the year's end."""
    days = [end for (start, end), values in money.items() if not start and "StockholdersEquity" in values]
    return max(days, default=None)


def _by_end(period: Period) -> tuple[date, date]:
    start, end = period
    return end, start or date.min


def _may_be_day_of_cover(day: date, filing: Filing) -> bool:
    """Whether a share count's day is near enough to the filing's to be that of its cover page."""
    return filing.filed_on - OLDEST_COVER < day <= filing.filed_on + NEWEST_COVER
