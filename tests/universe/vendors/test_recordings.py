"""The vendors' real answers, through the real readers."""

import csv
import io
import json
from collections import Counter
from datetime import date

import pytest

from tickerbook.core.source import ALL_DAYS, Window
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe import fields
from tickerbook.universe.catalogs import bitstamp, eodhd_lists, fmp_lists
from tickerbook.universe.catalogs.coins import merge_coins
from tickerbook.universe.catalogs.entries import Entry, after_reading, securities_of
from tickerbook.universe.changes import eodhd_renames, fmp_events
from tickerbook.universe.delisted import eodhd_delisted
from tickerbook.universe.identity.evidence import EventLine
from tickerbook.universe.listed import fmp_listed
from tickerbook.universe.lookups import eodhd_codes, fmp_profiles, fmp_screener, nasdaq_screener, openfigi
from tickerbook.universe.lookups.rules import Finding, Target
from tickerbook.universe.members import fmp_constituents
from tickerbook.universe.members.rules import Member, Move

APPLE = {"isin": "US0378331005", "cik": "0000320193"}


def parse(source, *bodies, day=date(2026, 8, 26), request="", window=ALL_DAYS):
    return source.parse([source.as_pull(Answer(body, request=request, day=day)) for body in bodies], window)


def find(lookup, subject, *bodies):
    return lookup.findings([Target(subject) if isinstance(subject, str) else subject], map(Answer, bodies))[0]


def as_json(rows):
    return json.dumps(rows).encode()


def csv_rows(body):
    return list(csv.DictReader(io.StringIO(body.decode())))


def test_fmp_screener(recorded):
    body = recorded("fmp/company-screener.excerpt.json")
    assert parse(fmp_listed.LISTED, as_json([body.decode()])).listings["NVDA"] == (
        "NVIDIA Corporation",
        "NASDAQ",
        False,
    )
    assert find(fmp_screener.SCREENER, "MSFT", body).attributes == {
        "sector": "Technology",
        "industry": "Software - Infrastructure",
        "country": "US",
        "market_cap": 3720349061000,
    }


def test_fmp_profiles(recorded):
    profile = find(fmp_profiles.PROFILE, "AAPL", recorded("fmp/profile.AAPL.json"))
    assert profile._replace(attributes={}) == Finding("AAPL", **APPLE, cusip="037833100", listed_on=date(1980, 12, 12))
    assert profile.attributes["industry"] == "Consumer Electronics"
    filed = {"sic_code": "3571", "state_of_incorporation": "CA", "fiscal_year_end": "09-30"}
    assert find(fmp_profiles.SEC_PROFILE, "AAPL", recorded("fmp/sec-profile.AAPL.json")) == Finding(
        "AAPL", "BBG000B9XRY4", **APPLE, attributes=filed
    )
    fund = {"sponsor": "SPDR", "asset_class": "Equity", "expense_ratio_pct": 0.0945, "assets": 661539920000}
    assert find(fmp_profiles.ETF_INFO, "SPY", recorded("fmp/etf-info.SPY.json")) == Finding(
        "SPY", isin="US78462F1030", cusip="78462F103", attributes={**fund, "inception_date": "1993-01-22"}
    )


def test_sec_profile_answering_apple_is_not_taken_for_another(recorded):
    with pytest.raises(SourceError, match="asked about MSFT, it answered about AAPL"):
        find(fmp_profiles.SEC_PROFILE, "MSFT", recorded("fmp/sec-profile.AAPL.json"))


def test_fmp_profile_rows_with_missing_identifiers(recorded):
    body = as_json(csv_rows(recorded("fmp/profile-bulk.part0.excerpt.csv")))
    assert find(fmp_profiles.PROFILE, "PRTA", body)[3:6] == ("IE00B91XRN20", None, "0001559053")
    assert find(fmp_profiles.PROFILE, "MRV.TO", body)[3:6] == ("CA5738711004", "573871100", None)


def test_fmp_exchanges_that_we_take_for_us_venues(recorded):
    rows = fields.rows_of(recorded("fmp/available-exchanges.json"), "exchange")
    assert {
        row["exchange"]: row["countryCode"] for row in rows if fmp_listed.exchange_named(row["exchange"])
    } == dict.fromkeys(fmp_screener.EXCHANGES, "US")


def test_fmp_indices_are_the_us_ones(recorded):
    indices = {entry.code: entry for entry in parse(fmp_lists.INDICES, recorded("fmp/index-list.json"))}
    assert indices["^GSPC"] == Entry("^GSPC", "S&P 500", {"feed": "SNP", "currency": "USD"})
    assert {"DX-Y.NYB", "^VIX", "^XEO", "^TNX"} <= indices.keys()
    assert not {"^MERV", "RTSI.ME", "^NQDEMC", "SX8P.Z", "MSCIWORLD", "^W2DOW", "^SPEUBDP", "^AXJO"} & indices.keys()
    assert len(indices) == 79


def test_fmp_commodities(recorded):
    corn = parse(fmp_lists.COMMODITIES, recorded("fmp/commodities-list.excerpt.json"))[1]
    assert corn == Entry("ZCUSX", "Corn Futures", {"currency": "USX", "trade_month": "Dec"})


