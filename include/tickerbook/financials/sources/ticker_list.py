"""The user's list of tickers: a workbook or a CSV file."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from tickerbook.errors import TickerbookError
from tickerbook.financials.rules.tickers import Candidate, as_ticker
from tickerbook.sheets.headers import TICKER_HEADINGS, Layout, is_total
from tickerbook.sheets.reading import Sheet, no_such_column, read_sheets

LAYOUT = Layout(
    {
        "ticker": TICKER_HEADINGS,
        "yahoo_ticker": ["yahoo(finance)?(ticker|symbol)"],
        "name": ["name", "(company|security)name", "company"],
        "exchange": ["exchange"],
        "category_name": ["categoryname", "category"],
        "country": ["country"],
    },
    keys=["ticker", "yahoo_ticker"],
)
EXAMPLES = 3
_SWALLOWED_ROW = re.compile(r"\n[A-Z0-9.&=^-]+[,;\t|]")


def read_candidates(path: Path, warn: Callable[[str], None]) -> Iterator[Candidate]:
    """The file's rows, duplicates included. A cell that cannot be a ticker, such as a footnote, is passed over."""
    sheet = _sheet_with_tickers(path, warn)
    found = passed_over = 0
    examples = []
    for header, row in sheet.rows:
        if row is header.row:
            continue
        plain, yahoos, *details = (header.cell(row, field) for field in LAYOUT.fields)
        text = yahoos or plain
        if any(map(_SWALLOWED_ROW.search, row.cells.values())):
            raise TickerbookError(
                f"{path.name}, line {row.line}: a cell runs on into the next rows. Is a quote left open?"
            )
        if (ticker := as_ticker(text)) and not is_total(text):
            found += 1
            yield Candidate(ticker, *(" ".join(detail.split()) or None for detail in details))
        elif text or details[0] or not LAYOUT.has_key(header):
            passed_over += 1
            if passed_over <= EXAMPLES:
                examples.append(f"line {row.line}: {text[:40]!r}")
    if passed_over:
        warn(f"{path.name}: passed over {passed_over:,} rows that hold no Yahoo ticker ({'; '.join(examples)}).")
    if not found:
        raise TickerbookError(f"{path.name} has a ticker column, and no ticker in it.")


def _sheet_with_tickers(path: Path, warn: Callable[[str], None]) -> Sheet:
    """Of the sheets that have a ticker column, the one with most of our columns."""
    sheets = read_sheets(path, LAYOUT)
    if not (tables := [sheet for sheet in sheets if sheet.header]):
        raise no_such_column(path, sheets, "Ticker or Symbol")
    sheet = max(tables, key=lambda sheet: sheet.fields)
    if others := [other.name for other in tables if other is not sheet]:
        warn(f"{path.name}: only one sheet is read. These have tickers too: {', '.join(others)}.")
    return sheet
