"""The universe's public tables, as receipts, issues and Assets name them."""

from tickerbook.universe.identity.evidence import EventKind

EQUITIES, ETFS = "universe.equity_universe", "universe.etf_universe"
LISTED_TABLES = (ETFS, EQUITIES)
EVENT_TABLES: dict[EventKind, str] = {
    "symbol_change": "universe.symbol_changes",
    "listing": "universe.listings",
    "delisting": "universe.delistings",
}
CONSTITUENTS = "universe.constituents"
COVERAGE, INDEX_COVERAGE = "universe.coverage", "universe.index_coverage"
ISSUERS, CUSIPS, EXITS = "universe.issuers", "universe.cusips", "universe.exits"
DELISTED_TABLES = {"equity": "universe.equity_delisted", "etf": "universe.etf_delisted"}
OTHER_CATALOGS = ("index", "crypto", "commodity")

# Every landing that reads or writes listed eras holds this lock.
LISTED_LOCK = "universe.listed"


def catalog_table(catalog: str) -> str:
    return f"universe.{catalog}_universe"
