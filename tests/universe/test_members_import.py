"""Importing an index's history as spells, snapshots or changes, and refusing one that is short."""

import csv
import io
import warnings
from datetime import date

import pytest

import tickerbook
from tests.prices.conftest import list_on  # noqa: F401
from tickerbook.errors import TickerbookError
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.universe.members.file import read_membership
from tickerbook.universe.members.importing import MemberImportOptions, import_members

DOW = [f"T{number}" for number in range(30)]
SPELLS = "ticker,start_date,end_date\n"
SNAPSHOTS = "date,symbol\n2021-01-01,A\n2021-01-01,B\n2022-01-01,A\n2022-01-01,C\n"


@pytest.fixture
def load(run, tmp_path):
    def import_texts(*texts, index="mine", since=None, force=False):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        since = since and date.fromisoformat(since)
        return import_members(run, index, read_membership(paths, since=since), MemberImportOptions(since, force=force))

    return import_texts


@pytest.fixture
def members(url):
    """The tickers of a day, from Python. A warning is an error unless the test expects it."""
    with tickerbook.connect() as book, warnings.catch_warnings(action="error"):
        yield lambda day, index="mine": sorted(book.members(index, day)["ticker"])


def test_todays_members_with_their_start_dates_are_no_history(load, members):
    survivors = SPELLS + "".join(f"{ticker},{1990 + number}-01-02,\n" for number, ticker in enumerate(DOW))
    for text in (survivors, survivors.replace(",end_date", "")):
        with pytest.raises(TickerbookError, match=r"from 1990-01-02 to 2019-01-02 without one removal.*--from"):
            load(text, index="dow30")
    load(survivors, index="dow30", since="2019-01-02")
    assert members("2019-01-02", "dow30") == sorted(DOW)


def test_years_with_few_members_are_not_covered_and_a_short_list_warns(load, members):
    late = "".join(f"{ticker},2000-01-03,\n" for ticker in DOW[2:])
    load(f"{SPELLS}T0,1930-01-02,\nOUT,1990-01-02,2005-01-03\nT1,2010-01-04,\n{late}", index="dow30")
    assert len(members("2000-01-03", "dow30")) == 30
    with pytest.raises(TickerbookError, match="runs from 2000-01-03"):
        members("1999-06-01", "dow30")
    with pytest.warns(UserWarning, match="gives 29 members of dow30"):
        members("2006-01-03", "dow30")


def test_a_much_fuller_import_is_not_replaced_unasked(load, members):
    load(f"{SPELLS}A,2000-01-03,\nB,2000-01-03,2010-01-04\nC,2020-01-02,\n")
    with pytest.raises(TickerbookError, match=r"much fuller import.*--force"):
        load(SNAPSHOTS)
    assert members("2005-01-03") == ["A", "B"]
    assert load(SNAPSHOTS, force=True).first_day == date(2021, 1, 1)


FLAGS = "date,ticker,in_index\n" + SNAPSHOTS.partition("\n")[2].replace("\n", ",1\n") + "2021-01-01,C,0\n"


@pytest.mark.parametrize("text", [SNAPSHOTS, FLAGS, "Date;Tickers\n2022-01-01;\"A, C\"\n2021-01-01;\"['A', 'B']\"\n"])
def test_a_day_between_snapshots_is_answered_with_a_warning(text, load, members):
    load(text)
    assert (members("2021-01-01"), members("2022-01-01")) == (["A", "B"], ["A", "C"])
    with pytest.warns(UserWarning, match="as listed on 2021-01-01. The next list is of 2022-01-01"):
        assert members("2021-12-31") == ["A", "B"]


@pytest.mark.parametrize(
    "changes",
    [
        "date,op,symbol\n2020-06-01,add,A\n2020-06-01,remove,Z\n2021-03-01,remove,B\n2021-03-01,add,C\n2022-02-01,add,D\n",
        "date,symbol,removedTicker\n2020-06-01,A,Z\n2021-03-01,C,B\n2022-02-01,D,\n",
        'date,add,remove\n2020-06-01,A,Z\n2021-03-01,"C","B"\n2022-02-01,D,""\nSource: a web page\n',
        "Date,Added,,Removed,\n,Ticker,Security,Ticker,Security\n"
        '"February 1, 2022",D,Dee,,\n"March 1, 2021",C,Cee,B,Bee\n"June 1, 2020",A,Ay,Z,Zed\n',
    ],
)
@pytest.mark.parametrize("is_together", [True, False])
def test_changes_date_and_extend_what_is_known(changes, is_together, load, members, rows):
    for texts in [(SNAPSHOTS, changes)] if is_together else [(SNAPSHOTS,), (changes,)]:
        load(*texts)
    days = ["2020-06-01", "2021-02-28", "2021-03-01", "2022-02-01"]
    assert ["".join(members(day)) for day in days] == ["AB", "AB", "AC", "ACD"]
    assert rows("SELECT count(*) FROM universe.constituents") == [(5,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,op,symbol\n2022-02-01,remove,NOPE\n", "the change to NOPE on 2022-02-01 does not fit"),
        ("date,op,symbol\n2025-02-03,add,D\n", "nothing is known between 2022-01-01 and 2025-02-03"),
        ("date,op,symbol\n2022-02-01,swap,D\n", "Line 2: 'swap' is neither"),
        ("date,symbol\n2020-01-02,A\n2021-01-04,B\n2022-01-03,C\n", "Each day needs its whole list"),
        ("ticker,first_seen_on\nA,2020-01-02\n", "Line 2 has a date under first_seen_on"),
        ("date,index,ticker\n2022-01-03,SP400,A\n2022-01-03,SP600,B\n", "several indices, such as SP400 and SP600"),
        ("date,ticker,exchange\n2022-01-03,T,Toronto Stock Exchange\n", "T is cash or a foreign line"),
        ("Symbol\nA\nC\n", "has no date.*--from"),
        (f"{SPELLS}A,2020-01-02,\nB,soon,\n", "Line 3: 'soon' is not a date"),
    ],
)
def test_a_refused_file_loses_nothing(text, message, load, members):
    load(SNAPSHOTS)
    with pytest.raises(TickerbookError, match=message):
        load(text)
    assert members("2022-01-01") == ["A", "C"]


