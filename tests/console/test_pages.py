"""The pages on warehouses that the sample has no example of. Airflow's login is left out, and nothing else."""

import json
from datetime import date

import pytest
import requests
from bs4 import BeautifulSoup

from tests.console.reading import rows_of, text_of
from tests.console.serving import serving
from tests.filings.reports import per_share, report, to_date, yearly
from tests.prices.traded import evenings, stock, traded
from tickerbook.filings.jobs.build import build_all
from tickerbook.financials.jobs.planning import plan_check, plan_load
from tickerbook.financials.jobs.processes import run_sweep
from tickerbook.financials.rules.figures import scope_of
from tickerbook.financials.rules.sweeps import CHECK_LIMITS, LOAD_LIMITS
from tickerbook.prices.jobs.charts import load_due_charts
from tickerbook.prices.jobs.closes import fetch_closes, land_closes
from tickerbook.prices.jobs.importing import PriceImportOptions, import_prices
from tickerbook.prices.jobs.screener import build_screener
from tickerbook.sandbox import yahoo
from tickerbook.sandbox.filings import serve_filings
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices import serve_prices
from tickerbook.sandbox.screener import Stock, add_commits, serve_archive
from tickerbook.universe.members import importing as members
from tickerbook.universe.members.history import MembershipFiles, MemberSpell


@pytest.fixture
def read(conn):
    def get(address, status=200):
        response = requests.get(root + address, timeout=60)
        assert response.status_code == status, response.text
        return BeautifulSoup(response.text, "html.parser")

    with serving(conn) as root:
        yield get


def first_match(read, text):
    return read(f"securities?q={text}").select_one("td a")["href"]


def test_search_says_how_many_match_and_pages_through_them(list_on, read):
    tickers = [f"B{first}{second}" for first in "ABCDEF" for second in "ABCDEFGHIJ"]
    list_on(
        "2024-03-01",
        *(DirectoryRow(ticker, f"{ticker} Bancorp - Common Stock", cik=int(ticker, 36)) for ticker in tickers),
    )
    first = read("securities?q=bancorp")
    second = read(first.find("a", string="Next")["href"])
    assert [text_of(page, "main > .pager:first-child") for page in (first, second)] == [
        "1 to 50 of 60 Next",
        "51 to 60 of 60 Previous",
    ]
    assert [row[0] for page in (first, second) for row in rows_of(page, "table")] == tickers
    assert rows_of(read(f"securities?q=bancorp&page={10**30}"), "table") == rows_of(second, "table")


def test_companies_without_a_security_are_found_and_have_their_statements(read, run, sandbox, travel, tmp_path):
    travel("2022-10-01 12:00")
    others = {
        f"annual{item}": [yahoo.point("2022-03-31", 5, "JPY")] for item in ("PreferredSharesNumber", "TaxRateForCalcs")
    }
    yahoo.serve_series(sandbox, lambda symbol: yahoo.sample_series(symbol, date(2022, 10, 1)) | others)
    (tmp_path / "tickers.csv").write_text("Ticker,Name\n7203.T,Toyota Motor Corporation\n")
    run_sweep(run, plan_check(run, CHECK_LIMITS, str(tmp_path / "tickers.csv"), pytest.fail))
    run_sweep(run, plan_load(run, LOAD_LIMITS, scope_of(None, "annual"), ["7203.T"]))
    serve_filings(sandbox, lambda: [yearly(2020, cik=8)], {8: "GONE & CO"})
    build_all(run)

    (address,) = {first_match(read, text) for text in ("7203.T", "7203", "toyota motor corp")}
    page = read(address)
    assert text_of(page, "h1") == "7203.T Toyota Motor Corporation"
    units = {
        row[0]: row[1] for each in (page, read(f"{address}&table=balance_sheet")) for row in rows_of(each, ".sheet")
    }
    assert units.items() >= {
        *{"TotalRevenue": "JPY", "DilutedEPS": "JPY a share", "TaxRateForCalcs": "ratio"}.items(),
        *{"DilutedAverageShares": "shares", "PreferredSharesNumber": "shares"}.items(),
    }
    assert "Source: Yahoo Finance." in page.text and not page.select(".sample")

    (address,) = {first_match(read, text) for text in ("CIK8", "gone")}
    assert read(address).select_one(".sheet .number a")["href"].startswith("https://www.sec.gov/Archives/edgar/data/8/")


