from datetime import datetime

import openpyxl
import pytest

from tickerbook.errors import TickerbookError
from tickerbook.financials.jobs.planning import plan_check
from tickerbook.financials.jobs.processes import run_sweep
from tickerbook.financials.rules.sweeps import CHECK_LIMITS
from tickerbook.financials.sources.ticker_list import read_candidates


def save(path, *sheets):
    workbook = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_a_workbook_as_people_save_it(tmp_path, yahoo, run, rows, check):
    stocks = [
        ["Yahoo Ticker Symbols"],
        [],
        ["TICKER ", "name", "Exchange", "Category  Name", "Country", None, None, "A side note"],
        ["AAPL"],
        [" aapl\u00a0", "Apple Inc.", "NMS", None, "USA", None, None, "Another"],
        [],
        [True, "TrueCar"],
        ["NA", "NA"],
        [7203.0, "=1+1"],
        [datetime.fromisoformat("2024-03-01")],
        ["0522.HK"],
        [None, None, None, None, None, None, None, "A note alone"],
        ["Source: a web page"],
    ]
    path = save(tmp_path / "list.xlsx", [["Read me first"]], stocks, [["Ticker", "Name"], ["QQQ"]])
    warnings = []
    run_sweep(run, plan_check(run, CHECK_LIMITS, str(path), warnings.append))
    check(["AAPL"], due_after_days=0)  # A lone ticker column blanks nothing.
    assert sorted(rows("SELECT ticker, name, exchange, category_name, country FROM finance.active_tickers")) == [
        ("0522.HK", None, None, None, None),
        ("7203", None, None, None, None),
        ("AAPL", "Apple Inc.", "NMS", None, "USA"),
        ("NA", "NA", None, None, None),
        ("TRUE", "TrueCar", None, None, None),
    ]
    assert "2 rows" in warnings[-1] and "line 10: '2024-03-01'; line 13" in warnings[-1]


@pytest.mark.parametrize(
    "text",
    [
        'Ticker,Name\nNAN,"Nuveen, Inc."\n',
        "\ufeffMy list\r\n\r\nname;symbol\r\nNuveen, Inc.;nan\r\n;\r\n",
        "sep=\t\nTicker\tName\nNAN\tNuveen, Inc.",
    ],
)
def test_csv_files(text, tmp_path):
    (path := tmp_path / "list.csv").write_bytes(text.encode())
    assert [row[:2] for row in read_candidates(path, pytest.fail)] == [("NAN", "Nuveen, Inc.")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "There is no file"),
        ("Name,Country\nApple,USA", "no column headed Ticker"),
        ('Ticker,Name\nA,"Agilent\nAA,Alcoa"', "line 2: .* quote left open"),
        ("Ticker\n", "no ticker in it"),
        ("Ticker\nA\nB\nC\nD\nE\nF", "more than 5 rows"),
    ],
)
def test_a_refused_file_queues_nothing(text, message, tmp_path, run, rows, monkeypatch):
    monkeypatch.setattr("tickerbook.sheets.rows.MAX_ROWS", 5)
    path = tmp_path / "list.csv"
    if text:
        path.write_text(text)
    with pytest.raises(TickerbookError, match=message):
        plan_check(run, CHECK_LIMITS, str(path), print)
    assert rows("TABLE finance.queue") == rows("TABLE finance.sweeps") == []


def test_a_bare_list_and_a_second_section(tmp_path):
    (path := tmp_path / "list.csv").write_text("AAPL\n0522.HK\n")
    assert [row.ticker for row in read_candidates(path, pytest.fail)] == ["AAPL", "0522.HK"]
    path.write_text("Ticker Symbol:,SPY\nName,Ticker\nApple,AAPL\n\nSYMBOL,NAME,COUNTRY\nIBM,Big,USA\n")
    assert [row[:2] for row in read_candidates(path, pytest.fail)] == [("AAPL", "Apple"), ("IBM", "Big")]


def test_yahoos_own_column_wins_and_nothing_is_left_out_silently(tmp_path):
    first = [["Symbol", "Yahoo Ticker", "Name"], ["BRK.B", "BRK-B", "Berkshire"], ["IBM"], ["=A3", None, "A formula"]]
    warnings = []
    candidates = read_candidates(save(tmp_path / "list.xlsx", first, [["Ticker"], ["7203.T"]]), warnings.append)
    assert [candidate.ticker for candidate in candidates] == ["BRK-B", "IBM"]
    assert ["have tickers too: Sheet1" in warnings[0], "line 4" in warnings[1]] == [True, True]
