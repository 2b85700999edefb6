"""A company's statement, as filed with the SEC or as Yahoo has it: items down, periods across."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from tickerbook.console.axes import Tick, label_axis, value_axis
from tickerbook.console.charts import Chart, ChartPoint, Line
from tickerbook.console.forms import attempt, typed_day
from tickerbook.console.rendering import ShownRow, figure
from tickerbook.console.sections.filings import FilingLink, read_filings, read_versions
from tickerbook.filings.reads import statements as filed
from tickerbook.filings.reads.companies import Company as Filer
from tickerbook.filings.rules.mapping import StatementName as Table
from tickerbook.financials.reads import statements as yahoo
from tickerbook.financials.rules.figures import YahooFrequency
from tickerbook.warehouse.connection import Connection, scalar

TABLES = {"income_stmt": "Income statement", "cash_flow": "Cash flow", "balance_sheet": "Balance sheet"}
SOURCES = {"filed": "As filed, with restatements", "first": "As first filed", "yahoo": "Yahoo"}
HEADLINE_ITEMS = ("revenue", "operating_cash_flow", "total_assets", "TotalRevenue", "OperatingCashFlow", "TotalAssets")
NEWEST_PERIODS = 6
# Yahoo labels every number with a currency. These are not money, and `finance.share_role` does not know them.
_OTHER_UNITS = {"PreferredSharesNumber": "shares", "TaxRateForCalcs": "ratio"}


@dataclass(frozen=True)
class StatementChoice:
    source: Literal["", "filed", "first", "yahoo"] = ""  # Empty means as filed, unless only Yahoo has the company.
    table: Table = "income_stmt"
    frequency: YahooFrequency = "annual"
    on: str = ""
    item: str = ""
    all_periods: bool = False


class Cell(NamedTuple):
    value: float
    filing: FilingLink | None = None
    derivation: str = ""  # How it was worked out, where it was not filed as one number.
    versions: tuple[ShownRow, ...] = ()  # Oldest first, where it has been restated.


class ItemLine(NamedTuple):
    item: str
    unit: str
    cells: dict[date, Cell]


class StatementGrid(NamedTuple):
    periods: list[date]  # The newest first.
    older: int  # The periods that are left out.
    lines: list[ItemLine]
    notes: list[str]

    @property
    def cells(self) -> list[Cell]:
        return [cell for line in self.lines for cell in line.cells.values()]

    @property
    def filings(self) -> list[FilingLink]:
        """Those that a figure, or another version of it, came from. The newest first."""
        used = {cell.filing for cell in self.cells} | {row["filing"] for cell in self.cells for row in cell.versions}
        return sorted(filter(None, used), key=lambda filing: (filing.filed_on, filing.accession), reverse=True)


class StatementsSection(NamedTuple):
    sources: dict[str, str]  # Those that are offered.
    source: str
    sheet: StatementGrid | None
    chart: Chart | None
    problem: str | None


def read_statements(
    conn: Connection,
    filer: Filer | None,
    company: yahoo.YahooCompany | None,
    choice: StatementChoice,
    why_no_filings: str | None = None,
) -> StatementsSection:
    sources = {name: label for name, label in SOURCES.items() if (company if name == "yahoo" else filer)}
    source = choice.source if choice.source in sources else next(iter(sources))

    def read() -> StatementGrid:
        if company and source == "yahoo":
            sheet = _yahoo_sheet(conn, company, choice)
            return sheet._replace(notes=[*sheet.notes, *filter(None, [why_no_filings])])
        assert filer
        return _filed_sheet(conn, filer, choice, is_first=source == "first")

    sheet, problem = attempt(read)
    return StatementsSection(
        sources, source, sheet, _bars(sheet, choice.item) if sheet and sheet.lines else None, problem
    )


def _filed_sheet(conn: Connection, filer: Filer, choice: StatementChoice, *, is_first: bool) -> StatementGrid:
    on, periods = typed_day(choice.on), None if choice.all_periods else NEWEST_PERIODS
    statement = filed.read_statement(
        conn, filer, choice.table, choice.frequency, on, first_reported=is_first, periods=periods
    )
    filings = read_filings(conn, filer)
    versions = read_versions(conn, filings, choice.table, choice.frequency, on)
    kinds: dict[str, str] = dict(conn.execute("SELECT item, kind FROM filings.items").fetchall())

    def cell(each: filed.FiledFigure) -> Cell:
        filing = filings.get(each.accession or "")
        derivation = "" if each.method == "filed" else f"{each.method}: {each.concept}"
        restated = versions.get((filing.cik, each.item, each.period_end), ()) if filing else ()
        return Cell(each.value, filing, derivation, restated)

    lines = [
        ItemLine(item, _unit(currency, kinds[item]), {period: cell(each) for period, each in figures.items()})
        for (item, currency), figures in statement.lines().items()
    ]
    return StatementGrid(statement.periods, statement.older, lines, statement.notes)


def _yahoo_sheet(conn: Connection, company: yahoo.YahooCompany, choice: StatementChoice) -> StatementGrid:
    statement = yahoo.read_statement(conn, company, choice.table, choice.frequency, typed_day(choice.on))
    periods = statement.periods[: None if choice.all_periods else NEWEST_PERIODS]
    query = "SELECT jsonb_object_agg(item, finance.share_role(item)) FROM unnest(%s::text[]) item"
    roles = scalar(conn, query, [[line.item for line in statement.lines]])
    lines: dict[tuple[str, str], ItemLine] = {}
    for item, currency, values in statement.lines:
        unit = _OTHER_UNITS.get(item) or _unit(currency, roles[item])
        if cells := {period: Cell(value) for period, value in values.items() if period in periods}:
            lines.setdefault((item, unit), ItemLine(item, unit, {})).cells.update(cells)
    return StatementGrid(periods, len(statement.periods) - len(periods), list(lines.values()), statement.notes)


def _unit(currency: str | None, kind: str | None) -> str:
    """`kind` is that of a filed item, or the share role of one of Yahoo's."""
    if kind in ("shares", "count", "cover", "average_count", "balance_count"):
        return "shares"
    return f"{currency or 'unknown currency'}{' a share' if kind == 'per_share' else ''}"


def _bars(sheet: StatementGrid, item: str) -> Chart:
    """Of the chosen item, or else of the statement's headline. A period that it lacks keeps its empty place."""
    line = min(sheet.lines, key=lambda line: (line.item != item, line.item not in HEADLINE_ITEMS))
    places = {period: place for place, period in enumerate(reversed(sheet.periods))}
    points = [
        ChartPoint(places[period], cell.value, f"{period}: {figure(cell.value)}", is_marked=bool(cell.versions))
        for period, cell in sorted(line.cells.items())
    ]
    return Chart(
        label_axis((Tick(place, str(period)) for period, place in places.items()), margin=0.6),
        value_axis([0, *(cell.value for cell in line.cells.values())]),
        [Line(f"{line.item}, {line.unit}", points)],
        as_bars=True,
        marked_as="restated",
    )
