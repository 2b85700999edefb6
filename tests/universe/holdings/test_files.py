"""Finding the header, the sections and the day of a holdings or trades file."""

import os
import subprocess
import sys

import openpyxl
import pytest

from tickerbook.errors import TickerbookError

MONDAY, THURSDAY = "METV", "META"  # Who a row of META turns out to be.


@pytest.mark.parametrize(
    "text",
    [
        "Fund Name:,Some Trust\nTicker Symbol:,SPY\nHoldings:,As of 06-Jun-2022\n\nName,Ticker\nRoundhill,META\n",
        'Some ETF\nInception Date,"May 15, 2000"\nFund Holdings as of,"Jun 06, 2022"\nStock,-\nTicker,Weight\nMETA,1\n',
        "Ticker,SPY\nCUSIP,78462F103\nDate,2022-06-06\nHolding Ticker,Shares\nMETA,1\n",
        "NAV as of 2022-06-09\nPositions as of 09:13 PM ET, 06/06/2022\nSymbol;Qty\nMETA;1\n",
        "Tickers\nAs of June 6, 2022\nStockTicker\tName\nMETA\t\n",
        "Transactions as of 06/09/2022\nRun Date,Settlement Date,Symbol\n06/06/2022,06/09/2022,META\n",
        "Fund Ticker,Holding Ticker,Date\nAAPL,META,20220606\n",
        "Time,Instrument,Accrual Date\n2022-06-06 10:27:15,META,2022-06-09\n",
        "Date,Time,Instrument,Symbol\n2022-06-06,10:27,Roundhill Metaverse,META\n",
        "Date,Symbol\n06/06/2022 as of 06/03/2022,META\n",
        'Period,"June 1, 2022 - June 6, 2022"\nWhenGenerated,2022-06-09\nSymbol,Quantity\nMETA,1\n',
        "Gains as of 2022-06-09\nSymbol,Opened Date,Closed Date\nMETA,2021-01-04,2022-06-06\n",
        "Trade Date,Symbol,Maturity Date\n6/6/22,META,\n",
    ],
)
def test_the_real_header_and_the_real_day(text, outcomes):
    assert outcomes(text) == [MONDAY]


def test_a_footer_can_give_the_day(outcomes):
    assert outcomes("Symbol,Qty,Price\nMETA,1,2\n\nDate downloaded Jun-06-2022 3:00 pm\n") == [MONDAY, "not a ticker"]


def test_on_outranks_a_title_and_never_a_date_column(outcomes):
    assert outcomes("As of 2022-06-06\nTicker\nMETA\n", on="2022-06-09") == [THURSDAY]
    assert outcomes("META\nAAPL\n", on="2022-06-09") == [THURSDAY, "AAPL"]
    assert outcomes("Ticker,Time\nMETA,10:27\n", on="2022-06-09") == [THURSDAY]
    with pytest.raises(TickerbookError, match="has a date column, Trade Date, so --on"):
        outcomes("Ticker,Trade Date\nMETA,2022-06-06\n", on="2022-06-09")


def test_a_lot_is_resolved_on_the_day_of_its_trade(outcomes):
    lots = "Kind,Symbol,Date\nTrade,META,2022-06-09\nClosedLot,META,2022-06-06\nClosedLot,AAPL,2022-06-06\n"
    assert outcomes(lots) == [THURSDAY, THURSDAY, "no date"]


def test_columns_can_be_named_and_a_refusal_says_how(outcomes):
    file = "Papier,Wann,Symbol\nMETA,2022-06-06,AAPL\n"
    assert outcomes(file, ticker_column="papier", date_column="Wann") == [MONDAY]
    for text, options, message in [
        ("Papier,Wann\nMETA,2022-06-06\n", {}, "Line 1 has: Papier, Wann.*--ticker-column"),
        ("Security,Weight\nApple Inc,1\n", {}, "--ticker-column"),
        (file, {}, "--date-column.*--on"),
        (file, {"date_column": "When"}, "no column headed 'When'"),
        ("As of 2022-06-06\nAs of 2022-06-09\nTicker\nMETA\n", {}, "two days.*--on"),
        ("Ticker,Date\nMETA,21/03/03\n", {}, r"dmy \(2003-03-21\) or --date-order ymd \(2021-03-03\)"),
        ("<html><body>Sign in</body></html>", {}, "holds no 13F information table"),
        ("", {}, "is empty"),
    ]:
        with pytest.raises(TickerbookError, match=message):
            outcomes(text, **options)


