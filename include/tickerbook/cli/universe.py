"""The identity reads: `history` and `listed`."""

from datetime import date, datetime
from typing import Annotated

import typer

from tickerbook.cli.options import day_option
from tickerbook.cli.output import FormatOption, say, show_cursor
from tickerbook.cli.warehouse import connected
from tickerbook.days import as_day
from tickerbook.universe.reads import history as lives
from tickerbook.universe.reads import listed as universe
from tickerbook.universe.reads.coverage import as_last_observed, is_long_ago, last_observed

app = typer.Typer()


@app.command()
def history(
    security: Annotated[str, typer.Argument(help="A security id, or any ticker that it has had.")],
    on: Annotated[date | None, day_option(help="The ticker's holder on this day, rather than its latest.")] = None,
    format: FormatOption = "table",
) -> None:
    """One security's tickers, names, kinds, exchanges and identifiers over time, how it ended, and the evidence."""
    with connected() as conn:
        security_id = lives.find_security(conn, security, on)
        show_cursor(lives.history(conn, security_id), format, hide_empty=True)
        for other_id, ticker, start, end, name, end_basis in lives.other_holders(conn, security_id):
            until = f"{end} or later (its end was not seen)" if end_basis == "unseen_in_gap" else end or "now"
            when = f"from {start} to {until}" if start else "at some time"
            say(f"{ticker} was security {other_id} {when}" + (f": {name}" if name else ""))
        if lives.is_in_directory(conn, security_id):
            say_when_observed(last_observed(conn))


@app.command()
def listed(
    day: Annotated[str | None, typer.Argument(help="The same as --on.", show_default=False)] = None,
    on: Annotated[date | None, day_option(help="The day. By default, the last that was observed.")] = None,
    catalog: Annotated[str | None, typer.Option(help="equity, etf, index, crypto or commodity.")] = None,
    kind: Annotated[
        str | None, typer.Option(help="common, adr, preferred, warrant, unit, right, note or fund.")
    ] = None,
    exchange: Annotated[str | None, typer.Option(help="Such as NASDAQ, NYSE or 'NYSE Arca'.")] = None,
    operating: Annotated[
        bool, typer.Option("--operating", help="Only common stock and ADRs, less SPACs and when-issued lines.")
    ] = False,
    format: FormatOption = "table",
) -> None:
    """The universe on a day, with that day's names, kinds and exchanges."""
    asked = on or (as_day(day) if day else None)
    with connected() as conn:
        cursor, notes = universe.listed(conn, asked, catalog, kind, exchange, operating=operating)
        show_cursor(cursor, format, hide_empty=True)
        for note in notes:
            say(note, "yellow")
        if asked is None and universe.is_of_directory(catalog):
            say_when_observed(last_observed(conn))


def say_when_observed(observed: date | None, known_at: datetime | None = None) -> None:
    if observed:
        say(as_last_observed(observed, known_at), "yellow" if is_long_ago(observed, known_at) else "")
