"""The coins that Bitstamp trades against the dollar."""

from collections.abc import Sequence

from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.catalogs.entries import Entry
from tickerbook.universe.fields import some_rows_of, stated, text
from tickerbook.vendors import bitstamp
from tickerbook.warehouse.pulls import Pull

CURRENCIES = frozenset({"EUR", "GBP", "SGD", "CHF", "JPY", "CAD", "AUD"})


def _request(run: Run, _: Window) -> list[Answer]:
    try:
        return [bitstamp.ask(run, "markets/")]
    except SourceError as error:
        if error.status != 404:
            raise
        return [bitstamp.ask(run, "trading-pairs-info/")]  # Obsolete, but the one that we have seen.


def _parse(pulls: Sequence[Pull], _: Window) -> list[Entry]:
    coins = []
    for row in some_rows_of(pulls[0].body, "name", "trading", "description"):
        code, _slash, counter = text(row["name"]).upper().partition("/")
        is_spot = row.get("market_type", "SPOT") == "SPOT"
        if code and counter == "USD" and is_spot and row["trading"] == "Enabled" and code not in CURRENCIES:
            market = text(row.get("market_symbol") or row.get("url_symbol"))
            coins.append(Entry(code, text(row["description"]).partition(" / ")[0], stated(bitstamp_market=market)))
    return coins


COINS = Source("bitstamp", bitstamp.NAME, _request, _parse)
