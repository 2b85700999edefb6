"""Yahoo's charts and quotes, from bars as they were traded. Like Yahoo, it adjusts them for each split until now."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time
from math import prod
from typing import Any

from tickerbook import clock
from tickerbook.prices.rules.market_hours import last_finished_day
from tickerbook.sandbox.server import Call, Reply, Sandbox, json_reply

CHART, QUOTE = "query2.finance.yahoo.com/v8/finance/chart/", "query2.finance.yahoo.com/v7/finance/quote"
NOT_FOUND = {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data found"}}}


@dataclass
class Traded:
    closes: Mapping[date, float]
    splits: Mapping[date, float] = field(default_factory=dict)  # New shares for one old.
    dividends: Mapping[date, float] = field(default_factory=dict)
    volumes: Mapping[date, int] = field(default_factory=dict)  # Where it is not a million.

    def bar(self, day: date, factor: float = 1) -> dict[str, float]:
        close = self.closes[day]
        prices = {
            "open": round(close * 0.995, 2),
            "high": round(close * 1.01, 2),
            "low": round(close * 0.99, 2),
            "close": close,
        }
        return {name: price / factor for name, price in prices.items()} | {
            "volume": round(self.volumes.get(day, 10**6) * factor)
        }

    def finished_days(self) -> list[date]:
        last = last_finished_day(clock.now().astimezone(clock.NEW_YORK))
        return [day for day in sorted(self.closes) if day <= last]


def stamp(day: date, at: time = time(9, 30)) -> int:
    return int(datetime.combine(day, at, clock.NEW_YORK).timestamp())


def chart(symbol: str, traded: Traded, since: float = float("-inf")) -> dict[str, Any]:
    finished = traded.finished_days()
    days = [day for day in finished if stamp(day) >= since]
    splits = {day: ratio for day, ratio in traded.splits.items() if finished and day <= finished[-1]}

    def factor(day: date) -> float:
        return prod(ratio for on, ratio in splits.items() if on > day)

    bars, listed = [traded.bar(day, factor(day)) for day in days], set(days)
    events = {
        "splits": {
            str(day): {"date": stamp(day), "numerator": ratio, "denominator": 1}
            for day, ratio in splits.items()
            if day in listed
        },
        "dividends": {
            str(day): {"date": stamp(day), "amount": amount / factor(day)}
            for day, amount in traded.dividends.items()
            if day in listed
        },
    }
    result = {
        "meta": {
            "symbol": symbol,
            "currency": "USD",
            "dataGranularity": "1d",
            "exchangeTimezoneName": clock.NEW_YORK.key,
        },
        "timestamp": list(map(stamp, days)),
        "events": events,
        "indicators": {
            "quote": [{name: [bar[name] for bar in bars] for name in ("open", "high", "low", "close", "volume")}]
        },
    }
    return {"chart": {"result": [result], "error": None}}


def serve_prices(sandbox: Sandbox, traded_as: Callable[[str], Traded | None]) -> None:
    def one_chart(call: Call) -> Reply:
        traded = traded_as(symbol := call.path.removeprefix(CHART))
        return json_reply(chart(symbol, traded, float(call.query["period1"]))) if traded else json_reply(NOT_FOUND, 404)

    def quotes(call: Call) -> Reply:
        found = {symbol: traded_as(symbol) for symbol in call.query["symbols"].split(",")}
        rows = [_quote(symbol, traded) for symbol, traded in found.items() if traded and traded.finished_days()]
        return json_reply({"quoteResponse": {"result": rows, "error": None}})

    sandbox.serve(CHART, one_chart)
    sandbox.serve(QUOTE, quotes)


def _quote(symbol: str, traded: Traded) -> dict[str, Any]:
    *earlier, day = traded.finished_days()
    bar = traded.bar(day)
    fields = {
        "Open": bar["open"],
        "DayHigh": bar["high"],
        "DayLow": bar["low"],
        "Price": bar["close"],
        "Volume": bar["volume"],
    }
    fields |= {"Time": stamp(day, time(16))} | ({"PreviousClose": traded.closes[earlier[-1]]} if earlier else {})
    return {
        "symbol": symbol,
        "marketState": "CLOSED",
        **{f"regularMarket{name}": value for name, value in fields.items()},
    }
