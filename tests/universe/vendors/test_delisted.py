"""Former listings, from EODHD's and FMP's lists of the dead."""

from datetime import date

import pytest

from tests.keyed import eodhd, fmp
from tests.universe.pipelines import TABLES
from tickerbook.errors import TickerbookError
from tickerbook.sandbox.identifiers import numbered
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.openfigi import OPENFIGI
from tickerbook.universe.history.importing import import_history

ERAS = "SELECT * FROM universe.eras ORDER BY security_id, ticker"
DEAD = (
    "SELECT ticker, valid_from::text, valid_to::text, date_basis FROM universe.eras WHERE NOT is_active ORDER BY 1, 2"
)


@pytest.fixture
def build_delisted(vendors, all_keys, build_listed, land):
    build_listed()
    return lambda: land("equity_delisted", "etf_delisted", is_build=True)


@pytest.fixture
def tell(vendors):
    def lists(by_eodhd=(), by_fmp=()):
        vendors.eodhd.lists["US"] = [*by_eodhd, eodhd.symbol("PINKQ", "Unlisted", exchange="PINK")]
        vendors.fmp.lists["delisted-companies"] = [*by_fmp, fmp.delisting("2020-01-02", "A.AX", exchange="ASX")]

    return lists


def test_it_needs_the_catalogs(vendors, land):
    with pytest.raises(TickerbookError, match="Run universe_build first"):
        land("equity_delisted", is_build=True)


def test_former_listings_land_once_with_their_identifiers(build_delisted, sandbox, update_listed, rows, resolve):
    build_delisted()
    assert rows(DEAD) == [
        ("KOL", None, None, "undated"),
        ("LEH", None, None, "undated"),
        ("XLNX", "1990-06-12", "2022-02-14", "told"),
    ]
    assert rows(
        "SELECT figi, share_class_figi, isin, cusip, eodhd_code FROM universe.equity_universe WHERE ticker = 'XLNX'"
    ) == [(*numbered(1), "XLNX.US")]
    assert rows("SELECT ticker FROM universe.etf_delisted") == [("KOL",)]
    assert rows("SELECT ticker, security_id FROM universe.delistings") == [("XLNX", resolve("XLNX", "2020-01-02"))]
    assert resolve("LEH", "2007-01-03") is None
    eras = rows(ERAS)
    sandbox.calls.clear()
    build_delisted()
    update_listed("2022-06-07")
    assert (rows(ERAS), sandbox.calls_to(OPENFIGI)) == (eras, [])


@pytest.mark.parametrize("first", ["fmp", "eodhd"])
def test_a_second_key_adds_to_the_same_security(first, keys, build_delisted, rows):
    xilinx = "SELECT security_id FROM universe.eras WHERE ticker = 'XLNX'"
    keys(first)
    build_delisted()
    ids = rows(xilinx)
    keys("eodhd" if first == "fmp" else "fmp")
    build_delisted()
    assert rows(f"{xilinx} AND isin IS NOT NULL AND valid_from IS NOT NULL") == rows(xilinx) == ids


def test_a_dead_era_never_takes_the_ids_of_its_tickers_present_holder(tell, build_delisted, rows, resolve):
    apple = rows("SELECT * FROM universe.eras WHERE ticker = 'AAPL'")
    tell([eodhd.symbol("AAPL_old", "Apple Inc")], [fmp.delisting("2022-06-06", "FB", "Falcon Bank", "2001-01-02")])
    build_delisted()
    assert rows("SELECT * FROM universe.eras WHERE ticker = 'AAPL' AND is_active") == apple
    assert rows("SELECT ticker, date_basis, cik, figi, isin, cusip FROM universe.equity_delisted ORDER BY 1") == [
        (ticker, "undated", None, None, None, None) for ticker in ("AAPL", "FB")
    ]


def test_what_we_hold_is_not_doubled(vendors, market, tell, build_delisted, update_listed, land, rows):
    apple = vendors.registry.of(market.rows["AAPL"]).isin
    market.remove("TWTR")
    market.rename("FB", "META")
    market.add(DirectoryRow("WTW", "Willis Towers Watson plc", cik=1140536))
    update_listed("2022-06-09")
    land("symbol_changes")
    before = rows("SELECT DISTINCT security_id FROM universe.eras ORDER BY 1")
    tell(
        [
            eodhd.symbol("TWTR", "Twitter Inc"),
            eodhd.symbol("FB", "Facebook"),
            eodhd.symbol("APPL", "Apple Computer", apple),
        ],
        [
            fmp.delisting("2022-06-08", "TWTR", "Twitter, Inc.", "2013-11-07"),
            fmp.delisting("2022-06-09", "FB", "Facebook", "2012-05-18"),
            fmp.delisting("2022-01-10", "WLTW", "Willis Towers Watson", "2016-01-05"),
        ],
    )
    build_delisted()
    assert rows("SELECT DISTINCT security_id FROM universe.eras ORDER BY 1") == before


