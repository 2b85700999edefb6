"""Talking to Nasdaq's two sites, each at its own pace. Neither needs a key."""

from collections.abc import Mapping

from tickerbook.core.run import Run
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer

NAME, TRADER = "nasdaq", "https://www.nasdaqtrader.com"


def ask_trader(run: Run, path: str, params: Mapping[str, object] | None = None) -> Answer:
    return run.http.get(Vendor(NAME, interval=1.0), f"{TRADER}/{path}", params)


def ask_web_site(run: Run, path: str, params: Mapping[str, object]) -> Answer:
    vendor = Vendor("nasdaq_web", interval=1.0, attempts=2)
    return run.http.get(vendor, f"https://api.nasdaq.com/api/{path}", params, {"Accept": "application/json"})
