"""FMP's indices, commodities and coins."""

import re
from collections.abc import Sequence

from tickerbook.core.source import Source, Window
from tickerbook.universe.catalogs.entries import Entry
from tickerbook.universe.fields import VendorRow, day, number, some_rows_of, stated, text
from tickerbook.vendors import fmp
from tickerbook.warehouse.pulls import Pull

# The list is worldwide and names no country, and foreign indices are quoted in dollars too.
US_FEEDS = frozenset({"SNP", "DJI", "WCB", "CXI", "ICEF", "NASDAQ", "NYSE", "AMEX", "CBOE"})
_FOREIGN = re.compile(
    r"""\b(global|world|international|ex-u\.?s|eafe|emerging\smarkets?|europe|asia|pacific|latin\samerica|africa
         |australia|brazil|canada|china|france|germany|india|israel|italy|japan|korea|mexico|spain|taiwan|uk)\b""",
    re.IGNORECASE | re.VERBOSE,
)


def _rows(pulls: Sequence[Pull], *fields: str) -> list[VendorRow]:
    return [row for row in some_rows_of(fmp.in_plan(pulls[0].body), "symbol", "name", *fields) if text(row["symbol"])]


def _parse_indices(pulls: Sequence[Pull], _: Window) -> list[Entry]:
    return [
        Entry(text(row["symbol"]), text(row["name"]), {"feed": text(row["exchange"]), "currency": "USD"})
        for row in _rows(pulls, "exchange", "currency")
        if row["currency"] == "USD" and text(row["exchange"]) in US_FEEDS and not _FOREIGN.search(text(row["name"]))
    ]


def _parse_commodities(pulls: Sequence[Pull], _: Window) -> list[Entry]:
    return [
        Entry(
            text(row["symbol"]),
            text(row["name"]),
            stated(currency=text(row.get("currency")), trade_month=text(row.get("tradeMonth"))),
        )
        for row in _rows(pulls)
    ]


def coin_code(symbol: str) -> str:
    """A symbol is the code and `USD`, but for a few that are the code alone."""
    return symbol.upper().removesuffix("USD") or symbol.upper()


def _parse_coins(pulls: Sequence[Pull], _: Window) -> list[Entry]:
    return [
        Entry(
            coin_code(text(row["symbol"])),
            text(row["name"]).removesuffix(" USD"),
            stated(
                fmp_symbol=text(row["symbol"]),
                ico_date=day(row.get("icoDate")),
                total_supply=number(row.get("totalSupply")),
            ),
        )
        for row in _rows(pulls)
    ]


INDICES = Source("fmp_indices", fmp.NAME, lambda run, _: [fmp.ask(run, "index-list")], _parse_indices)
COMMODITIES = Source("fmp_commodities", fmp.NAME, lambda run, _: [fmp.ask(run, "commodities-list")], _parse_commodities)
COINS = Source("fmp_coins", fmp.NAME, lambda run, _: [fmp.ask(run, "cryptocurrency-list")], _parse_coins)
