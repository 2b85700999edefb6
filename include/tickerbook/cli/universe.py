"""The identity reads: `history` and `listed`."""

from datetime import date
from typing import Annotated

import typer

from tickerbook import clock
from tickerbook.cli.options import day_option
from tickerbook.cli.output import Format, FormatOption, say, show_cursor
from tickerbook.cli.warehouse import connected
from tickerbook.days import as_day
from tickerbook.universe.reads import history as lives
from tickerbook.universe.reads import listed as universe

app = typer.Typer()


@app.command()
def history(
    security: Annotated[str, typer.Argument(help="A security id, or any ticker that it has had.")],
    on: Annotated[date | None, day_option(help="The ticker's holder on this day, rather than its latest.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """One security's tickers, names, exchanges and identifiers over time, how it ended, and the evidence."""
    with connected() as conn:
        security_id = lives.find_security(conn, security, on)
        show_cursor(lives.history(conn, security_id), format, hide_empty=True)
        for other_id, ticker, start, end, name in lives.other_holders(conn, security_id):
            span = f"from {start} to {end or 'now'}" if start else "at some time"
            say(f"{ticker} was security {other_id} {span}" + (f": {name}" if name else ""))


@app.command()
def listed(
    day: Annotated[str | None, typer.Argument(help="The same as --on.", show_default=False)] = None,
    on: Annotated[date | None, day_option(help="The day. Today by default.")] = None,
    catalog: Annotated[str | None, typer.Option(help="equity, etf, index, crypto or commodity.")] = None,
    kind: Annotated[
        str | None, typer.Option(help="common, adr, preferred, warrant, unit, right, note or fund.")
    ] = None,
    exchange: Annotated[str | None, typer.Option(help="Such as NASDAQ, NYSE or 'NYSE Arca'.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """The universe on a day, with that day's names and exchanges."""
    with connected() as conn:
        show_cursor(
            universe.listed(conn, as_day(on or day or clock.today()), catalog, kind, exchange), format, hide_empty=True
        )
