"""The fields of trading and risk, each beside the same sum in pandas; a list as the universe; and a panel's pieces."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.panel.test_fields import cells, year
from tests.panel.test_no_look_ahead import FIELDS, reports_of
from tests.prices.conftest import archive, build  # noqa: F401
from tests.prices.traded import days, evenings, on, stock, traded
from tickerbook.core.source import Window
from tickerbook.errors import TickerbookError
from tickerbook.prices.reads.series import OwnedSeries
from tickerbook.rates.jobs.fetch import fetch_dataset
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.sandbox import rates
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.screener import Stock
from tickerbook.sandbox.submissions import serve_filer

LISTED_ON = ["2024-01-02", "2024-03-01", "2024-05-01", "2024-06-28"]
LAST = LISTED_ON[-1]


def wandering(seed, first="2023-01-03", **actions):
    chance = random.Random(seed)
    moves = {str(day): 1 + chance.uniform(-0.03, 0.03) for day in days(first, "2024-12-31")}
    return traded(first=first, moves=moves, volumes={day: chance.randint(1, 9) * 10**5 for day in moves}, **actions)


def test_the_days_range_and_the_windows_are_those_of_the_bars(load, yahoo, book):
    yahoo["AA"] = wandering(1, splits={"2024-06-10": 2}, dividends={"2024-06-14": 1})
    yahoo["NEW"], yahoo["JUMP"] = wandering(2, first="2024-06-24"), traded(moves={"2024-06-12": 0.5})
    load(LISTED_ON, "AA", "NEW", "JUMP")
    frame = book.panel(LAST, "listed", "open high low dollar_volume_21d volatility_21d")
    bars = book.prices("AA", end=LAST).tail(21)
    assert frame.loc[0, ["open", "high", "low"]].tolist() == bars.iloc[-1][["open", "high", "low"]].tolist()
    assert cells(frame, "dollar_volume_21d")["AA"] == round((bars["close"] * bars["volume"]).mean())
    assert cells(frame, "volatility_21d") == {
        "AA": pytest.approx(bars["total_return"].std() * 252**0.5, abs=1e-8),
        "JUMP": "a day in doubt",
        "NEW": "too few days",
    }


def test_a_day_without_a_trade_has_no_dollar_volume(list_on, archive, build, book):  # noqa: F811
    thin = traded(10)
    thin.closes = {day: close for day, close in thin.closes.items() if day not in days("2024-01-29", "2024-01-30")}
    stocks = {ticker: Stock(traded()) for ticker in ("AA", "BB", "CC", "DD", "EE", "FF")} | {"THIN": Stock(thin)}
    archive(evenings("2024-01-22", "2024-02-02", stocks))
    for day in ("2024-01-02", "2024-02-02"):
        list_on(day, *stocks)
    build("2024-02-02")
    frame = book.panel("2024-02-01", ["THIN"], "dollar_volume_5d open dividend_yield")
    expected = sum(close * 1e6 for day, close in thin.closes.items() if on("2024-01-26") <= day <= on("2024-02-01")) / 5
    assert [cells(frame, field)["THIN"] for field in ("dollar_volume_5d", "open")] == [round(expected), "no open"]


def test_beta_is_against_the_largest_stocks_by_value(load, yahoo, filed, book):
    shares = {"AA": 1e6, "BB": 3e6, "CC": 2e5}
    for seed, (ticker, count) in enumerate(shares.items()):
        yahoo[ticker] = wandering(seed)
        filed.append(year(stock(ticker).cik, count))
    load(LISTED_ON, *shares)
    closes = book.wide_prices(shares, "close", end=LAST)
    market = (closes * pd.Series(shares)).sum(axis="columns").pct_change().tail(60)
    expected = closes.pct_change().tail(60).apply(lambda own: own.cov(market) / market.var())
    assert cells(book.panel(LAST, "listed", "beta_60d"), "beta_60d") == pytest.approx(expected.to_dict(), abs=1e-7)
    assert cells(book.panel(LAST, ["CC"], "beta_60d"), "beta_60d") == pytest.approx({"CC": expected["CC"]}, abs=1e-7)
    assert cells(book.panel("2024-01-31", ["CC"], "beta_60d"), "beta_60d") == {"CC": "no market return"}


def test_momentum_skips_the_last_month_and_a_yield_follows_splits(load, yahoo, book):
    paid = {"2023-06-28": 9, "2023-09-14": 1, "2024-03-14": 1, "2024-06-14": 0.25}
    yahoo["AA"] = wandering(1, splits={"2024-04-10": 4}, dividends=paid)
    yahoo["NONE"], yahoo["NEW"] = wandering(2), wandering(3, first="2023-09-01")
    load(LISTED_ON, "AA", "NONE", "NEW")
    frame = book.panel(LAST, "listed", "momentum_12m momentum_250d dividend_yield close")
    growth = 1 + book.prices("AA", end=LAST)["total_return"]
    assert cells(frame, "momentum_12m")["AA"] == pytest.approx(growth["2023-07-01":"2024-05-31"].prod() - 1)
    assert cells(frame, "momentum_250d")["AA"] == pytest.approx(growth.iloc[-250:-21].prod() - 1)
    assert cells(frame, "dividend_yield") == {
        "AA": pytest.approx(0.75 / cells(frame, "close")["AA"]),
        "NEW": "under a year of prices",
        "NONE": 0,
    }


def test_an_excess_return_is_over_bills_that_are_rolled_each_month(load, yahoo, book, sandbox, new_run):
    rates.serve_sample(sandbox)
    yahoo["AA"] = traded(first="2022-01-03", last="2022-12-30")
    load(["2022-03-01", "2022-05-02", "2022-07-15"], "AA")
    run, dataset = new_run(), dataset_named("ust_par")
    land_dataset(run, dataset, fetch_dataset(run, dataset, Window(on("2022-04-20"), on("2022-07-15"))))
    april, may, june = (
        book.panel(["2022-04-29", "2022-05-31", "2022-06-30"], "listed", "rate_ust_par_1m")["rate_ust_par_1m"] / 100
    )
    fields = "forward_return_1m forward_excess_return_1m return_2m excess_return_2m excess_return_3m"
    row = book.panel("2022-06-30", "listed", fields).iloc[0]
    assert row["return_2m"] - row["excess_return_2m"] == pytest.approx(
        (1 + april * 32 / 365) * (1 + may * 30 / 365) - 1
    )
    assert (row["excess_return_3m_reason"], row["forward_excess_return_1m_reason"]) == ("no recent rate", "not yet")
    row = book.panel("2022-06-10", "listed", fields).iloc[0]
    expected = (1 + may * 30 / 365) / (1 + may * 10 / 365) * (1 + june * 8 / 365) - 1
    assert row["forward_return_1m"] - row["forward_excess_return_1m"] == pytest.approx(expected)


def test_the_sector_is_that_of_the_day(load, sandbox, read_sec, book, rows):
    load(LISTED_ON, "AA", "BB")
    for day, sic in (("2024-03-04", "2834"), ("2024-05-06", "7372")):
        serve_filer(sandbox, stock("AA").cik, "AA", sic)
        read_sec("issuers", day=day)
    frame = book.panel(["2024-01-02", "2024-05-03", "2024-05-06"], "listed", "sic sector").fillna("")
    assert frame["sic"].tolist() == ["2834", "", "2834", "", "7372", ""]
    assert frame["sector"].tolist()[::2] == ["Health Care", "Health Care", "Information Technology"]
    query = "SELECT sector FROM universe.issuers_on(%s) WHERE sector IS NOT NULL"
    assert [rows(query, day)[0][0] for day in ("2024-01-02", "2024-05-03", "2024-05-06")] == frame["sector"].tolist()[
        ::2
    ]


def test_tickers_and_ids_as_the_universe(load, list_on, yahoo, book, cli):
    old, fund = stock("OLD"), DirectoryRow("FUND", "A Broad Index ETF", is_etf=True)
    yahoo.update(dict.fromkeys(("NEW", "FUND", "IPO", "GONE"), traded(first="2023-01-03")))
    load(LISTED_ON[:2], old, fund, "GONE")
    load(LISTED_ON[2:], replace(old, ticker="NEW"), fund, "IPO")
    gone = book.resolve("GONE", "2024-03-01")["security_id"][0]
    frame = book.panel(["2023-06-30", "2024-03-01", LAST], ["new", "FUND", "IPO", gone, "OLD"], "close name")
    by_day = frame.groupby("day")["ticker"].agg(" ".join).tolist()
    assert by_day == ["FUND GONE OLD", "FUND GONE OLD", "FUND IPO NEW"] and frame["close"].notna().all()
    assert book.panel(LAST, pd.Series(["OLD"]), on="2024-03-01")["ticker"].tolist() == ["NEW"]
    assert len(cli("panel", "NEW, IPO", "--on", LAST, "--format", "csv").stdout.splitlines()) == 3
    for universe, cause in ((["NOPE"], "no security NOPE"), ([], "a list of tickers"), ("NEW", "have commas")):
        with pytest.raises(TickerbookError, match=cause):
            book.panel(LAST, universe)


def test_pieces_and_lists_give_the_rows_of_the_whole(load, filed, yahoo, book, conn, monkeypatch):
    chance, listed = random.Random(0), [stock(ticker) for ticker in ("AA", "BB", "CC", "DD", "EE")]
    listed += [DirectoryRow("ZZ", "Aaward Inc. - Class B Common Stock", cik=stock("AA").cik)]
    for seed, row in enumerate(listed):
        yahoo[row.ticker] = wandering(seed, dividends={"2024-03-14": 1})
    for row in listed[:-1]:
        filed += reports_of(row.cik, chance, {})
    load(LISTED_ON[:2], *listed[1:])
    load(LISTED_ON[2:], listed[0], *listed[2:])
    asked = (days("2024-02-20", "2024-05-10"), "listed", f"{FIELDS} forward_return_1m")
    whole = book.panel(*asked, any_currency=True)
    monkeypatch.setattr("tickerbook.panel.rows.FEWEST_IN_A_PIECE", 1)
    in_pieces = book.panel(*asked, any_currency=True)
    pd.testing.assert_frame_equal(in_pieces, whole, check_exact=True)
    assert in_pieces.attrs == whole.attrs and "counted under another class" in set(whole["market_value_reason"])
    some = book.panel(asked[0], ["CC", "AA", "ZZ"], asked[2], any_currency=True)
    pd.testing.assert_frame_equal(some, whole[whole["ticker"].isin(["AA", "CC", "ZZ"])].reset_index(drop=True))

    spans = OwnedSeries(conn, whole["security_id"].unique().tolist()).ownerships[
        ["series_id", "security_id", "last_day"]
    ]
    query = "SELECT series_id, security_id, least(last_day, '9999-12-31') FROM prices.spans ORDER BY 1"
    assert np.sort(spans).tolist() == conn.execute(query).fetchall()
