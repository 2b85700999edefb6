"""Identifying the listed catalogs: who is asked, how often, and what the answers do."""

import json
import threading
from datetime import date

import pytest

from tests.keyed.eodhd import EODHD
from tests.keyed.fmp import FMP
from tickerbook.sandbox.identifiers import numbered
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.openfigi import OPENFIGI
from tickerbook.sandbox.server import Reply, json_reply
from tickerbook.sandbox.vendors import WEB_SCREENER
from tickerbook.universe import fields
from tickerbook.universe.lookups import eodhd_codes
from tickerbook.universe.lookups.rules import Asked, Finding, is_due

IDS = "SELECT ticker, security_id FROM universe.eras ORDER BY 1"


@pytest.fixture
def asked(sandbox):
    """The symbols that FMP's profile was asked about since the last look."""

    def take():
        symbols = sorted(call.query["symbol"] for call in sandbox.calls_to(f"{FMP}profile"))
        sandbox.calls.clear()
        return symbols

    return take


def test_a_build_identifies_every_listing(vendors, market, all_keys, build_listed, rows, asked):
    vendors.eodhd.codes["FB"] = "FB1"
    build_listed()
    assert asked() == ["AAPL", "ABR-PD", "BRK-B", "FB", "GIGE", "TWTR"]
    expected = {row.ticker: tuple(vendors.registry.of(row)) for row in market.rows.values()}
    assert {
        row[0]: row[1:] for row in rows("SELECT ticker, figi, share_class_figi, isin, cusip FROM universe.eras")
    } == expected
    assert rows(
        "SELECT eodhd_code, sector, sic_code FROM universe.equity_universe WHERE ticker IN ('BRK.B', 'FB') ORDER BY 1"
    ) == [
        ("BRK-B.US", "Sample Sector", "7370"),
        ("FB1.US", "Sample Sector", "7370"),
    ]
    assert rows("SELECT sponsor, expense_ratio_pct, eodhd_code FROM universe.etf_universe") == [
        ("Sample Funds", 0.25, "GIGE.US")
    ]
    build_listed()
    assert len(asked()) == 6


def test_an_update_asks_only_about_what_changed(market, sandbox, all_keys, build_listed, update_listed, asked):
    build_listed()
    asked()
    update_listed("2022-06-07")
    assert {call.path.partition("/")[0] for call in sandbox.calls} == {"www.nasdaqtrader.com", "www.sec.gov"}
    market.rename("FB", "META")
    market.add(
        DirectoryRow("NEWC", "Newco Inc. - Common Stock"),
        DirectoryRow("TWTR", "X Corp. Common Stock", "N", cik=1418091),
    )
    update_listed("2022-06-08")
    assert asked() == ["META", "NEWC", "TWTR"]


def test_keys_come_and_go_and_no_id_changes(vendors, sandbox, keys, build_listed, update_listed, rows, status):
    apple = "SELECT figi IS NOT NULL, isin IS NOT NULL, sector FROM universe.equity_universe WHERE ticker = 'AAPL'"
    build_listed()
    ids = rows(IDS)
    assert rows(apple) == [(True, False, "Sample")]
    assert "no key: set FMP_API_KEY" in status("equity_universe").note
    keys("fmp", "eodhd", "openfigi")
    update_listed("2022-06-07")
    assert rows(apple) == [(True, True, "Sample Sector")]
    assert len(sandbox.calls_to(WEB_SCREENER)) == 3
    keys()
    build_listed()
    assert (rows(apple), rows(IDS)) == ([(True, True, "Sample Sector")], ids)


def test_what_the_budget_leaves_lands_unprofiled_and_later_updates_finish_it(
    keys, build_listed, update_listed, rows, asked, status
):
    keys("fmp")
    build_listed(lookup_minutes=0)
    assert (len(rows(IDS)), asked()) == (6, [])
    assert "still to look up: fmp_profile 5, fmp_screener 5" in status("equity_universe").note
    update_listed("2022-06-07", lookup_calls=5)
    assert asked() == ["AAPL", "BRK-B", "FB", "GIGE", "TWTR"]
    update_listed("2022-06-08")
    assert asked() == ["ABR-PD"]
    assert "still to look up" not in status("equity_universe").note


def test_a_fetch_that_never_landed_is_not_paid_for_twice(vendors, all_keys, fetch, build_listed, asked, rows):
    fetch("equity_universe", is_build=True, lookup_calls=4)
    first = asked()
    build_listed()
    assert len(first) == 3
    assert sorted(first + asked()) == ["AAPL", "ABR-PD", "BRK-B", "FB", "GIGE", "TWTR"]
    assert rows("SELECT count(cusip) FROM universe.eras") == [(6,)]


