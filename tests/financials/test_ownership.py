"""Statements follow a security, on a catalog that the universe's own jobs build."""

from datetime import date

import pytest

import tickerbook
from tickerbook.errors import TickerbookError
from tickerbook.financials.reads.statements import YahooCompany, find_company, read_statement
from tickerbook.financials.tables.undecided import HAS_LEFT
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.universe.history import rulings

NEWCOMER = DirectoryRow("TWTR", "Tweeter Home Entertainment - Common Stock", cik=1060390)


@pytest.fixture
def holder(rows):
    return lambda ticker, day: rows("SELECT universe.resolve(%s, %s)", ticker, day)[0][0]


@pytest.fixture
def revenues(rows):
    """Each company's revenues, oldest first, by its ticker and security id."""

    def read(source="finance.income_stmt"):
        query = f"""SELECT ticker, security_id, array_agg(value ORDER BY report_date) FROM {source}
                    WHERE metric = 'annualTotalRevenue' GROUP BY 1, 2"""
        return {(ticker, security_id): values for ticker, security_id, values in rows(query)}

    return read


def test_without_a_file_the_catalogs_stocks_are_checked_and_carry_their_ids(
    yahoo, evening, check, load, verdicts, revenues, holder, conn
):
    evening("2022-06-06")
    yahoo.add("BRK-B", "BRK.B")
    check()
    assert verdicts() == {"AAPL": True, "BRK-B": True}  # One empty answer settles nothing about a listed stock.
    evening("2022-06-07")
    check()
    assert verdicts() == {"AAPL": True, "BRK-B": True, "FB": False, "TWTR": False}
    load()
    berkshire = holder("BRK.B", "2022-06-06")
    assert find_company(conn, "brk.b") == find_company(conn, "BRK-B") == YahooCompany(None, berkshire)
    assert revenues().keys() == {("AAPL", holder("AAPL", "2022-06-06")), ("BRK-B", berkshire)}


@pytest.mark.parametrize("has_catalog", [True, False])
def test_every_spelling_loads_and_reads_one_company(has_catalog, yahoo, evening, check, load, verdicts, url, rows):
    spellings = ["BRK.B", " brk-b", "BRK/B", "BRK.B US", "BRK-B.US"]
    if has_catalog:
        evening("2022-06-06")
        spellings += ["BRK B", "BRKB"]
    yahoo.add("BRK-B")
    assert load(*spellings).total == 1
    check(["BRK.B"])
    assert (set(yahoo.asked), verdicts()) == ({"BRK-B"}, {"BRK-B": True})
    with tickerbook.connect(url) as book:
        for spelling in spellings:
            assert book.statements(spelling).loc["NetIncome", "2021-12-31"] == 2121
            assert list(book.statements_on("2022-06-06", tickers=spelling, metrics="NetIncome").value) == [2121]
            assert rows("SELECT finance.ticker_named(%s)", spelling) == [("BRK-B",)]


def test_a_suffix_that_is_also_an_exchange_is_a_us_class_only_if_the_catalog_has_it(yahoo, market, evening, load):
    market.add(DirectoryRow("MKC.V", "McCormick & Company, Incorporated Common Stock", "N", cik=63754))
    evening("2022-06-06")
    yahoo.add("MKC-V", "ABC.V", "TSCO.L", "7203.T", "0522.HK", "GM", "F")
    assert load("MKC.V", "abc.v", "TSCO.L", "7203.T", "0522.HK", "GM F").with_data == 7


def test_a_ticker_in_statements_on_is_its_holder_of_that_day(yahoo, market, evening, load, holder, url):
    evening("2022-06-06")
    yahoo.add("TWTR", "FB")
    load("TWTR", "FB")
    market.remove("TWTR")
    market.rename("FB", "META")
    evening("2022-06-07")
    market.add(NEWCOMER)
    evening("2022-06-08")
    yahoo.add("META")
    yahoo.add("TWTR", base=5000)
    load("TWTR", "META")
    with tickerbook.connect(url) as book:
        found = book.statements_on("2022-06-06", lag_days=90, tickers=["FB", "TWTR"], metrics="NetIncome")
    assert list(found.security_id) == [holder("FB", "2022-06-06"), holder("TWTR", "2022-06-06")]
    assert list(found.value) == [2121, 2121]
    yahoo.sandbox.calls.clear()
    load(due_after_days=0)  # Both were loaded by name, but Meta is no longer asked for as FB.
    assert sorted(yahoo.asked) == ["META", "TWTR"]


def test_a_ticker_that_left_months_before_its_next_load_is_no_fault(yahoo, market, evening, check, load, rows):
    evening("2022-06-06")
    yahoo.add("AAPL", "FB")
    check(["AAPL", "FB"])
    load()
    market.rename("FB", "META")
    evening("2022-06-09")
    evening("2022-10-28")
    del yahoo["FB"]
    yahoo.add("META")
    load()
    assert rows("SELECT ticker, reason FROM finance.undecided") == [("FB", HAS_LEFT)]
    assert rows("SELECT FROM ops.issues WHERE kind = 'degraded' AND table_name LIKE 'finance.%%'") == []


