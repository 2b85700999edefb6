"""A made-up market of fourteen months, and its factors worked out by hand from the closes that it was made of."""

import random
from statistics import mean, quantiles

from tests.filings.reports import report
from tests.prices.traded import days, many, on, stock, traded
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.screener import Stock

FIRST, LAST, DEATH = "2023-06-01", "2024-08-30", "2024-07-10"
DAYS = days(FIRST, LAST)
LOSS = 0.3  # DEAD fails, and no later price is known.
_chance = random.Random(1)


def _wandering(drift=0.0, **life):
    moves = {str(day): 1 + drift + _chance.uniform(-0.02, 0.02) for day in DAYS}
    return traded(_chance.uniform(30, 90), FIRST, life.get("last", LAST), moves=moves)


US = [*many(40), "DEAD"]
SHARES = {ticker: _chance.randint(10, 300) * 10**6 for ticker in US}
BOOKS = {ticker: SHARES[ticker] * _chance.randint(5, 60) for ticker in US} | {"ABX": -(10**8)}
ON_NYSE = US[::2]
STOCKS = {
    ticker: Stock(
        _wandering(0.004, last=DEATH) if ticker == "DEAD" else _wandering(),
        "nyse" if ticker in ON_NYSE else "nasdaq",
        lambda _, count=SHARES[ticker]: count,
    )
    for ticker in US
}
# Neither is US common stock, and either would outweigh all the others.
STOCKS["FAR"] = Stock(_wandering(), "nyse", lambda _: 1e10, lambda _: "Ireland")
STOCKS["PIPE"] = Stock(_wandering(), "nyse", lambda _: 1e10)


def listings(day):
    rows = [DirectoryRow(each, stock(each).name, "N" if each in ON_NYSE else "Q", cik=stock(each).cik) for each in US]
    rows += [
        DirectoryRow("FAR", "Far plc Common Stock", "N", cik=1),
        DirectoryRow("PIPE", "Pipe Partners L.P. Common Units", "N", cik=2),
    ]
    return [row for row in rows if row.ticker != "DEAD" or day <= on(DEATH)]


def reports():
    """AAX's years end in January, so by June 2024 it has filed a newer one than the sort may use."""
    for ticker, book in BOOKS.items():
        parts = {"PreferredStockValue": 10**9, "DeferredIncomeTaxLiabilitiesNet": _chance.randint(1, 9) * 10**9}
        end, filed_on = ("2023-01-31", "2023-03-20") if ticker == "AAX" else ("2023-12-31", "2024-02-20")
        yield report(filed_on, {end: {"StockholdersEquity": book + 10**9, **parts}}, "10-K", stock(ticker).cik)
    yield report("2024-03-20", {"2024-01-31": {"StockholdersEquity": -1}}, "10-K", stock("AAX").cik)


def close(ticker, day):
    closes = STOCKS[ticker].traded.closes
    return closes.get(day) or closes[on(DEATH)] * (1 - LOSS)


def by_hand(formed_on, until, prior_from, prior_until):
    """The market, SMB, HML and momentum from one close of July or August 2024 to another."""
    alive = [ticker for ticker in US if formed_on in STOCKS[ticker].traded.closes]

    def values(day, tickers=US):
        return {ticker: close(ticker, day) * SHARES[ticker] for ticker in tickers}

    def gain(tickers):
        held = set(tickers) & set(alive)
        return sum(values(until, held).values()) / sum(values(formed_on, held).values()) - 1

    def six(sizes, signals):
        median = quantiles([sizes[each] for each in sizes if each in ON_NYSE], n=2, method="inclusive")[0]
        deciles = quantiles([signals[each] for each in signals if each in ON_NYSE], n=10, method="inclusive")
        low = {each for each in signals if signals[each] <= deciles[2] + 1e-12}
        high = {each for each in signals if signals[each] > deciles[6] + 1e-12}
        small = {each for each in sizes if sizes[each] <= median + 1}
        return [
            [gain(size & group) for group in (low, signals.keys() - low - high, high)]
            for size in (small, sizes.keys() - small)
        ]

    december = values(on("2023-12-29"))
    small, big = six(values(on("2024-06-28")), {each: BOOKS[each] / december[each] for each in US if BOOKS[each] > 0})
    priors = {each: close(each, prior_until) / close(each, prior_from) for each in alive}
    momentum = mean(high - low for low, _, high in six(values(formed_on, alive), priors))
    return gain(US), mean(small) - mean(big), mean([small[2] - small[0], big[2] - big[0]]), momentum
