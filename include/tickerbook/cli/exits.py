"""`exits` and `rule-exit`: why securities left."""

from datetime import date
from typing import Annotated

import typer

from tickerbook.cli.options import day_option
from tickerbook.cli.output import FormatOption, our_command, say, show_cursor
from tickerbook.cli.warehouse import command_run, connected
from tickerbook.errors import TickerbookError
from tickerbook.universe.reads.exits import Reason, read_exits
from tickerbook.universe.reads.history import find_security

app = typer.Typer()

HeldOn = Annotated[date | None, day_option("--on", help="The ticker means its holder on this day.")]


@app.command()
def exits(
    security: Annotated[str | None, typer.Argument(help="A ticker or an id. Default: all.", show_default=False)] = None,
    start: Annotated[date | None, day_option(help="The earliest last day.")] = None,
    end: Annotated[date | None, day_option(help="The latest.")] = None,
    reason: Annotated[Reason | None, typer.Option(help="Only these.", case_sensitive=False)] = None,
    on: HeldOn = None,
    format: FormatOption = "table",
) -> None:
    """Show why securities left, the evidence, and what their holders got."""
    with connected() as conn:
        security_id = None if security is None else find_security(conn, security, on)
        found = read_exits(conn, security_id, start, end, reason)
        show_cursor(found, format)
    if security and not (found.rowcount or start or end or reason):
        say(f"{security} has not left. If a former holder of its ticker is meant, add --on.", "yellow")


@app.command("rule-exit")
def rule_exit(
    security: Annotated[str | None, typer.Argument(help="A ticker or an id.", show_default=False)] = None,
    reason: Annotated[
        Reason | None, typer.Argument(help="Why it left.", case_sensitive=False, show_default=False)
    ] = None,
    on: HeldOn = None,
    note: Annotated[str, typer.Option(help="Your evidence.", show_default=False)] = "",
    undo: Annotated[int | None, typer.Option(help="Take back the ruling with this number.", metavar="RULING")] = None,
) -> None:
    """Rule why a security left. It outranks the filings and the prices, and sets the delisting return."""
    from tickerbook.universe.exits import rulings

    is_ruling = security is not None and reason is not None and undo is None
    if not (is_ruling or (undo is not None and security is None)):
        raise TickerbookError("Give either a security and a reason, or --undo.")
    with command_run("ruling") as run:
        if security is not None and reason is not None:
            ruling = rulings.rule_exit(run, security, on, reason, note)
            command = f"{our_command()} rule-exit --undo {ruling.ruling_id}"
            say(f"That is ruling {ruling.ruling_id}. To take it back: {command}")
            show_cursor(read_exits(run.conn, ruling.security_id))
        elif undo is not None:
            rulings.undo_exit_ruling(run, undo)
            say(f"Ruling {undo} is undone.")
