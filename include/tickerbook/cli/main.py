"""The `tickerbook` command."""

import gc
import os
import signal
import sys
from importlib import metadata
from io import TextIOWrapper
from typing import Annotated, cast

import psycopg
import typer

from tickerbook.cli import (
    database,
    demo,
    doctor,
    exits,
    export,
    factors,
    filings,
    financials,
    identity,
    import_prices,
    members,
    operations,
    panel,
    prices,
    rates,
    resolve,
    retract,
    stack,
    universe,
)
from tickerbook.cli.help import PlainHelp
from tickerbook.cli.output import say
from tickerbook.errors import TickerbookError
from tickerbook.local import sample

app = typer.Typer(
    help="Market reference data in PostgreSQL: a US security master, prices, financial statements and interest rates.",
    cls=PlainHelp,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_OPERATING = (demo, stack, operations, retract, doctor, export)
for commands in (
    *_OPERATING,
    resolve,
    universe,
    identity,
    exits,
    members,
    panel,
    factors,
    prices,
    import_prices,
    filings,
    financials,
):
    app.add_typer(commands.app)
app.add_typer(rates.app, name="rates", help="Interest rates: series, curves, accruals and checks.")
app.add_typer(database.app, name="db", help="The warehouse's server and schema.")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"tickerbook {metadata.version('tickerbook')}")
        raise typer.Exit


@app.callback()
def choose_warehouse(
    on_sample: Annotated[bool, typer.Option("--demo", help="Work on the sample that `tickerbook demo` made.")] = False,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    if on_sample:
        sample.enter(sample.existing_home())


def main() -> None:
    # Files are read as UTF-8 whatever the locale, so what comes back from them is written as that.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="backslashreplace")
    # Leaving by an exception lets a command stop what it started.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is not signal.SIG_IGN:  # As it is under nohup.
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        run(sys.argv[1:])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        gc.freeze()  # Otherwise Python searches every object for cycles as it exits: a fifth of a short command's time.


def run(arguments: list[str]) -> None:
    """Run one command, and raise `SystemExit` with its status. A failure that we can explain is one line."""
    try:
        app(arguments)
    except BrokenPipeError:
        raise
    except (TickerbookError, OSError) as error:
        say(f"Error: {error}", "red")
        sys.exit(1)
    except psycopg.Error as error:
        say(f"Error from the database: {error.diag.message_primary or str(error).splitlines()[0]}", "red")
        sys.exit(1)
