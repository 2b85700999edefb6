"""Each way in which a vendor refuses, or cuts an answer short, and the state that it leaves the source in."""

import json
from datetime import date, timedelta

import pytest

from tests.keyed import eodhd, fmp
from tests.keyed.eodhd import EODHD
from tests.keyed.fmp import FMP, REFUSED_VALUE
from tests.universe.pipelines import TABLES
from tickerbook.cli.doctor.sources import all_probes
from tickerbook.core.fetch import fetch as fetch_sources
from tickerbook.core.source import ALL_DAYS, Source
from tickerbook.errors import LeftOutError, UnreadError
from tickerbook.sandbox.bitstamp import BITSTAMP
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.openfigi import OPENFIGI
from tickerbook.sandbox.server import FAULTS, Reply, json_reply
from tickerbook.sandbox.vendors import WEB_SCREENER
from tickerbook.universe.catalogs import bitstamp, eodhd_lists, fmp_lists

LIMIT_REACH = {"Error Message": "Limit Reach . Please upgrade your plan"}
BAD_KEY = {"Error Message": "Invalid API KEY. Feel free to create a Free API Key"}
BROKEN = [
    (FAULTS["html"], "unread", 1),
    (FAULTS["empty"], "unread", 1),
    (FAULTS["cut"], "unread", 4),
    (FAULTS["500"], "unread", 4),
]
ANSWERS = {
    (FMP, fmp_lists.COMMODITIES): [
        (json_reply(LIMIT_REACH), "unread", 4),
        (json_reply(LIMIT_REACH, 429), "unread", 4),
        (json_reply({"Error Message": "Anything else"}), "unread", 1),
        (Reply("Query Error: Invalid or missing query parameter - symbol", 400), "unread", 1),
        (json_reply(BAD_KEY, 401), "degraded", 1),
        (json_reply(BAD_KEY), "degraded", 1),
        (Reply("", 403), "degraded", 1),
        (Reply("Restricted Endpoint: This endpoint is not available", 402), "left out", 1),
        (REFUSED_VALUE, "left out", 1),
        (Reply("[]", 404), "unread", 1),
        (json_reply([{"ticker": "GCUSD"}]), "unread", 1),
        (json_reply([{"symbol": "GCUSD", "name": None, "addedLater": [1e30]}]), "read", 1),
        *BROKEN,
    ],
    (EODHD, eodhd_lists.COINS): [
        (Reply("Unauthenticated", 401), "degraded", 1),
        (Reply("You exceeded your daily API requests limit.", 402), "unread", 1),
        (Reply("Forbidden", 403), "left out", 1),
        (Reply("Ticker Not Found.", 404), "unread", 1),
        (Reply("", 422), "unread", 1),
        (Reply("", 429, {"Retry-After": "1"}), "unread", 4),
        *BROKEN,
    ],
    (BITSTAMP, bitstamp.COINS): [
        (json_reply({"response_code": "400.002"}, 400), "unread", 4),
        (json_reply({"response_code": "400.001"}), "unread", 1),
        *BROKEN,
    ],
}


def test_each_answer_to_a_list_gives_its_state(vendors, all_keys, sandbox, new_run):
    run = new_run()
    for (prefix, source), answers in ANSWERS.items():
        for reply, state, attempts in answers:
            sandbox.fail(prefix, reply)
            sandbox.calls.clear()
            try:
                step = fetch_sources(run, ["table"], [source])
                reached = "read" if step.pulls else "left out" if step.left_out else "degraded"
            except UnreadError:
                reached = "unread"
            assert (reached, len(sandbox.calls)) == (state, attempts), (prefix, reply)


def test_a_failing_look_up_only_degrades(vendors, all_keys, sandbox, fetch, conn, monkeypatch):
    monkeypatch.setenv("FMP_PLAN", "free")  # So that Nasdaq's screener is asked too.
    bad_job = json_reply([{"error": "Invalid value for idType."}] * 4)
    faults = [
        *(
            ("openfigi", OPENFIGI, Reply(text, status))
            for status, text in ((401, "Invalid API key."), (404, "Invalid url."))
        ),
        *(("openfigi", OPENFIGI, fault) for fault in ("429", "500", "html", "empty", bad_job, Reply("", 413))),
        *(
            ("fmp_profile", f"{FMP}profile", fault)
            for fault in (json_reply(LIMIT_REACH), json_reply(BAD_KEY, 401), "cut")
        ),
        *(
            ("eodhd_codes", f"{EODHD}id-mapping", fault)
            for fault in (Reply("You exceeded", 402), json_reply([{"Code": "A"}]))
        ),
        *(("nasdaq_screener", WEB_SCREENER, fault) for fault in (json_reply({"data": None}), Reply("Denied", 403))),
        ("fmp_screener", f"{FMP}company-screener", "empty"),
    ]
    for source, prefix, fault in faults:
        sandbox.heal()
        sandbox.fail(prefix, fault)
        conn.execute("DELETE FROM universe.pending_findings; DELETE FROM ops.pulls WHERE source LIKE 'fmp%'")
        assert fetch("equity_universe", is_build=True).degraded.keys() - {"openfigi_isin"} == {source}, fault


