"""Applying a newer release's rules to the evidence that an older one stored."""

from tickerbook.universe.listed.tables import reconcile
from tickerbook.universe.store.events import record_unreported, stored_listed_eras, write_events
from tickerbook.universe.store.evidence import last_observed_day, load_evidence
from tickerbook.universe.store.notices import raise_notices
from tickerbook.universe.table_names import LISTED_LOCK
from tickerbook.warehouse.connection import Connection, lock


def decide_again(conn: Connection) -> None:
    """Runs in the upgrade's transaction. It asks no vendor, so it files no receipt and makes no table fresher."""
    if last_observed_day(conn) is None:
        return
    lock(conn, LISTED_LOCK)
    reconcile(conn, load_evidence(conn))
    listed_eras = stored_listed_eras(conn)
    record_unreported(conn, listed_eras)
    write_events(conn, listed_eras)
    raise_notices(conn, listed_eras)