def test_changes_need_members_to_start_from(load):
    with pytest.raises(TickerbookError, match="import its members on some day first"):
        load("date,add,remove\n2022-02-01,D,C\n")


def test_an_index_of_ones_own_may_hold_funds(built, cli, tmp_path, rows, resolve):
    (tmp_path / "basket.csv").write_text("GIGE\nAAPL\n")
    cli("members", "My Basket", "--import", "basket.csv", "--from", "2022-06-06")
    ids = rows("SELECT ticker, security_id FROM universe.members_on('my basket', '2022-06-06')")
    assert ids == [(ticker, resolve(ticker, "2022-06-06")) for ticker in ("AAPL", "GIGE")]
    assert "Choose from: dow30, mybasket, nasdaq100, sp500" in cli("members", "sp50", code=1).stderr


def test_real_files_of_each_form(recorded, load, members):
    def text(name):
        return recorded(name).decode()

    yearly = text("replay/nasdaq100/members_on_jan_1.csv")
    assert load(yearly, text("replay/nasdaq100/changes.csv"), index="nasdaq100").undated == []
    first_of_2022 = sorted(row["symbol"] for row in csv.DictReader(io.StringIO(yearly)) if row["date"] == "2022-01-01")
    assert members("2022-01-03", "nasdaq100") == first_of_2022
    load(text("replay/sp500/membership.csv"), index="sp500")
    assert load(text("replay/sp500/changes_since_2019.csv"), index="sp500").last_day == date(2025, 11, 11)
    assert {"FISV", "Q"} <= set(members("2025-11-11", "sp500"))
    load(text("history/indices/dow30.csv.gz"), index="dow30")
    assert len(members("2022-01-03", "dow30")) == 30


def test_a_dated_list_means_its_own_days_holders_and_two_meanings_are_named(list_on, cli, rows, tmp_path):  # noqa: F811
    def named(ticker, cik):
        return DirectoryRow(ticker, f"Issuer{cik} Inc. - Common Stock", cik=cik)

    def imported(text, *options):
        (tmp_path / "list.csv").write_text(text)
        said = cli("members", "mine", "--import", "list.csv", "--through", "2024-03-28", "--force", *options).stderr
        query = """SELECT DISTINCT cik::int FROM universe.members_on('mine', %s)
                   JOIN universe.eras USING (security_id) ORDER BY 1"""
        return [[cik for (cik,) in rows(query, f"2024-{day}")] for day in ("01-02", "03-01", "03-28")], " ".join(
            said.split()
        )

    # Issuer 2 buys issuer 1, and later takes its ticker. Issuer 3 is renamed.
    list_on("2024-01-02", named("OLD", 1), named("BUY", 2), named("WAS", 3), named("AA", 4))
    list_on("2024-01-03", named("BUY", 2), named("WAS", 3), named("AA", 4))
    list_on("2024-02-28", named("BUY", 2), named("WAS", 3), named("AA", 4))
    list_on("2024-02-29", named("OLD", 2), named("NOW", 3), named("AA", 4))
    found, said = imported("ticker\nOLD\nAA\n", "--from", "2024-01-02")
    assert found == [[1, 4]] * 3 and "The earlier one is taken. For the later one, write BUY" in said
    found, _ = imported('date,ticker\n2024-01-02,"OLD,AA"\n2024-03-15,"OLD,AA"\n')
    assert found == [[1, 4], [1, 4], [2, 4]]
    found, said = imported("ticker\nOLD\nNOW\n", "--from", "2024-01-02")  # NOW shows that its tickers are later ones.
    assert found == [[2, 3]] * 3 and "The later one is taken" in said
    found, said = imported(f"{SPELLS}OLD,2024-01-02,\n")
    assert found == [[2]] * 3 and "The later one is taken" in said
    assert "taken" not in imported("ticker\nBUY\nWAS\n", "--from", "2024-01-02")[1]


def test_an_index_cannot_take_a_name_that_a_panel_has_for_all_stocks(load):
    with pytest.raises(TickerbookError, match="another name"):
        load(SNAPSHOTS, index="listed")
