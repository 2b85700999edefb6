"""The index, crypto and commodity catalogs."""

from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.keyed import eodhd
from tests.keyed.eodhd import EODHD
from tests.universe.pipelines import TABLES
from tickerbook.errors import UnreadError
from tickerbook.sandbox.openfigi import OPENFIGI
from tickerbook.universe.catalogs.coins import merge_coins
from tickerbook.universe.catalogs.entries import Entry, after_reading, securities_of

CATALOGS = ("index_universe", "crypto_universe", "commodity_universe")
COINS = "SELECT ticker, security_id, is_active FROM universe.crypto_universe ORDER BY 2, valid_from"


def test_the_three_catalogs(vendors, all_keys, land, rows):
    vendors.eodhd.lists["INDX"] += [
        eodhd.symbol("INDU", "Dow Jones Industrial Average Index"),
        eodhd.symbol("DJI", "Some Other Index") | {"Country": "Japan"},
    ]
    land(*CATALOGS, is_build=True)
    assert rows("SELECT ticker, eodhd_code, isin FROM universe.index_universe ORDER BY 1") == [
        ("^DJI", "INDU.INDX", None),
        ("^GSPC", "GSPC.INDX", "US0000000040"),
        ("^NDX", "NDX.INDX", None),
    ]
    assert rows("SELECT ticker, currency FROM universe.commodity_universe ORDER BY 1") == [
        ("GCUSD", "USD"),
        ("ZCUSX", "USX"),
    ]
    assert rows("SELECT ticker, name, figi, sources FROM universe.crypto_universe ORDER BY 1") == [
        ("BTC", "Bitcoin", "KKG000000M81", ["bitstamp", "eodhd", "fmp"]),
        ("DOGE", "Dogecoin", None, ["eodhd"]),
        ("ETH", "Ether", "KKG000000DV5", ["bitstamp", "fmp"]),
        ("SGB", "Songbird", None, ["bitstamp"]),
        ("SGB~FMP", "SubGame", None, ["fmp"]),
        ("XMR", "Monero", None, ["fmp"]),
    ]
    assert rows(
        "SELECT fmp_symbol, eodhd_code, bitstamp_market FROM universe.crypto_universe WHERE ticker = 'BTC'"
    ) == [("BTCUSD", "BTC-USD.CC", "btcusd")]


def test_a_figi_merges_two_codes_and_a_namesake_gets_none(vendors, keys, land, rows):
    keys("fmp")
    vendors.bitstamp.coins["XBT"] = "Bitcoin"
    vendors.openfigi.coins |= {
        "XBT": {"KKG000000M81": "Bitcoin"},
        "SGB": {"KKG000000SGB": "Songbird", "BBG000000SGB": "SubGame"},
    }
    land("crypto_universe", is_build=True)
    assert rows("SELECT ticker, figi FROM universe.crypto_universe WHERE ticker ~ 'BT|SGB' ORDER BY 1") == [
        ("BTC", "KKG000000M81"),
        ("SGB", "KKG000000SGB"),
        ("SGB~FMP", None),
    ]


def test_keys_come_and_go_and_no_coin_changes(vendors, keys, land, travel, rows, sandbox):
    land("crypto_universe", is_build=True)
    keyless = rows(COINS)
    keys("fmp", "eodhd")
    travel("2022-06-07T18:00")
    land("crypto_universe")
    keyed = rows(COINS)
    assert (keyed[:3], len(keyed)) == (keyless, 6)
    assert b"BTC" not in sandbox.calls_to(OPENFIGI)[-1].body
    keys()
    travel("2022-06-08T18:00")
    land("crypto_universe", is_build=True)
    assert rows(COINS) == keyed
    assert b"BTC" in sandbox.calls_to(OPENFIGI)[-1].body


