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
from tickerbook.prices.reads.bars import read_actions
from tickerbook.warehouse.connection import Connection, execute_noted, scalar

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
        """The periods' ends, newest first. The cover page's count is of a later day, which is no period."""
        return sorted({figure.period_end for figure in self.figures if figure.item != COVER}, reverse=True)

    def lines(self) -> dict[tuple[str, str | None], dict[date, FiledFigure]]:
        """The figures by item and currency, and then by period.

        The cover page's count stands under the period that its filing reports.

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
    on_one_basis: bool = False,
) -> FiledStatement:
    """A statement's newest figures, those that had been filed by the end of a day, or each as it was first filed.

    A day's figures are each in the shares of their own filing. `on_one_basis` puts them in the shares of that day.
    """
    table = one_of("table", table, get_args(Table))
    frequency = one_of("frequency", frequency, get_args(FiledFrequency))
    if frequency == "trailing" and (first_reported or table == "balance_sheet"):
        raise TickerbookError(
            "Trailing figures are sums of flows as they stood on a day: no balances, and not first reported."
        )
    params = {"id": company.security_id, "cik": company.cik, "day": on or "infinity"}
    query = _query(company, frequency, on, first_reported=first_reported, on_one_basis=on_one_basis)
    cursor, notes = execute_noted(conn, query, params | {"table": table, "frequency": frequency})
    figures = [FiledFigure(*row) for row in cursor]

    ends = FiledStatement(figures, []).periods
    older = 0
    if periods and len(ends) > periods:
        older = len(ends) - periods
        figures = [figure for figure in figures if figure.period_end >= ends[periods - 1]]

    notes += _notes(figures, is_as_filed=bool(on) and not on_one_basis)
    if first_reported:
        notes += _splits_between(conn, company, figures)
    elif frequency == "quarterly" and table != "balance_sheet":
        notes += _years_recast_alone(conn, company, figures, on)
    notes += _splits_since(conn, company, figures, on, first_reported=first_reported)
    if company.note:
        notes.insert(0, company.note)
    return FiledStatement(figures, notes, older)


def _query(company: Company, frequency: str, on: date | None, *, first_reported: bool, on_one_basis: bool) -> str:
    """The query for one way of reading a statement. Its columns are those of `FiledFigure`."""
    value = "value"
    if frequency == "trailing":
        method = "CASE WHEN is_mixed THEN 'mixed' WHEN is_derived THEN 'combined' ELSE 'filed' END"
        relation, columns, filters = "trailing_on(%(day)s)", f"NULL, NULL, {method}, NULL, NULL", "true"
    elif first_reported:
        relation, columns = "first_reported", "accession, concept, method, version, NULL"
        filters = "frequency = %(frequency)s AND filed_on <= %(day)s"
    else:
        relation = "statements_on(%(day)s)" if on else "statements"
        columns, filters = "accession, concept, method, version, split_factor", "frequency = %(frequency)s"
        if on and on_one_basis:
            value = "filings.on_one_basis(item, value, split_factor)"
    owner = "cik = %(cik)s"
    if company.security_id:
        relation, owner = f"security_{relation}", "security_id = %(id)s"
    return f"""SELECT item, period_end, {value}, currency, filed_on, {columns}
               FROM filings.{relation} JOIN filings.items i USING (item)
               WHERE {owner} AND i.statement = %(table)s AND {filters} ORDER BY position, period_end DESC"""


def _notes(figures: list[FiledFigure], *, is_as_filed: bool) -> list[str]:
    """What a reader of these figures should know about mixed sums, splits and the cover page's count."""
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
    """A note for each split among first-reported figures, since each of those is in the shares of its own filing."""
    days = [figure.filed_on for figure in figures if not BY_NAME[figure.item].is_amount]
    if not days:
        return []
    query = "SELECT ratio, filed_on FROM filings.splits WHERE cik = %s AND filed_on > %s AND filed_on <= %s ORDER BY 2"
    return [
        f"Share counts and per-share figures are not adjusted for splits. From the filing of {filed_on} on, they "
        f"count {ratio:g} shares for each earlier one."
        for ratio, filed_on in conn.execute(query, [company.cik, min(days), max(days)])
    ]


def _splits_since(
    conn: Connection, company: Company, figures: list[FiledFigure], on: date | None, *, first_reported: bool
) -> list[str]:
    """A note for each split that has traded since the figures' share basis was filed.

    Until the next report, EPS is in the old shares and the price in the new, so a P/E from the two would be wrong.
    """
    days = [figure.filed_on for figure in figures if not BY_NAME[figure.item].is_amount]
    if not (days and company.security_id):
        return []
    basis_filed_on = max(days)
    if not first_reported:  # Any later report would have shown a split, and the figures would then follow it.
        query = "SELECT max(filed_on) FROM filings.report_rows WHERE cik = %s AND filed_on <= %s"
        basis_filed_on = max(basis_filed_on, scalar(conn, query, [company.cik, on or date.max]) or date.min)
    return [
        f"The stock split on {ex_date}, into {ratio:g} shares for each. That was after these figures were filed, so "
        "their share counts and per-share figures do not go with the prices since."
        for ex_date, kind, ratio, *_ in read_actions(conn, company.security_id, end=on)
        if kind == "split" and ex_date > basis_filed_on
    ]


def _years_recast_alone(conn: Connection, company: Company, quarters: list[FiledFigure], on: date | None) -> list[str]:
    """A note for each year that was restated after some of its quarters were filed, so that they no longer add up.

    An amended annual report seldom reprints the year's quarters.
    """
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
