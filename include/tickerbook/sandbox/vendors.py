"""The vendors that describe a market: FMP, EODHD, OpenFIGI, Bitstamp and Nasdaq's web screener."""

from typing import NamedTuple

from tickerbook.sandbox.bitstamp import BITSTAMP, Bitstamp
from tickerbook.sandbox.eodhd import EODHD, Eodhd
from tickerbook.sandbox.fmp import FMP, Fmp
from tickerbook.sandbox.identifiers import Registry, is_etf
from tickerbook.sandbox.market import Market
from tickerbook.sandbox.openfigi import OPENFIGI, OpenFigi
from tickerbook.sandbox.server import Reply, Sandbox, json_reply
from tickerbook.universe.identity.spelling import from_directory

WEB_SCREENER = "api.nasdaq.com/api/screener/stocks"


class Vendors(NamedTuple):
    registry: Registry
    fmp: Fmp
    eodhd: Eodhd
    openfigi: OpenFigi
    bitstamp: Bitstamp


def serve_vendors(sandbox: Sandbox, market: Market) -> Vendors:
    """Each describes the market as it stands when asked. Any key is accepted."""
    registry = Registry(market)
    vendors = Vendors(registry, Fmp(registry), Eodhd(registry), OpenFigi(registry), Bitstamp())
    sandbox.serve(FMP, vendors.fmp)
    sandbox.serve(EODHD, vendors.eodhd)
    sandbox.serve(OPENFIGI, vendors.openfigi)
    sandbox.serve(BITSTAMP, vendors.bitstamp)
    sandbox.serve(WEB_SCREENER, lambda _: _web_screener(market))
    return vendors


def _web_screener(market: Market) -> Reply:
    about = {"sector": "Sample", "industry": "Sample", "country": "United States", "marketCap": "1000000000.00"}
    stocks = [from_directory(row.ticker, "nasdaq_screener") for row in market.rows.values() if not is_etf(row)]
    return json_reply({"data": {"rows": [{"symbol": symbol, **about} for symbol in stocks]}})
