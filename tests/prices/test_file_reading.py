"""A user's file of prices, however it is laid out."""

import gzip
import os
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from tests.prices.traded import on
from tickerbook import clock
from tickerbook.errors import TickerbookError
from tickerbook.prices.rules.bars import as_date
from tickerbook.prices.sources.file_columns import ticker_in_name
from tickerbook.prices.sources.user_file import PriceFileOptions, read_price_file

DAYS, CLOSES = [on("2024-03-13"), on("2024-03-14")], [1234.5, 1240.25]
LAYOUTS = {
    "long": ("ticker,date,open,high,low,close,volume\nAA,2024-03-13,1,2,1,1234.5,10\nAA,2024-03-14,1,2,1,1240.25,10\n"),
    "yahoo": (
        "Date,Open,High,Low,Close,Adj Close,Volume\n"
        "2024-03-13,1,2,1,1234.5,9,10\n"
        "2024-03-14,1,2,1,1240.25,9,10\n"
        "2024-03-15,null,null,null,null,null,null\n"
    ),
    "yfinance": (
        "Price,Close,Close,Volume,Volume\n"
        "Ticker,AA,BB,AA,BB\n"
        "Date,,,,\n"
        "2024-03-13,1234.5,,10,\n"
        "2024-03-14 00:00:00-04:00,1240.25,5,10,1\n"
    ),
    "stooq": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>\n"
        "AA,D,20240313,000000,1,2,1,1234.5,10\n"
        "AA,D,20240314,000000,1,2,1,1240.25,10\n"
    ),
    "nasdaq": (
        "Date,Close/Last,Volume,Open,High,Low\n"
        '03/13/2024,"$1,234.50","1,000",$1,$2,$1\n'
        '03/14/2024,"$1,240.25",N/A,$1,$2,$1\n'
    ),
    "investing": (
        '"Date","Price","Open","High","Low","Vol.","Change %"\n'
        '"Mar 13, 2024","1,234.50","1","2","1","1.2M","0.5%"\n'
        '"Mar 14, 2024","1,240.25","1","2","1","900K","0.5%"\n'
    ),
    "sharadar": (
        "ticker,date,open,close,closeadj,closeunadj\n"
        "AA,2024-03-13,1,617.25,600,1234.5\n"
        "AA,2024-03-14,1,620.125,600,1240.25\n"
    ),
    "wide": ("Date,AA,LOW\n2024-03-13,1234.5,200\n2024-03-14,1240.25,\n"),
    "european": (
        "My prices\n\nDATE;SYMBOL;CLOSE\n\n13.03.2024;AA;1.234,50\n14.03.2024;AA;1.240,25\n;;\nSource: my broker;;\n"
    ),
    "a ticker under Name": "date,close,Name\n2024-03-13,1234.5,AA\n2024-03-14,1240.25,AA",
    "a company under Name": "date,close,Name\n2024-03-13,1234.5,Alcoa Corp\n2024-03-14,1240.25,Alcoa Corp",
    "Dates": (
        "Security,AA US Equity\nPeriod,D\n\nDates,PX_LAST\n3/13/2024,1234.5\n3/14/2024,1240.25\n3/15/2024,#N/A N/A"
    ),
    "Exchange Date": "AA.N\n\nExchange Date,Close,Net\n13-Mar-2024,1234.5,+1\n14-Mar-2024,1240.25,+5.75",
    "side by side": (
        "BB US Equity,,,AA US Equity,\nDate,PX_LAST,,Date,PX_LAST\n"
        "2024-03-11,5,,2024-03-13,1234.5\n2024-03-12,5,,2024-03-14,1240.25\n2024-03-13,5,,,"
    ),
    "by ticker": (
        "Ticker,DAY,DAY,AA,AA\nPrice,Open,Close,Open,Close\nDate,,,,\n2024-03-13,1,1,1,1234.5\n2024-03-14,1,1,1,1240.25"
    ),
    "no labels": ",Close,Close\n,AA,LOW\nDate,,\n2024-03-13,1234.5,1\n2024-03-14,1240.25,1",
    "no row for Date": "Price,Close,Close\nTicker,AA,LOW\n2024-03-13,1234.5,1\n2024-03-14,1240.25,1",
    "tickers below": "Date,Close,High\n,AA,AA\n2024-03-13,1234.5,1\n2024-03-14,1240.25,1",
    "merged cells": (
        "Price,Close,,High,\nTicker,BB,AA,BB,AA\nDate,,,,\n2024-03-13,1,1234.5,1,1\n2024-03-14,1,1240.25,1,1"
    ),
    "in the headings": '"Index","AA.Open","AA.Close","AA.Adjusted"\n2024-03-13,1,1234.5,9\n2024-03-14,1,1240.25,9',
    "unnamed index": ",AA,BB\n2024-03-13,1234.5,1\n2024-03-14,1240.25,1",
    "wide, with tickers that are headings": (
        "Date,AA,DAY,LOW,OPEN,SYM,T,TIME\n2024-03-13,1234.5,1,1,1,45,1,1\n2024-03-14,1240.25,1,1,1,46,1,1"
    ),
    "row numbers": ",Date,Symbol,Close\n0,2024-03-13,AA,1234.5\n1,2024-03-14,AA,1240.25",
    "letters": "T,v,o,c,h,l,t\nAA,1,1,1234.5,1,1,1710302400000\nAA,1,1,1240.25,1,1,1710388800000",
    "nanoseconds": "ticker,close,window_start\nAA,1234.5,1710302400000000000\nAA,1240.25,1710388800000000000",
    "dates last": "Close,Close,Price\nAA,LOW,Ticker\n,,Date\n1234.5,1,2024-03-13\n1240.25,1,2024-03-14",
    "row numbers, stacked": "Price,Date,Close\nTicker,,AA\n0,2024-03-13,1234.5\n1,2024-03-14,1240.25",
    "in dollars": "ticker,date,Close (€),Close (USD)\nAA,2024-03-13,9,1234.5\nAA,2024-03-14,9,1240.25",
    "a total": "ticker,date,close\nAA,2024-03-13,1234.5\nAA,2024-03-14,1240.25\nTotal,,2474.75",
    "the header twice": "ticker,date,close\nAA,2024-03-13,1234.5\nticker,date,close\nAA,2024-03-14,1240.25",
}
NAME_NO_TICKER = ("yahoo", "nasdaq", "investing", "a company under Name")


