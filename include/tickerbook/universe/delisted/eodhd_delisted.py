"""EODHD's list of delisted US securities. It gives no dates."""

import re
from collections.abc import Sequence

from tickerbook.core.source import Source, Window
from tickerbook.universe.catalogs.eodhd_lists import request_symbols, symbol_rows
from tickerbook.universe.fields import identifier, text
from tickerbook.universe.identity.delisted import DelistedListing
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.vendors import eodhd
from tickerbook.warehouse.pulls import Pull

EXCHANGES = {
    **{"NASDAQ": "NASDAQ", "NYSE": "NYSE", "NYSE ARCA": "NYSE Arca", "BATS": "Cboe BZX"},
    **dict.fromkeys(("NYSE MKT", "AMEX"), "NYSE American"),
}
ETF_TYPES = frozenset({"ETF", "ETC"})
STOCK_TYPES = frozenset({"Common Stock", "Preferred Stock", "Unit", "Warrant", "Notes"})
_REUSED = re.compile(r"(_old)(old)*\d*$", re.IGNORECASE)
_TEST_SYMBOL = re.compile(r"[A-Z]TEST\b|Z[A-Z]ZZT$|Z(VV|XIET|IEXT|EXIT|BZX|TST|VZZC|XYZ)\b")


def _parse_delisted(pulls: Sequence[Pull], _: Window) -> list[DelistedListing]:
    listings = []
    for row in symbol_rows(pulls, "Exchange", "Type"):
        code, exchange, type_ = text(row["Code"]), EXCHANGES.get(text(row["Exchange"])), text(row["Type"])
        symbol = _REUSED.sub("", code)
        if exchange and symbol and type_ in ETF_TYPES | STOCK_TYPES and not _TEST_SYMBOL.match(symbol):
            listing = (to_directory(symbol, "eodhd"), text(row["Name"]), exchange, type_ in ETF_TYPES)
            isin = identifier("isin", row.get("Isin"))
            listings.append(DelistedListing("eodhd_delisted", f"{code}.US", *listing, isin, is_reused=symbol != code))
    return listings


DELISTED = Source("eodhd_delisted", eodhd.NAME, request_symbols("US", delisted=1), _parse_delisted)
