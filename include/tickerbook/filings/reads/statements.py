"""A company's statement as people read it: items down, periods across."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple, get_args

from tickerbook.choices import one_of
from tickerbook.errors import TickerbookError
from tickerbook.filings.reads.companies import Company
from tickerbook.filings.rules.formulas import BY_NAME
from tickerbook.filings.rules.mapping import StatementName as Table
from tickerbook.filings.rules.reports import COVER
from tickerbook.warehouse.connection import Connection, execute_noted

FiledFrequency = Literal["annual", "quarterly", "trailing"]


class FiledFigure(NamedTuple):
    item: str
    period_end: date
    value: float
    currency: str | None
    filed_on: date
    accession: str | None
    concept: str | None
    method: str
    version: int | None
    split_factor: float | None


@dataclass(frozen=True)
class FiledStatement:
    figures: list[FiledFigure]  # In the statement's order, and the newest period first.
    notes: list[str]
    older: int = 0  # The periods that were left out.

    @property
    def periods(self) -> list[date]:
        return sorted({figure.period_end for figure in self.figures if figure.item != COVER}, reverse=True)

    def lines(self) -> dict[tuple[str, str | None], dict[date, FiledFigure]]:
        """By item and currency. The cover page's count stands under the period that its filing reports.

        A trailing sum of quarters from both sides of a recast is left out, since a table has no place for its mark.
        """
        lines: dict[tuple[str, str | None], dict[date, FiledFigure]] = {}
        periods = self.periods
        for figure in self.figures:
            if period := next((each for each in periods if each <= figure.period_end), None):
                line = lines.setdefault((figure.item, figure.currency), {})
                if figure.method != "mixed":
                    line[period] = figure
        return lines


def read_statement(
    conn: Connection,
    company: Company,
    table: str = "income_stmt",
    frequency: str = "annual",
    on: date | None = None,
    *,
    first_reported: bool = False,
    periods: int | None = None,
) -> FiledStatement:
    """The newest figures, those that had been filed by the end of a day, or each as it was first filed."""
    table, frequency = one_of("table", table, get_args(Table)), one_of("frequency", frequency, get_args(FiledFrequency))
    if frequency == "trailing" and (first_reported or table == "balance_sheet"):
        raise TickerbookError(
            "Trailing figures are sums of flows as they stood on a day: no balances, and not first reported."
        )
    prefix, owner = ("security_", "security_id = %(id)s") if company.security_id else ("", "cik = %(cik)s")
    columns, filters = "accession, concept, method, version, split_factor", "frequency = %(frequency)s"
    if frequency == "trailing":
        relation, filters = "trailing_on(%(day)s)", "true"
        columns = (
            "NULL, NULL, CASE WHEN is_mixed THEN 'mixed' WHEN is_derived THEN 'combined' ELSE 'filed' END, NULL, NULL"
        )
    elif first_reported:
        relation, filters = "first_reported", f"{filters} AND filed_on <= %(day)s"
        columns = columns.replace("split_factor", "NULL")
    else:
        relation = "statements_on(%(day)s)" if on else "statements"
    cursor, notes = execute_noted(
        conn,
        f"""SELECT item, period_end, value, currency, filed_on, {columns}
            FROM filings.{prefix}{relation} JOIN filings.items i USING (item)
            WHERE {owner} AND i.statement = %(table)s AND {filters} ORDER BY position, period_end DESC""",
        {
            "id": company.security_id,
            "cik": company.cik,
            "day": on or "infinity",
            "table": table,
            "frequency": frequency,
        },
    )
    figures = [FiledFigure(*row) for row in cursor]
    ends, older = FiledStatement(figures, []).periods, 0
    if periods and ends[periods:]:
        figures, older = [figure for figure in figures if figure.period_end >= ends[periods - 1]], len(ends) - periods
    notes += _notes(figures, is_as_filed=bool(on))
    if first_reported:
        notes += _splits_between(conn, company, figures)
    elif frequency == "quarterly" and table != "balance_sheet":
        notes += _years_recast_alone(conn, company, figures, on)
    return FiledStatement(figures, [*filter(None, [company.note]), *notes], older)


def _notes(figures: list[FiledFigure], *, is_as_filed: bool) -> list[str]:
    notes = []
    if mixed := sorted({figure.item for figure in figures if figure.method == "mixed"}):
        notes.append(
            f"Some sums of {', '.join(mixed)} have quarters from before a recast, so the table leaves them out. "
            "--sources shows them, with the method mixed."
        )
    if split := [figure.period_end for figure in figures if figure.split_factor not in (1, None)]:
        how = "are as filed, before a split" if is_as_filed else "are adjusted for later splits"
        notes.append(f"Some share counts and per-share figures up to {max(split)} {how}.")
    if any(figure.item == COVER for figure in figures):
        notes.append(f"{COVER} is the count on that report's cover page, which is of some weeks after the period.")
    return notes


def _splits_between(conn: Connection, company: Company, figures: list[FiledFigure]) -> list[str]:
    """First-reported figures are each in the shares of their own filing."""
    days = [figure.filed_on for figure in figures if not BY_NAME[figure.item].is_amount]
    query = "SELECT ratio, filed_on FROM filings.splits WHERE cik = %s AND filed_on > %s AND filed_on <= %s ORDER BY 2"
    return [
        f"Share counts and per-share figures are not adjusted for splits. From the filing of {filed_on} on, they "
        f"count {ratio:g} shares for each earlier one."
        for ratio, filed_on in (conn.execute(query, [company.cik, min(days), max(days)]) if days else ())
    ]


def _years_recast_alone(conn: Connection, company: Company, quarters: list[FiledFigure], on: date | None) -> list[str]:
    """An amended annual report seldom reprints the year's quarters."""
    years = conn.execute(
        """SELECT item, period_start, period_end, filed_on
           FROM filings.statements_on(%s) JOIN filings.items USING (item)
           WHERE cik = %s AND frequency = 'annual' AND is_recast AND kind = 'flow' ORDER BY period_end, position""",
        [on or "infinity", company.cik],
    )
    items: dict[date, list[str]] = {}
    for item, start, end, filed_on in years:
        if any(each.item == item and start < each.period_end <= end and each.filed_on < filed_on for each in quarters):
            items.setdefault(end, []).append(item)
    return [
        f"The year to {end} was restated after some of its quarters were filed, "
        f"so those may not add up to it: {', '.join(names)}."
        for end, names in items.items()
    ]