def test_one_failing_symbol_sinks_no_other(
    vendors, keys, sandbox, build_listed, update_listed, rows, open_issues, asked
):
    keys("fmp")
    sandbox.serve(f"{FMP}profile", lambda call: Reply("", 500) if call.query["symbol"] == "FB" else vendors.fmp(call))
    build_listed()
    assert rows("SELECT ticker FROM universe.eras WHERE cusip IS NULL") == [("FB",)]
    assert open_issues("degraded") == ["universe.equity_universe:fmp_profile"]
    sandbox.serve(f"{FMP}profile", vendors.fmp)
    asked()
    update_listed("2022-06-07")
    assert (asked(), open_issues("degraded")) == (["FB"], [])


def test_an_outage_stops_the_asking(market, keys, sandbox, build_listed, asked):
    keys("fmp")
    market.add(*(DirectoryRow(f"T{n}", f"Company {n} - Common Stock") for n in range(60)))
    sandbox.fail(f"{FMP}profile", "html")
    build_listed()
    assert len(asked()) <= 15


def test_look_ups_run_side_by_side(vendors, keys, sandbox, fetch):
    keys("fmp")
    all_waiting = threading.Barrier(5, timeout=20)  # Four of FMP's symbols, and OpenFIGI's batch.

    def meet(answer):
        def handler(call):
            if call.query.get("symbol") != "ABR-PD" and b"ID_ISIN" not in call.body:
                all_waiting.wait()
            return answer(call)

        return handler

    sandbox.serve(f"{FMP}profile", meet(vendors.fmp))
    sandbox.serve(OPENFIGI, meet(vendors.openfigi))
    assert fetch("equity_universe", is_build=True).degraded == {}


def test_the_free_plan_keeps_to_its_day_and_says_what_it_lacks(
    vendors, market, keys, sandbox, monkeypatch, build_listed, status
):
    keys("fmp")
    monkeypatch.setenv("FMP_PLAN", "free")
    vendors.fmp.plan, vendors.fmp.refused = "free", {"GIGE"}
    market.add(*(DirectoryRow(f"T{n}", f"Company {n} - Common Stock") for n in range(200)))
    build_listed()
    assert 90 < len(sandbox.calls_to(FMP)) < 200
    note = status("etf_universe").note
    assert "fmp_profile leaves out 1 symbols" in note
    assert "fmp_etf_info, fmp_screener left out (not in the key's plan)" in note


def test_a_figi_pairs_a_rename_that_nothing_else_shows(vendors, market, build_listed, update_listed, resolve):
    build_listed()
    market.rename("FB", "ZZZ", is_filed=False, name="Wholly Different Corp. - Class A Common Stock")
    update_listed("2022-06-07")
    assert resolve("ZZZ", "2022-06-07") == resolve("FB", "2022-06-06")


def test_a_changed_figi_is_noticed_and_identifiers_are_dated(vendors, market, build_listed, travel, rows, open_issues):
    build_listed()
    old = vendors.registry.of(market.rows["AAPL"]).figi
    travel("2022-06-07T18:00")
    vendors.registry.given["AAPL"] = numbered(7)
    build_listed()
    assert rows("SELECT valid_from, figi FROM universe.era_details WHERE ticker = 'AAPL' ORDER BY 1") == [
        (date(2022, 6, 6), old),
        (date(2022, 6, 7), numbered(7).figi),
    ]
    assert open_issues("ambiguous_identity") == ["AAPL:2022-06-07"]


def test_a_figi_that_two_listings_share_is_asked_for_again(vendors, market, build_listed, update_listed, rows, resolve):
    build_listed()
    update_listed("2022-06-07")
    vendors.registry.given["FB"] = vendors.registry.of(market.rows["FB"])
    market.rename("FB", "META")
    market.add(DirectoryRow("FB", "Falcon Bank", cik=5))
    update_listed("2022-06-08")
    vendors.registry.given.clear()
    update_listed("2022-06-09")
    assert rows("SELECT figi FROM universe.era_details WHERE security_id = %s", resolve("FB", "2022-06-08")) == [
        (vendors.registry.of(market.rows["FB"]).figi,)
    ]


def test_a_new_holder_never_takes_a_dead_profile(vendors, keys, sandbox, build_listed, rows):
    keys("fmp")
    dead = {"symbol": "FB", "isin": numbered(9).isin, "isActivelyTrading": False}
    for path in ("profile", "sec-profile"):
        sandbox.serve(FMP + path, lambda call: json_reply([dead] if call.query["symbol"] == "FB" else []))
    build_listed()
    assert rows("SELECT count(isin) FROM universe.equity_universe") == [(0,)]


