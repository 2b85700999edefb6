"""What the SEC says of a filer decides whether its stock is an operating company's, in every read."""

import warnings
from datetime import date

import pytest

import tickerbook
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.submissions import Sent, serve_filer

YEAR_END, CONVERSION = date(2022, 2, 25), date(2022, 6, 8)
FILERS = {
    "MAIN": ("Main Street Capital Corporation", [Sent("10-K", YEAR_END, file_number="814-00746")]),
    "FSK": ("FS KKR Capital Corp.", [Sent("10-Q", YEAR_END, file_number="814-00757")]),
    "GAM": ("General American Investors, Inc.", [Sent("N-CEN", YEAR_END)]),
    "TY": ("Tri Continental Corporation", [Sent("N-CSR", YEAR_END, file_number="811-00266")]),
    "WAS": ("Former Lender Corp.", [Sent("N-54A", date(2014, 11, 12)), Sent("N-54C", CONVERSION)]),
    "REIT": ("Acme Investment Corp.", [Sent("10-K", YEAR_END, file_number="001-00001")]),
    "BANK": ("Acme Trust Corporation", [Sent("10-K", YEAR_END), Sent("N-PX", YEAR_END)]),
    "FAR": ("Acme Investors Ltd.", [Sent("20-F", YEAR_END)]),
}
COMPANIES = {"REIT", "BANK", "FAR"}


@pytest.fixture
def listed(market, sandbox, land, evening):
    for cik, (ticker, (name, filings)) in enumerate(FILERS.items(), 101):
        market.add(DirectoryRow(ticker, f"{name} Common Stock", "N", cik=cik))
        serve_filer(sandbox, cik, name, filings=filings)
    land("etf_universe", "equity_universe", is_build=True)
    evening("2022-06-10")


def operating(day):
    with tickerbook.connect() as book, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # No prices are loaded.
        tickers = set(book.listed(day, operating=True)["ticker"])
        assert set(book.panel(day, "operating", "name")["ticker"]) == tickers
    return tickers & FILERS.keys()


def test_funds_leave_the_operating_stocks_and_keep_their_ids(listed, run_dag, rows, evening):
    ids = "SELECT ticker, security_id, valid_from FROM universe.eras ORDER BY 1"
    before = rows(ids)
    assert operating("2022-06-07") == set(FILERS)
    assert not run_dag("universe_history_update").failed
    assert (operating("2022-06-07"), operating("2022-06-10")) == (COMPANIES, COMPANIES | {"WAS"})
    assert rows("SELECT kind FROM universe.listed_on('2022-06-07') WHERE ticker = 'TY'") == [("fund",)]
    evening("2022-06-13")
    assert (operating("2022-06-13"), rows(ids)) == (COMPANIES | {"WAS"}, before)


def test_a_retracted_answer_makes_no_fund(listed, land, cli, rows):
    land("issuers")
    assert "MAIN" not in operating("2022-06-10")
    ((pull_id,),) = rows("SELECT pull_id FROM universe.issuers WHERE cik::int = 101")
    cli("retract", pull_id, "--note", "wrong", "--yes")
    assert "MAIN" in operating("2022-06-10")
