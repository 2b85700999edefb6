"""The only list of the sources of prices. A new one is a module beside this, and an entry here."""

from tickerbook.prices.sources import eodhd_history, imported, quotes, screener, yahoo_chart
from tickerbook.prices.sources.source import PriceSource

SOURCES = [
    imported.IMPORT,
    yahoo_chart.CHART,
    eodhd_history.EODHD_HISTORY,
    screener.ARCHIVE,
    screener.LIVE,
    quotes.BULK,
    quotes.QUOTES,
]


def source_named(name: str) -> PriceSource:
    return next(source for source in SOURCES if source.name == name)
