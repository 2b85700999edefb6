"""FMP, with its plans and its silent limits."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from tickerbook import clock
from tickerbook.sandbox.identifiers import IdentifierRegistry, is_etf, issuer
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.server import Call, Reply, json_reply
from tickerbook.universe.identity.spelling import from_directory

FMP = "financialmodelingprep.com/stable/"
INDEX_PATHS = ("sp500-constituent", "nasdaq-constituent", "dowjones-constituent")
_PREMIUM = {*INDEX_PATHS, *(f"historical-{path}" for path in INDEX_PATHS)}
LACKING = {"free": {"company-screener", "symbol-change", "ipos-calendar", "etf/info", *_PREMIUM}, "starter": _PREMIUM}
REFUSED_VALUE = Reply("Premium Query Parameter: 'Special Endpoint : This value set is not available'", 402)
_EXCHANGES = {"Q": "NASDAQ", "N": "NYSE", "A": "AMEX", "P": "AMEX", "Z": "CBOE"}

Json = dict[str, Any]


def rename(day: str, old: str, new: str, name: str = "") -> Json:
    return {"date": day, "companyName": name, "oldSymbol": old, "newSymbol": new}


def ipo(day: str, symbol: str, name: str = "", action: str = "Priced") -> Json:
    return {"symbol": symbol, "date": day, "company": name, "exchange": "NASDAQ", "actions": action}


def delisting(day: str, symbol: str, name: str = "", listed: str | None = None, exchange: str = "NYSE") -> Json:
    return {"symbol": symbol, "companyName": name, "exchange": exchange, "ipoDate": listed, "delistedDate": day}


def index_change(day: str, added: str = "", removed: str = "") -> Json:
    return {"date": day, "symbol": added or removed, "addedSecurity": added, "removedTicker": removed}


def _named(exchange: str | None, names: dict[str, str], currency: str = "USD") -> list[Json]:
    return [{"symbol": code, "name": name, "exchange": exchange, "currency": currency} for code, name in names.items()]


def _sample_lists() -> dict[str, list[Json]]:
    founders = [index_change("2013-12-23", symbol) for symbol in ("AAPL", "MSFT")]
    return {
        "symbol-change": [
            rename("2022-06-09", "FB", "META", "Meta Platforms, Inc."),
            rename("2022-01-10", "WLTW", "WTW", "Willis Towers Watson"),
        ],
        "ipos-calendar": [ipo("2012-05-18", "FB", "Facebook, Inc.")],
        "delisted-companies": [
            delisting("2022-10-28", "TWTR", "Twitter, Inc.", "2013-11-07"),
            delisting("2022-02-14", "XLNX", "Xilinx, Inc.", "1990-06-12", "NASDAQ"),
            delisting("2021-03-01", "FARAWAY.AX", "Faraway Ltd", "2010-01-04", "ASX"),
        ],
        "index-list": [
            *_named("SNP", {"^GSPC": "S&P 500"}),
            *_named("NASDAQ", {"^NDX": "NASDAQ 100", "^DJI": "Dow Jones Industrial Average"}),
            *_named("XETRA", {"^GDAXI": "DAX"}, "EUR"),
        ],
        "commodities-list": _named(None, {"GCUSD": "Gold Futures"}) + _named(None, {"ZCUSX": "Corn Futures"}, "USX"),
        "cryptocurrency-list": _named(
            "CCC", {"BTCUSD": "Bitcoin USD", "ETHUSD": "Ethereum USD", "SGBUSD": "SubGame USD", "XMRUSD": "Monero USD"}
        ),
        **{path: [{"symbol": "AAPL"}, {"symbol": "MSFT"}] for path in INDEX_PATHS},
        **{f"historical-{path}": list(founders) for path in INDEX_PATHS},
    }


@dataclass
class Fmp:
    registry: IdentifierRegistry
    plan: str = "ultimate"
    lists: dict[str, list[Json]] = field(default_factory=_sample_lists)  # By path.
    unscreened: set[str] = field(default_factory=set)  # Live tickers that the screener drops.
    refused: set[str] = field(default_factory=set)  # Symbols that the plan lacks.
    announces: timedelta = timedelta(0)  # How long before its day an event is told.

    def __call__(self, call: Call) -> Reply:
        path, query = call.path.removeprefix(FMP), call.query
        if not (call.headers.get("apikey") or query.get("apikey")):
            return json_reply({"Error Message": "Invalid API KEY. Feel free to create a Free API Key"}, 401)
        if path in LACKING.get(self.plan, ()):
            return Reply("Restricted Endpoint: This endpoint is not available under your current subscription", 402)
        if query.get("symbol") in self.refused:
            return REFUSED_VALUE
        if path in ("profile", "sec-profile", "etf/info"):
            row = self.registry.row_spelt(query.get("symbol", "AAPL"), "fmp")
            return json_reply([self._profile(path, row)] if row and (path != "etf/info" or is_etf(row)) else [])
        if path == "company-screener":
            return json_reply(self._screener(call)[: int(query.get("limit", 1000))])
        return json_reply(self._list(path, call)) if path in self.lists else json_reply([], 404)

    def _list(self, path: str, call: Call) -> list[Json]:
        def dated(row: Json) -> str:
            return str(row.get("date") or row.get("delistedDate") or "")

        horizon = str(clock.today() + self.announces)
        rows = sorted((row for row in self.lists[path] if dated(row) <= horizon), key=dated, reverse=True)
        limit = int(call.query.get("limit", 100))
        if path == "ipos-calendar":
            last = call.query["to"]
            first = max(call.query["from"], str(date.fromisoformat(last) - timedelta(days=89)))
            return [row for row in rows if first <= dated(row) <= last]
        if path == "delisted-companies":
            return rows[int(call.query.get("page", 0)) * min(limit, 100) :][: min(limit, 100)]
        return rows[:limit] if path == "symbol-change" else rows

    def _screener(self, call: Call) -> list[Json]:
        return [
            _described(row) | {"exchangeShortName": call.query["exchange"]}
            for row in self.registry.market.rows.values()
            if _EXCHANGES.get(row.exchange) == call.query["exchange"] and row.ticker not in self.unscreened
            if str(is_etf(row)).lower() == call.query["isEtf"]
        ]

    def _profile(self, path: str, row: DirectoryRow) -> Json:
        ids = self.registry.of(row)
        own: dict[str, Json] = {
            "profile": {"cusip": ids.cusip, "exchange": _EXCHANGES.get(row.exchange), "ipoDate": ""},
            "sec-profile": {"openFigiComposite": ids.figi, "sicCode": "7370", "fiscalYearEnd": "12-31"},
            "etf/info": {"securityCusip": ids.cusip, "etfCompany": "Sample Funds", "expenseRatio": 0.25},
        }
        return {**_described(row), "isin": ids.isin, "cik": row.cik and f"{row.cik:010d}", **own[path]}


def _described(row: DirectoryRow) -> Json:
    return {
        **{"symbol": from_directory(row.ticker, "fmp"), "companyName": issuer(row), "country": "US"},
        **{"sector": "Sample Sector", "industry": "Sample Industry", "marketCap": 1e9},
        **{"isEtf": is_etf(row), "isFund": False, "isActivelyTrading": True},
    }
