"""`status`, `issues` and `sql`."""

import getpass
import sys
from datetime import datetime
from typing import Annotated

import typer

from tickerbook.book import table_names, warehouse_health
from tickerbook.choices import not_a_choice
from tickerbook.cli.options import moment_option
from tickerbook.cli.output import FormatOption, say, show, show_cursor
from tickerbook.cli.warehouse import connected
from tickerbook.core.health import why_check_fails
from tickerbook.core.issue_search import KINDS, IssueFilter, find_issues
from tickerbook.core.issues import close_by_id
from tickerbook.errors import TickerbookError
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.reader import accept_infinity
from tickerbook.warehouse.user_sql import run_read_only

app = typer.Typer()
issues = typer.Typer()
app.add_typer(issues, name="issues")

IssueKindOption = Annotated[str | None, typer.Option(help="Only this kind, such as unread or new_listing.")]
TableName = Annotated[str | None, typer.Option("--table", help="Only this table's.")]


@app.command()
def status(
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if anything is stale or unread, or nothing has landed.")
    ] = False,
    format: FormatOption = "table",
) -> None:
    """How fresh each table and dataset is."""
    with connected() as conn:
        lines = warehouse_health(conn)
    show(["name", "state", "landed_at", "note"], [(h.name, h.state, h.landed_at, h.note) for h in lines], format)
    if check and (reason := why_check_fails(lines)):
        raise TickerbookError(reason)


@issues.callback(invoke_without_command=True)
def list_issues(
    context: typer.Context,
    kind: IssueKindOption = None,
    table: TableName = None,
    everything: Annotated[bool, typer.Option("--all", help="Also info issues, such as new listings.")] = False,
    closed: Annotated[bool, typer.Option("--closed", help="Also closed issues.")] = False,
    format: FormatOption = "table",
) -> None:
    """List the open issues that ask for a person, or close issues."""
    if context.invoked_subcommand is None:
        with connected() as conn:
            wanted = IssueFilter((), *_known(conn, kind, table), with_info=everything, with_closed=closed)
            show_cursor(find_issues(conn, wanted), format)


@issues.command()
def close(
    ids: Annotated[list[int] | None, typer.Argument(help="The issues' ids.", show_default=False)] = None,
    kind: IssueKindOption = None,
    table: TableName = None,
    before: Annotated[datetime | None, moment_option(help="Only those opened before this time.")] = None,
    note: Annotated[str, typer.Option(help="Why.")] = "",
) -> None:
    """Close issues by id, or all that match the filters."""
    if not (ids or kind or table or before):
        raise TickerbookError("Say which issues to close: ids, --kind, --table or --before.")
    with connected() as conn:
        wanted = IssueFilter(ids or (), *_known(conn, kind, table), before, with_info=True)
        matches = [issue_id for issue_id, *_ in find_issues(conn, wanted)]
        if missing := sorted(set(ids or ()) - set(matches)):
            raise TickerbookError(f"No open issue matches {', '.join(map(str, missing))}. Nothing was closed.")
        count = close_by_id(conn, matches, getpass.getuser(), note)
    say(f"Closed {count}.")


def _known(conn: Connection, kind: str | None, table: str | None) -> tuple[str | None, str | None]:
    """A mistyped filter would match nothing, which reads as all clear."""
    stored = conn.execute("SELECT DISTINCT kind, table_name FROM ops.issues").fetchall()
    kind, table = kind and kind.lower(), table and table.lower()
    if kind and kind not in (kinds := sorted({*KINDS, *(each for each, _ in stored)})):
        raise not_a_choice("kind of issue", kind, kinds)
    if table:
        tables = sorted({*table_names(warehouse_health(conn)), *(each for _, each in stored if each)})
        if not any(table in (name, name.partition(".")[2]) for name in tables):
            raise not_a_choice("table", table, tables)
    return kind, table


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="One statement, or - to read it from standard input.")],
    format: FormatOption = "table",
) -> None:
    """Run read-only SQL."""
    with connected() as conn:
        accept_infinity(conn)
        found = run_read_only(conn, sys.stdin.read() if query == "-" else query)
        show_cursor(found.cursor, format)
    for note in found.notes:
        say(note, "yellow")