def test_the_recorded_refusals(vendors, all_keys, sandbox, fetch, travel, recorded):
    travel("2022-12-01T18:00")
    for name, asked in json.loads(recorded("openfigi/requests-and-headers.json")).items():
        if name.startswith("error"):
            sandbox.fail(OPENFIGI, Reply(recorded(f"openfigi/{name}"), asked["status"], asked["headers"]))
            assert (
                recorded(f"openfigi/{name}").decode()
                in fetch("crypto_universe", is_build=True).degraded["openfigi_coins"]
            )
    sandbox.fail(EODHD, Reply(recorded("eodhd/error.401.txt"), 401))
    assert "EODHD_API_KEY was refused" in fetch("symbol_changes").degraded["eodhd_symbol_changes"]


def test_a_full_page_of_the_screener_is_cut_short(vendors, market, all_keys, sandbox, fetch):
    row = {"symbol": "AAPL", "companyName": "Apple", "exchangeShortName": "NASDAQ", "isEtf": False}
    for rows in (1000, 10_000):
        sandbox.serve(f"{FMP}company-screener", json_reply([row] * rows))
        assert "cut short" in fetch("etf_universe", is_build=True).degraded["fmp_screener"]
    asked = sandbox.calls_to(f"{FMP}company-screener")[0].query
    assert (asked["exchange"], asked["isFund"], asked["includeAllShareClasses"]) == ("NASDAQ", "false", "true")
    assert "country" not in asked


def test_renames_are_read_past_the_default_limit_and_a_cut_list_sweeps_nothing(vendors, all_keys, sandbox, land, rows):
    renames = [fmp.rename("2020-01-02", f"OLD{n}", f"NEW{n}") for n in range(150)]
    unusable = [fmp.rename("1969-12-31", "A", "B"), fmp.rename("2020-01-02", "SAME", "SAME")]
    vendors.fmp.lists["symbol-change"] = renames + unusable
    land("symbol_changes")
    for kept in (100, 120, 0):
        vendors.fmp.lists["symbol-change"] = renames[:kept]
        with pytest.raises(UnreadError):
            land("symbol_changes")
    assert rows("SELECT count(*) FROM universe.symbol_changes") == [(150,)]
    vendors.fmp.lists["symbol-change"] = renames[:120]
    land("symbol_changes", accept_shrink=True)
    assert rows("SELECT count(*) FROM universe.symbol_changes") == [(120,)]


def test_the_ipo_calendar_is_asked_in_windows_that_it_serves_whole(vendors, all_keys, sandbox, land, rows):
    days = [date(2022, 6, 6) - timedelta(n) for n in range(400)]
    vendors.fmp.lists["ipos-calendar"] = [fmp.ipo(str(day), f"T{n}") for n, day in enumerate(days)]
    land("listings", is_build=True, start=days[-1])
    assert rows("SELECT count(*) FROM universe.listings") == [(400,)]

    sandbox.serve(f"{FMP}ipos-calendar", lambda call: REFUSED_VALUE if call.query["to"] < "2022" else vendors.fmp(call))
    del vendors.fmp.lists["ipos-calendar"][0]
    land("listings", is_build=True)
    assert rows("SELECT count(*) FROM universe.listings") == [(399,)]

    sandbox.serve(f"{FMP}ipos-calendar", vendors.fmp)
    vendors.fmp.lists["ipos-calendar"] = [
        row for row in vendors.fmp.lists["ipos-calendar"] if "2021-09" not in row["date"]
    ]
    with pytest.raises(UnreadError, match="30 lines in September 2021 to 0"):
        land("listings", is_build=True)


