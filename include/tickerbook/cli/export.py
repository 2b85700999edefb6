"""`tables` and `export`."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import typer
from psycopg import sql

from tickerbook.areas import AREAS, our_schemas
from tickerbook.cli.options import Overwrite
from tickerbook.cli.output import FormatOption, progress, say, show
from tickerbook.cli.warehouse import connected
from tickerbook.errors import TickerbookError
from tickerbook.local.files import whole_file
from tickerbook.sheets.extract import Extract, ExtractColumn
from tickerbook.sheets.writing import csv_lines
from tickerbook.warehouse.connection import Connection, one_moment
from tickerbook.warehouse.public_tables import Export, QueryRows, column_comments, find_public_table, public_tables

app = typer.Typer()


@app.command()
def tables(format: FormatOption = "table") -> None:
    """The public tables and views."""
    with connected() as conn:
        show(["table", "about"], public_tables(conn, our_schemas()).items(), format)


@app.command()
def export(
    table: Annotated[str, typer.Argument(help="Such as universe.eras. `tickerbook tables` lists them.")],
    file: Annotated[Path, typer.Argument(help="Its name ends in .csv, .parquet or .xlsx.")],
    overwrite: Overwrite = False,
    with_cusips: Annotated[
        bool, typer.Option("--with-cusips", help="Also CUSIPs, whose owner may want a licence.")
    ] = False,
) -> None:
    """Write a public table as CSV, Parquet or a workbook."""
    write, written = _writer_for(file), 0

    def counted(rows: QueryRows) -> Generator[Sequence[Sequence[Any]], None, None]:
        nonlocal written
        for batch in rows.batches():
            yield batch
            on_progress(written := written + len(batch), None)

    with (
        whole_file(file, overwrite=overwrite) as draft,
        connected() as conn,
        one_moment(conn),
        progress("Writing rows") as on_progress,
    ):
        table = find_public_table(conn, our_schemas(), table)
        allowed = _what_may_leave(conn, table)
        rows, comments = QueryRows(conn, allowed.query), column_comments(conn, table)
        if is_blanked := "cusip" in comments and not with_cusips:
            rows = rows.blanking("cusip")
        columns = [ExtractColumn(name, type, comments.get(name, "")) for name, type in rows.types().items()]
        about = public_tables(conn, our_schemas())[table]
        with closing(counted(rows)) as batches:
            write(Extract(table, about, allowed.sources, columns, batches, rows.count_up_to, rows.digits), draft)
    say(f"Wrote {written:,} rows of {table} to {file}.")
    for source in allowed.sources:
        say(source, "dim")
    if is_blanked:
        say(
            "The column cusip is left empty, since passing CUSIPs on may need a licence. To fill it: --with-cusips",
            "dim",
        )
    if allowed.withheld:
        say(f"Left out, since their licence is set to internal: {', '.join(allowed.withheld)}", "yellow")


def _what_may_leave(conn: Connection, table: str) -> Export:
    for area in AREAS:
        if table.startswith(f"{area.schema}.") and (export_of := area.hooks().export):
            return export_of(conn, table)
    return Export(sql.SQL("SELECT * FROM {}").format(sql.Identifier(*table.split(".", 1))), [], [])


def _writer_for(file: Path) -> Callable[[Extract, BinaryIO], None]:
    # These libraries take a while to import, and this module is loaded by every command.
    match file.suffix.lower():
        case ".csv":
            return _write_csv
        case ".parquet":
            from tickerbook.sheets.parquet import write_parquet

            return write_parquet
        case ".xlsx":
            from tickerbook.sheets.workbook import write_workbook

            return write_workbook
    raise TickerbookError(f"The name {file.name} must end in .csv, .parquet or .xlsx.")


def _write_csv(extract: Extract, file: BinaryIO) -> None:
    lines = csv_lines([column.name for column in extract.columns], chain.from_iterable(extract.batches))
    file.writelines(line.encode() for line in lines)