def test_fmp_coins(recorded):
    entries = parse(fmp_lists.COINS, recorded("fmp/cryptocurrency-list.json.gz"))
    coins = {entry.code: entry for entry in entries}
    assert len(entries) == len(coins) == 4786
    assert coins["ALIEN"] == Entry("ALIEN", "Alien Inu", {"fmp_symbol": "ALIENUSD", "ico_date": "2021-11-22"})
    assert [coins[code].name for code in ("ZERC", "ARB", "BTC.B")] == [
        "zkRace",
        "Arbitrum",
        "Bitcoin Avalanche Bridged",
    ]
    quoted = fields.rows_of(recorded("fmp/batch-crypto-quotes.excerpt.json"), "symbol")
    assert [fmp_lists.coin_code(row["symbol"]) for row in quoted] == ["0X1", "0XMR", "00"]


def test_fmp_events(recorded):
    renames = parse(fmp_events.RENAMES, recorded("fmp/symbol-change.excerpt.json")).lines
    assert renames[0] == EventLine("symbol_change", date(2026, 8, 26), "SIC", "PSOX", "Tema MLCC & PowerSemi ETF")
    ipos = parse(fmp_events.IPOS, recorded("fmp/ipos-calendar.excerpt.json"), request="?from=2026-08-01").lines
    assert ipos[4] == EventLine("listing", date(2026, 8, 28), "DHGR", "", "Devonian Health Group Inc.", "NYSE", True)


def test_fmp_delistings_are_the_us_ones(recorded):
    pages = [recorded(f"fmp/delisted-companies.page{number}.json") for number in (0, 97)]
    lines = {line.ticker: line for line in parse(fmp_events.DELISTINGS, *pages, day=date(2026, 8, 22)).lines}
    assert (lines["WBS$G"].event_date, lines["WBS$G"].exchange) == (date(2026, 8, 19), "NYSE")
    assert (lines["SBEV"].is_announced, lines["WBS"].is_announced, lines["XVO"].exchange) == (True, False, "Cboe BZX")
    assert not {"NB2.F", "082640.KS", "MTC.AX"} & lines.keys()
    delisted_listings = {former.ticker: former for former in parse(fmp_events.DELISTED, *pages)}
    assert (delisted_listings["WBS"].listed_on, delisted_listings["BEDZ"].is_etf) == (date(1986, 12, 12), True)
    assert "SOYO" in lines.keys() - delisted_listings.keys()  # Over the counter.
    assert min(line.event_date for line in lines.values()).year < 2016
    recent = parse(fmp_events.DELISTINGS, *pages, window=Window(date(2026, 8, 21))).lines
    assert min(line.event_date for line in recent) == date(2026, 8, 21)


def test_fmp_constituents(recorded):
    assert fmp_constituents.read_members(recorded("fmp/sp500-constituent.excerpt.json"))[2] == Member(
        "Q", "Qnity Electronics, Inc.", date(2025, 11, 3)
    )
    assert fmp_constituents.read_members(recorded("fmp/nasdaq-constituent.excerpt.json"))[0] == (
        "ADBE",
        "Adobe Inc.",
        None,
    )
    sp500 = fmp_constituents.read_moves(recorded("fmp/historical-sp500-constituent.excerpt.json"))
    assert Move(date(2026, 9, 21), "remove", "TAP", "Molson Coors Beverage") in sp500
    assert Counter(move.action for move in sp500) == {"add": 10, "remove": 10}
    nasdaq = fmp_constituents.read_moves(recorded("fmp/historical-nasdaq-constituent.excerpt.json"))
    assert [move.action for move in nasdaq if move.ticker == "EA"] == ["remove"]
    assert Move(date(2023, 12, 18), "add", "CCEP", "", replaces="EBAY") in nasdaq


def test_eodhd_mapping(recorded):
    body = recorded("eodhd/id-mapping.AAPL.json")
    about = {"eodhd_code": "AAPL.US", "lei": "HWUPKR0MPOU8FGXBT394"}
    expected = Finding("ANY", isin=APPLE["isin"], cusip="037833100", attributes=about)
    assert find(eodhd_codes.CODES, Target("ANY", figi="BBG000B9XRY4"), body) == expected
    assert find(eodhd_codes.CODES, Target("AAPL", figi="BBG000000001"), body) == Finding("AAPL")


def test_eodhd_symbol_changes(recorded):
    lines = parse(eodhd_renames.RENAMES, recorded("eodhd/symbol-change-history.vendor-example.json")).lines
    assert len(lines) == 6
    assert lines[2] == EventLine("symbol_change", date(2022, 10, 3), "XPER", "ADEA", "Adeia Inc. Common Stock")


