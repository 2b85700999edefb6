"""What the reads say of a kind, a look-up or an end, and of which day."""

import json
from dataclasses import replace
from datetime import date

import pytest

import tickerbook
from tickerbook.sandbox.market import DirectoryRow


@pytest.fixture
def book(url):
    with tickerbook.connect() as book:
        yield book


def test_a_kind_is_dated_like_the_name(market, land, evening, book, conn, rows, resolve):
    from tickerbook.console.pages.securities import security

    market.add(
        DirectoryRow("AZN", "Azn PLC - American Depositary Shares", cik=901832),
        DirectoryRow("ACME", "Acme Acquisition Corp. - Common Stock", cik=7),
    )
    land("etf_universe", "equity_universe", is_build=True)
    for ticker, name in {"AZN": "Azn PLC Ordinary Shares", "ACME": "Rocket Inc. - Common Stock"}.items():
        market.add(replace(market.rows[ticker], name=name))
    evening("2022-06-07")
    query = "SELECT kind, is_spac FROM universe.listed_on(%s) WHERE ticker IN ('AZN', 'ACME') ORDER BY ticker"
    assert rows(query, "2022-06-06") == [("common", True), ("adr", False)]
    assert rows(query, "2022-06-07") == [("common", False), ("common", False)]
    assert rows("SELECT kind FROM universe.era_details WHERE ticker = 'AZN' ORDER BY valid_from") == [
        ("adr",),
        ("common",),
    ]
    assert rows("SELECT kind, is_spac FROM universe.equity_universe WHERE ticker = 'ACME'") == [("common", False)]
    assert list(book.listed("2022-06-06", kind="adr")["ticker"]) == ["AZN"]
    assert list(book.history("AZN")["kind"]) == ["adr", "common"]
    assert list(book.history("ACME")["is_spac"]) == [True, False]
    assert "<td>common, SPAC</td>" in security(conn, resolve("ACME", "2022-06-07")).body.decode()


def test_a_corrected_etf_flag_corrects_the_kind_of_every_day(market, land, evening, rows):
    market.add(DirectoryRow("EURO", "Acme Short Euro"))
    land("etf_universe", "equity_universe", is_build=True)
    market.add(DirectoryRow("EURO", "Acme Short Euro", is_etf=True))
    evening("2022-06-07")
    assert rows("SELECT kind FROM universe.era_details WHERE ticker = 'EURO'") == [("fund",)]


def test_operating_companies_stock(built, evening, book, cli):
    built.add(
        DirectoryRow("ACME", "Acme Acquisition Corp. - Common Stock"),
        DirectoryRow("SPUNV", "Spun Inc. - Common Stock When-Issued"),
        DirectoryRow("FAR", "Far PLC - American Depositary Shares"),
        DirectoryRow("HPI", "Acme Preferred Income Fund", "N"),
    )
    evening("2022-06-07")
    expected = ["AAPL", "BRK.B", "FAR", "FB", "TWTR"]
    assert list(book.listed("2022-06-07", operating=True)["ticker"]) == expected
    assert [row["ticker"] for row in json.loads(cli("listed", "--operating", "--format", "json").stdout)] == expected
    assert list(book.listed(kind="adr", operating=True)["ticker"]) == ["FAR"]
    assert list(book.listed().query("is_when_issued")["ticker"]) == ["SPUNV"]
    with pytest.raises(tickerbook.TickerbookError, match="equity catalog"):
        book.listed(catalog="etf", operating=True)


def test_a_looked_up_figure_says_which_day_it_is_of(built, conn, rows):
    conn.execute("DELETE FROM universe.profiles")
    conn.execute(
        """INSERT INTO universe.profiles (source, ticker, day, attributes) VALUES
           ('fmp_profile', 'AAPL', '2022-06-06', '{"sector": "Technology", "market_cap": 1}'),
           ('fmp_screener', 'AAPL', '2022-06-07', '{"market_cap": 2}'),
           ('nasdaq_screener', 'AAPL', '2022-06-08', '{"sector": "Computers", "market_cap": 3}'),
           ('fmp_sec_profile', 'AAPL', '2022-06-09', '{"not_in_plan": true}'),
           ('fmp_etf_info', 'GIGE', '2022-06-08', '{"assets": 4}')"""
    )
    query = """SELECT market_cap, market_cap_date, sector, sector_date, profile_date
               FROM universe.equity_universe WHERE ticker IN ('AAPL', 'FB') ORDER BY ticker"""
    assert rows(query) == [(2, date(2022, 6, 7), "Technology", date(2022, 6, 6), date(2022, 6, 7)), (None,) * 5]
    assert rows("SELECT assets, assets_date FROM universe.etf_universe") == [(4, date(2022, 6, 8))]


def test_every_read_says_that_an_end_in_a_long_gap_was_not_seen(built, evening, book, conn, rows, resolve, cli):
    from tickerbook.console.pages.securities import securities, security

    twitter = resolve("TWTR", "2022-06-06")
    built.remove("TWTR", "GIGE", "FB")
    built.rename("AAPL", "TWTR", name="Twitter, Inc. Common Stock")  # The dead company's name and ticker were sold.
    built.sec_catches_up()
    evening("2026-06-08")
    assert resolve("TWTR", "2026-06-08") == resolve("AAPL", "2022-06-06")
    assert rows("SELECT count(successor_id) FROM universe.securities") == [(0,)]
    unseen = "unseen_in_gap"
    for table in ("equity_delisted", "etf_delisted"):
        ends = rows(f"SELECT DISTINCT valid_to, end_basis, ended_by FROM universe.{table}")
        assert ends == [(date(2022, 6, 7), unseen, "unknown")]
    assert rows("SELECT end_basis, ended_by FROM universe.eras WHERE ticker = 'AAPL'") == [(unseen, "rename")]
    assert rows("SELECT DISTINCT event_date, date_basis FROM universe.delistings") == [(date(2026, 6, 8), unseen)]
    assert book.listed("2022-06-06").set_index("ticker")["end_basis"]["TWTR"] == unseen
    assert book.history(twitter)[["ended_by", "end_basis"]].to_numpy().tolist() == [["unknown", unseen]]
    assert "to 2022-06-07 or later (its end was not seen)" in cli("history", "TWTR").stderr
    for page in (security(conn, twitter), securities(conn, "FB")):
        assert "2022-06-06 or later: the end was not seen" in page.body.decode()
        assert "As last observed, on 2026-06-08" in page.body.decode()
    details = dict(rows("SELECT key, detail FROM ops.issues WHERE kind IN ('delisting', 'rename')"))
    assert details["FB:2026-06-08"].startswith("FB was last seen on 2022-06-06 and gone by 2026-06-08. Its end was not")
    assert rows("SELECT detail FROM ops.issues WHERE kind = 'rename'")[0][0].startswith(
        "AAPL became TWTR by 2026-06-08"
    )
