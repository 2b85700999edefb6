"""A company's country, whether it is domestic, and its book equity."""

from dataclasses import replace

import pytest

from tests.filings.reports import report, to_date
from tests.panel.test_fields import cells, year
from tests.prices.conftest import archive, build  # noqa: F401
from tests.prices.traded import evenings, on, stock, traded
from tickerbook.filings.jobs.build import build_all
from tickerbook.prices.jobs.screener import update_screener
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.screener import Stock

FIRST, LAST = "2024-01-02", "2024-03-08"
US, EQUITY = "United States", "StockholdersEquity"


def of(before, since=LAST, after=None, **life):
    return Stock(traded(**life), country=lambda day: before if day < on(since) or after is None else after)


@pytest.fixture
def market(list_on, archive):  # noqa: F811
    """FB becomes META, and RE goes to another company, both in the middle of February."""
    steady = {"HOME": of(US), "MOVED": of("Ireland", "2024-01-20", US), "BLANK": of("Canada", "2024-01-20", "")}
    steady |= {"TENK": of(""), "TWENTY": of(""), "NONE": of(""), "ADR": of(US)}
    archive(evenings(FIRST, "2024-02-09", steady | {"FB": of(US), "RE": of("China")}))
    archive(evenings("2024-02-12", "2024-02-16", steady | {"META": of(US)}))
    archive(evenings("2024-02-20", LAST, steady | {"META": of(US), "RE": of("China", first="2024-02-20")}))
    rows = [*steady.keys() - {"ADR"}, DirectoryRow("ADR", "Far Away Ltd - American Depositary Shares", cik=3)]
    meta = replace(stock("FB"), ticker="META")
    list_on(FIRST, *rows, "FB", "RE")
    list_on("2024-02-09", *rows, "FB", "RE")
    list_on("2024-02-12", *rows, meta)
    list_on("2024-02-16", *rows, meta)
    for day in ("2024-02-20", LAST):
        list_on(day, *rows, meta, DirectoryRow("RE", "Zenith Mining - Common Stock", cik=7))


def countries(book, day):
    return book.panel(day, "listed", "country").set_index("ticker")["country"].dropna().to_dict()


def test_a_country_is_the_last_that_the_screener_gave_that_security(filed, market, build, book, new_run, cli):  # noqa: F811
    filed += [
        report("2023-02-15", {"2022-12-31": {EQUITY: 5}}, form, stock(ticker).cik)
        for ticker, form in {"TENK": "10-K", "TWENTY": "20-F", "BLANK": "10-K"}.items()
    ]
    build(LAST)
    build_all(new_run())
    lasting = {"ADR": US, "BLANK": "Canada", "HOME": US}
    assert countries(book, "2024-01-31") == lasting | {"MOVED": "Ireland", "FB": US, "RE": "China"}
    assert countries(book, "2024-02-29") == lasting | {"MOVED": US, "META": US}
    assert countries(book, LAST) == lasting | {"MOVED": US, "META": US, "RE": "China"}
    frame = book.panel(LAST, "listed", "is_domestic")
    assert frame["is_domestic"].dtype == "boolean"
    assert list(frame["ticker"][frame["is_domestic"]]) == ["HOME", "META", "MOVED", "TENK"]
    assert list(frame["ticker"][frame["is_domestic_reason"] == "no country"]) == ["NONE"]
    shown = cli("panel", "HOME,NONE", "--on", LAST, "--fields", "country,is_domestic").stdout
    assert "United States  True" in shown and "(no country)" in shown


def test_countries_do_not_depend_on_the_order_of_loading_and_a_night_reads_those_it_lacks(
    market,
    build,  # noqa: F811
    conn,
    rows,
    new_run,
):
    query = "SELECT * FROM prices.country_spells ORDER BY 1, 2, 3"
    build(LAST, since=on("2024-02-12"))
    build(LAST)
    out_of_order = rows(query)
    conn.execute("TRUNCATE prices.country_files, prices.country_spells")  # As an upgrade leaves them.
    update_screener(new_run())
    assert rows(query) == out_of_order and len(out_of_order) == 8


def test_book_equity_has_the_parts_of_the_latest_years_own_sheet(load, filed, book):
    def year(ticker, number, **sheet):
        values = {to_date(number): {"Revenues": 9}, f"{number}-12-31": sheet}
        return report(f"{number + 1}-02-15", values, cik=stock(ticker).cik)

    parts = {"PreferredStockValue": 30, "DeferredIncomeTaxLiabilitiesNet": 5}
    filed += [year("ALL", 2023, StockholdersEquity=100, **parts), year("PAID", 2022, StockholdersEquity=90, **parts)]
    filed += [year("PAID", 2023, StockholdersEquity=80), year("NONE", 2023, **parts)]
    filed += [report("2024-05-01", {"2024-03-31": {EQUITY: 1}}, cik=stock("ALL").cik)]
    filed += [report("2024-02-15", {"2023-12-31": {EQUITY: 7}}, cik=stock("BARE").cik)]
    load(["2024-02-01", "2024-04-01", "2024-06-03"], "ALL", "BARE", "PAID", "NONE")
    assert cells(book.panel("2024-02-01", "listed", "book_equity"), "book_equity")["PAID"] == 65
    found = cells(book.panel("2024-06-03", "listed", "book_equity"), "book_equity")
    assert found == {"ALL": 75, "BARE": 7, "NONE": "no recent figure", "PAID": 80}


def test_a_statement_says_when_the_stock_has_split_since_it_was_filed(load, yahoo, filed, book):
    yahoo["AA"] = traded(10, splits={"2024-03-04": 2})
    filed.append(year(stock("AA").cik, filed_on="2024-02-15"))
    load([FIRST, LAST], "AA")

    def says_so(table="income_stmt", **how):
        return any(
            "split on 2024-03-04, into 2 shares" in note for note in book.filings("AA", table, **how).attrs["notes"]
        )

    assert says_so() and says_so(on="2024-03-04") and says_so(first_reported=True)
    assert not says_so(on="2024-03-01") and not says_so("cash_flow")
    assert not says_so(on="2024-02-15")  # The day of the filing itself.
