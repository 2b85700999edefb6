"""Short ways to write how a stock has traded."""

from datetime import date

from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.prices import Traded
from tickerbook.sandbox.screener import evening_commit
from tickerbook.sandbox.story import trading_days

on = date.fromisoformat


def stock(ticker):
    return DirectoryRow(ticker, f"{ticker.title()}ward Inc. - Common Stock", cik=int(ticker, 36))


def traded(price=100, first="2024-01-02", last="2024-12-31", splits=None, dividends=None, moves=None, volumes=None):
    """It gains a cent a day, but for its splits and its `moves`, which are factors."""
    splits, dividends, moves, volumes = (
        {on(day): each for day, each in (given or {}).items()} for given in (splits, dividends, moves, volumes)
    )
    closes = {}
    for day in trading_days(on(first), on(last)):
        closes[day] = price = round(price * moves.get(day, 1) / splits.get(day, 1) + 0.01 * bool(closes), 2)
    return Traded(closes, splits, dividends, volumes)


def closes_of(history, last):
    return {str(day): close for day, close in history.closes.items() if day <= on(last)}


def many(count):
    return [f"{chr(65 + number // 26)}{chr(65 + number % 26)}X" for number in range(count)]


def days(first, last):
    return trading_days(on(first), on(last))


def evenings(first, last, stocks):
    """The archive's commits of some days."""
    return [evening_commit(day, stocks) for day in days(first, last)]
