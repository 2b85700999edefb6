"""EODHD: symbol lists, symbol changes and its mapping of identifiers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

from tickerbook import clock
from tickerbook.sandbox.identifiers import IdentifierRegistry, numbered
from tickerbook.sandbox.prices import Traded
from tickerbook.sandbox.server import Call, Reply, json_reply
from tickerbook.universe.identity.spelling import from_directory

EODHD = "eodhd.com/api/"

Json = dict[str, Any]


def symbol(code: str, name: str, isin: str | None = None, type: str = "Common Stock", exchange: str = "NYSE") -> Json:
    return {"Code": code, "Name": name, "Country": "USA", "Exchange": exchange, "Type": type, "Isin": isin}


def rename(day: str, old: str, new: str, name: str = "") -> Json:
    return {"exchange": "US", "old_symbol": old, "new_symbol": new, "company_name": name, "effective": day}


def _sample_lists() -> dict[str, list[Json]]:
    return {
        "US": [
            symbol("XLNX", "Xilinx Inc", numbered(1).isin, exchange="NASDAQ"),
            symbol("LEH", "Lehman Brothers Holdings Inc", numbered(2).isin),
            symbol("KOL", "VanEck Vectors Coal ETF", numbered(3).isin, "ETF", "NYSE ARCA"),
            symbol("PINKQ", "Unlisted Co", exchange="PINK"),
        ],
        "INDX": [symbol("GSPC", "S&P 500 Index", numbered(4).isin, "INDEX"), symbol("NDX", "Nasdaq 100", type="INDEX")],
        "CC": [symbol("BTC-USD", "Bitcoin", type="Currency"), symbol("DOGE-USD", "Dogecoin", type="Currency")],
    }


def _history(traded: Traded) -> dict[str, list[Json]]:
    """Prices are as traded, and volume is adjusted."""
    days = traded.finished_days()
    volumes = [
        traded.bar(day, prod(r for on, r in traded.splits.items() if day < on <= days[-1]))["volume"] for day in days
    ]
    return {
        "eod": [{"date": str(day), **traded.bar(day), "volume": n} for day, n in zip(days, volumes, strict=True)],
        "splits": [
            {"date": str(day), "split": f"{ratio:f}/1.000000"} for day, ratio in traded.splits.items() if day in days
        ],
        "div": [{"date": str(day), "unadjustedValue": paid} for day, paid in traded.dividends.items() if day in days],
    }


@dataclass
class Eodhd:
    registry: IdentifierRegistry
    lists: dict[str, list[Json]] = field(default_factory=_sample_lists)  # By exchange. Of the US, the delisted.
    renames: list[Json] = field(default_factory=list)
    codes: dict[str, str] = field(default_factory=dict)  # By ticker, where its code is not its ticker.
    traded: Callable[[], Mapping[str, Traded]] = dict  # By code, without its exchange.
    lacking: set[str] = field(default_factory=set)  # Paths that the plan lacks.

    def __call__(self, call: Call) -> Reply:
        (path, _, exchange), query = call.path.removeprefix(EODHD).partition("/"), call.query
        if not query.get("api_token"):
            return Reply("Unauthenticated", 401)
        if path in self.lacking:
            return Reply("Forbidden", 403)
        if path == "exchange-symbol-list" and exchange in self.lists:
            return json_reply(self.lists[exchange]) if query.get("fmt") == "json" else Reply("Code,Name\n1234")
        if path == "symbol-change-history":
            last = min(query["to"], str(clock.today()))
            return json_reply([row for row in self.renames if query["from"] <= row["effective"] <= last])
        if path == "eod-bulk-last-day":
            return self._bulk(query.get("date"))
        if path in ("eod", "splits", "div") and (traded := self.traded().get(exchange.removesuffix(".US"))):
            return json_reply(_history(traded)[path])
        return self._mapping(call) if path == "id-mapping" else Reply("Ticker Not Found.", 404)

    def _bulk(self, asked: str | None) -> Reply:
        rows = []
        for code, traded in self.traded().items():
            days = [day for day in traded.finished_days() if asked in (None, str(day))]
            rows += [{"code": code, "date": str(day), **traded.bar(day)} for day in days[-1:]]
        return json_reply(rows)

    def _mapping(self, call: Call) -> Reply:
        rows = []
        for row in self.registry.market.rows.values():
            ids, code = self.registry.of(row), self.codes.get(row.ticker) or from_directory(row.ticker, "eodhd")
            if (
                call.query.get("filter[figi]", ids.figi) == ids.figi
                and call.query.get("filter[isin]", ids.isin) == ids.isin
            ):
                rows.append({"symbol": f"{code}.US", "isin": ids.isin, "figi": ids.figi, "cusip": ids.cusip})
        limit, offset = int(call.query.get("page[limit]", 1000)), int(call.query.get("page[offset]", 0))
        meta = {"limit": limit, "offset": offset, "total": len(rows)}
        return json_reply({"meta": meta, "data": rows[offset : offset + limit], "links": {"next": None}})
