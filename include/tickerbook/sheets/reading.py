"""Finding the tables in a user's CSV file, workbook or Parquet file."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from tickerbook.errors import TickerbookError
from tickerbook.sheets.headers import Header, Layout, looks_like_symbol
from tickerbook.sheets.rows import (
    SEPARATORS,
    Row,
    csv_rows,
    is_parquet,
    parquet_rows,
    require_readable,
    within_limits,
    worksheets,
)

HEADER_WITHIN = 500  # Rows that hold something.


@dataclass(frozen=True)
class Sheet:
    """A CSV file, or one sheet of a workbook."""

    name: str  # Empty for a CSV file.
    titles: Sequence[Row]  # The rows above the header. Where there is no header, the top rows.
    header: Header | None
    # Each row below that holds something, under the header of its section. A later header comes as its own first row.
    rows: Iterator[tuple[Header, Row]]

    @property
    def fields(self) -> int:
        return len(self.header.positions) if self.header else 0


def read_sheets(path: Path, layout: Layout) -> list[Sheet]:
    """Each sheet that holds something. Its rows can be read once."""
    require_readable(path)
    if is_parquet(path):
        by_name = {"": parquet_rows(path)}
    elif zipfile.is_zipfile(path):
        by_name = worksheets(path)
    else:
        by_name = {"": csv_rows(path, _best_separator(path, layout))}
    sheets = [sheet_of(name, within_limits(path, rows, layout.most_columns), layout) for name, rows in by_name.items()]
    return [sheet for sheet in sheets if sheet.header or sheet.titles]


def sheet_of(name: str, rows: Iterator[Row], layout: Layout) -> Sheet:
    top = list(islice(rows, HEADER_WITHIN))
    header = layout.first_header(top) or _header_of_bare_list(top, layout)
    if header is None:
        return Sheet(name, top, None, iter(()))
    titles = [row for row in top if row.line < header.row.line]
    below = chain((row for row in top if row.line > header.row.line), rows)
    return Sheet(name, titles, header, _under_headers(below, header, layout))


def no_such_column(path: Path, sheets: Sequence[Sheet], wanted: str, advice: str = "") -> TickerbookError:
    """The refusal of a file without a column that is needed, with the headings that it seems to have."""
    if not sheets:
        return TickerbookError(f"{path.name} is empty.")
    header = next((sheet.header.row for sheet in sheets if sheet.header), None)
    likeliest = header or max(
        sheets[0].titles[:20], key=lambda row: sum(not re.search(r"\d", text) for text in row.cells.values())
    )
    headings = ", ".join(text[:30] for text in islice(likeliest.cells.values(), 25))
    return TickerbookError(f"{path.name} has no column headed {wanted}. Line {likeliest.line} has: {headings}.{advice}")


def _best_separator(path: Path, layout: Layout) -> str:
    """The separator that gives the fullest header wins. Of equals, the one that cuts the top into the most cells."""
    readings, errors = [], []
    for separator in SEPARATORS:
        try:
            top = list(islice(within_limits(path, csv_rows(path, separator), layout.most_columns), HEADER_WITHIN))
        except TickerbookError as error:
            errors.append(error)
        else:
            header = layout.first_header(top)
            known = layout.known_headings(header.row) if header else 0
            readings.append((known, sum(len(row.cells) for row in top), separator))
    if errors and not any(known for known, _, _ in readings):
        raise errors[0]
    _, _, separator = max(readings, key=lambda reading: reading[:2])
    return separator


def _header_of_bare_list(top: Sequence[Row], layout: Layout) -> Header | None:
    """A single column of symbols needs no heading."""
    columns = {column for row in top for column in row.cells}
    if len(columns) == 1 and all(looks_like_symbol(text) for row in top for text in row.cells.values()):
        column, key = columns.pop(), next(iter(layout.keys))
        return Header(Row(0, {column: key}), {key: [column]})
    return None


def _under_headers(rows: Iterable[Row], header: Header, layout: Layout) -> Iterator[tuple[Header, Row]]:
    last_line = header.row.line
    for row in rows:
        header = layout.next_header(row, header, follows_blank=row.line > last_line + 1) or header
        last_line = row.line
        yield header, row
