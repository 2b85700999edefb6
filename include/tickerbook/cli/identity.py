"""The commands that change identity: `import-history`, `link` and `split`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from tickerbook.cli.options import day_option
from tickerbook.cli.output import FormatOption, our_command, progress, say, show, show_cursor
from tickerbook.cli.warehouse import command_run, connected
from tickerbook.errors import TickerbookError
from tickerbook.warehouse.connection import scalar

app = typer.Typer()

Ticker = Annotated[str | None, typer.Argument(help="A ticker, in any spelling.", show_default=False)]
RulingDay = Annotated[
    date | None, day_option(help="The first day on which the ruling holds. By default, when the ticker last arrived.")
]
Note = Annotated[str, typer.Option(help="Why.", show_default=False)]
Undo = Annotated[int | None, typer.Option(help="Take back the ruling with this number.", metavar="RULING")]


@app.command("import-history")
def import_archive(
    archive: Annotated[Path, typer.Argument(help="A folder of YYYY-MM-DD folders with Nasdaq's and the SEC's files.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    accept_shrink: Annotated[
        bool, typer.Option("--accept-shrink", help="Accept directories of an implausible size.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Retract what we hold for a day that it has too.")] = False,
    format: FormatOption = "table",
) -> None:
    """Load an archive of daily files, before or after running live. Safe to interrupt and to repeat."""
    from tickerbook.universe.history.importing import import_history

    with command_run("import-history") as run, progress("Importing days") as on_progress:
        report = import_history(
            run, archive, dry_run=dry_run, accept_shrink=accept_shrink, replace=replace, on_progress=on_progress
        )
    if report.retracted:
        ids = " ".join(map(str, report.retracted))
        say(f"Its files replace the pulls {ids}, which are retracted. See: {our_command()} retract", "yellow")
    for line in report.skipped:
        say(f"Skipped {line}", "yellow")
    files = [(f"files {state}", count) for state, count in report.files.items() if count]
    show(["what", "count"], [*files, ("skipped", len(report.skipped)), *report.growth.items()], format)
    if dry_run:
        say("That was a dry run: nothing was changed.")
    if not report.files.total():
        raise TickerbookError("No file could be imported.")


@app.command()
def link(
    old_ticker: Ticker = None, new_ticker: Ticker = None, on: RulingDay = None, note: Note = "", undo: Undo = None
) -> None:
    """Rule that NEW_TICKER is the security that was OLD_TICKER. It outranks the rules and survives a rebuild."""
    if (undo is None) != bool(old_ticker and new_ticker):
        raise TickerbookError("Give either an old and a new ticker, or --undo.")
    _rule(new_ticker, old_ticker, on, note, undo)


@app.command()
def split(ticker: Ticker = None, on: RulingDay = None, note: Note = "", undo: Undo = None) -> None:
    """Rule that TICKER is a new security from a day on. It outranks the rules. This is not for stock splits."""
    if (undo is None) != bool(ticker):
        raise TickerbookError("Give either a ticker or --undo.")
    _rule(ticker, None, on, note, undo)


@app.command()
def rulings(format: FormatOption = "table") -> None:
    """The rulings made with link and split."""
    with connected() as conn:
        show_cursor(conn.execute("SELECT * FROM universe.rulings ORDER BY ruling_id"), format)


def _rule(ticker: str | None, old_ticker: str | None, day: date | None, note: str, undo: int | None) -> None:
    from tickerbook.universe.history import rulings

    with command_run("ruling") as run:
        last_change = scalar(run.conn, "SELECT coalesce(max(change_id), 0) FROM universe.id_changes")
        if undo is not None:
            rulings.undo(run, undo)
            say(f"Ruling {undo} is undone.")
        elif ticker:
            ruling = rulings.rule(run, ticker, day, old_ticker=old_ticker, note=note)
            what = f"the security that was {ruling.old_ticker}" if old_ticker else "a new security"
            command = f"{our_command()} {'link' if old_ticker else 'split'} --undo {ruling.ruling_id}"
            say(f"Ruling {ruling.ruling_id}: from {ruling.day}, {ruling.ticker} is {what}. To take it back: {command}")
        query = (
            "SELECT change, old_id, new_id, ticker, valid_from, valid_to FROM universe.id_changes WHERE change_id > %s"
        )
        show_cursor(run.conn.execute(query, [last_change]))
