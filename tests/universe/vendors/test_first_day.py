"""What public reports say that the real vendors do."""

from datetime import date, timedelta
from itertools import product

import pytest

from tests.keyed import fmp
from tickerbook.core.health import needs_repair
from tickerbook.errors import UnreadError
from tickerbook.sandbox.bitstamp import BITSTAMP
from tickerbook.sandbox.market import STATUS_PAGE, DirectoryRow
from tickerbook.sandbox.server import FAULTS
from tickerbook.sandbox.vendors import WEB_SCREENER
from tickerbook.universe.spec import CATALOGS

LINES = "SELECT count(*) FROM universe.event_lines WHERE source = 'nasdaq_status' AND superseded_at IS NULL"


@pytest.fixture
def status_pages(market, build_listed, travel):
    """2,320 events, on 47 pages."""
    travel("2025-06-02T18:00")
    build_listed()
    symbols = ("".join(letters) for letters in product("KLMNOPQRSTUVWX", repeat=3))
    market.status_updates = [
        (
            date(2024, 6, 3) + timedelta(number // 8),
            next(symbols),
            ("Security Additions", "Issue Deletions")[number % 2],
        )
        for number in range(2320)
    ]


def test_the_status_pages_are_read_once_for_both_tables(status_pages, land, sandbox, rows):
    land("listings", "delistings", is_build=True)
    pages = [call.query["page"] for call in sandbox.calls_to(STATUS_PAGE)]
    assert (len(pages), len(set(pages)), rows(LINES)) == (48, 48, [(2320,)])


def test_a_challenge_page_degrades_and_the_next_run_goes_on(status_pages, market, land, sandbox, rows, status, travel):
    sandbox.serve(
        STATUS_PAGE, lambda call: FAULTS["html"] if int(call.query["page"]) > 20 else market._status_page(call)
    )
    land("listings", "delistings", is_build=True)
    assert (rows(LINES), status("listings").state, status("delistings").state) == ([(1000,)], "degraded", "degraded")
    for day in (3, 4):
        travel(f"2025-06-0{day}T18:00")
        land("listings", "delistings")
    assert (rows(LINES), status("listings").state, status("delistings").state) == ([(2320,)], "fresh", "fresh")


def test_a_screener_that_never_answered_is_left_out_and_tried_weekly(build_listed, update_listed, sandbox, status):
    sandbox.fail(WEB_SCREENER)
    build_listed()
    assert sandbox.calls_to(WEB_SCREENER)[0].headers["user-agent"].startswith("tickerbook")
    sandbox.calls.clear()
    update_listed("2022-06-10")
    health = status("equity_universe")
    assert (health.state, sandbox.calls_to(WEB_SCREENER)) == ("fresh", [])
    assert "nasdaq_screener left out (it has never answered" in health.note
    sandbox.heal()
    update_listed("2022-06-14")
    assert sandbox.calls_to(WEB_SCREENER) and "nasdaq_screener" not in status("equity_universe").note


def test_fmps_dates_of_a_reuse_and_equal_dates_are_not_trusted(
    market, vendors, keys, build_listed, land, rows, resolve
):
    market.add(DirectoryRow("CAM", "AB California Intermediate Municipal ETF", "P", is_etf=True))
    vendors.fmp.lists["delisted-companies"] = [
        fmp.delisting("2021-10-06", "CAM", "Cameron International Corporation", "1995-07-05"),
        fmp.delisting("2019-05-08", "GIGE", "SoFi Gig Economy ETF", "2019-05-08", "NASDAQ"),
    ]
    keys("fmp")
    build_listed()
    land("equity_delisted", "etf_delisted", is_build=True)
    assert resolve("CAM", "2020-06-01") is None
    assert rows("SELECT ticker, date_basis FROM universe.eras WHERE NOT is_active") == [("CAM", "undated")]


def test_one_failing_list_of_coins_holds_back_no_other(vendors, all_keys, sandbox, land, rows, status, conn):
    sandbox.fail(BITSTAMP)
    land("crypto_universe", is_build=True)
    assert {("XMR",), ("DOGE",)} <= set(rows("SELECT ticker FROM universe.crypto_universe"))
    (coins,) = (table for table in CATALOGS if table.short_name == "crypto_universe")
    assert status("crypto_universe").state == "degraded" and needs_repair(conn, coins)


def test_the_night_repairs_an_unread_delisted_build(build_listed, all_keys, sandbox, land, run_dag, status):
    build_listed()
    assert set(run_dag("universe_delisted_repair").states.values()) == {"success", "skipped"}
    sandbox.fail(fmp.FMP)
    with pytest.raises(UnreadError):
        land("equity_delisted", is_build=True)
    sandbox.heal()
    assert set(run_dag("universe_delisted_repair").states.values()) == {"success"}
    assert status("equity_delisted").state == "fresh"