def test_each_version_has_its_own_currency(read, run, sandbox, travel):
    travel("2022-10-01 12:00")
    filed = [
        report("2021-02-15", {to_date(2020): per_share(2000, 1000)}, cik=8, currency="EUR"),
        report("2022-02-15", {to_date(2020): per_share(2400, 1000), to_date(2021): per_share(3000, 1000)}, cik=8),
    ]
    serve_filings(sandbox, lambda: filed, {8: "MOVED & CO"})
    build_all(run)
    versions = [row[2] for row in rows_of(read(first_match(read, "moved")), "#restatements + table")]
    assert versions == ["2,000 EUR", "2,400 USD", "2 EUR a share", "2.40 USD a share"]


def test_a_restatement_that_comes_with_a_split_is_still_marked(read, run, sandbox, travel):
    travel("2022-10-01 12:00")
    first = {to_date(2019): per_share(2010, 1000), to_date(2020): per_share(3000, 1000)}
    after_split = {to_date(2019): per_share(2010, 4000), to_date(2020): per_share(2700, 4000)}
    filed = [report("2021-02-15", first, cik=8), report("2022-02-15", after_split, cik=8)]
    serve_filings(sandbox, lambda: filed, {8: "SPLIT & CO"})
    build_all(run)
    (eps,) = [row[2:] for row in rows_of(read(first_match(read, "split")), ".sheet") if row[0].startswith("eps")]
    assert [cell.split()[0] for cell in eps] == ["restated", "reprinted"]


def test_a_name_from_the_fails_files_is_found_by_its_class_and_a_foreign_exchange_is_not_dropped(list_on, read):
    list_on("2024-03-01", DirectoryRow("WORK", "SLACK TECHNOLOGIES INC CL A", cik=1), stock("BP"))
    assert first_match(read, "slack class a") == first_match(read, "WORK")
    assert (
        first_match(read, "NYSE:BP") == first_match(read, "BP")
        and "Nothing matches" in read("securities?q=LSE:BP").text
    )


def test_a_page_warns_once_the_last_directory_is_old(list_on, read, travel):
    list_on("2024-03-01", stock("AA"))
    assert "last observed" not in text_of(read(first_match(read, "AA")), ".note")
    travel("2024-05-01")
    assert "may have changed hands" in text_of(read(first_match(read, "AA")), ".note")


def test_a_ticker_is_not_called_vacant_while_nobody_looked(list_on, read):
    list_on("2023-03-01", stock("AA"), stock("BB"))
    list_on("2024-03-01", stock("AA"))
    assert [row[:4] for row in rows_of(read(first_match(read, "BB")), "#eras table")][1:] == [
        ["BB", "2023-03-02", "2024-02-29", "not observed"],
        ["BB", "2024-03-01", "", "vacant"],
    ]
    assert text_of(read(first_match(read, "BB")), "#exit") == (
        "No longer listed. Last day 2023-03-01 or later, since its end was not seen: cause not known. "
        "No close is stored. Delisting return not known."
    )


def test_a_membership_ends_on_its_last_day(list_on, read, new_run):
    for day in ("2024-03-01", "2024-03-08"):
        list_on(day, stock("AA"), stock("BB"))
    spells = [MemberSpell("AA", "", date(2024, 3, 1), date(2024, 3, 6)), MemberSpell("BB", "", date(2024, 3, 1))]
    members.import_members(
        new_run(), "sp500", MembershipFiles(spells), members.MemberImportOptions(through=date(2024, 3, 8))
    )
    assert "Member of sp500 2024-03-01 through 2024-03-05" in text_of(read(first_match(read, "AA")), ".facts")


