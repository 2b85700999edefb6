"""Index members: read them, or load them from files."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from tickerbook import clock
from tickerbook.cli.options import DateOrderOption, day_option, moment_option
from tickerbook.cli.output import Format, FormatOption, say, show
from tickerbook.cli.warehouse import command_run, connected
from tickerbook.errors import TickerbookError
from tickerbook.universe.members.reads import members_on
from tickerbook.universe.members.rules import INDEX_SIZES, index_named

app = typer.Typer()


@app.command()
def members(
    index: Annotated[
        str | None, typer.Argument(help="sp500, nasdaq100, dow30, or a name of your own.", show_default=False)
    ] = None,
    on: Annotated[date | None, day_option("--on", help="The day. Default: today.")] = None,
    known_at: Annotated[datetime | None, moment_option(help="Answer as the warehouse would have then.")] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option(
            "--import", help="Load a CSV file or workbook of members' dates, dated lists or changes. Repeatable."
        ),
    ] = None,
    since: Annotated[
        date | None, day_option("--from", help="The first day that the file is right for. Default: its first date.")
    ] = None,
    through: Annotated[
        date | None, day_option("--through", help="The last day that the file is right for. Default: its last date.")
    ] = None,
    date_order: DateOrderOption = None,
    force: Annotated[bool, typer.Option("--force", help="Import a file that looks incomplete.")] = False,
    forget_import: Annotated[bool, typer.Option("--forget-import", help="Stop using the imported file.")] = False,
    format: FormatOption = "table",
) -> None:
    """List an index's members on a day, by id and with that day's tickers."""
    index_code = index_named(index) if index else None
    if files and (on or known_at or forget_import):
        raise TickerbookError("--import goes with none of --on, --known-at and --forget-import.")
    if files:
        from tickerbook.universe.members.file import read_membership
        from tickerbook.universe.members.importing import MemberImportOptions, import_members
        from tickerbook.universe.members.tables import ambiguous_tickers

        read = read_membership(files, date_order, since)
        with command_run("members") as run:
            history = import_members(run, index_code, read, MemberImportOptions(since, through, force))
            notes = ambiguous_tickers(run.conn, history)
        covering = f"covering {history.first_day} to {history.last_day}"
        say(f"Imported {len(history.spells):,} spells of {history.index_code}, {covering}.")
        if history.undated:
            notes.append("A day between two of its snapshots is answered from the earlier one, with a warning.")
        if history.first_day == history.last_day and not through:
            notes.append("It covers only that day. To keep these members until a later one, pass --through.")
        for note in notes:
            say(note, "yellow")
    elif since or through or date_order or force:
        raise TickerbookError("--from, --through, --date-order and --force go with --import.")
    elif index_code is None:
        raise TickerbookError(f"Name an index: {', '.join(INDEX_SIZES)}, or one that you imported.")
    elif forget_import:
        from tickerbook.universe.members.importing import withdraw_import

        with command_run("members") as run:
            withdraw_import(run, index_code)
        say(f"The file imported for {index_code} is no longer used.")
    else:
        _show(index_code, on or clock.new_york_day(known_at or clock.now()), known_at, format)


def _show(index_code: str, day: date, known_at: datetime | None, format: Format) -> None:
    with connected() as conn:
        cursor, cautions = members_on(conn, index_code, day, known_at)
        columns, rows = [column.name for column in cursor.description or []], cursor.fetchall()
    show(columns, rows, format)
    if unknown := sum(row[columns.index("security_id")] is None for row in rows):
        say(f"{unknown} of {len(rows)} members have no id: see the reason column.", "yellow")
    for caution in cautions:
        say(caution, "yellow")
