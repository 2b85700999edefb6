"""Reading one of a user's files of prices into numbers, by ticker.

A file is read in two passes. The first collects its cells as text, since only the whole file shows how its dates and
numbers are written. The second turns them into numbers. A *quantity* is what a column holds, such as the close. A sheet
can have several *sections*, each under a header of its own. A *group* is the columns of one security. A table with a
row for each ticker and day has one group, and a wide one, with tickers side by side, has several.
"""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from itertools import chain, islice
from pathlib import Path
from sys import intern
from typing import NamedTuple

import numpy as np

from tickerbook import clock
from tickerbook.errors import TickerbookError
from tickerbook.prices.rules.bars import OHLC, OPEN_HIGH_LOW, Floats, day_number
from tickerbook.prices.rules.file_days import are_evenings
from tickerbook.prices.rules.file_rows import FileRows, joined
from tickerbook.prices.rules.periods import are_unfinished
from tickerbook.prices.sources.file_columns import (
    CLOSES,
    PriceColumns,
    as_ticker,
    find_columns,
    ticker_in_name,
    ticker_of_sheet,
)
from tickerbook.prices.sources.file_headings import layout_of, meaning_of, other_currency
from tickerbook.sheets.dates import DateOrder, is_date, read_dates, time_in
from tickerbook.sheets.headers import Header, heading_key, is_total
from tickerbook.sheets.numbers import number_reader
from tickerbook.sheets.reading import Sheet, no_such_column, read_sheets
from tickerbook.sheets.rows import Row

ROWS_SAMPLED = 50  # The first rows of a sheet, from which its columns are recognised.
_ACTIONS = ("dividend", "special_dividend", "capital_gain", "split", "added_shares")
_BEYOND_CENTS = re.compile(r"[.,]\d{3,}$")


class NoPriceFileError(TickerbookError):
    """The file is plainly something else, such as a README or a list of tickers."""


class PriceFileOptions(NamedTuple):
    ticker: str | None = None  # That of a file which names none.
    date_order: DateOrder | None = None
    date_column: str | None = None
    ticker_column: str | None = None


@dataclass
class PriceFile:
    rows: dict[str, FileRows] = field(default_factory=dict)  # By ticker.
    read_as: dict[str, str] = field(default_factory=dict)  # By heading, what its column was taken for.
    unread: list[str] = field(default_factory=list)  # Columns and sheets.
    has_ticker_column: bool = False
    is_stamped_in_evenings: bool = False


@dataclass
class _Cells:
    """One ticker's cells, as text, since only the whole file shows how its dates and numbers are written."""

    lines: "array[int]" = field(default_factory=lambda: array("i"))
    dates: list[str] = field(default_factory=list)
    packed: bytearray = field(default_factory=bytearray)  # A string for each cell would take ten times the memory.

    def add(self, line: int, day: str, texts: Iterable[str]) -> None:
        """Add one row: its line in the file, its date, and a text for each quantity."""
        self.lines.append(line)
        self.dates.append(intern(day))
        for text in texts:
            self.packed += text.replace("\0", " ").encode() + b"\0"

    def columns(self, names: tuple[str, ...]) -> dict[str, list[str]]:
        """Unpack the texts into a column for each quantity. `names` are in the order in which `add` got them."""
        texts = self.packed.decode().split("\0")[:-1]
        return {name: texts[place :: len(names)] for place, name in enumerate(names)}


# Cells by their ticker and by the names of their quantities, which can differ from section to section.
_ByTicker = dict[tuple[str, tuple[str, ...]], _Cells]


