"""Applying a newer release's rules to the evidence that an older one stored."""

from tickerbook.universe.tables.events import record_untold, stored_market, write_events
from tickerbook.universe.tables.evidence import last_observed_day, load_evidence
from tickerbook.universe.tables.listed import reconcile
from tickerbook.universe.tables.names import LISTED_LOCK
from tickerbook.universe.tables.notices import raise_notices
from tickerbook.warehouse.connection import Connection, lock


def decide_again(conn: Connection) -> None:
    """Runs in the upgrade's transaction. It asks no vendor, so it files no receipt and makes no table fresher."""
    if last_observed_day(conn) is None:
        return
    lock(conn, LISTED_LOCK)
    reconcile(conn, load_evidence(conn))
    market = stored_market(conn)
    record_untold(conn, market)
    write_events(conn, market)
    raise_notices(conn, market)