def test_an_isin_that_two_listings_share_is_not_asked_by(vendors, market, all_keys, build_listed, rows):
    market.add(DirectoryRow("TWTR.W", "Twitter, Inc. Warrants", "N"))
    vendors.registry.given["TWTR.W"] = vendors.registry.of(market.rows["TWTR"])._replace(figi="")
    build_listed()
    assert rows("SELECT figi, eodhd_code FROM universe.equity_universe WHERE ticker = 'TWTR.W'") == [(None, None)]


def test_openfigi_is_asked_in_its_own_terms(vendors, market, keys, sandbox, build_listed, rows):
    keys("fmp")
    vendors.openfigi.keyless_jobs = 2
    build_listed()
    jobs = [job for call in sandbox.calls_to(OPENFIGI) for job in json.loads(call.body)]
    assert {"idType": "TICKER", "idValue": "BRK/B", "exchCode": "US"} in jobs
    assert {"idType": "ID_ISIN", "idValue": vendors.registry.of(market.rows["ABR$D"]).isin} in jobs
    assert rows("SELECT count(share_class_figi) FROM universe.eras") == [(6,)]


def test_eodhd_is_paged_for_many_listings_and_a_short_page_is_no_answer(
    vendors, keys, sandbox, monkeypatch, fetch, build_listed, rows
):
    keys("eodhd")
    monkeypatch.setattr(eodhd_codes, "WORTH_PAGING", 2)
    monkeypatch.setattr(eodhd_codes, "PAGE", 4)
    ended = json_reply({"meta": {"total": 6}, "data": []})
    sandbox.serve(EODHD, lambda call: ended if call.query["page[offset]"] != "0" else vendors.eodhd(call))
    assert "ends early" in fetch("equity_universe", is_build=True).degraded["eodhd_codes"]
    sandbox.serve(EODHD, vendors.eodhd)
    sandbox.calls.clear()
    build_listed()
    assert [call.query["page[offset]"] for call in sandbox.calls_to(EODHD) if "filter[ex]" in call.query] == ["0", "4"]
    assert rows("SELECT count(eodhd_code), count(isin) FROM universe.equity_universe") == [(4, 4)]


def test_a_file_can_be_resolved_through_openfigi(vendors, market, sandbox, build_listed, cli, tmp_path, resolve):
    build_listed()
    (tmp_path / "book.csv").write_text(f"cusip\n{vendors.registry.of(market.rows['FB']).cusip}\n999999999\n")
    sandbox.calls.clear()
    assert [
        row["security_id"]
        for row in json.loads(cli("resolve", "--file", "book.csv", "--on", "2022-06-06", "--format", "json").stdout)
    ] == [None, None]
    assert sandbox.calls == []
    answer = cli("resolve", "--file", "book.csv", "--on", "2022-06-06", "--ask-openfigi", "--format", "json")
    assert [row["security_id"] for row in json.loads(answer.stdout)] == [resolve("FB", "2022-06-06"), None]


def test_a_listing_that_arrived_during_missed_days_is_asked_about_again(
    market, vendors, build_listed, update_listed, rows
):
    build_listed()
    market.add(DirectoryRow("NEWC", "Newco Inc. - Common Stock", cik=77))
    vendors.openfigi.knows_listings = False
    update_listed("2022-06-13")
    vendors.openfigi.knows_listings = True
    vendors.registry.given["NEWC"] = numbered(77)
    update_listed("2022-06-14")
    assert rows("SELECT figi FROM universe.eras WHERE ticker = 'NEWC'") == [(numbered(77).figi,)]


def test_a_new_listing_that_is_missed_is_asked_about_ever_more_rarely():
    arrived, asked_on = date(2022, 6, 1), [date(2022, 6, 1)]
    for today in map(date.fromordinal, range(arrived.toordinal(), arrived.toordinal() + 200)):
        if is_due(Asked(asked_on[-1], Finding("NEWC")), arrived, today, was_seen_arriving=True):
            asked_on.append(today)
    assert [(day - arrived).days for day in asked_on] == [0, 1, 3, 7, 15, 31]
    assert not is_due(Asked(arrived, Finding("OLD")), arrived, today, was_seen_arriving=False)
    assert is_due(Asked(arrived, Finding("OLD")), arrived, today, was_seen_arriving=False, is_urgent=True)


@pytest.mark.parametrize(
    ("kind", "value", "read"),
    [
        ("cik", 320193, "0000320193"),
        ("cik", "0000000000", None),
        ("cik", None, None),
        ("isin", "US0000000000", None),
        ("isin", "N/A", None),
        ("cusip", " 78462f103 ", "78462F103"),
        ("cusip", "000000000", None),
        ("figi", ["BBG000B9XRY4"], None),
    ],
)
def test_a_placeholder_is_no_identifier(kind, value, read):
    assert fields.identifier(kind, value) == read