def read_price_file(path: Path, options: PriceFileOptions, *, is_one_of_many: bool = False) -> PriceFile:
    """Read every table of prices in a file. Raise `TickerbookError` if it has none, or a cell that cannot be read.

    The error is a `NoPriceFileError` where the file is plainly not meant as prices.
    """
    if options.ticker and is_one_of_many and (own := ticker_in_name(path, is_one_of_many=False)):
        _require_same(own, options.ticker, f"The name {path.name}")
    sheets = read_sheets(path, layout_of(options.date_column, options.ticker_column))
    tables = [sheet for sheet in sheets if sheet.header and sheet.header.row.line]
    if not tables:
        wanted = repr(options.date_column) if options.date_column else "Date"
        refusal = no_such_column(path, sheets, wanted, " Name the column of dates with --date-column.")
        if _may_be_meant_as_prices(path, sheets):
            raise refusal
        raise NoPriceFileError(str(refusal))
    file = PriceFile()
    cells = _ByTicker()
    file.unread += [f"the sheet {sheet.name}" for sheet in sheets if not sheet.header]
    for sheet in tables:
        ticker_by_name = ticker_of_sheet(sheet.name) if len(tables) > 1 else None
        if not ticker_by_name:
            ticker_by_name = ticker_in_name(path, is_one_of_many=is_one_of_many)
        _collect_cells(path, sheet, options, ticker_by_name, file, cells)
    stamps = {text for own in cells.values() for text in own.dates}
    times = {text: moment for text in stamps if (moment := time_in(text))}
    file.is_stamped_in_evenings = are_evenings(times.values())
    file.rows = _read_cells(path, cells, times, options.date_order)
    if not file.rows:
        raise TickerbookError(f"{path.name} has no row with a date and a close.")
    return file


def _may_be_meant_as_prices(path: Path, sheets: list[Sheet]) -> bool:
    """Whether a file in which no table was found was still meant to have prices, so that the user must hear of it.

    A failed download leaves an empty file, or an error's text under a ticker's name.
    """
    if not sheets:
        return True
    if path.suffix.lower() != ".txt" and ticker_in_name(path, is_one_of_many=True):
        return True
    return any(_looks_like_prices(row) for sheet in sheets for row in sheet.titles)


def _looks_like_prices(row: Row) -> bool:
    """Whether a row has several decimal numbers, or has several cells of which one is a date or a price's heading."""
    cells = row.cells.values()
    if len(re.findall(r"\d[.,]\d", " ".join(cells))) > 2:
        return True
    return len(cells) > 1 and any(is_date(text) or meaning_of(text) for text in cells)


def _collect_cells(
    path: Path, sheet: Sheet, options: PriceFileOptions, ticker_by_name: str | None, file: PriceFile, cells: _ByTicker
) -> None:
    """Add a sheet's rows to `cells`, each under its ticker. `ticker_by_name` is from the sheet's name or the file's."""
    for row, columns in _rows_with_columns(path, sheet, options, ticker_by_name, file):
        if columns.currency is not None and row.cells.get(columns.currency, "USD").upper() not in ("USD", "$", "US$"):
            raise TickerbookError(
                f"{path.name}, line {row.line}: its prices are in {row.cells[columns.currency][:20]}, not in dollars."
            )
        rows_ticker = "" if columns.ticker is None else row.cells.get(columns.ticker, "")
        for group in columns.groups:
            texts = {name: row.cells.get(column, "") for name, column in group.quantities.items()}
            has_close_or_action = any(texts[name] for name in texts if name in CLOSES or name in _ACTIONS)
            if not has_close_or_action:
                continue

            # A row whose ticker cell is blank goes under the empty ticker, which no security holds.
            ticker = as_ticker(group.ticker or rows_ticker)
            if options.ticker:
                if ticker:
                    _require_same(ticker, options.ticker, f"{path.name}, line {row.line},")
                ticker = options.ticker
            elif not ticker and columns.ticker is None:
                ticker = ticker_by_name or ""

            day = row.cells.get(group.day, "")
            if columns.time is not None and ":" in row.cells.get(columns.time, "") and ":" not in day:
                day = f"{day} {row.cells[columns.time]}"
            key = (ticker, tuple(texts))
            if key not in cells:
                cells[key] = _Cells()
            cells[key].add(row.line, day, texts.values())


def _require_same(in_file: str, given: str, where: str) -> None:
    """Refuse a file that names another ticker than the one given with --ticker."""
    if heading_key(in_file) != heading_key(as_ticker(given)):
        raise TickerbookError(f"{where} has the ticker {in_file[:20]}. --ticker is for a file that names none.")


