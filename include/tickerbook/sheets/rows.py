"""The rows of a user's CSV file, workbook or Parquet file. Only cells that hold something are kept."""

import csv
import gzip
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from tickerbook.errors import TickerbookError

MAX_FILE_MB = 100
MAX_UNPACKED_MB = 1000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_PARQUET_CELLS = 100_000_000
SEPARATORS = ",;\t|"
SAVE_AS = "Save it as CSV UTF-8 or as an .xlsx workbook."


class Row(NamedTuple):
    line: int
    cells: dict[int, str]  # Trimmed text by column, counted from 0. A workbook's dates are in ISO form.


def require_readable(path: Path) -> None:
    if not path.is_file():
        raise TickerbookError(f"There is no file {path}.")
    if path.stat().st_size > MAX_FILE_MB << 20:
        raise TickerbookError(f"{path.name} is larger than {MAX_FILE_MB} MB. Split it.")
    if path.suffix.lower() in (".bz2", ".xz", ".zst", ".zip", ".7z"):
        raise TickerbookError(f"{path.name} is compressed. Unpack it first.")
    if _is_gzipped(path):
        _require_unpackable(path)


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _require_unpackable(path: Path) -> None:
    try:
        with gzip.open(path) as file:
            file.seek(MAX_FILE_MB << 20)
            if file.read(1):
                raise TickerbookError(f"{path.name} unpacks to more than {MAX_FILE_MB} MB. Split it.")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise TickerbookError(f"{path.name} is damaged, or is no gzip file. Save it again.") from None


def within_limits(path: Path, rows: Iterable[Row], most_columns: int = MAX_COLUMNS) -> Iterator[Row]:
    """The rows that hold something."""
    columns: set[int] = set()
    for count, row in enumerate((row for row in rows if row.cells), 1):
        columns.update(row.cells)
        if len(columns) > most_columns:
            raise TickerbookError(f"{path.name} has more than {most_columns:,} columns. Delete those you do not need.")
        if count > MAX_ROWS:
            raise TickerbookError(f"{path.name} has more than {MAX_ROWS:,} rows. Split it.")
        yield row


def text_lines(path: Path) -> Iterator[str]:
    try:
        with (gzip.open if _is_gzipped(path) else open)(path, "rt", encoding="utf-8-sig") as file:
            for line in file:
                if "\0" in line:
                    raise TickerbookError(f"{path.name} is not UTF-8 text. {SAVE_AS}")
                yield line
    except UnicodeDecodeError:
        raise TickerbookError(f"{path.name} is not UTF-8 text. {SAVE_AS}") from None


def csv_rows(path: Path, separator: str) -> Iterator[Row]:
    """A quote that is left open spoils its own line alone. Read leniently, it would swallow the rows after it."""
    source = enumerate(text_lines(path), 1)
    taken: list[tuple[int, str]] = []  # The lines of the row that is being read.
    put_back: deque[tuple[int, str]] = deque()

    def lines() -> Iterator[str]:
        while numbered := put_back.popleft() if put_back else next(source, None):
            taken.append(numbered)
            yield numbered[1]

    def read(lines: Iterable[str], *, strict: bool) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=strict)

    while True:
        try:
            for cells in read(lines(), strict=True):
                yield _row(taken[0][0], cells)
                taken.clear()
            return
        except csv.Error:
            line, text = taken[0]
            put_back.extendleft(reversed(taken[1:]))
            taken.clear()
        try:
            yield _row(line, next(read([text], strict=False)))
        except csv.Error:
            limit = csv.field_size_limit()
            raise TickerbookError(f"{path.name}, line {line}: a cell has more than {limit:,} characters.") from None


def worksheets(path: Path) -> dict[str, Iterator[Row]]:
    """Each sheet's rows, by its name."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MB << 20:
                raise TickerbookError(f"{path.name} unpacks to more than {MAX_UNPACKED_MB} MB. Split it.")
        workbook = openpyxl.load_workbook(BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (KeyError, OSError, ParseError, SyntaxError, zipfile.BadZipFile):
        raise TickerbookError(f"{path.name} is not an .xlsx workbook. {SAVE_AS}") from None
    return {sheet.title: _worksheet_rows(path, sheet) for sheet in workbook.worksheets}


def _worksheet_rows(path: Path, sheet: Any) -> Iterator[Row]:
    # openpyxl's public readers pad each row out to its last cell, which may be an empty one in column 16,384. The
    # parser beneath them gives only the cells that the file has.
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    try:
        with sheet._get_source() as source:
            parser = WorkSheetParser(
                source, sheet._shared_strings, data_only=True, epoch=book.epoch, date_formats=book._date_formats
            )
            for line, cells in parser.parse():
                yield Row(line, {cell["column"] - 1: text for cell in cells if (text := _cell_text(cell["value"]))})
    except (ParseError, zipfile.BadZipFile, zlib.error, SyntaxError, ValueError, IndexError):
        raise TickerbookError(f"{path.name} is damaged. Open it and save it again.") from None


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def parquet_rows(path: Path) -> Iterator[Row]:
    """Its columns' names are line 1. pandas saves a frame's index as a column too."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            about, names = file.metadata, file.schema_arrow.names
            size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            if about.num_rows > MAX_ROWS:
                raise TickerbookError(f"{path.name} has more than {MAX_ROWS:,} rows. Split it.")
            if size > MAX_UNPACKED_MB << 20 or about.num_rows * len(names) > MAX_PARQUET_CELLS:
                raise TickerbookError(f"{path.name} unpacks to more than {MAX_UNPACKED_MB} MB. Split it.")
            yield _row(1, names)
            batches = file.iter_batches(batch_size=max(1, 50_000 // max(1, len(names))), use_threads=False)
            rows = (row for batch in batches for row in zip(*(each.to_pylist() for each in batch), strict=True))
            for line, cells in enumerate(rows, 2):
                yield Row(line, {column: text for column, cell in enumerate(cells) if (text := _cell_text(cell))})
    except (pa.ArrowException, OSError, OverflowError, ValueError):
        raise TickerbookError(f"{path.name} is a damaged Parquet file. Save it again.") from None


def _row(line: int, cells: list[str]) -> Row:
    return Row(line, {column: text for column, cell in enumerate(cells) if cell and (text := _trimmed(cell))})


def _cell_text(cell: object) -> str:
    match cell:
        case None:
            return ""
        case bool():
            return str(cell).upper()
        case float() if cell.is_integer():
            return str(int(cell))
        case datetime() if cell.time() == time():
            return cell.date().isoformat()
    return _trimmed(str(cell))


def _trimmed(text: str) -> str:
    text = text.strip().strip("\u200b\ufeff")
    # ="037833100" is how an export keeps a spreadsheet from dropping leading zeros.
    return text[2:-1] if text.startswith('="') and text.endswith('"') and text.count('"') == 2 else text