@pytest.fixture
def read(tmp_path):
    def of(text, **options):
        (tmp_path / "bars.csv").write_text(text + "\n")
        return read_price_file(tmp_path / "bars.csv", PriceFileOptions(**options))

    return of


def closes(file, ticker="AA"):
    rows = file.rows[ticker]
    given = zip(rows.days, rows.values.get("traded_close", rows.values["close"]), strict=True)
    return {as_date(day): close for day, close in given if close > 0}


EXPECTED = dict(zip(DAYS, CLOSES, strict=True))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_bars(layout, read):
    assert closes(read(LAYOUTS[layout], ticker="AA" if layout in NAME_NO_TICKER else None)) == EXPECTED


def test_a_wide_file_loses_no_ticker(read):
    assert list(read(LAYOUTS["wide, with tickers that are headings"]).rows) == [
        "AA",
        "DAY",
        "LOW",
        "OPEN",
        "SYM",
        "T",
        "TIME",
    ]


def test_it_says_which_columns_it_read_as_what(read):
    file = read("ticker,date,close,dividends,lastupdated\nAA,2024-03-13,1,0,2025-01-01")
    assert file.read_as == {
        "date": "the day",
        "ticker": "the ticker",
        "close": "the close",
        "dividends": "the dividend",
    }
    assert file.unread == ["lastupdated"]


