"""Rows on standard output, and everything else on standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from typing import Annotated, Any, Literal

import psycopg
import typer
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from tickerbook.clock import new_york_time
from tickerbook.local import sample
from tickerbook.sheets.writing import as_json, as_text, csv_lines
from tickerbook.warehouse.reader import Frame

# Laying out a table takes Rich about a millisecond a row, so longer ones are aligned plainly.
LONGEST_RICH_TABLE = 300
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

Format = Literal["table", "csv", "json"]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the rows.", case_sensitive=False)]


def our_command() -> str:
    """How a suggested command begins. One that was suggested on the sample must not reach the real warehouse."""
    return "tickerbook --demo" if sample.is_entered() else "tickerbook"


def show(columns: Sequence[str], rows: Iterable[Sequence[Any]], format: Format = "table") -> None:
    if format == "csv":
        lines = csv_lines(columns, rows)
        sys.stdout.writelines(map(printable, lines) if sys.stdout.isatty() else lines)
    elif format == "json":
        objects = (as_json(dict(zip(columns, row, strict=True))) for row in rows)
        sys.stdout.writelines(chain(["[", next(objects, "")], (f",\n {text}" for text in objects), ["]\n"]))
    else:
        _show_table([printable(column) for column in columns], ([_table_cell(cell) for cell in row] for row in rows))


def show_cursor(cursor: psycopg.Cursor[Any], format: Format = "table", *, hide_empty: bool = False) -> None:
    """With `hide_empty`, a table for reading leaves out the columns that have no value."""
    columns, rows = [column.name for column in cursor.description or []], cursor.fetchall()
    if hide_empty and rows and format == "table":
        shown = [index for index in range(len(columns)) if any(row[index] is not None for row in rows)]
        columns, rows = [columns[index] for index in shown], [[row[index] for index in shown] for row in rows]
    show(columns, rows, format)


def frame_cells(frame: Frame) -> Iterator[tuple[Any, ...]]:
    for first in range(0, len(frame), 10_000):  # A Python object for each cell of a whole panel would not fit.
        part = frame[first : first + 10_000]
        columns = (each.dt.date if each.dtype.kind == "M" else each for _, each in part.items())
        yield from zip(*(each.astype(object).where(each.notna(), None) for each in columns), strict=True)


def say(message: str, style: str = "") -> None:
    """Tell the user something that is not data."""
    sys.stdout.flush()  # Keeps the two streams in order where they share a file.
    Console(stderr=True, soft_wrap=True).print(Text(printable(message), style))


def narrate(message: str, style: str = "") -> None:
    """For a command whose prose is its output."""
    Console(soft_wrap=True).print(Text(printable(message), style))


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL.sub(" ", text)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar with the time left, on a terminal. Call what this yields with the count done and any total."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _show_table(columns: list[str], rows: Iterable[list[str]]) -> None:
    widths, lines = list(map(len, columns)), []
    for row in rows:
        widths = list(map(max, widths, map(len, row)))
        lines.append("\t".join(row))  # No cell holds a tab. Kept so, a wide table's empty cells cost a byte each.
    if sys.stdout.isatty() and len(lines) <= LONGEST_RICH_TABLE:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column in columns:
            table.add_column(Text(column), overflow="fold")
        for line in lines:
            table.add_row(*map(Text, line.split("\t")))
        Console().print(table)
        return
    for row in chain([columns], (line.split("\t") for line in lines)):
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _table_cell(cell: Any) -> str:
    if isinstance(cell, datetime) and cell.tzinfo:
        return new_york_time(cell)
    return printable(as_text(cell)).replace("\n", " ")
