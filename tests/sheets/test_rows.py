import tracemalloc

import openpyxl
import pytest
from openpyxl.styles import Font

from tickerbook.errors import TickerbookError
from tickerbook.sheets.headers import TICKER_HEADINGS, Layout
from tickerbook.sheets.reading import read_sheets

LAYOUT = Layout({"ticker": TICKER_HEADINGS}, keys=["ticker"])


def test_memory_follows_the_cells_that_hold_something(tmp_path):
    workbook = openpyxl.Workbook()
    for line, text in enumerate(["Ticker", *["AAPL"] * 2000], 1):
        workbook.active.cell(line, 1, text)
        workbook.active.cell(line, 16_384).font = Font(bold=True)
    workbook.active.cell(1_048_576, 16_384, "a note")
    workbook.save(tmp_path / "wide.xlsx")
    tracemalloc.start()
    try:
        (sheet,) = read_sheets(tmp_path / "wide.xlsx", LAYOUT)
        rows = [row.cells for _, row in sheet.rows]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert rows == [{0: "AAPL"}] * 2000 + [{16_383: "a note"}]
    assert peak < 20 << 20  # Padded to the last column, these rows take 260 MB.


def test_too_many_columns_are_refused(tmp_path):
    (tmp_path / "wide.csv").write_text(",".join(["Ticker", *(f"c{n}" for n in range(20_000))]) + "\nAAPL\n" * 1000)
    with pytest.raises(TickerbookError, match="more than 1,000 columns"):
        read_sheets(tmp_path / "wide.csv", LAYOUT)
