"""A user's own bars."""

from dataclasses import replace

import openpyxl
import pytest

from tests.prices.traded import on, stock, traded
from tickerbook.errors import TickerbookError
from tickerbook.prices.jobs.importing import ImportOptions, import_prices
from tickerbook.prices.sources.user_file import read_prices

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
}


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "bars.csv").write_text(text + "\n")
        return tmp_path / "bars.csv"

    return write


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_bars(layout, file):
    rows = read_prices(file(LAYOUTS[layout]), ticker="AA" if layout in ("yahoo", "nasdaq", "investing") else None)["AA"]
    assert (rows.days, rows.values["close"]) == (DAYS, CLOSES)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Symbol", "Trade Date", "Close"], *(["AA", *each] for each in zip(DAYS, CLOSES, strict=True))):
        book.active.append(row)
    book.save(tmp_path / "bars.xlsx")
    assert read_prices(tmp_path / "bars.xlsx")["AA"].values["close"] == CLOSES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAYOUTS["yahoo"], "pass --ticker"),
        ("ticker,date,adj close\nAA,2024-03-13,9", "adjusted for dividends"),
        ("ticker,close\nAA,9", "no column headed Date"),
        ("ticker,date,close\nAA,01/02/2024,9", "--date-order"),
        ("ticker,date,close\nAA,soon,9", "line 2: 'soon' is not a date"),
        ("ticker,date,close\nAA,2024-03-13,nine", "line 2: 'nine' is not a number"),
        ('ticker,date,close\nAA,2024-03-13,"1,234"', "decimal comma"),
        ("ticker;date;close\nAA;2024-03-13;1,5\nAA;2024-03-14;1.5", "decimal mark"),
        ("ticker,date,close", "no row"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(text, cause, file):
    with pytest.raises(TickerbookError, match=cause):
        read_prices(file(text))


@pytest.fixture
def renamed(list_on):
    """OLD becomes NEW on the 14th, and GONE leaves on the 15th."""
    new = replace(stock("OLD"), ticker="NEW")
    for day in ("2024-03-12", "2024-03-13"):
        list_on(day, "OLD", "GONE")
    list_on("2024-03-14", new, "GONE")
    list_on("2024-03-15", new)


def test_rows_go_to_each_days_holder_and_the_rest_are_counted(renamed, file, cli, series):
    text = "ticker,date,close,dividend\nOLD,2024-03-13,10,0\nNEW,2024-03-14,11,1\nNEW,2024-03-13,99,0\n"
    text += "GONE,2024-03-11,5,0\nGONE,2024-03-14,6,0"
    assert "--adjusted no" in cli("import-prices", file(text), code=1).stderr
    said = cli("import-prices", file(text), "--adjusted", "no").stderr
    assert "3 bars of 2 securities" in said and "(vacant) of NEW" in said and "(before coverage) of GONE" in said
    assert series("NEW", "total_return", "returns") == {"2024-03-13": None, "2024-03-14": pytest.approx(0.2)}
    cli(
        "import-prices",
        file("Date,Close\n2024-03-11,5\n2024-03-12,5.5"),
        "--adjusted",
        "no",
        "--ticker",
        "gone",
        "--tickers-on",
        "2024-03-14",
    )
    assert series("GONE", "price_return, total_return, reason", "returns")["2024-03-12"] == (
        pytest.approx(0.1),
        None,
        "dividends unknown",
    )


def test_split_adjusted_prices_are_undone_by_the_files_splits_or_the_stored_ones(
    renamed, file, run, series, yahoo, evening
):
    options = ImportOptions("splits", "GONE")
    assert "no column of splits" in import_prices(run, file("Date,Close\n2024-03-13,5"), options).refused["GONE"]
    import_prices(run, file("Date,Close,Stock Splits\n2024-03-13,5,0\n2024-03-14,5.1,2"), options)
    assert series("GONE") == {"2024-03-13": 10, "2024-03-14": 5.1}
    yahoo["NEW"] = traded(first="2024-03-12", splits={"2024-03-15": 4})
    evening("2024-03-15")
    import_prices(run, file("Date,Close\n2024-03-14,25.1"), ImportOptions("splits", "NEW"))
    assert series("NEW", "close, source")["2024-03-14"] == (100.4, "import")
    assert series("NEW", "reason", "returns")["2024-03-14"] is None  # Yahoo knows its dividends.


def test_a_file_that_disagrees_with_what_is_stored_changes_nothing_unless_accepted(
    renamed, file, run, series, yahoo, evening
):
    yahoo["NEW"] = traded(first="2024-03-12")
    evening("2024-03-15")
    before, path = series("NEW"), file("Date,Close\n2024-03-12,50\n2024-03-13,50\n2024-03-14,50\n2024-03-15,50")
    options = ImportOptions("no", "NEW", on("2024-03-15"))
    assert "--adjusted" in import_prices(run, path, options).refused["NEW"] and series("NEW") == before
    import_prices(run, path, replace(options, is_accepted=True))
    evening("2024-03-18")
    assert list(series("NEW").values())[:4] == [50] * 4
    assert series("NEW", "reason", "returns")["2024-03-18"] == "split in doubt"


def test_a_file_that_yahoo_later_contradicts_gives_no_return_at_its_end(
    renamed, file, run, series, yahoo, evening, rows, doubts
):
    path, options = file("Date,Close\n2024-03-12,80\n2024-03-13,80\n2024-03-14,80"), ImportOptions("no", "NEW", DAYS[1])
    import_prices(run, path, options)
    yahoo["NEW"] = traded(first="2024-03-12")
    evening("2024-03-15")
    reasons = ["first bar", None, None, "split in doubt"]
    assert list(series("NEW", "reason", "returns").values()) == reasons
    assert "your own file" in rows("SELECT action FROM ops.issues WHERE kind = 'doubtful_prices'")[0][0]
    import_prices(run, path, replace(options, is_accepted=True))
    evening("2024-03-18")
    assert (doubts(), list(series("NEW", "reason", "returns").values())) == ([], [*reasons, None])


def test_a_corrected_file_corrects_the_actions_that_it_has_columns_for(renamed, file, run, rows):
    def kinds_after(headings, values):
        import_prices(run, file(f"Date,Close,{headings}\n2024-03-13,100,{values}"), ImportOptions("no", "GONE"))
        return rows("SELECT kind FROM prices.actions ORDER BY 1")

    assert kinds_after("Dividends,Splits", "3,1.1") == [("dividend",), ("split",)]
    assert kinds_after("Dividends", "0") == [("split",)]
    assert kinds_after("Splits", "0") == []


def test_holes_holidays_and_days_after_a_delisting(renamed, file, run, series, travel):
    travel("2024-03-19 18:00")
    days = ("2020-01-02", "2020-01-06", "2024-01-12", "2024-01-15", "2024-03-18")
    path = file("Date,Close,closeunadj,Dividends\n" + "".join(f"{day},5,10,0\n" for day in days))
    report = import_prices(run, path, ImportOptions("splits", "GONE", DAYS[1]))
    assert report.skipped == {("no trading day", "GONE"): 1, ("after it left", "GONE"): 1}
    assert series("GONE", "price_return", "returns") == {"2020-01-02": None, "2020-01-06": 0, "2024-01-12": None}
    assert set(series("GONE").values()) == {10}


def test_two_closes_for_one_day_are_refused_and_a_second_import_changes_nothing(renamed, file, run, rows):
    text = "ticker,date,close\nGONE,2024-03-13,5\nGONE,2024-03-13,6\nNEW,2024-03-14,7\nNEW,2024-03-14,7"
    for _ in range(2):
        assert import_prices(run, file(text), ImportOptions("no")).refused == {
            "GONE": "2024-03-13 has two different closes, one on line 2"
        }
    assert rows("SELECT close FROM prices.versions") == [(7,)]
