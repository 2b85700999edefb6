"""`load-prices` and `prices`."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Annotated

import typer

from tickerbook.cli.options import day_option
from tickerbook.cli.output import FormatOption, progress, say, show, show_cursor
from tickerbook.cli.warehouse import command_run, connected
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, TickerbookError, UnreadError
from tickerbook.prices.reads.bars import Adjust, read_actions, read_bars
from tickerbook.prices.spec import DAILY
from tickerbook.universe.reads.history import find_security

app = typer.Typer()

DAYS_FOR_THE_EYE, MOST_NAMED = 20, 10
Accept = Annotated[
    bool, typer.Option("--accept-implausible", help="Store prices that failed the checks, in place of the stored ones.")
]


@app.command()
def load_prices(
    tickers: Annotated[str | None, typer.Option(help="All history of just these, due or not: AAPL,BRK.B.")] = None,
    hours: Annotated[float, typer.Option(min=0, help="Stop asking after this long. The rest stays due.")] = 24,
    accept_implausible: Accept = False,
) -> None:
    """Load the last closes, and the histories that are due. An interrupted run resumes, and nothing is ever deleted."""
    if accept_implausible and tickers is None:
        raise TickerbookError("--accept-implausible needs --tickers.")
    with command_run(DAILY.job) as run:
        if tickers is None:
            _load_due(run, hours * 3600)
        else:
            _load_named(run, tickers, is_accepted=accept_implausible)


@app.command()
def prices(
    ticker: Annotated[str | None, typer.Argument(help="Such as AAPL or BRK.B.", show_default=False)] = None,
    security_id: Annotated[int | None, typer.Option("--id", help="A security id, in place of a ticker.")] = None,
    on: Annotated[
        date | None, day_option("--on", help="The ticker means its holder on this day, not its latest.")
    ] = None,
    start: Annotated[
        date | None, day_option(help=f"The first day. Without it, a table has {DAYS_FOR_THE_EYE} days.")
    ] = None,
    end: Annotated[date | None, day_option(help="The last day.")] = None,
    adjust: Annotated[
        Adjust, typer.Option(help="As traded, for splits, or for dividends too.", case_sensitive=False)
    ] = "none",
    actions: Annotated[bool, typer.Option("--actions", help="Show its splits and dividends instead.")] = False,
    format: FormatOption = "table",
) -> None:
    """Show a security's daily bars and returns, through all its tickers."""
    if (ticker is None) == (security_id is None):
        raise TickerbookError("Give a ticker or --id, and not both.")
    with connected() as conn:
        found = find_security(conn, ticker if ticker is not None else security_id or 0, on)
        if actions:
            return show_cursor(read_actions(conn, found, start, end), format)
        cursor, notes = read_bars(conn, found, start, end, adjust)
        columns, rows = [column.name for column in cursor.description or ()], cursor.fetchall()
    if not rows:
        when = " in those days" if start or end else ""
        raise TickerbookError(" ".join([f"Security {found} has no bars{when}.", *notes]))
    if format == "table":
        shown = rows if start else rows[-DAYS_FOR_THE_EYE:]
        show([*columns[:-3], "note"], [_for_the_eye(row) for row in shown])
        if len(shown) < len(rows):
            notes.append(f"{len(rows) - len(shown):,} earlier days are not shown: see --start.")
    else:
        show(columns, rows, format)
    for note in notes:
        say(note, "yellow")
    return None


def _for_the_eye(row: tuple[object, ...]) -> tuple[object, ...]:
    *bar, price_return, total_return, reason, is_provisional, is_before_listing = row
    marks = (reason, is_provisional and "provisional", is_before_listing and "before its listing")
    returns = (None if each is None else f"{each:+.2%}" for each in (price_return, total_return))
    return (*bar, *returns, ", ".join(str(mark) for mark in marks if mark))


def _load_due(run: Run, seconds: float) -> None:
    """Each source is asked, whatever became of the one before."""
    from tickerbook.prices.jobs.charts import load_due_charts
    from tickerbook.prices.jobs.closes import fetch_closes, land_closes
    from tickerbook.prices.jobs.histories import load_due_histories
    from tickerbook.prices.jobs.screener import update_screener

    fetched, unread = fetch_closes(run), None
    say(f"The last closes: {land_closes(run, fetched)}.")
    say_each("Failed", fetched.degraded)
    try:
        with suppress(LeftOutError):
            update_screener(run)
    except UnreadError as error:
        unread = error
    try:
        with progress("Asking Yahoo") as on_progress:
            charts = load_due_charts(run, seconds, on_progress, insists=True)
        say(f"Loaded {charts}.")
        say_each("In doubt", charts.doubted)
        say_each("Failed", charts.failed)
    except LeftOutError as reason:
        say(f"No chart was asked for: {reason}", "yellow")
    except UnreadError as error:
        unread = error
    with suppress(LeftOutError):
        for source, tally in load_due_histories(run, seconds, insists=True).items():
            say(f"Loaded {len(tally.answered):,} histories from {source}, and {len(tally.empty):,} were empty.")
            say_each("Failed", tally.failed)
    if unread:
        raise unread


def _load_named(run: Run, tickers: str, *, is_accepted: bool) -> None:
    from tickerbook.prices.jobs.charts import load_charts_of, what_came_of_each

    with progress("Asking Yahoo") as on_progress:
        charts = load_charts_of(run, tickers, is_accepted=is_accepted, on_progress=on_progress)
    for outcome in what_came_of_each(charts):
        say(outcome)
    say(f"Loaded {charts}.")
    if not charts.landed:
        raise TickerbookError("No chart landed.")
    if charts.failed:
        raise TickerbookError(f"Not loaded: {', '.join(charts.failed)}.")


def say_each(heading: str, causes: Mapping[str, str]) -> None:
    for ticker, cause in list(causes.items())[:MOST_NAMED]:
        say(f"{heading}: {ticker}: {cause}.", "yellow")
    if len(causes) > MOST_NAMED:
        say(f"{heading}: {len(causes) - MOST_NAMED:,} more.", "yellow")
