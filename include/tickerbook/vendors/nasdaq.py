"""Talking to Nasdaq's two sites, each at its own pace. Neither needs a key."""

from collections.abc import Mapping

from tickerbook.core.run import Run
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer

NAME = "nasdaq"
# The web site's other clients all send an agent that starts as a browser's does.
WEB_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; tickerbook)", "Accept": "application/json"}


def ask_trader(run: Run, path: str, params: Mapping[str, object] | None = None) -> Answer:
    return run.http.get(Vendor(NAME, interval=1.0), f"https://www.nasdaqtrader.com/{path}", params)


def ask_web_site(run: Run, path: str, params: Mapping[str, object]) -> Answer:
    vendor = Vendor("nasdaq_web", interval=1.0, attempts=2)
    return run.http.get(vendor, f"https://api.nasdaq.com/api/{path}", params, WEB_HEADERS)