def test_statements_follow_a_rename_that_no_list_knows(yahoo, market, evening, check, load, revenues, holder, rows):
    evening("2022-06-06")
    yahoo.add("FB", years=(2019, 2020))
    check(["FB"])
    load()
    market.rename("FB", "META")
    evening("2022-06-07")
    yahoo.add("META", years=(2020, 2021))
    load()
    load("FB")  # Yahoo lingers on the old ticker.
    meta = holder("FB", "2022-06-06")
    assert revenues() == {("META", meta): [2119, 2120, 2121]}
    assert revenues("finance.statements_on('2022-06-06')") == {("FB", meta): [2119, 2120]}
    assert rows("SELECT max(version) FROM finance.versions") == [(1,)]


def test_a_rename_moves_the_ticker_even_where_no_figure_changed(yahoo, market, evening, load, revenues, holder):
    evening("2022-06-06")
    yahoo.add("FB", "META")
    load("FB")
    market.rename("FB", "META")
    evening("2022-06-07")
    load("META")
    assert revenues() == {("META", holder("FB", "2022-06-06")): [2121]}


def test_a_reused_ticker_never_mixes_two_companies(yahoo, market, evening, check, load, revenues, holder, conn):
    evening("2022-06-06")
    yahoo.add("TWTR", years=range(2018, 2022))
    check(["TWTR"])
    load()
    market.remove("TWTR")
    evening("2022-06-07")
    market.add(NEWCOMER)
    evening("2022-06-08")
    old, new = holder("TWTR", "2022-06-06"), holder("TWTR", "2022-06-08")

    assert load().undecided == 1  # Due at once, but Yahoo has not yet followed.
    with pytest.raises(TickerbookError, match=f"belong to security {old}"):
        find_company(conn, "TWTR")

    yahoo.add("TWTR", base=5000)
    load()
    assert revenues() == {(None, old): [2118, 2119, 2120, 2121], ("TWTR", new): [7021]}
    assert len(read_statement(conn, find_company(conn, "TWTR")).periods) == 1
    assert len(read_statement(conn, find_company(conn, "TWTR", date(2022, 6, 6))).periods) == 4


@pytest.mark.parametrize("is_same_company", [True, False])
def test_an_unlisted_ticker_is_its_last_holders_only_if_the_figures_agree(
    is_same_company, yahoo, market, evening, load, revenues, holder
):
    evening("2022-06-06")
    yahoo.add("TWTR", years=[2020])
    load("TWTR")
    market.remove("TWTR")
    evening("2022-06-07")
    yahoo.add("TWTR", years=[2020, 2021], base=100 if is_same_company else 5000)
    load("TWTR")
    old = holder("TWTR", "2022-06-06")
    apart = {(None, old): [2120], ("TWTR", None): [7020, 7021]}
    assert revenues() == ({("TWTR", old): [2120, 2121]} if is_same_company else apart)


def test_history_loaded_before_the_catalog_joins_its_security(yahoo, evening, check, load, revenues, holder, conn):
    yahoo.add("AAPL", years=[2019, 2020])
    check(["AAPL"])
    load()
    evening("2022-06-07")
    assert find_company(conn, "AAPL") == YahooCompany("AAPL", None)
    yahoo.add("AAPL", years=[2020, 2021])
    load()
    assert revenues() == {("AAPL", holder("AAPL", "2022-06-07")): [2119, 2120, 2121]}


def test_so_does_a_statement_that_the_next_load_does_not_ask_for(yahoo, evening, load, revenues, holder):
    load("AAPL", table="income_stmt")
    evening("2022-06-07")
    load("AAPL", table="cash_flow")
    assert revenues() == {("AAPL", holder("AAPL", "2022-06-07")): [2121]}


def test_a_hand_over_proven_late_parts_the_companies_at_once(yahoo, evening, check, load, revenues, holder, run, rows):
    evening("2022-06-06")
    yahoo.add("TWTR", years=[2020, 2021])
    shared_figure = yahoo["TWTR"]["annualNetIncome"][1:]
    check(["TWTR"])
    load()
    evening("2022-06-07")
    yahoo.add("TWTR", base=5000)
    yahoo["TWTR"]["annualNetIncome"] = shared_figure
    load("TWTR")
    assert len(revenues()) == 1
    rulings.rule(run, "TWTR", date(2022, 6, 7))
    old, new = holder("TWTR", "2022-06-06"), holder("TWTR", "2022-06-07")
    assert revenues() == {(None, old): [2120, 2121], ("TWTR", new): [7021]}
    assert load().total == 1  # The figure that had looked unchanged is fetched for its real owner.
    assert rows("SELECT value FROM finance.statements WHERE ticker = 'TWTR' AND item = 'NetIncome'") == [(2121,)]


def test_a_rename_proven_late_joins_the_histories_at_once(yahoo, market, evening, load, revenues, holder):
    evening("2022-06-06")
    yahoo.add("TWTR", years=[2019, 2020])
    load("TWTR")
    market.rename("TWTR", "XX", name="Quite Another Name Common Stock", is_filed=False)
    evening("2022-06-07")
    yahoo.add("XX", years=[2020, 2021])
    load("XX")
    assert len(revenues()) == 2
    market.sec_catches_up()
    evening("2022-06-08")
    assert revenues() == {("XX", holder("TWTR", "2022-06-06")): [2119, 2120, 2121]}
