"""Seeded random markets, with the truth about who was who."""

import random
from dataclasses import replace
from datetime import date

from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.story import trading_days

# Few enough that tickers are often used again.
TICKERS = [first + second for first in "ABCD" for second in "EFGHIJ"]


def generate(seed, day_count=30):
    """Each observed day with its market. A row's CIK is its true identity, which the SEC tells up to 5 days late."""
    rng = random.Random(seed)
    rows, away, history, days = {}, [], [], []

    def vacant():
        return rng.choice([ticker for ticker in TICKERS if ticker not in rows])

    def arrive(ticker):
        cik = rng.randrange(10, 10**9)
        rows[ticker] = DirectoryRow(ticker, f"Issuer{cik} Inc. - Common Stock", cik=cik)

    for _ in range(10):
        arrive(vacant())
    calm_until = {}
    for index, day in enumerate(trading_days(date(2022, 1, 3), date(2022, 12, 30))[:day_count]):
        calm = sorted(ticker for ticker in rows if calm_until.get(ticker, 0) <= index)
        if 0 < index < day_count - 7 and calm and len(rows) < len(TICKERS) - 2:
            ticker, new, event = rng.choice(calm), vacant(), rng.random()
            if calm_until.get(new, 0) <= index:
                before = dict(rows)
                _happen(rng, event, rows, away, ticker, new, arrive)
                # The SEC must have time to show each state.
                calm_until |= {changed: index + 7 for changed, _ in before.items() ^ rows.items()}
        history.append(dict(rows))
        if index in (0, day_count - 1) or rng.random() > 0.1:
            days.append((day, Market(dict(rows), history[max(0, index - seed % 6)])))
    return days


def _happen(rng, event, rows, away, ticker, new, arrive):
    if event < 0.45:
        row = rows.pop(ticker)
        rows[new] = replace(row, ticker=new, name=rng.choice([row.name, f"Renamed{rng.randrange(10**9)} Corp"]))
        if event < 0.15:
            arrive(ticker)
    elif event < 0.65:
        away.append(rows.pop(ticker))
    elif event < 0.75 and away and away[-1].ticker not in rows:
        row = away.pop()
        rows[row.ticker] = row
    elif event < 0.85:
        rows[ticker] = replace(rows[ticker], exchange="N")
    else:
        arrive(new)


def write_archive(folder, days, shuffle_seed=None):
    for day, market in days:
        if shuffle_seed is not None:
            rng = random.Random(shuffle_seed)
            market = Market(
                *(dict(rng.sample(sorted(rows.items()), len(rows))) for rows in (market.rows, market.filed))
            )
        market.archive(folder, day)
    return folder
