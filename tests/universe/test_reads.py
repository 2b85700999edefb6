import json
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest

import tickerbook
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.universe.reads.history import find_securities, try_securities


@pytest.fixture
def book(built, evening, conn):
    """Monday's market, and Tuesday's with FB renamed, TWTR gone, and two tickers that vendors spell alike."""
    conn.execute(
        """INSERT INTO universe.profiles (source, ticker, day, figi, isin, cusip) VALUES
           ('fmp_profile', 'AAPL', '2022-06-06', 'BBG000B9XRY4', 'US0378331005', '037833100'),
           ('fmp_profile', 'TWTR', '2022-06-06', NULL, 'US90184L1026', NULL)"""
    )
    built.rename("FB", "META")
    built.remove("TWTR")
    built.add(
        DirectoryRow("BRK$B", "Berkshire 5% Series B Preferred Stock", "N"),
        DirectoryRow("NA", "Nano Labs"),
        DirectoryRow("TRUE", "=1+1"),
    )
    evening("2022-06-07")
    with tickerbook.connect() as book:
        yield book


def test_python_and_sql_resolve_every_spelling_alike(book, resolve):
    preferred, share_class = resolve("ABR$D", "2022-06-07"), resolve("BRK.B", "2022-06-07")
    expected = {
        **dict.fromkeys(["abr$d", "ABR-PD", "abr^d", "ABRpD", "ABR-D", "ABR-P-D", " ABR PRD "], preferred),
        **dict.fromkeys(["brk.b", "BRK/B", "BRK B", "BRK/B US Equity", "BRK/B UN", "brkb"], share_class),
        "aapl.us": resolve("AAPL", "2022-06-07"),
        **dict.fromkeys(["ABRPD", "BRK-B", "FB", "NOPE", "", "A'; --"]),
    }
    assert None not in (preferred, share_class)
    answers = book.resolve(list(expected), "2022-06-07")
    assert [None if pd.isna(id) else id for id in answers["security_id"]] == list(expected.values())
    assert [resolve(spelling, "2022-06-07") for spelling in expected] == list(expected.values())
    reasons = ["never seen", "ambiguous spelling", "vacant", "never seen", "no ticker", "never seen"]
    assert list(answers["reason"].dropna()) == reasons
    assert book.resolve("BRK-B", "2022-06-06")["security_id"][0] == share_class
    assert book.resolve("BRK-B", "2022-06-07", spelling="yahoo")["security_id"][0] == share_class
    assert book.resolve("BRK-B", "2022-06-07", spelling="nasdaq")["security_id"][0] == resolve("BRK$B", "2022-06-07")


def test_resolve_keeps_a_frames_index_and_says_why_it_misses(book, resolve):
    days = [date(2022, 6, 6), date(2022, 6, 7), date(2021, 1, 4), None, date(2022, 6, 7)]
    trades = pd.DataFrame({"ticker": ["FB", "META", "FB", "FB", None], "day": days}, index=[9, 3, 3, 1, 0])
    answers = book.resolve(trades["ticker"], trades["day"])
    assert list(answers.index) == [9, 3, 3, 1, 0]
    assert list(answers["security_id"][:2]) == [resolve("FB", "2022-06-06")] * 2
    assert list(answers["reason"][2:]) == ["before coverage", "no date", "no ticker"]
    assert book.resolve("FB", "2022-06-07", known_at="2022-06-06")["security_id"][0] == resolve("FB", "2022-06-06")
    assert book.resolve("FB", pd.Timestamp("2022-06-07 01:00", tz="UTC"))["reason"].isna().all()
    assert book.resolve([], []).empty
    with pytest.raises(tickerbook.TickerbookError, match="YYYY-MM-DD"):
        book.resolve("FB", "06/07/2022")


def test_a_miss_in_a_long_gap_is_not_called_vacant(book, built, evening):
    built.remove("AAPL")
    evening("2023-06-07")
    answers = book.resolve("AAPL", ["2022-06-07", "2022-06-08", "2023-06-06", "2023-06-07"])
    assert list(answers["reason"][1:]) == ["not observed", "not observed", "vacant"]