def _rows_with_columns(
    path: Path, sheet: Sheet, options: PriceFileOptions, ticker_by_name: str | None, file: PriceFile
) -> Iterator[tuple[Row, PriceColumns]]:
    """Each row of prices, with the columns of its section. A section without dates, such as a summary, is no table."""
    assert sheet.header
    top = list(islice(sheet.rows, ROWS_SAMPLED))
    sample = [row for _, row in top]
    current = sheet.header
    columns: PriceColumns | None = _columns_of_section(path, sheet, current, sample, options, ticker_by_name, file)
    for header, row in chain(top, sheet.rows):
        if header.row.cells != current.row.cells:
            current = header
            columns = None
            if "day" in header.positions:
                columns = _columns_of_section(path, sheet, header, sample, options, ticker_by_name, file)
            else:
                file.unread.append(f"the table from line {row.line}")
        if columns and row is not header.row and not is_total(next(iter(row.cells.values()))):
            yield row, columns


def _columns_of_section(
    path: Path,
    sheet: Sheet,
    header: Header,
    top: list[Row],
    options: PriceFileOptions,
    ticker_by_name: str | None,
    file: PriceFile,
) -> PriceColumns:
    """Find the columns under a header, and note in `file` how they are read. Refuse without a close or a ticker."""
    columns = find_columns(header, sheet.titles, top, has_ticker=bool(options.ticker))
    if options.ticker_column and columns.ticker is None:
        raise no_such_column(path, [sheet], repr(options.ticker_column))
    if not columns.groups:
        if currency := next(filter(None, map(other_currency, header.row.cells.values())), None):
            raise TickerbookError(f"{path.name}, line {header.row.line}: its prices are in {currency}, not in dollars.")
        has_adjusted = any("adj" in heading.lower() for heading in columns.unread)
        advice = " A close that is adjusted for dividends will not do." if has_adjusted else ""
        raise no_such_column(path, [sheet], "Close", advice)
    headings_name_tickers = all(group.ticker for group in columns.groups)
    if columns.ticker is None and not options.ticker and not headings_name_tickers:
        if not ticker_by_name:
            advice = " Name that column with --ticker-column. If the file is all one security's, pass --ticker."
            raise no_such_column(path, [sheet], "Ticker", advice)
        taken_from = "the sheet's name" if ticker_by_name == sheet.name else "the file's name"
        file.read_as[taken_from] = "the ticker"
    file.read_as |= columns.read_as
    file.unread += [heading for heading in columns.unread if heading not in file.unread]
    file.has_ticker_column |= columns.ticker is not None
    return columns


def _read_cells(
    path: Path, cells: _ByTicker, times: Mapping[str, time], order: DateOrder | None
) -> dict[str, FileRows]:
    """Turn the collected texts into each ticker's rows of numbers, emptying `cells`. `times` is by a date's text."""
    first_lines: dict[str, int] = {}
    for own in cells.values():
        for text, line in zip(own.dates, own.lines, strict=True):
            first_lines.setdefault(text, line)
    days = read_dates(first_lines, order)
    read = number_reader(_numbers_among(cells, days))
    saved_at = datetime.fromtimestamp(path.stat().st_mtime, clock.NEW_YORK)
    parts: dict[str, list[FileRows]] = {}
    while cells:  # Each ticker's text is freed as its numbers are made.
        ticker, names = next(iter(cells))
        rows = _read_rows(path, cells.pop((ticker, names)), names, days, times, read, saved_at)
        if not np.isnan(rows.values["close"]).all():
            parts.setdefault(ticker, []).append(rows)
    shows_fractions = any(rows.shows_fractions for own in parts.values() for rows in own)
    return {ticker: replace(joined(own), shows_fractions=shows_fractions) for ticker, own in parts.items()}