def test_a_bad_row_costs_only_itself(outcomes):
    lines = {
        "2022-06-06,AAPL,a": "AAPL",
        "2022-02-30,AAPL,b": "bad date",
        '2022-06-06,T,"a quote left open': "T",
        "2022-06-06,SYM,": "SYM",
        "Date,Symbol,Note": "header",
        '2022-06-06,COP,"two\nlines"': "COP",
        ",COP,": "no date",
        "Transactions Total,,5": "total",
        '"The risks of investing are many."': "no identifier",
    }
    assert outcomes("\n".join(["Date,Symbol,Note", *lines])) == list(lines.values())


def test_each_section_is_read_by_its_own_header(read, outcomes):
    file = (
        "Account,Symbol,Shares\n1,META,5\n\n"
        "Account,Trade Date,Shares,Symbol\n1,2022-06-06,7,META\n\n"
        "Account,Currency,Description,Amount\n1,USD,Interest,3\n"
    )
    assert outcomes(file, on="2022-06-09") == [THURSDAY, "header", MONDAY, "header", "no identifier"]
    assert outcomes(file)[:3] == ["no date", "header", MONDAY]
    assert list(read(file)["Shares"]) == ["5", "Shares", "7", "", ""]
    funds = "As of 2022-06-06\nTicker,Name,Weight\nMETA,,1\nAs of 2022-06-09\nTicker,Name,Weight\nMETA,,1\n"
    assert outcomes(funds) == [MONDAY, "not a ticker", "header", THURSDAY]


def test_every_sheet_is_read_or_named(book, outcomes, tmp_path):
    workbook = openpyxl.Workbook(write_only=True)
    sheets = {"Notes": [["Read me"]], "A": [["As of 2022-06-06"], ["Ticker"], ["META"]]}
    for name, rows in (sheets | {"B": [["Date", "Symbol"], ["2022-06-09", "META"]]}).items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(tmp_path / "book.xlsx")
    assert outcomes(tmp_path / "book.xlsx") == [MONDAY, THURSDAY]
    with pytest.warns(UserWarning, match="left out: Notes"):
        assert list(book.resolve_file(tmp_path / "book.xlsx")["sheet"]) == ["A", "B"]


def information_table(*entries):
    entry = "<n:infoTable><n:nameOfIssuer>APPLE INC</n:nameOfIssuer><n:cusip>037833100</n:cusip>{}</n:infoTable>"
    return f'<n:informationTable xmlns:n="urn:13f">{"".join(map(entry.format, entries))}</n:informationTable>'


def test_a_13f_information_table(read, outcomes, conn):
    principal = "<n:shrsOrPrnAmt><n:sshPrnamtType>PRN</n:sshPrnamtType></n:shrsOrPrnAmt>"
    table = information_table("", "<n:putCall>Put</n:putCall>", principal)
    assert "No CUSIPs or ISINs are held" in read(table, on="2022-06-06").attrs["summary"]
    conn.execute("UPDATE universe.era_rows SET cusip = '037833100' WHERE ticker = 'AAPL'")
    assert outcomes(f'<?xml version="1.0"?>\n{table}', on="2022-06-06") == ["AAPL", "option", "bond"]
    assert outcomes(f"<SEC-DOCUMENT>1.txt\nCONFORMED PERIOD OF REPORT:\t20220606\n<XML>{table}</XML>")[0] == "AAPL"
    with pytest.raises(TickerbookError, match="cut short"):
        outcomes(table[:-30], on="2022-06-06")


def test_the_command_ends_with_one_line_and_writes_accents_in_any_locale(book, tmp_path):
    (tmp_path / "list.csv").write_text("Ticker,Name\nNESN,Nestlé\nUSD,USD CASH\n", encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "tickerbook", "resolve", "--file", tmp_path / "list.csv", "--on", "2020-01-02"]
    result = subprocess.run(command, env=ascii_only, capture_output=True, encoding="utf-8", check=True)
    assert "Nestlé" in result.stdout
    assert result.stderr == (
        "2 rows of 2020-01-02: 0 with an id, 2 without (1 before coverage, 1 cash). "
        "Directories are held from 2022-06-06 to 2022-06-09. "
        "To load earlier years, with no key: tickerbook run universe_history_build.\n"
    )


def test_tickers_without_a_day_are_as_last_observed(book, cli, travel):
    travel("2024-06-28T12:00")
    result = cli("resolve", "META", "--format", "csv")
    assert result.stdout.splitlines()[1].startswith("META,2022-06-09,")
    assert "Meta Platforms" in result.stdout
    assert "As last observed, on 2022-06-09" in result.stderr