def test_delistings_are_paged_to_the_end_or_to_the_window(vendors, all_keys, sandbox, land, rows):
    days = [date(2022, 6, 6) - timedelta(n) for n in range(300)]
    vendors.fmp.lists["delisted-companies"] = [fmp.delisting(str(day), f"T{n}") for n, day in enumerate(days)]
    land("delistings", is_build=True)
    sandbox.calls.clear()
    land("delistings")
    assert len(sandbox.calls_to(f"{FMP}delisted-companies")) == 1
    for second_page in (json_reply([]), json_reply(vendors.fmp.lists["delisted-companies"][:100])):
        sandbox.serve(
            f"{FMP}delisted", lambda call, page=second_page: page if call.query["page"] != "0" else vendors.fmp(call)
        )
        with pytest.raises(UnreadError, match=r"implausibly short|repeats"):
            land("delistings", is_build=True)
    assert rows("SELECT count(*) FROM universe.delistings") == [(300,)]


def test_eodhd_may_answer_an_empty_window_with_404_but_not_forget_its_history(
    vendors, keys, sandbox, travel, land, rows
):
    keys("eodhd")
    travel("2023-03-01T18:00")
    vendors.eodhd.renames = [eodhd.rename("2022-10-03", "XPER", "ADEA")]
    missing = Reply("Ticker Not Found.", 404)
    sandbox.serve(f"{EODHD}symbol-change", lambda call: missing if call.query["from"] > "2023" else vendors.eodhd(call))
    land("symbol_changes")
    assert [(call.query["from"], call.query["fmt"]) for call in sandbox.calls] == [
        ("2022-07-22", "json"),
        ("2023-01-01", "json"),
    ]
    sandbox.fail(EODHD, missing)
    with pytest.raises(UnreadError, match="from 1 lines to 0"):
        land("symbol_changes")
    assert rows("SELECT old_ticker FROM universe.symbol_changes") == [("XPER",)]


def test_bitstamp_keeps_only_enabled_dollar_spot_coins_and_falls_back_to_its_old_path(sandbox, run):
    pairs = [("BTC/USD", "Enabled"), ("OLD/USD", "Disabled"), ("GBP/USD", "Enabled"), ("USDC/USDT", "Enabled")]
    sandbox.serve(
        "www.bitstamp.net/api/v2/trading-pairs-info/",
        json_reply([{"name": name, "trading": trading, "description": "A / B"} for name, trading in pairs]),
    )
    assert [coin.code for coin in bitstamp.COINS.read_unstored(run, ALL_DAYS)] == ["BTC"]


def test_probes_reach_every_source_and_store_nothing(vendors, market, keys, new_run, rows):
    market.add(DirectoryRow("SPY", "SPDR S&P 500 ETF Trust", "P", is_etf=True))
    vendors.registry.given["AAPL"] = vendors.registry.of(market.rows["AAPL"])._replace(figi="BBG000B9XRY4")
    with pytest.raises(LeftOutError, match="FMP_API_KEY"):
        all_probes()["fmp_profile"].ask(new_run())
    assert all_probes()["nasdaq_screener"].ask(new_run()).startswith("AAPL: sector")
    keys("fmp", "eodhd")
    own = {source.name for pipeline in TABLES.values() for source in pipeline.sources} - {"nasdaq_screener"}
    lines = {name: all_probes()[name].ask(new_run()) for name in own}
    assert (lines["nasdaq_directory"], lines["bitstamp"]) == ("7 listings on 2022-06-06", "3 rows")
    assert lines["openfigi"].startswith("AAPL: figi, share_class_figi")
    assert len(lines) == 26
    assert rows("SELECT count(*) FROM ops.pulls") == [(0,)]


def test_a_look_up_that_was_not_asked_is_not_read(vendors, sandbox, build_listed, open_issues, rows):
    sandbox.fail("api.openfigi.com")
    build_listed()
    assert (degraded := open_issues("degraded"))
    build_listed(lookup_minutes=0)
    assert open_issues("degraded") == degraded
    assert rows("SELECT FROM ops.receipts WHERE 'openfigi' = ANY(sources_read)") == []


@pytest.mark.parametrize("catalog", ["index", "crypto", "commodity"])
def test_another_vendor_joins_a_catalog_with_one_entry(catalog, vendors, all_keys, land, rows, monkeypatch):
    from tickerbook.transport.messages import Answer
    from tickerbook.universe.catalogs.entries import Entry
    from tickerbook.universe.catalogs.job import MADE_FROM

    source = Source(
        "acme_list", "acme", lambda *_: [Answer(b"ZZZ")], lambda pulls, _: [Entry("ZZZ", "Zed"), Entry("", "No code")]
    )
    monkeypatch.setitem(MADE_FROM, catalog, MADE_FROM[catalog]._replace(sources=[*MADE_FROM[catalog].sources, source]))
    land(f"{catalog}_universe", is_build=True)
    assert rows(f"SELECT sources FROM universe.{catalog}_universe WHERE ticker IN ('ZZZ', '')") == [(["acme"],)]
