"""A company's statement, as filed with the SEC or as Yahoo has it: items down, periods across."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from tickerbook.console.axes import Tick, label_axis, value_axis
from tickerbook.console.charts import Chart, ChartPoint, Line
from tickerbook.console.forms import attempt, typed_day
from tickerbook.console.rendering import figure
from tickerbook.console.sections.filings import (
    FiledSplit,
    FilingLink,
    ShownVersion,
    after_split,
    read_filings,
    read_splits,
    read_versions,
    split_ratio,
)
from tickerbook.filings.reads import statements as filed
from tickerbook.filings.reads.companies import Company as Filer
from tickerbook.filings.reads.statements import FiledFigure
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
    filed: FiledFigure | None = None  # How it was read from the filing. None for Yahoo's.
    filing: FilingLink | None = None
    versions: Sequence[ShownVersion] = ()  # Oldest first, where a later filing has changed it.

    @property
    def is_restated(self) -> bool:
        """Whether a later filing changed it by more than a split."""
        return not all(version.is_split_alone for version in self.versions[1:])


class ItemLine(NamedTuple):
    item: str
    unit: str
    cells: dict[date, Cell]
    kind: str = ""  # Of a filed item, as in `filings.items`.


class StatementGrid(NamedTuple):
    periods: list[date]  # The newest first.
    older: int  # The periods that are left out.
    lines: list[ItemLine]
    notes: list[str]
    # The splits that the figures are not adjusted for, which is so only where they are as first filed.
    unapplied_splits: Sequence[FiledSplit] = ()

    @property
    def cells(self) -> list[Cell]:
        return [cell for line in self.lines for cell in line.cells.values()]

    @property
    def filings(self) -> list[FilingLink]:
        """Those that a figure, or another version of it, came from. The newest first."""
        used = {cell.filing for cell in self.cells} | {
            version.filing for cell in self.cells for version in cell.versions
        }
        return sorted(filter(None, used), key=lambda filing: (filing.filed_on, filing.accession), reverse=True)


class StatementsSection(NamedTuple):
    sources: dict[str, str]  # Those that are offered.
    source: str
    on: date | None  # The day of "As known on".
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

    on, problem = attempt(lambda: typed_day(choice.on))

    def read() -> StatementGrid:
        if company and source == "yahoo":
            sheet = _yahoo_sheet(conn, company, choice, on)
            return sheet._replace(notes=[*sheet.notes, *filter(None, [why_no_filings])])
        assert filer
        return _filed_sheet(conn, filer, choice, on, is_first=source == "first")

    sheet, chart = None, None
    if not problem:
        sheet, problem = attempt(read)
    if sheet and sheet.lines:
        chart = _bars(sheet, choice.item, marked_as="restated later" if source == "first" else "restated")
    return StatementsSection(sources, source, on, sheet, chart, problem)


def _filed_sheet(
    conn: Connection, filer: Filer, choice: StatementChoice, on: date | None, *, is_first: bool
) -> StatementGrid:
    periods = None if choice.all_periods else NEWEST_PERIODS
    statement = filed.read_statement(
        conn, filer, choice.table, choice.frequency, on, first_reported=is_first, periods=periods, on_one_basis=True
    )
    filings = read_filings(conn, filer)
    splits = read_splits(conn, filer, on)
    versions = read_versions(conn, filings, splits, choice.table, choice.frequency, on)
    kinds: dict[str, str] = dict(conn.execute("SELECT item, kind FROM filings.items").fetchall())

    def cell(each: FiledFigure) -> Cell:
        filing = filings.get(each.accession or "")
        its_versions = versions.get((filing.cik, each.item, each.period_end), ()) if filing else ()
        return Cell(each.value, each, filing, its_versions)

    lines = []
    for (item, currency), figures in statement.lines().items():
        cells = {period: cell(each) for period, each in figures.items()}
        lines.append(ItemLine(item, _unit(currency, kinds[item]), cells, kinds[item]))
    return StatementGrid(statement.periods, statement.older, lines, statement.notes, splits if is_first else ())


def _yahoo_sheet(
    conn: Connection, company: yahoo.YahooCompany, choice: StatementChoice, on: date | None
) -> StatementGrid:
    statement = yahoo.read_statement(conn, company, choice.table, choice.frequency, on)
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


def _bars(sheet: StatementGrid, item: str, marked_as: str) -> Chart:
    """A chart of the chosen item, or else of the statement's headline. A period that it lacks keeps its empty place."""
    line = min(sheet.lines, key=lambda line: (line.item != item, line.item not in HEADLINE_ITEMS))
    places = {period: place for place, period in enumerate(reversed(sheet.periods))}
    heights = _in_newest_shares(line, sheet.unapplied_splits)
    label = f"{line.item}, {line.unit}"
    points = []
    for period, cell in sorted(line.cells.items()):
        title = f"{period}: {figure(heights[period])}"
        if heights[period] != cell.value:
            title += f", filed as {figure(cell.value)} before a split"
            label = f"{line.item}, {line.unit}, adjusted for splits"
        points.append(ChartPoint(places[period], heights[period], title, is_marked=cell.is_restated))
    return Chart(
        label_axis((Tick(place, str(period)) for period, place in places.items()), margin=0.6),
        value_axis([0, *heights.values()]),
        [Line(label, points)],
        as_bars=True,
        marked_as=marked_as,
    )


def _in_newest_shares(line: ItemLine, splits: Sequence[FiledSplit]) -> dict[date, float]:
    """By period, the line's values in the shares of its newest filing, so that a split does not look like a fall."""
    filed_on = {period: cell.filed.filed_on for period, cell in line.cells.items() if cell.filed}
    values = {period: cell.value for period, cell in line.cells.items()}
    for period, day in filed_on.items():
        values[period] = after_split(values[period], line.kind, split_ratio(splits, day, max(filed_on.values())))
    return values
