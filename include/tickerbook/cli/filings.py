"""`filings` and `earnings`: a company's statements and announcements, as filed with the SEC."""

from datetime import date
from decimal import Decimal
from typing import Annotated

import typer

from tickerbook.cli.options import day_option
from tickerbook.cli.output import Format, FormatOption, say, show, show_cursor
from tickerbook.cli.warehouse import connected
from tickerbook.errors import TickerbookError
from tickerbook.filings.reads.companies import as_cik, find_company
from tickerbook.filings.reads.statements import FiledFigure, FiledFrequency, FiledStatement, read_statement
from tickerbook.filings.rules.mapping import StatementName as Table

app = typer.Typer()

PERIODS_FOR_THE_EYE = 5


@app.command()
def filings(
    ticker: Annotated[
        str | None, typer.Argument(help="Such as AAPL or BRK.B, or a CIK such as 320193.", show_default=False)
    ] = None,
    security_id: Annotated[int | None, typer.Option("--id", help="A security id, in place of a ticker.")] = None,
    table: Annotated[Table, typer.Option(help="Which statement.", case_sensitive=False)] = "income_stmt",
    frequency: Annotated[
        FiledFrequency,
        typer.Option(help="Years, quarters, or the twelve months to each quarter.", case_sensitive=False),
    ] = "annual",
    on: Annotated[date | None, day_option("--on", help="Only what had been filed by the end of this day.")] = None,
    first_reported: Annotated[bool, typer.Option("--first-reported", help="Each figure as first filed.")] = False,
    periods: Annotated[
        int | None,
        typer.Option(min=1, help=f"The newest so many. A table has {PERIODS_FOR_THE_EYE}, and CSV or JSON all."),
    ] = None,
    sources: Annotated[bool, typer.Option("--sources", help="A row a figure, with its filing and concept.")] = False,
    format: FormatOption = "table",
) -> None:
    """Show a company's statement as filed with the SEC, with periods across."""
    if (ticker is None) == (security_id is None):
        raise TickerbookError("Give a ticker or --id, and not both.")
    periods = periods or (PERIODS_FOR_THE_EYE if format == "table" else None)
    with connected() as conn:
        company = find_company(conn, ticker if ticker is not None else security_id or 0, on)
        statement = read_statement(conn, company, table, frequency, on, first_reported=first_reported, periods=periods)
    who = company.name if ticker and as_cik(ticker) else f"{company.name} (CIK {company.cik})"
    if not statement.periods:
        raise TickerbookError(f"No {frequency} {table} of {who} {f'had been filed by {on}' if on else 'is stored'}.")
    say(who, "bold")
    if sources:
        show(
            FiledFigure._fields,
            [(item, end, _digits(value), *rest) for item, end, value, *rest in statement.figures],
            format,
        )
    else:
        _show_across(statement, format)
    if statement.older:
        say(f"Older periods that are not shown: {statement.older}. See --periods.", "dim")
    for note in statement.notes:
        say(note, "yellow")


@app.command()
def earnings(
    ticker: Annotated[
        str | None, typer.Argument(help="Such as AAPL, or a CIK such as 320193. Default: all.", show_default=False)
    ] = None,
    security_id: Annotated[int | None, typer.Option("--id", help="A security id, in place of a ticker.")] = None,
    start: Annotated[date | None, day_option(help="The earliest first close.")] = None,
    end: Annotated[date | None, day_option(help="The latest.")] = None,
    on: Annotated[date | None, day_option("--on", help="The ticker means its holder on this day.")] = None,
    format: FormatOption = "table",
) -> None:
    """Show earnings announcements, each with the first close at which it was public."""
    from tickerbook.filings.reads.earnings import read_earnings

    if ticker is not None and security_id is not None:
        raise TickerbookError("Give a ticker or --id, and not both.")
    with connected() as conn:
        found = read_earnings(conn, security_id if ticker is None else ticker, start, end, on)
        show_cursor(found.cursor, format)
    for note in found.notes:
        say(note, "yellow")


def _show_across(statement: FiledStatement, format: Format) -> None:
    periods, lines = statement.periods, statement.lines()
    cells = [[_cell(line.get(period), format) for period in periods] for line in lines.values()]
    if format == "table":
        width = max(len(str(cell)) for row in cells for cell in row)
        cells = [[str(cell).rjust(width) for cell in row] for row in cells]
    rows = [[*key, *row] for key, row in zip(lines, cells, strict=True)]
    show(["item", "currency", *map(date.isoformat, periods)], rows, format)
    if format == "table" and any(str(cell).endswith(("*", "r")) for row in cells for cell in row):
        say("r: restated since it was first filed. *: derived. --sources shows how.", "dim")


def _cell(figure: FiledFigure | None, format: Format) -> object:
    if format != "table":
        return figure and _digits(figure.value)
    if figure is None:
        return ""
    mark = "r" if (figure.version or 1) > 1 else " " if figure.method == "filed" else "*"
    return f"{_digits(round(figure.value, 4 if figure.item.startswith('eps_') else None)):,f}{mark}"


def _digits(value: float) -> Decimal:
    """Every digit, and no exponent."""
    return Decimal(f"{Decimal(repr(value)).normalize():f}")
