"""The universe on a day."""

from datetime import date

from tickerbook import clock
from tickerbook.choices import one_of
from tickerbook.errors import TickerbookError
from tickerbook.universe.identity.names import KINDS
from tickerbook.universe.reads.coverage import last_observed, require_observed
from tickerbook.universe.table_names import OTHER_CATALOGS
from tickerbook.warehouse.connection import Connection, Noted, execute_noted, scalar

LISTED_CATALOGS = ("equity", "etf")
_COLUMNS = """security_id, ticker, name, catalog, kind, exchange, valid_from, valid_to, cik, figi, isin, cusip,
              is_spac, is_when_issued, end_basis"""
_OF_ISSUER = "issuer, sector, yahoo_ticker, is_main_class"
_OPERATING = "kind IN ('common', 'adr') AND NOT is_spac AND NOT is_when_issued"


def listed(
    conn: Connection,
    day: date | None,
    catalog: str | None = None,
    kind: str | None = None,
    exchange: str | None = None,
    *,
    operating: bool = False,
) -> Noted:
    """With that day's names, kinds, exchanges and identifiers. Without a catalog, equities and ETFs.

    Without a day they are as last observed, and the `day` column says when that was.
    """
    catalog = catalog and one_of("catalog", catalog, (*LISTED_CATALOGS, *OTHER_CATALOGS))
    day = day or (last_observed(conn) if is_of_directory(catalog) else None) or clock.today()
    eras = "universe.listed_on(%(day)s)"
    if catalog in OTHER_CATALOGS:
        start = scalar(conn, "SELECT min(valid_from) FROM universe.eras WHERE catalog = %s", [catalog])
        if start is None or day < start:
            coverage = f"which starts on {start}" if start else "which is empty"
            raise TickerbookError(f"{day} is before the {catalog} catalog's coverage, {coverage}.")
        eras = "(SELECT * FROM universe.eras WHERE valid_from <= %(day)s AND (%(day)s < valid_to OR is_active)) e"
    else:
        kind = kind and one_of("kind", kind, KINDS)
        require_observed(conn, day)
    if operating and (catalog not in (None, "equity") or kind not in (None, "common", "adr")):
        raise TickerbookError("Operating companies' stock is in the equity catalog, and of kind common or adr.")
    if exchange:
        exchanges = scalar(conn, "SELECT array_agg(DISTINCT exchange) FROM universe.era_details WHERE exchange <> ''")
        exchange = one_of("exchange", exchange, exchanges or [exchange])
    cursor, notes = execute_noted(
        conn,
        f"""SELECT {_COLUMNS}, %(day)s AS day, {_OF_ISSUER} FROM {eras}
            LEFT JOIN (SELECT security_id, {_OF_ISSUER} FROM universe.issuers_on(%(day)s)) i USING (security_id)
            WHERE catalog = coalesce(%(catalog)s, catalog) AND kind = coalesce(%(kind)s, kind)
              AND (NOT %(operating)s OR {_OPERATING})
              AND (%(exchange)s::text IS NULL OR exchange = %(exchange)s) ORDER BY ticker COLLATE "C" """,
        {"day": day, "catalog": catalog, "kind": kind, "exchange": exchange, "operating": operating},
    )
    if exchange and any("has no exchanges" in note for note in notes):
        raise TickerbookError(f"No directory covers {day}, and sightings name no exchange. Leave the exchange out.")
    has_etfs = catalog != "equity" and not operating and kind in (None, "fund", "note") and exchange != "NASDAQ"
    return Noted(cursor, [note for note in notes if has_etfs or "is partial" not in note])


def is_of_directory(catalog: str | None) -> bool:
    """Whether a catalog, as a user typed it, is made from Nasdaq's directory."""
    return (catalog or "").strip().lower() not in OTHER_CATALOGS
