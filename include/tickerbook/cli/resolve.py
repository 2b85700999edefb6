"""The `resolve` command, for tickers and for files."""

from dataclasses import replace
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tickerbook import clock
from tickerbook.cli.options import DateOrderOption, day_option, moment_option
from tickerbook.cli.output import Format, FormatOption, progress, say, show
from tickerbook.cli.universe import say_when_observed
from tickerbook.cli.warehouse import command_run, connected
from tickerbook.days import as_day
from tickerbook.errors import TickerbookError
from tickerbook.universe.holdings.rules.holding import Holding
from tickerbook.universe.identity.spelling import VENDORS
from tickerbook.universe.reads.coverage import LOAD_HISTORY, last_observed

if TYPE_CHECKING:
    from tickerbook.universe.holdings.resolve_file import HoldingsOptions

app = typer.Typer()


@app.command()
def resolve(
    tickers: Annotated[list[str] | None, typer.Argument(help="In any vendor's spelling.", show_default=False)] = None,
    on: Annotated[
        date | None, day_option(help="The day. By default, the last one observed for tickers, and a file's own.")
    ] = None,
    known_at: Annotated[datetime | None, moment_option(help="Answer as the warehouse would have then.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="Holdings or trades: a CSV file, a workbook or a 13F information table.")
    ] = None,
    ticker_column: Annotated[str | None, typer.Option(metavar="HEADING", help="The file's column of tickers.")] = None,
    date_column: Annotated[str | None, typer.Option(metavar="HEADING", help="The file's column of days.")] = None,
    date_order: DateOrderOption = None,
    spelling: Annotated[str | None, typer.Option(help=f"Whose spelling it is: {', '.join(VENDORS)}.")] = None,
    ask_openfigi: Annotated[
        bool, typer.Option("--ask-openfigi", help="Send a file's unknown CUSIPs and ISINs to OpenFIGI.")
    ] = False,
    format: FormatOption = "table",
) -> None:
    """The id of the US stock or ETF that held each ticker on a day, or why there is none."""
    from tickerbook.universe.holdings.resolve_file import HoldingsOptions

    if bool(file) == bool(tickers):
        raise TickerbookError("Give either tickers or --file.")
    if file:
        options = HoldingsOptions(on, known_at, spelling, date_order, ticker_column, date_column)
        _resolve_file(file, options, format, ask_openfigi=ask_openfigi)
    elif ticker_column or date_column or date_order or ask_openfigi:
        raise TickerbookError("--ticker-column, --date-column, --date-order and --ask-openfigi go with --file.")
    elif tickers:
        if not on and len(tickers) > 1 and tickers[-1][:4].isdecimal() and "-" in tickers[-1]:
            on = as_day(tickers.pop())
        _resolve_tickers(tickers, on, known_at, spelling, format)


def _resolve_file(file: Path, options: "HoldingsOptions", format: Format, *, ask_openfigi: bool) -> None:
    from tickerbook.universe.holdings.resolve_file import resolve_file

    if ask_openfigi:
        from tickerbook.universe.lookups import identifiers

        with command_run("resolve") as run, progress("Asking OpenFIGI") as show_progress:
            ask_vendor = partial(identifiers.ask_openfigi, run, show_progress)
            resolved = resolve_file(run.conn, file, replace(options, ask_vendor=ask_vendor))
    else:
        with connected() as conn:
            resolved = resolve_file(conn, file, options)
    show(resolved.columns, resolved.rows, format)
    say(resolved.summary, "yellow" if resolved.needs_attention else "")


def _resolve_tickers(
    tickers: list[str], on: date | None, known_at: datetime | None, spelling: str | None, format: Format
) -> None:
    from tickerbook.universe.holdings.candidates import Securities, find_candidates

    with connected() as conn:
        observed = None if on else last_observed(conn, known_at)
        holdings = [Holding(on or observed or clock.today(), ticker.strip()) for ticker in tickers]
        candidates = find_candidates(conn, Securities(conn), holdings, known_at=known_at, spelling=spelling)
    rows = []
    for ticker, holding in zip(tickers, holdings, strict=True):
        listing, reason = candidates[holding].listing, candidates[holding].reason if holding.symbol else "no ticker"
        rows.append((ticker, holding.day, listing and listing.security_id, reason, listing and listing.name))
    show(["ticker", "day", "security_id", "reason", "matched_name"], rows, format)
    if any(candidate.reason == "before coverage" for candidate in candidates.values()):
        say(LOAD_HISTORY, "yellow")
    say_when_observed(observed, known_at)