def test_a_workbook_with_a_sheet_for_each_ticker(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Downloaded for my thesis"])
    for ticker in ("AA", "BB"):
        sheet = book.create_sheet(ticker)
        for row in (["Trade Date", "Close"], *EXPECTED.items()):
            sheet.append(row)
    book.save(tmp_path / "bars.xlsx")
    file = read_price_file(tmp_path / "bars.xlsx", PriceFileOptions())
    assert closes(file) == closes(file, "BB") == EXPECTED and file.unread == ["the sheet Sheet"]


@pytest.mark.parametrize("zone", [None, "UTC", "America/New_York"])
@pytest.mark.parametrize("index", ["Date", None])
@pytest.mark.parametrize("columns", [["Close"], pd.MultiIndex.from_tuples([("Close", "AA")]), ["AA"]])
def test_parquet_with_an_index(columns, index, zone, tmp_path):
    days = pd.DatetimeIndex(DAYS, name=index).tz_localize(zone)
    pd.DataFrame(CLOSES, days, columns, dtype="float32").to_parquet(path := tmp_path / "AA.parquet")
    assert closes(read_price_file(path, PriceFileOptions())) == EXPECTED


def test_a_volume_in_dollars_is_no_volume(read):
    assert read("ticker,date,Close ($),Volume ($)\nAA,2024-03-13,1,5").unread == ["Volume ($)"]


def test_a_gzipped_file_unless_it_is_cut_or_too_large(tmp_path, monkeypatch):
    (path := tmp_path / "AA.csv.gz").write_bytes(packed := gzip.compress(LAYOUTS["yahoo"].encode()))
    assert closes(read_price_file(path, PriceFileOptions())) == EXPECTED
    monkeypatch.setattr("tickerbook.sheets.rows.MAX_FILE_MB", 1)
    for body, cause in ((packed[:-10], "damaged"), (gzip.compress(b"0" * (2 << 20)), "unpacks to more")):
        path.write_bytes(body)
        with pytest.raises(TickerbookError, match=cause):
            read_price_file(path, PriceFileOptions())


def test_a_cut_parquet_file(tmp_path):
    pd.DataFrame({"Date": DAYS, "Close": CLOSES}).to_parquet(path := tmp_path / "AA.parquet")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(TickerbookError, match="damaged Parquet"):
        read_price_file(path, PriceFileOptions())


@pytest.mark.parametrize(
    ("name", "alone", "among_others"),
    [
        *((name, "AAPL", "AAPL") for name in ("AAPL.csv", "AAPL_data.csv", "aapl.us.txt", "aapl_us_d.csv")),
        *((name, "AAPL", "AAPL") for name in ("AAPL Historical Data.csv", "daily_AAPL (1).csv", "ticker=AAPL/0.pq")),
        ("AAPL_2006-01-01_to_2018-01-01.csv", "AAPL", "AAPL"),
        ("BRK-B.csv", "BRK-B", "BRK-B"),
        ("ALL.csv", "ALL", "ALL"),
        ("gold.csv", None, "GOLD"),
        *((name, None, None) for name in ("Ford.csv", "data.csv", "HistoricalData_1700.csv", "2024-03-13.csv")),
    ],
)
def test_the_ticker_in_a_files_name(name, alone, among_others, tmp_path):
    assert [ticker_in_name(tmp_path / name, is_one_of_many=each) for each in (False, True)] == [alone, among_others]


@pytest.mark.parametrize(
    ("times", "is_unfinished"),
    [
        (("", "", " 14:46"), True),
        ((" 09:30:00-04:00", " 09:30:00-04:00", " 14:46:02-04:00"), True),
        ((" 13:30:00", " 13:30:00", " 18:46:02"), True),
        ((" 4:00 PM", " 4:00 PM", " 2:30 PM"), True),
        ((" 09:30:00", " 09:30:00", " 09:30:00"), False),
        ((" 09:30:00", " 09:30:00", " 16:00:03"), False),
        (("T04:00:00Z", "T04:00:00Z", "T20:00:01Z"), False),
        ((" 12:00", " 12:00", " 12:00"), False),
    ],
)
def test_a_last_row_from_the_middle_of_its_day(times, is_unfinished, read):
    rows = [f"2024-03-{day}{time},10" for day, time in zip((12, 13, 14), times, strict=True)]
    file = read("\n".join(["Date,Close", *rows]), ticker="AA")
    assert file.rows["AA"].is_unfinished.tolist() == [False, False, is_unfinished]


@pytest.mark.parametrize(("hour", "is_unfinished"), [(14, True), (17, False)])
def test_a_file_that_was_saved_before_its_last_close(hour, is_unfinished, tmp_path):
    (path := tmp_path / "AA.csv").write_text(LAYOUTS["long"])
    os.utime(path, (0, datetime(2024, 3, 14, hour, tzinfo=clock.NEW_YORK).timestamp()))
    assert read_price_file(path, PriceFileOptions()).rows["AA"].is_unfinished.tolist() == [False, is_unfinished]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAYOUTS["yahoo"], "--ticker-column.*pass --ticker"),
        ("ticker,date,adj close\nAA,2024-03-13,9", "adjusted for dividends"),
        ("ticker,close\nAA,9", "no column headed Date.*--date-column"),
        ("ticker,date,close\nAA,01/02/2024,9", "--date-order"),
        ("ticker,date,close\nAA,soon,9", "line 2: 'soon' is not a date"),
        ("ticker,date,close\nAA,2024-03-13,nine", "line 2: 'nine' is not a number"),
        ('ticker,date,close\nAA,2024-03-13,"1,234"', "decimal comma"),
        ("ticker;date;close\nAA;2024-03-13;1,5\nAA;2024-03-14;1.5", "decimal mark"),
        ("ticker,date,close,close\nAA,2024-03-13,1,2", "two columns headed close"),
        ("ticker,date,close,currency\nAA,2024-03-13,1,CAD", "in CAD"),
        *((f"date,Close {sign}\n2024-03-13,1", "not in dollars") for sign in ("(€)", "(C$)", "EUR", "in AUD")),
        ("ticker,date,close", "no row"),
        ("", "is empty"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(text, cause, read):
    with pytest.raises(TickerbookError, match=cause):
        read(text)
