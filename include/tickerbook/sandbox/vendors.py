"""The vendors that describe a market and need no key: OpenFIGI, Bitstamp and Nasdaq's web screener."""

from tickerbook.sandbox.bitstamp import BITSTAMP, Bitstamp
from tickerbook.sandbox.identifiers import IdentifierRegistry, is_etf
from tickerbook.sandbox.market import Market
from tickerbook.sandbox.openfigi import OPENFIGI, OpenFigi
from tickerbook.sandbox.server import Reply, Sandbox, json_reply
from tickerbook.universe.identity.spelling import from_directory

WEB_SCREENER = "api.nasdaq.com/api/screener/stocks"
SAMPLE_PROFILE = {"sector": "Sample", "industry": "Sample", "country": "United States"}


def serve_keyless(sandbox: Sandbox, market: Market) -> tuple[OpenFigi, Bitstamp]:
    """Each describes the market as it stands when asked."""
    sandbox.serve(OPENFIGI, openfigi := OpenFigi(IdentifierRegistry(market)))
    sandbox.serve(BITSTAMP, bitstamp := Bitstamp())
    sandbox.serve(WEB_SCREENER, lambda _: _web_screener(market))
    return openfigi, bitstamp


def _web_screener(market: Market) -> Reply:
    about = SAMPLE_PROFILE | {"marketCap": "1000000000.00"}
    stocks = [from_directory(row.ticker, "nasdaq_screener") for row in market.rows.values() if not is_etf(row)]
    return json_reply({"data": {"rows": [{"symbol": symbol, **about} for symbol in stocks]}})