def test_what_vanishes_is_closed_and_keeps_its_id_if_it_returns(vendors, all_keys, land, travel, rows):
    land(*CATALOGS, is_build=True)
    travel("2022-06-07T18:00")
    gold, *_ = vendors.fmp.lists["commodities-list"].pop(0), vendors.fmp.lists["index-list"].pop(0)
    del vendors.bitstamp.coins["SGB"], vendors.bitstamp.coins["BTC"]
    vendors.eodhd.lists["INDX"].pop()
    land(*CATALOGS)
    assert rows("SELECT ticker, valid_to FROM universe.eras WHERE NOT is_active ORDER BY 1") == [
        (ticker, date(2022, 6, 7)) for ticker in ("GCUSD", "SGB", "^GSPC")
    ]
    assert rows("SELECT eodhd_code FROM universe.index_universe WHERE ticker = '^NDX'") == [("NDX.INDX",)]
    assert rows("SELECT ticker FROM universe.crypto_universe WHERE name = 'SubGame'") == [("SGB~FMP",)]
    travel("2022-06-08T18:00")
    vendors.fmp.lists["commodities-list"].append(gold)
    land("commodity_universe")
    assert rows("SELECT count(*), count(DISTINCT security_id) FROM universe.eras WHERE ticker = 'GCUSD'") == [(2, 1)]


def test_a_shrunken_list_closes_nothing_and_an_old_fetch_undoes_nothing(vendors, fetch, land, run, rows):
    vendors.bitstamp.coins = {f"C{n}": f"Coin number {n}" for n in range(20)}
    old = fetch("crypto_universe", is_build=True)
    TABLES["crypto_universe"].land(run, old)
    vendors.bitstamp.coins = {"C0": "Coin number 0"}
    with pytest.raises(UnreadError, match="from 20 rows to 1"):
        land("crypto_universe")
    land("crypto_universe", accept_shrink=True)
    TABLES["crypto_universe"].land(run, old)
    assert rows("SELECT ticker FROM universe.crypto_universe WHERE is_active") == [("C0",)]


def test_a_catalog_with_no_source_says_so(vendors, keys, sandbox, monkeypatch, fetch, land, status):
    keys("eodhd")
    vendors.eodhd.lists.pop("CC")
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "bitstamp,eodhd_coins")
    assert fetch("crypto_universe") is None
    land(*CATALOGS, is_build=True)
    assert [status(name).state for name in CATALOGS] == ["no source"] * 3


def test_eodhd_only_degrades_the_indices_and_an_unread_first_build_is_made_good(
    vendors, all_keys, sandbox, land, status
):
    sandbox.fail(EODHD)
    land("index_universe", is_build=True)
    assert status("index_universe").state == "degraded"
    sandbox.heal()
    sandbox.fail("")
    with pytest.raises(UnreadError):
        land("crypto_universe", is_build=True)
    sandbox.heal()
    land("crypto_universe")
    assert status("crypto_universe").state == "fresh"


_LISTS = st.dictionaries(st.sampled_from("AB"), st.sampled_from(["Alpha", "Alphas", "Beta", "Gamma"]))


@settings(max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(["bitstamp", "fmp", "eodhd"]), _LISTS), max_size=12))
def test_no_two_coins_share_a_ticker_and_every_listed_coin_is_active(readings):
    spells = []
    for number, (source, listed) in enumerate(readings):
        own = [spell for spell in spells if spell.source == source]
        read = after_reading(
            own, source, [Entry(*entry) for entry in listed.items()], date(2022, 1, 1) + timedelta(number)
        )
        spells = list(({spell.key: spell for spell in spells} | {spell.key: spell for spell in read}).values())
    coins = securities_of("crypto", merge_coins(spells, {}))
    for day in (date(2022, 1, 1) + timedelta(number) for number in range(12)):
        tickers = [era.ticker for coin in coins for era in coin.eras if era.covers(day)]
        assert len(tickers) == len(set(tickers))
    active = {key for coin in coins if coin.eras[-1].valid_to is None for key in coin.keys}
    assert {spell.key for spell in spells if spell.first_missed is None} <= active