def test_a_file_of_identifiers_comes_back_with_ids_and_reasons(book, resolve, tmp_path):
    file = tmp_path / "holdings.csv"
    file.write_text(
        "My holdings;;;;\n\nSYMBOL;Cusip;ISIN;figi;Trade Date\n"
        "aapl;;;;13.06.2022\n;37833100;;;06.06.2022\n;03783310;;;06.06.2022\n;;;bbg000b9xry4;06.06.2022\n"
        ";90184L102;;;06.06.2022\n;;;;\n;;US90184L1026;;07.06.2022\nFB;;US0378331005;;06.06.2022\n"
        ";999999999;;;06.06.2022\nBRK-B;;;;07.06.2022\nAAPL;;;;01.01.2020\nAAPL;;;;\n"
    )
    answers = book.resolve_file(file)
    assert list(answers["security_id"][:5]) == [resolve("AAPL", "2022-06-06")] * 4 + [resolve("TWTR", "2022-06-06")]
    assert [reason.partition(":")[0] for reason in answers["reason"][5:]] == [
        *("vacant", "identifiers that disagree", "never seen", "ambiguous spelling", "before coverage", "no date")
    ]


def test_a_workbook_keeps_its_tickers_as_text(book, cli, resolve, tmp_path):
    workbook = openpyxl.Workbook()
    day = datetime.fromisoformat("2022-06-07")
    for row in (["Ticker", "Date", "Note"], [True, day, "@risk"], ["NA", day]):
        workbook.active.append(row)
    workbook.save(tmp_path / "list.xlsx")
    assert cli("resolve", "--file", "list.xlsx", "--format", "csv").stdout.splitlines() == [
        "Ticker,Date,Note,security_id,reason,matched_name,resolved_on",
        f"TRUE,2022-06-07,'@risk,{resolve('TRUE', '2022-06-07')},,'=1+1,2022-06-07",
        f"NA,2022-06-07,,{resolve('NA', '2022-06-07')},,Nano Labs,2022-06-07",
    ]


def test_listed_filters_and_names_its_coverage(book):
    assert list(book.listed("2022-06-06", kind="common", exchange="nyse")["ticker"]) == ["BRK.B", "TWTR"]
    assert list(book.listed("2022-06-07", catalog="etf")["ticker"]) == ["GIGE"]
    with pytest.raises(tickerbook.TickerbookError, match="before coverage, which runs from 2022-06-06 to 2022-06-07"):
        book.listed("2022-06-05")
    with pytest.raises(tickerbook.TickerbookError, match="Choose from"):
        book.listed("2022-06-06", kind="stock")


def test_history_shows_the_evidence_and_the_end(book, cli):
    life = json.loads(cli("history", "fb", "--format", "json").stdout)
    assert [(row["ticker"], row["ended_by"]) for row in life] == [("FB", "rename"), ("META", None)]
    assert "0001326801" in life[1]["evidence"]
    assert book.history(life[0]["security_id"])["ticker"].tolist() == ["FB", "META"]
    assert book.history("TWTR")["ended_by"].tolist() == ["delisting"]
    assert "No security held FB on 2022-06-07" in cli("history", "FB", "--on", "2022-06-07", code=1).stderr


def test_many_securities_are_found_with_each_ones_own_answer_or_error(book, conn, resolve):
    meta, twitter, preferred = (resolve(ticker, "2022-06-06") for ticker in ("FB", "TWTR", "ABR$D"))
    asked = ["meta", "FB", "TWTR US", "ABRpD", meta, f" {twitter} ", "meta"]
    assert find_securities(conn, asked) == [meta, meta, twitter, preferred, meta, twitter, meta]
    assert find_securities(conn, ["FB", "abr-pd"], date(2022, 6, 6)) == [meta, preferred]
    assert find_securities(conn, []) == []
    assert list(map(str, try_securities(conn, ["NOPE", "FB", "BRK-B", 2**63, 0]))) == [
        "We know no security NOPE.",
        str(meta),
        "BRK-B can mean BRK$B or BRK.B. Write one of those.",
        f"We know no security {2**63}.",
        "We know no security 0.",
    ]
    with pytest.raises(tickerbook.TickerbookError, match="No security held FB on 2022-06-07"):
        find_securities(conn, ["META", "FB", "NOPE"], date(2022, 6, 7))
    by_id, unobserved = try_securities(conn, [meta, "FB"], date(2021, 1, 4))
    assert by_id == meta
    assert "2022-06-06" in str(unobserved)