def _numbers_among(cells: _ByTicker, days: Mapping[str, date]) -> Iterator[str]:
    """The texts of the numbers in all dated rows, which show whether decimals have a point or a comma.

    Splits are left out, since they can be written like 4:1.
    """
    for (_, names), own in cells.items():
        for name, texts in own.columns(names).items():
            if name != "split":
                yield from (text for text, day in zip(texts, own.dates, strict=True) if day in days)


def _read_rows(
    path: Path,
    cells: _Cells,
    names: tuple[str, ...],
    days: Mapping[str, date],
    times: Mapping[str, time],
    read: Callable[[str], float],
    saved_at: datetime,
) -> FileRows:
    """Read one ticker's cells as numbers. `days` and `times` say what each date's text means.

    A row without a date is passed over as a note or a heading, unless it has a close.
    """
    columns = cells.columns(names)
    dated = []
    closes = next(texts for name, texts in columns.items() if name in CLOSES)
    for place, day in enumerate(cells.dates):
        if day in days:
            dated.append(place)
        elif is_date(day) or re.fullmatch(r"[-$\d.,' ]*\d[\d., ]*", closes[place]):
            raise TickerbookError(f"{path.name}, line {cells.lines[place]}: {day[:30]!r} is not a date.")
    values = {name: np.empty(len(dated)) for name in names}
    for name, texts in columns.items():
        for row, place in enumerate(dated):
            try:
                values[name][row] = _read_ratio(texts[place], read) if name == "split" else read(texts[place])
            except (ValueError, ZeroDivisionError):
                what = f"{texts[place][:30]!r} is not a number"
                raise TickerbookError(f"{path.name}, line {cells.lines[place]}: {what}.") from None
    own_days = [days[cells.dates[place]] for place in dated]
    prices = (text for name, texts in columns.items() if name in OHLC or name in CLOSES for text in texts)
    return FileRows(
        lines=np.array(cells.lines)[dated],
        days=np.array([day_number(day) for day in own_days], dtype=np.int32),
        values=_in_our_terms(values),
        is_unfinished=are_unfinished(own_days, [times.get(cells.dates[place]) for place in dated], saved_at),
        shows_fractions=any(map(_BEYOND_CENTS.search, prices)),
    )


def _read_ratio(text: str, read: Callable[[str], float]) -> float:
    """Read a split that is written like 4, 4:1, 4/1 or 4-for-1."""
    if not any(char.isdigit() for char in text):  # A blank, or a word for one such as N/A.
        return read(text)
    new_shares, *old_shares = re.split(":|/|-?for-?", text)
    if not old_shares:
        return read(new_shares)
    return read(new_shares) / read(old_shares[0])


def _in_our_terms(values: dict[str, Floats]) -> dict[str, Floats]:
    """Turn the columns that only some vendors have, such as CRSP's, into those that `FileRows` knows."""
    if "close_or_midpoint" in values:
        signed = values.pop("close_or_midpoint")  # It is negative for a midpoint.
        values["close"] = np.abs(signed)
        for name in values.keys() & OPEN_HIGH_LOW:  # On a day without a trade, they hold the bid and the ask.
            values[name] = np.where(signed < 0, np.nan, values[name])
        values["traded_close"] = values["close"]
    values.setdefault("close", values.get("traded_close", np.empty(0)))
    if "special_dividend" in values:
        special = values.pop("special_dividend")
        # A spin-off is given both as a ratio and by its value in dollars, so only an amount without a ratio is cash.
        ratios = np.nan_to_num(values.get("split", np.zeros_like(special)))
        cash = np.where(np.isin(ratios, (0, 1)), np.nan_to_num(special), 0)
        values["dividend"] = np.nan_to_num(values.get("dividend", np.zeros_like(cash))) + cash
    if "added_shares" in values:
        added = values.pop("added_shares")
        values.setdefault("split", 1 + added)  # The -1 of a merger's last day makes 0, which is no split.
        if "dividend" in values:  # Beside a ratio it is the value of that spin-off, or the price of that merger.
            values["dividend"] = np.where(np.nan_to_num(added) == 0, values["dividend"], 0)
    return values
