"""What FMP's and EODHD's events do to the changes tables and to the eras."""

from datetime import date, timedelta

import pytest

from tests.keyed import eodhd, fmp
from tests.keyed.fmp import FMP
from tickerbook.errors import TickerbookError, UnreadError
from tickerbook.sandbox.market import DIRECTORY, DirectoryRow

CHANGES = ("symbol_changes", "listings", "delistings")
ERAS_OF_ID = "SELECT ticker, valid_from::text, valid_to::text FROM universe.eras WHERE security_id = %s ORDER BY 2"


@pytest.fixture
def lists(vendors, all_keys):
    vendors.openfigi.knows_listings = False
    return vendors.fmp.lists


def test_two_vendors_tell_one_rename_and_it_extends_the_eras_back(
    vendors, lists, market, travel, build_listed, land, rows, resolve
):
    travel("2022-12-01T18:00")
    market.add(DirectoryRow("ADEA", "Adeia Inc. - Common Stock", cik=1803696))
    lists["symbol-change"] = [fmp.rename("2022-10-03", "XPER", "ADEA")]
    lists["ipos-calendar"] = [fmp.ipo("2020-06-02", "XPER")]
    lists["delisted-companies"].append(fmp.delisting("2022-10-03", "XPER"))
    vendors.eodhd.renames = [eodhd.rename("2022-10-04", "XPER", "ADEA")]
    build_listed()
    land(*CHANGES, is_build=True, start=date(2020, 1, 1))
    adeia = resolve("ADEA", "2022-12-01")
    assert rows("SELECT event_date::text, security_id, sources FROM universe.symbol_changes") == [
        ("2022-10-03", adeia, ["eodhd_symbol_changes", "fmp_symbol_changes"])
    ]
    assert rows(ERAS_OF_ID, adeia) == [("XPER", "2020-06-02", "2022-10-03"), ("ADEA", "2022-10-03", None)]
    assert rows("SELECT ticker, security_id FROM universe.listings") == [("XPER", adeia)]
    assert rows("SELECT ticker, security_id FROM universe.delistings ORDER BY 1") == [("TWTR", None), ("XLNX", None)]

    lists["symbol-change"] = [fmp.rename("2022-01-10", "WLTW", "WTW")]
    land("symbol_changes")
    assert rows("SELECT event_date::text, sources FROM universe.symbol_changes ORDER BY 1") == [
        ("2022-01-10", ["fmp_symbol_changes"]),
        ("2022-10-04", ["eodhd_symbol_changes"]),
    ]


def test_an_announced_event_changes_no_catalog_until_it_happens(
    vendors, lists, market, build_listed, evening, rows, resolve
):
    vendors.fmp.announces = timedelta(days=30)
    lists["delisted-companies"].append(fmp.delisting("2022-06-09", "TWTR"))
    lists["ipos-calendar"].append(fmp.ipo("2022-06-08", "SOON", action="Expected"))
    build_listed()
    before = rows("SELECT * FROM universe.eras ORDER BY 1")
    evening("2022-06-07")
    announced = "SELECT is_announced FROM universe.{} WHERE event_date > '2022-06-07'"
    assert [rows(announced.format(table)) for table in CHANGES] == [[(True,)]] * 3
    assert rows("SELECT * FROM universe.eras ORDER BY 1") == before
    market.remove("TWTR")
    market.rename("FB", "META", is_filed=False, name="Another Name - Class A Common Stock")
    evening("2022-06-09")
    assert [rows(announced.format(table)) for table in CHANGES] == [[(False,)], [(True,)], [(False,)]]
    assert resolve("META", "2022-06-09") == resolve("FB", "2022-06-07")
    assert resolve("TWTR", "2022-06-09") is resolve("SOON", "2022-06-09") is None


def test_a_transfer_that_fmp_calls_a_delisting_ends_nothing(lists, market, build_listed, evening, land, rows, resolve):
    build_listed()
    market.rename("TWTR", "TWTR", exchange="Q")
    lists["delisted-companies"].append(fmp.delisting("2022-06-07", "TWTR", "Twitter, Inc.", "2013-11-07"))
    evening("2022-06-07")
    land("equity_delisted", is_build=True)
    assert rows("SELECT is_active, exchange FROM universe.eras WHERE ticker = 'TWTR'") == [(True, "NASDAQ")]
    assert rows("SELECT ticker FROM universe.delistings") == [("XLNX",)]


def test_an_absence_from_the_screener_ends_an_era_only_after_its_grace(
    vendors, lists, sandbox, monkeypatch, build_listed, evening, rows, resolve
):
    monkeypatch.setenv("TICKERBOOK_LISTING_SOURCE", "fmp")
    build_listed()
    ids = {ticker: resolve(ticker, "2022-06-06") for ticker in ("AAPL", "BRK.B", "TWTR")}
    vendors.fmp.unscreened = {"AAPL", "BRK.B", "TWTR"}
    lists["delisted-companies"].append(fmp.delisting("2022-06-07", "TWTR"))
    evening("2022-06-07", listing_source="fmp")
    assert [resolve(ticker, "2022-06-07") for ticker in ids] == [ids["AAPL"], ids["BRK.B"], None]
    vendors.fmp.unscreened.remove("AAPL")
    evening("2022-06-20", listing_source="fmp")
    assert resolve("BRK.B", "2022-06-20") == ids["BRK.B"]
    evening("2022-06-21", listing_source="fmp")
    assert rows(ERAS_OF_ID, ids["AAPL"]) == [("AAPL", "2022-06-06", None)]
    assert rows(ERAS_OF_ID, ids["BRK.B"]) == [("BRK.B", "2022-06-06", "2022-06-07")]
    assert sandbox.calls_to(DIRECTORY) == []


def test_changing_the_listing_source_changes_no_id(lists, build_listed, update_listed, rows):
    eras = "SELECT security_id, ticker, kind, valid_from, valid_to FROM universe.eras ORDER BY 1"
    build_listed()
    before = rows(eras)
    update_listed("2022-06-07", listing_source="fmp")
    update_listed("2022-06-08")
    assert rows(eras) == before


def test_a_screener_that_cannot_be_believed_lists_nothing(vendors, market, keys, sandbox, build_listed, update_listed):
    with pytest.raises(TickerbookError, match="FMP_API_KEY"):
        build_listed(listing_source="fmp")
    keys("fmp")
    market.add(*(DirectoryRow(f"T{n}", f"Company {n} - Common Stock", "A") for n in range(12)))
    build_listed(listing_source="fmp", lookup_minutes=0)
    vendors.fmp.unscreened = {f"T{n}" for n in range(12)}
    with pytest.raises(UnreadError, match="12 rows of NYSE American to 0"):
        update_listed("2022-06-07", listing_source="fmp")
    sandbox.fail(FMP, "empty")
    with pytest.raises(UnreadError, match="lists nothing"):
        update_listed("2022-06-07", listing_source="fmp")