def test_no_line_crosses_a_null(list_on, read, sandbox, new_run, travel, tmp_path):
    histories = {"AA": traded(moves={"2024-02-01": 0.5}), "BB": traded(splits={"2024-03-04": 0.1})}
    serve_prices(sandbox, histories.get)
    list_on("2024-03-01", stock("AA"), stock("BB"), stock("CC"))
    load_due_charts(new_run(), 600)
    travel("2024-03-04 18:30")
    land_closes(run := new_run(), fetch_closes(run))  # BB's quote jumps, and no chart has yet shown its split.
    assert "load-prices --tickers CC" in read(first_match(read, "CC")).text
    (tmp_path / "CC.csv").write_text("ticker,date,close\nCC,2024-03-01,10\nCC,2024-03-04,11\n")
    import_prices(run, tmp_path / "CC.csv", PriceImportOptions(adjusted="no"))

    def chart(ticker, adjust):
        """The first and last day of each unbroken stretch of the line, the bands, and the breaks."""
        page = read(f"{first_match(read, ticker)}&adjust={adjust}")
        days = {each["x"]: each["text"][:10] for each in json.loads(page.select_one("#prices .chart")["data-readings"])}
        stretches = [
            [days[float(step.partition(",")[0])] for step in stretch.split("L")]
            for stretch in page.select_one("#prices path")["d"].split("M")[1:]
        ]
        breaks = [row[:2] for row in rows_of(page, "#breaks")] if page.select("#breaks") else []
        return [(each[0], each[-1]) for each in stretches], text_of(page, ".band title"), breaks

    jump, after = [["2024-02-01", "unexplained jump"]], ("2024-02-01", "2024-03-04")
    assert chart("AA", "none") == ([("2024-01-02", "2024-01-31"), after], "", jump)
    for adjust in ("splits", "total"):
        assert chart("AA", adjust) == ([after], "No adjusted price: unexplained jump on 2024-02-01", jump)
    jump, before = [["2024-03-04", "unconfirmed jump"]], ("2024-01-02", "2024-03-01")
    assert chart("BB", "none") == ([before, ("2024-03-04", "2024-03-04")], "", jump)
    assert chart("BB", "splits") == ([before], "No adjusted price: unconfirmed jump on 2024-03-04", jump)
    assert chart("CC", "splits") == ([("2024-03-01", "2024-03-04")], "", [])
    assert chart("CC", "total")[1] == "No adjusted price: dividends unknown on 2024-03-04"
    assert "Source: your own file." in (page := read(first_match(read, "CC"))).text
    assert "total return is null: 1 (dividends unknown)" in page.text

    load_due_charts(new_run(), 600)
    assert chart("BB", "splits") == ([("2024-01-02", "2024-03-04")], "", [])
    assert text_of(read(first_match(read, "BB")), ".flag.split title") == "2024-03-04: 1-for-10 split"


def test_a_dead_stocks_prices_are_credited_to_the_screener(list_on, read, sandbox, new_run, tmp_path):
    add_commits(tmp_path / "archive", evenings("2024-01-02", "2024-01-10", {"GONE": Stock(traded(), "nyse")}))
    serve_archive(sandbox, tmp_path / "archive")
    for day in ("2024-01-02", "2024-01-10"):
        list_on(day, stock("AA"), stock("GONE"))
    list_on("2024-01-11", stock("AA"))
    assert "prices_build" in text_of(read(first_match(read, "GONE")), "#prices")
    build_screener(new_run())
    section = text_of(read(first_match(read, "GONE")), "#prices")
    assert "Source: Nasdaq's screener." in section and "total return is null: 6 (dividends unknown)" in section


def test_a_fault_of_ours_is_a_page_too(read, monkeypatch):
    monkeypatch.setattr("tickerbook.console.pages.securities.search", lambda *_: 1 / 0)
    page = read("securities?q=a", 500)
    assert "The console failed" in text_of(page, "main") and page.select("nav a")
