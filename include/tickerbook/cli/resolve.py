"""The `resolve` command, for tickers and for files."""

from dataclasses import replace
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from tickerbook import clock
from tickerbook.cli.options import day_option, moment_option
from tickerbook.cli.output import Format, FormatOption, progress, show
from tickerbook.cli.warehouse import command_run, connected
from tickerbook.days import as_day
from tickerbook.errors import TickerbookError
from tickerbook.universe.rules.spelling import VENDORS

app = typer.Typer()


@app.command()
def resolve(
    tickers: Annotated[list[str] | None, typer.Argument(help="In any vendor's spelling.", show_default=False)] = None,
    on: Annotated[date | None, day_option(help="The day. For tickers, today by default.")] = None,
    known_at: Annotated[datetime | None, moment_option(help="Answer as the warehouse would have then.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="A CSV file or workbook of tickers, CUSIPs, ISINs or FIGIs.")
    ] = None,
    spelling: Annotated[str | None, typer.Option(help=f"Whose spelling it is: {', '.join(VENDORS)}.")] = None,
    date_order: Annotated[Literal["mdy", "dmy"] | None, typer.Option(help="How to read a file's 01/02/2022.")] = None,
    ask_openfigi: Annotated[
        bool, typer.Option("--ask-openfigi", help="Send a file's unknown CUSIPs and ISINs to OpenFIGI.")
    ] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """The id of the security that held each ticker on a day, or why there is none."""
    from tickerbook.universe.reads.resolve_file import FileOptions, resolve_file, resolve_tickers

    if bool(file) == bool(tickers):
        raise TickerbookError("Give either tickers or --file.")
    if tickers and not on and len(tickers) > 1 and tickers[-1][:4].isdecimal() and "-" in tickers[-1]:
        on = as_day(tickers.pop())
    options = FileOptions(on, known_at, spelling, date_order)
    if file and ask_openfigi:
        from tickerbook.universe.jobs import identifiers

        with command_run("resolve") as run, progress("Asking OpenFIGI") as show_progress:
            options = replace(options, ask_vendor=partial(identifiers.ask_openfigi, run, show_progress))
            resolved = resolve_file(run.conn, file, options)
        return show(*resolved, format)
    with connected() as conn:
        if file:
            return show(*resolve_file(conn, file, options), format)
        days = [on or clock.today()] * len(tickers or ())
        verdicts = resolve_tickers(conn, tickers or [], days, options)
    rows = [
        (ticker, days[0], *(verdict or (None, "no ticker")))
        for ticker, verdict in zip(tickers or (), verdicts, strict=True)
    ]
    return show(["ticker", "day", "security_id", "reason"], rows, format)
