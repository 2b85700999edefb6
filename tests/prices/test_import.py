"""A user's own bars."""

from dataclasses import replace

import pytest

from tests.prices.traded import days, on, stock, traded
from tickerbook.errors import TickerbookError
from tickerbook.prices.jobs.importing import PriceImportOptions, import_prices

DAYS = [on("2024-03-13"), on("2024-03-14")]


@pytest.fixture
def file(tmp_path):
    def write(text, name="bars.csv"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
        return path

    return write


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
    options = PriceImportOptions("splits", "GONE")
    assert "no column of splits" in import_prices(run, file("Date,Close\n2024-03-13,5"), options).refused["GONE"]
    import_prices(run, file("Date,Close,Stock Splits\n2024-03-13,5,0\n2024-03-14,5.1,2"), options)
    assert series("GONE") == {"2024-03-13": 10, "2024-03-14": 5.1}
    yahoo["NEW"] = traded(first="2024-03-12", splits={"2024-03-15": 4})
    evening("2024-03-15")
    import_prices(run, file("Date,Close\n2024-03-14,25.1"), PriceImportOptions("splits", "NEW"))
    assert series("NEW", "close, source")["2024-03-14"] == (100.4, "import")
    assert series("NEW", "reason", "returns")["2024-03-14"] is None  # Yahoo knows its dividends.


def test_a_file_that_disagrees_with_what_is_stored_changes_nothing_unless_accepted(
    renamed, file, run, series, yahoo, evening
):
    yahoo["NEW"] = traded(first="2024-03-12")
    evening("2024-03-15")
    before, path = series("NEW"), file("Date,Close\n2024-03-12,50\n2024-03-13,50\n2024-03-14,50\n2024-03-15,50")
    options = PriceImportOptions("no", "NEW", on("2024-03-15"))
    assert "--adjusted" in import_prices(run, path, options).refused["NEW"] and series("NEW") == before
    import_prices(run, path, replace(options, is_accepted=True))
    evening("2024-03-18")
    assert list(series("NEW").values())[:4] == [50] * 4
    assert series("NEW", "reason", "returns")["2024-03-18"] == "split in doubt"


def test_a_file_that_yahoo_later_contradicts_gives_no_return_at_its_end(
    renamed, file, run, series, yahoo, evening, rows, doubts
):
    path, options = (
        file("Date,Close\n2024-03-12,80\n2024-03-13,80\n2024-03-14,80"),
        PriceImportOptions("no", "NEW", DAYS[1]),
    )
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
        import_prices(run, file(f"Date,Close,{headings}\n2024-03-13,100,{values}"), PriceImportOptions("no", "GONE"))
        return rows("SELECT kind FROM prices.actions ORDER BY 1")

    assert kinds_after("Dividends,Splits", "3,1.1") == [("dividend",), ("split",)]
    assert kinds_after("Dividends", "0") == [("split",)]
    assert kinds_after("Splits", "0") == []


def test_holes_holidays_and_days_after_a_delisting(renamed, file, run, series, travel):
    travel("2024-03-19 18:00")
    days = ("2020-01-02", "2020-01-06", "2024-01-12", "2024-01-15", "2024-03-18")
    path = file("Date,Close,closeunadj,Dividends\n" + "".join(f"{day},5,10,0\n" for day in days))
    report = import_prices(run, path, PriceImportOptions("splits", "GONE", DAYS[1]))
    assert report.skipped == {("no trading day", "GONE"): 1, ("after it left", "GONE"): 1}
    assert series("GONE", "price_return", "returns") == {"2020-01-02": None, "2020-01-06": 0, "2024-01-12": None}
    assert set(series("GONE").values()) == {10}


def test_two_closes_for_one_day_are_refused_and_a_second_import_changes_nothing(renamed, file, run, rows):
    text = "ticker,date,close\nGONE,2024-03-13,5\nGONE,2024-03-13,6\nNEW,2024-03-14,7\nNEW,2024-03-14,7"
    for _ in range(2):
        assert import_prices(run, file(text), PriceImportOptions("no")).refused == {
            "GONE": "2024-03-13 has two different closes, one on line 2"
        }
    assert rows("SELECT close FROM prices.versions") == [(7,)]


YAHOO = """Date,Open,High,Low,Close,Adj Close,Volume
2024-03-11,45.099998,50.090000,44.000000,44.900002,44.900002,117701600
2024-03-12,45.930000,46.939999,40.689999,41.650002,41.650002,27925300
2024-03-13,null,null,null,null,null,null
2024-03-14,40.500000,43.000000,39.400002,42.900002,42.900002,16113900"""
MONTHLY = "Date,Close\n2024-01-01,10\n2024-02-01,11\n2024-03-01,12\n2024-03-14,12"


def test_the_manuals_command_takes_yahoos_download_of_a_dead_stock_and_warns_of_nothing(renamed, file, cli, series):
    path = file(YAHOO, "GONE.csv")
    said = cli("import-prices", path, "--adjusted", "splits", "--ticker", "GONE", "--tickers-on", "2024-03-14").stderr
    assert series("GONE") == {"2024-03-11": 44.9, "2024-03-12": 41.65, "2024-03-14": 42.9}
    assert "Date as the day; Open as the open" in said and "Close as the close" in said and "wrong" not in said


def test_a_folder_lands_but_for_the_files_that_it_names(renamed, file, cli, series, tmp_path):
    file(MONTHLY, "all/OLD.csv")
    file(YAHOO, "all/gone.us.txt")
    file("Date,Close\n2024-03-14,eleven", "all/more/NEW.csv")
    file("Date,Close\n2024-03-15,12", "all/more/NEW_data.csv")
    file("About these files", "all/README.md")
    file("Prices, as downloaded on 2024-03-15.\nOne file for each ticker.", "all/README.txt")
    file("not a table", "all/.DS_Store")
    said = cli("import-prices", "all", "--adjusted", "no", "--tickers-on", "2024-03-14", code=1).stderr
    assert (len(series("GONE")), series("NEW")) == (3, {"2024-03-15": 12})
    assert "4 bars of 2 securities, from 2 of 4 files" in said and "README.md" in said and "DS_Store" not in said
    assert "no tables of prices: README.md, README.txt." in said
    assert "all/OLD.csv: its bars are monthly" in said and "all/more/NEW.csv, line 2: 'eleven'" in said
    assert "2 files were not imported. The others have landed." in said


def test_columns_can_be_named(renamed, file, cli, series):
    path = file("When,Paper,Close\n2024-03-14,NEW,11")
    assert "--date-column" in cli("import-prices", path, "--adjusted", "no", code=1).stderr
    cli("import-prices", path, "--adjusted", "no", "--date-column", "when", "--ticker-column", "Paper")
    assert series("NEW") == {"2024-03-14": 11}


def test_a_path_that_does_not_exist_stops_the_import_before_it_begins(renamed, file, run, series, tmp_path):
    with pytest.raises(TickerbookError, match="no file or folder"):
        import_prices(run, [file(YAHOO, "GONE.csv"), tmp_path / "typo"], PriceImportOptions("no"))
    assert series("GONE") == {}


def test_a_history_that_runs_through_another_holders_days_needs_tickers_on(list_on, file, run, series):
    fund, renamed_to_it = stock("META"), replace(stock("FB"), ticker="META")
    list_on("2024-03-01", "FB", fund)
    for day in ("2024-03-04", "2024-03-05", "2024-03-06"):
        list_on(day, "FB")
    list_on("2024-03-07", renamed_to_it)
    rows = [f"META,2024-03-0{day},20{day}" for day in (1, 4, 5, 6, 7)]
    path = file("\n".join(["Name,Date,Close", *rows]))
    assert "--tickers-on" in import_prices(run, path, PriceImportOptions("no")).refused["META"]
    import_prices(run, path, PriceImportOptions("no", tickers_on=on("2024-03-07")))
    assert list(series("META").values()) == [201, 204, 205, 206, 207]


def test_crsps_splits_midpoints_and_payments(renamed, file, run, series, rows):
    text = """PERMNO,date,TICKER,DISTCD,DIVAMT,FACPR,BIDLO,ASKHI,PRC,VOL
1,20240311,GONE,,,,49,51,50,100
1,20240312,GONE,5523,0,0.25,39,41,40,100
1,20240313,GONE,1232,0.5,0,38.5,39.5,-39,0
1,20240313,GONE,1272,0.5,0,38.5,39.5,-39,0
1,20240314,GONE,3763,9,0.3,29,31,30,100"""
    import_prices(run, file(text), PriceImportOptions("no", tickers_on=DAYS[1]))
    assert list(series("GONE", "total_return", "returns").values())[1:] == pytest.approx([0, 0, 0])
    assert series("GONE", "close, high, volume")["2024-03-13"] == (39, None, 0)


def test_a_live_last_row_is_no_close_but_its_split_counts(renamed, file, run, series):
    text = "Date,Close,Stock Splits\n2024-03-12 00:00:00-04:00,5,0\n2024-03-13 00:00:00-04:00,5.5,0\n"
    report = import_prices(run, file(text + "2024-03-14 14:46:02-04:00,5.6,2"), PriceImportOptions("splits", "GONE"))
    assert (series("GONE"), report.skipped) == ({"2024-03-12": 10, "2024-03-13": 11}, {("not finished", "GONE"): 1})


def test_one_ticker_is_not_given_the_files_of_others(renamed, file, run, series):
    paths = [file("Date,Close\n2024-03-14,5", "GONE.csv"), file("Date,Close\n2024-03-13,50", "OLD.csv")]
    report = import_prices(run, paths, PriceImportOptions("no", "GONE"))
    assert series("GONE") == {"2024-03-14": 5} and "has the ticker OLD" in report.refused_files[paths[1]]


def test_a_folders_failed_download_is_refused_and_its_list_of_tickers_is_not(renamed, file, run, tmp_path):
    failed, tickers = file("404 Not Found", "all/GONE.csv"), file("GONE\nNEW", "all/tickers.txt")
    report = import_prices(run, tmp_path / "all", PriceImportOptions("no"))
    assert (list(report.refused_files), report.passed_over) == ([failed], [tickers])
    assert list(import_prices(run, tickers, PriceImportOptions("no")).refused_files) == [tickers]


@pytest.fixture
def payer(list_on, yahoo, file, run, travel):
    """A stock that Yahoo knows, with three dividends. This imports its closes, with some changed."""
    list_on("2024-03-15", "PAYS")
    travel("2024-03-15 18:00")
    yahoo["PAYS"] = traded(first="2023-07-03", dividends=dict.fromkeys(EX_DAYS, 0.5))
    true = {str(day): yahoo["PAYS"].closes[day] for day in days("2023-07-03", "2024-03-14")}

    def land(paid_on=EX_DAYS, closes=(), *, is_accepted=False):
        rows = [f"{day},{close},{0.5 if day in paid_on else 0}" for day, close in (true | dict(closes)).items()]
        options = PriceImportOptions("no", "PAYS", on("2024-03-15"), is_accepted=is_accepted)
        return import_prices(run, file("\n".join(["Date,Close,Dividend", *rows])), options)

    land.true = true
    return land


EX_DAYS, PAY_DAYS = ["2023-08-16", "2023-11-15", "2024-02-14"], ["2023-09-14", "2023-12-14", "2024-03-14"]
DIVIDENDS = "SELECT ex_date::text FROM prices.actions ORDER BY 1"


@pytest.mark.parametrize("paid_on", [PAY_DAYS, ["2023-08-15", "2023-11-14", "2024-02-13"]])
def test_dividends_on_other_days_than_the_stored_are_refused(paid_on, payer, evening, rows):
    evening("2024-03-15")
    assert "not on their ex-days" in payer(paid_on).refused["PAYS"]
    assert [day for (day,) in rows(DIVIDENDS)] == EX_DAYS


def test_one_dividend_on_another_day_leaves_the_stored_unless_accepted(payer, evening, rows):
    evening("2024-03-15")
    paid_on = [*EX_DAYS[:2], PAY_DAYS[2]]
    assert "is stored on 2024-02-14" in payer(paid_on).left_out["PAYS"]
    assert [day for (day,) in rows(DIVIDENDS)] == EX_DAYS
    payer(paid_on, is_accepted=True)
    evening("2024-03-18")
    assert [day for (day,) in rows(DIVIDENDS)] == paid_on


def test_a_chart_that_comes_after_a_file_of_pay_days_counts_each_dividend_once(payer, evening, rows, doubts):
    payer(PAY_DAYS)
    evening("2024-03-15")
    assert [day for (day,) in rows(DIVIDENDS)] == EX_DAYS and len(doubts()) == 1


def test_a_mistyped_close_replaces_no_vendors_and_a_correction_is_named(payer, evening, series):
    evening("2024-03-15")
    slip, correction = "2023-10-10", "2024-01-10"
    closes = {slip: round(payer.true[slip] * 1.1, 2), correction: round(payer.true[correction] * 1.01, 2)}
    report = payer(closes=closes)
    assert slip in report.left_out["PAYS"] and correction in report.corrected["PAYS"]
    assert (series("PAYS")[slip], series("PAYS")[correction]) == (payer.true[slip], closes[correction])
    payer(closes=closes, is_accepted=True)
    assert series("PAYS")[slip] == closes[slip]


def test_a_chart_that_comes_after_a_mistyped_close_withholds_its_returns(payer, evening, series, doubts):
    payer(closes={"2023-10-10": round(payer.true["2023-10-10"] * 1.1, 2)})
    evening("2024-03-15")
    in_doubt = [day for day, reason in series("PAYS", "reason", "returns").items() if reason == "split in doubt"]
    assert in_doubt == ["2023-10-10", "2023-10-11"] and len(doubts()) == 1


def test_two_rows_with_the_next_days_stored_closes_overwrite_nothing(payer, evening, file, run):
    evening("2024-03-15")
    path = file(f"Date,Close\n2024-01-09,{payer.true['2024-01-10']}\n2024-01-10,{payer.true['2024-01-11']}")
    assert "a day early" in import_prices(run, path, PriceImportOptions("no", "PAYS", on("2024-03-15"))).refused["PAYS"]
