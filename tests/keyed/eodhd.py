"""EODHD: symbol lists, symbol changes and its mapping of identifiers."""

from dataclasses import dataclass, field
from typing import Any

from tickerbook import clock
from tickerbook.sandbox.identifiers import Registry, numbered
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


@dataclass
class Eodhd:
    registry: Registry
    lists: dict[str, list[Json]] = field(default_factory=_sample_lists)  # By exchange. Of the US, the delisted.
    renames: list[Json] = field(default_factory=list)
    codes: dict[str, str] = field(default_factory=dict)  # By ticker, where its code is not its ticker.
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
        return self._mapping(call) if path == "id-mapping" else Reply("Ticker Not Found.", 404)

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
