"""A random market is loaded day by day. Whatever comes later, no row of an earlier day may change."""

import random
from dataclasses import replace
from datetime import time, timedelta

import pandas as pd
import pytest

from tests.filings.reports import COVER, EPS, INCOME, REVENUE, SHARES, quarter, report, to_date
from tests.prices.traded import on, stock, traded
from tickerbook.edgar_days import business_days
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.story import trading_days
from tickerbook.sandbox.submissions import Filer, Sent, serve_filers

FIELDS = """name exchange kind cik close volume market_value return_1m return_3d price_return_2m net_income_ttm
            revenue_quarterly revenue_annual total_assets eps_diluted_ttm eps_diluted_quarterly shares_outstanding
            last_earnings days_since_earnings earnings_return
            sic is_domestic book_equity open momentum_3m dividend_yield dollar_volume_5d volatility_10d beta_10d"""
DAYS = trading_days(on("2024-02-01"), on("2024-12-20"))


def reports_of(cik, chance, splits):
    """Quarters that can be late, missing, or restated by the next report."""
    for number in range(12):
        period = quarter(2022 + number // 4, number % 4 + 1)
        filed_on = on(period[1]) + timedelta(days=chance.choice([20, 35, 45, 130]))
        shares = 1e6 + 1000 * number
        for day, ratio in splits.items():
            shares *= ratio if on(day) <= filed_on and ratio != 1.032 else 1
        income = chance.randint(-10, 99) * 1e4
        flows = {INCOME: income, REVENUE: chance.randint(1, 9) * 1e6, SHARES: shares, EPS: round(income / shares, 2)}
        values = {
            period: flows,
            period[1]: {"Assets": (assets := chance.randint(1, 9) * 1e7), "StockholdersEquity": assets / 2},
        }
        values |= {to_date(2022 + number // 4): {INCOME: 3 * income, REVENUE: 2e7}} if number % 4 == 3 else {}
        values |= {str(filed_on - timedelta(days=5)): {COVER: shares}} if cik % 2 else {}
        if number and chance.random() < 0.3:
            values[quarter(2022 + (number - 1) // 4, (number - 1) % 4 + 1)] = {INCOME: 5e4, REVENUE: 7e5}
        if chance.random() < 0.93:
            yield report(str(filed_on), values, "10-K" if number % 4 == 3 else "10-Q", cik)


def announcements_of(chance):
    """At any hour of EDGAR's day, and also on days when only the market is closed."""
    days = chance.sample(business_days(on("2023-10-02"), DAYS[-1]), 12)
    return [Sent("8-K", day, "2.02", time(chance.randrange(6, 18), 15)) for day in days]


def change_the_listings(listed, yahoo, chance, number):
    renamed, issuer, gone = chance.sample(sorted(listed), 3)
    new, added = f"N{renamed[-2:]}{'ABCDE'[number]}", f"C{issuer[-2:]}{'ABCDE'[number]}"
    listed[new] = replace(listed.pop(renamed), ticker=new)
    listed[added] = DirectoryRow(
        added,
        listed[issuer].name.partition(" - ")[0] + f" - Class {'ABCDE'[number]} Common Stock",
        cik=listed[issuer].cik,
    )
    yahoo[new], yahoo[added] = yahoo.pop(renamed), traded(chance.choice([90, 900]))
    del yahoo[gone]
    return listed.pop(gone)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_that_is_filed_traded_or_renamed_later_changes_a_day(seed, load, filed, yahoo, book, sandbox, read_sec):
    chance = random.Random(seed)
    listed = {ticker: stock(ticker) for ticker in ("AA", "BB", "CC", "DD", "EE", "FF", "GG", "HH", "JJ")}
    for ticker, row in listed.items():
        days = list(map(str, chance.sample(DAYS[::7], 6)))
        splits = {day: chance.choice([2, 0.25, 1.032]) for day in days[:2]}
        moves = {days[2]: chance.choice([0.5, 0.9, 1.1])}
        yahoo[ticker] = traded(first="2023-01-03", splits=splits, moves=moves, dividends=dict.fromkeys(days[3:], 0.3))
        filed += reports_of(row.cik, chance, splits)
    sent = {row.cik: announcements_of(chance) for row in listed.values()}
    serve_filers(sandbox, [Filer(cik, f"Filer {cik}", "2834", filings=own) for cik, own in sent.items()])
    earlier, places = None, [chance.randrange(first, first + 15) for first in range(0, 200, 45)]
    for number, place in enumerate(places):
        load([DAYS[place]], *listed.values())
        for _ in range(2):  # The first night after the zip reads the index.
            read_sec("issuers", "exits", day=DAYS[place])
        panel = book.panel(DAYS[places[0] : place + 1], "listed", FIELDS)
        if earlier is not None:
            pd.testing.assert_frame_equal(panel[panel["day"] <= earlier["day"].max()], earlier, check_exact=True)
        earlier = panel
        gone = change_the_listings(listed, yahoo, chance, number)
        sent[gone.cik].append(Sent("8-K", DAYS[place + 1], chance.choice(["1.03", "2.01,3.01"])))
        load([DAYS[place + 1]], *listed.values())
    assert (panel[FIELDS.split()].notna().mean() > 0.1).all()
    # A forward return may know of an exit, but only in a span that reaches beyond the security's last trade.
    read_sec(day=DAYS[places[-1] + 1])
    ahead = book.panel(panel["day"].unique(), "listed", "forward_return_1d").merge(book.exits(), on="security_id")
    ended = ahead[ahead["forward_return_1d_exit"].notna()]
    assert (ended["day"] == ended["last_day"]).all() and len(ended) == ended["security_id"].nunique() == len(places)
    assert set(ended["reason"]) <= {"failed", "acquired"}