def test_two_spellings_and_two_tickers_of_one_security_are_one(tell, build_delisted, rows):
    isin = numbered(5).isin
    tell(
        [
            *(eodhd.symbol(code, "Arlington Asset", type="Preferred Stock") for code in ("AAIC-PB", "AAIC-P-B")),
            *(eodhd.symbol("AAC-WS", "Ares Acquisition"), eodhd.symbol("ATEST-A", "Tick Pilot")),
            *(eodhd.symbol("BEFORE", "Early Name", isin), eodhd.symbol("LAST", "Late Name", isin)),
        ]
    )
    build_delisted()
    assert rows(
        """SELECT string_agg(ticker || ' ' || kind, ', ' ORDER BY ticker) FROM universe.equity_delisted
           GROUP BY security_id ORDER BY 1"""
    ) == [
        ("AAC.W warrant",),
        ("AAIC$B preferred",),
        ("BEFORE common, LAST common",),
    ]


def test_an_id_stays_when_eodhd_moves_its_code_to_a_later_holder(tell, build_delisted, rows):
    named = "SELECT name, security_id, eodhd_code FROM universe.equity_universe WHERE ticker = 'X' ORDER BY 2"
    tell([eodhd.symbol("X", "First Holder")])
    build_delisted()
    ((_, first, _),) = rows(named)
    tell([eodhd.symbol("X_old", "First Holder"), eodhd.symbol("X", "Second Owner")])
    build_delisted()
    assert rows(named) == [("First Holder", first, "X_old.US"), ("Second Owner", first + 1, "X.US")]


def test_no_date_is_invented(vendors, tell, build_delisted, land, rows):
    vendors.fmp.lists["symbol-change"] = [fmp.rename("2015-03-02", "EARLY", "LATE")]
    land("symbol_changes")
    tell(
        by_fmp=[
            fmp.delisting("2019-05-01", "NOIPO", "No Start"),
            fmp.delisting("2019-05-01", "LATE", "Renamed Once", "2001-01-02"),
            fmp.delisting("2010-01-04", "TWICE", "First Holder", "2001-01-02"),
            fmp.delisting("2019-05-01", "TWICE", "Second Owner", "2012-01-03"),
        ]
    )
    build_delisted()
    assert rows(DEAD) == [
        ("LATE", "2015-03-02", "2019-05-01", "told"),
        ("NOIPO", None, None, "undated"),
        ("TWICE", "2001-01-02", "2010-01-04", "told"),
        ("TWICE", "2012-01-03", "2019-05-01", "told"),
    ]


def test_an_archive_loaded_later_joins_a_former_listing_under_its_id(
    market, build_delisted, new_run, tmp_path, rows, resolve
):
    build_delisted()
    xilinx = resolve("XLNX", "2022-02-11")
    market.add(DirectoryRow("XLNX", "Xilinx, Inc. - Common Stock", cik=743988))
    market.archive(tmp_path, date(2022, 2, 11))
    market.remove("XLNX")
    market.archive(tmp_path, date(2022, 2, 14))
    import_history(new_run(), tmp_path)
    assert rows("SELECT security_id, cik, isin FROM universe.eras WHERE ticker = 'XLNX'") == [
        (xilinx, "0000743988", numbered(1).isin)
    ]
    assert resolve("XLNX", "2020-01-02") == xilinx


def test_an_older_update_does_not_withdraw_what_a_later_build_landed(build_delisted, vendors, fetch, run, rows):
    older = fetch("delistings")
    vendors.fmp.lists["delisted-companies"].append(fmp.delisting("2022-06-03", "GONE", "Gone Inc.", "2020-01-02"))
    build_delisted()
    TABLES["delistings"].land(run, older)
    assert rows("SELECT sources FROM universe.delistings WHERE ticker = 'GONE'") == [(["fmp_delisted"],)]


@pytest.mark.parametrize("otc", ["GMGMQ", "GMCB"])
def test_a_move_over_the_counter_told_as_a_rename_is_a_delisting(
    otc, vendors, tell, build_delisted, land, rows, resolve
):
    tell(by_fmp=[fmp.delisting("2009-06-02", "GM", "General Motors Corp", "1990-01-02")])
    vendors.fmp.lists["symbol-change"] = [fmp.rename("2009-06-02", "GM", otc)]
    land("symbol_changes")
    build_delisted()
    assert rows(DEAD) == [("GM", "1990-01-02", "2009-06-02", "told")]
    assert rows("SELECT ticker, security_id FROM universe.delistings") == [("GM", resolve("GM", "2005-01-03"))]


def test_every_retired_id_is_logged(vendors, tell, keys, build_delisted, land, rows, resolve):
    tell([eodhd.symbol("TFB_old", "Thefacebook Inc")])
    keys("eodhd")
    build_delisted()
    keys("eodhd", "fmp")
    vendors.fmp.lists["symbol-change"] = [fmp.rename("2020-01-06", "TFB", "FB")]
    land("symbol_changes")
    retired = rows("SELECT security_id, merged_into FROM universe.securities WHERE merged_into IS NOT NULL")
    assert retired == rows("SELECT old_id, new_id FROM universe.id_changes WHERE change = 'merged'")
