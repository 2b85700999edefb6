"""A user's bars, in the layouts that vendors export: a row a bar, a file a ticker, or a column of closes a ticker."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from math import isnan, nan
from pathlib import Path
from sys import intern

from tickerbook.errors import TickerbookError
from tickerbook.sheets.dates import DateOrder, is_date, read_dates
from tickerbook.sheets.headers import TICKER_HEADINGS, Header, Layout, heading_key, looks_like_symbol
from tickerbook.sheets.numbers import number_reader
from tickerbook.sheets.reading import Sheet, no_such_column, read_sheets
from tickerbook.sheets.rows import Row

_VALUES = {
    "close": (
        "closeunadj(usted)?|unadj(usted)?close",
        "close(last|price)?|closingprice|pxlast|prccd|(dly)?prc",
        "last(price)?|price",
    ),
    "open": ("open(price|prc)?|pxopen|prcod",),
    "high": ("high(price)?|pxhigh|askhi|prchd",),
    "low": ("low(price)?|pxlow|bidlo|prcld",),
    "volume": ("vol(ume)?|pxvolume|cshtrd",),
    "dividend": ("dividends?(amount)?|exdividend|div(cash|amt)?",),
    "split": ("(stock)?splits?(ratio|factor|coefficient)?",),
}
AS_TRADED = "as_traded"  # A second name for a close that its heading says is not adjusted.
_ADJUSTED = re.compile("adj(usted)?close|closeadj(usted)?")
LAYOUT = Layout(
    {
        "day": ("(trade|trading|price|data|dly)?(date|day)|dlycaldt", "datetime|timestamp|time"),
        "ticker": TICKER_HEADINGS,
    }
    | _VALUES
    | {"adjusted": (_ADJUSTED.pattern,)},
    keys=("day",),
)

Columns = Mapping[str, Mapping[str, int]]  # By ticker, or "" for each row's own: the column of each value.


@dataclass
class FileRows:
    """One ticker's rows, in the file's order."""

    lines: list[int] = field(default_factory=list)
    days: list[date] = field(default_factory=list)
    values: dict[str, list[float]] = field(default_factory=dict)  # Only of the columns that the file has.


def read_prices(path: Path, ticker: str | None = None, order: DateOrder | None = None) -> dict[str, FileRows]:
    """By ticker. `ticker` is that of a file which names none."""
    sheets, cells = read_sheets(path, LAYOUT), defaultdict[str, list[tuple[int, str, dict[str, str]]]](list)
    if not any(sheet.header for sheet in sheets):
        raise no_such_column(path, sheets, "Date")
    for sheet in (sheet for sheet in sheets if sheet.header):
        for own, line, day, values in _cells(path, sheet, ticker):
            cells[own].append((line, day, values))
    every = [row for rows in cells.values() for row in rows]
    days = read_dates({day: line for line, day, _ in reversed(every)}, order)
    read = number_reader(text for _, _, values in every for name, text in values.items() if name != "split")
    found = {own: _read_rows(path, rows, days, read) for own, rows in cells.items()}
    if not (found := {own: rows for own, rows in found.items() if rows.days}):
        raise TickerbookError(f"{path.name} has no row with a date and a close.")
    return found


def _cells(path: Path, sheet: Sheet, given: str | None) -> Iterator[tuple[str, int, str, dict[str, str]]]:
    current, columns = None, dict[str, Mapping[str, int]]()
    for header, row in sheet.rows:
        if header is not current and "day" in header.positions:
            current, columns = header, dict(_columns(path, sheet, header, given))
        if header is not current or row is header.row:
            continue
        named = header.cell(row, "ticker")
        if given and named and named.upper().removesuffix(".US") != given.upper():
            raise TickerbookError(
                f"{path.name}, line {row.line}: it names {named[:20]}. --ticker is for a file that names none."
            )
        for own, of in columns.items():
            values = {name: row.cells.get(column, "") for name, column in of.items()}
            if values["close"]:
                yield own or named or given or "", row.line, intern(header.cell(row, "day")), values


def _columns(path: Path, sheet: Sheet, header: Header, given: str | None) -> Columns:
    if stacked := _stacked_columns(sheet):
        return stacked
    columns = {name: header.positions[name][0] for name in _VALUES if name in header.positions}
    others = {column: text for column, text in header.row.cells.items() if column != header.positions["day"][0]}
    # LOW and OPEN are tickers too, so only a header without a close can be one of tickers.
    is_of_tickers = header.positions.keys().isdisjoint({"close", "adjusted", "ticker"}) and len(columns) < 3
    if is_of_tickers and others and all(looks_like_symbol(text.upper()) for text in others.values()):
        return {text: {"close": column} for column, text in others.items()}
    if "close" not in columns:
        advice = " A close that is adjusted for dividends cannot be undone." * ("adjusted" in header.positions)
        raise no_such_column(path, [sheet], "Close", advice)
    if "ticker" not in header.positions and not given:
        raise no_such_column(path, [sheet], "Ticker", " If it is all one security's, pass --ticker.")
    if "unadj" in heading_key(header.row.cells[columns["close"]]):  # Its other columns are adjusted.
        return {"": dict.fromkeys(("close", AS_TRADED), columns["close"])}
    return {"": columns}


def _stacked_columns(sheet: Sheet) -> Columns:
    """yfinance writes three rows of headings: the values' names, their tickers, and Date."""
    above = {heading_key(row.cells.get(0, "")): row for row in sheet.titles[-2:]}
    columns: dict[str, dict[str, int]] = defaultdict(dict)
    if above.keys() == {"price", "ticker"}:
        positions = LAYOUT.header(Row(0, {n: text for n, text in above["price"].cells.items() if n})).positions
        for name in _VALUES.keys() & positions.keys():
            for column in positions[name]:
                columns[above["ticker"].cells.get(column, "")][name] = column
    return {ticker: own for ticker, own in columns.items() if "close" in own}


def _read_rows(
    path: Path, rows: list[tuple[int, str, dict[str, str]]], days: Mapping[str, date], read: Callable[[str], float]
) -> FileRows:
    found = FileRows(values={name: [] for _, _, values in rows for name in values})
    for line, day, values in rows:
        if day not in days and not is_date(day) and not any(char.isdigit() for char in values["close"]):
            continue  # A note below the table.
        if day not in days:
            raise TickerbookError(f"{path.name}, line {line}: {day[:30]!r} is not a date.")
        try:
            numbers = {name: _ratio(text, read) if name == "split" else read(text) for name, text in values.items()}
        except (ValueError, ZeroDivisionError) as error:
            raise TickerbookError(f"{path.name}, line {line}: {str(error)[:30]!r} is not a number.") from None
        if not isnan(numbers["close"]):
            found.lines.append(line)
            found.days.append(days[day])
            for name, column in found.values.items():
                column.append(numbers.get(name, nan))
    return found


def _ratio(text: str, read: Callable[[str], float]) -> float:
    new, *old = re.split("[:/]", text) if any(char.isdigit() for char in text) else [text]
    return read(new) / (read(old[0]) if old else 1)