def test_eodhd_delisted(recorded):
    rows = csv_rows(recorded("eodhd/exchange-symbol-list.US.delisted.3-columns.csv.gz"))
    delisted_listings = {
        f.code: f for f in parse(eodhd_delisted.DELISTED, as_json([{**row, "Name": None} for row in rows]))
    }
    assert 19_000 < len(delisted_listings) < 21_000
    assert sum(former.is_etf for former in delisted_listings.values()) == 2239  # One is typed ETC.
    assert {delisted_listings[f"{code}.US"].ticker for code in ("AAIC-PB", "AAIC-P-B")} == {"AAIC$B"}
    assert not [former for former in delisted_listings.values() if "_" in former.ticker or "TEST" in former.ticker[1:5]]
    assert sum(former.is_reused for former in delisted_listings.values()) > 1000


def test_eodhd_lists_in_json_and_in_csv(recorded):
    as_csv = recorded("eodhd/exchange-symbol-list.US.csv.gz")
    with pytest.raises(SourceError, match="expected JSON"):
        parse(eodhd_delisted.DELISTED, as_csv)
    rows = {row.code: row for row in parse(eodhd_delisted.DELISTED, as_json(csv_rows(as_csv)))}
    assert rows["AAPL.US"][2:7] == ("AAPL", "Apple Inc", "NASDAQ", False, APPLE["isin"])
    assert "ZZZOF.US" not in rows
    australian = recorded("eodhd/exchange-symbol-list.AU.json.gz")
    assert parse(eodhd_delisted.DELISTED, australian) == parse(eodhd_lists.INDICES, australian) == []
    assert "BHP" in {row["Code"] for row in fields.rows_of(australian, "Code", "Name", "Country", "Type", "Isin")}
    found = fields.rows_of(recorded("eodhd/search.vendor-example.json"), "Code", "ISIN")
    assert fields.identifier("isin", found[0]["ISIN"]) == APPLE["isin"]


def test_openfigi_mapping(recorded):
    assert find(openfigi.BY_TICKER, "AAPL", recorded("openfigi/mapping.ticker-AAPL-US.json")) == Finding(
        "AAPL", "BBG000B9XRY4", "BBG001S5N8V8", attributes={"security_type": "Common Stock"}
    )
    body = recorded("openfigi/mapping.ticker-IBM-and-unknown.json")
    ibm, miss = openfigi.BY_TICKER.findings([Target("IBM"), Target("NONE")], [Answer(body)])
    assert (ibm[:3], miss) == (("IBM", "BBG000BLNNH6", "BBG001S5S399"), Finding("NONE"))
    with pytest.raises(SourceError, match="Invalid value for idType"):
        find(openfigi.BY_TICKER, "AAPL", recorded("openfigi/mapping.bad-idType.json"))


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("filter.CTA.page1", 100),
        ("filter.CTA.last-page", 4),
        ("filter.exchCode-US.page1", 100),
        ("search.Apple.page1", 100),
        ("filter.no-match", 0),
    ],
)
def test_many_openfigi_records_identify_no_one_listing(recorded, name, records):
    body = b"[%s]" % recorded(f"openfigi/{name}.json")
    assert len(openfigi.read_results([body], 1)[0]) == records
    assert find(openfigi.COINS, "CTA", body) == Finding("CTA")
    if name != "filter.CTA.last-page":
        assert find(openfigi.BY_TICKER, "CTA", body).figi is None


def test_openfigi_knows_the_values_that_we_send_and_read(recorded):
    def allowed(name):
        return set(json.loads(recorded(f"openfigi/values.{name}.json"))["values"])

    assert {"TICKER", "ID_ISIN", "ID_CUSIP", "ID_CINS"} <= allowed("idType")
    assert {"Common Stock", "ETP", "Crypto"} <= allowed("securityType")
    assert {"Option", "CRYPTO"} <= allowed("securityType2")


def test_bitstamp_and_fmp_merge_into_one_row_a_coin(recorded):
    pairs = parse(bitstamp.COINS, recorded("bitstamp/trading-pairs-info.json"))
    assert len(pairs) == 49
    assert pairs[0] == Entry("BTC", "Bitcoin", {"bitstamp_market": "btcusd"})
    day = date(2026, 1, 2)
    listed = parse(fmp_lists.COINS, recorded("fmp/cryptocurrency-list.json.gz"))
    coins = merge_coins(after_reading([], "bitstamp", pairs, day) + after_reading([], "fmp_coins", listed, day), {})
    tickers = [security.eras[0].ticker for security in securities_of("crypto", coins)]
    assert len(tickers) == len(set(tickers))
    assert [ticker for ticker in tickers if "~" in ticker] == [
        f"{code}~FMP" for code in ("ALPHA", "EURT", "PAX", "SGB", "SXP")
    ]


def test_nasdaq_web_screener(recorded):
    names = ("nasdaq.rows.json.gz", "nyse.rows.json.gz", "amex.rows.json")
    bodies = [b'{"data": {"rows": %s}}' % recorded(f"nasdaq/screener-stocks.{name}") for name in names]
    found = {finding.key: finding.attributes for finding in parse(nasdaq_screener.SCREENER, *bodies)}
    assert found["ACCS"] == {
        "sector": "Consumer Discretionary",
        "industry": "Professional Services",
        "country": "United States",
        "market_cap": 18983428,
    }
    assert found["AAPL"]["sector"] == "Technology"
    assert {"BRK.B", "ABR$D"} <= found.keys()
