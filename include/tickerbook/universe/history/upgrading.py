"""Applying a new release's rules to the evidence that an earlier one stored."""

from tickerbook.universe.identity.evidence import DIRECTORY
from tickerbook.universe.listed.sizes import looks_partial
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.store.evidence import load_evidence, mark_partial
from tickerbook.warehouse.connection import Connection


def rederive(conn: Connection) -> None:
    """An import judges whether each directory is partial, so the days that are stored as whole are judged too."""
    evidence = load_evidence(conn)
    query = "SELECT day FROM universe.observed_days WHERE source = %s AND origin <> 'live' AND NOT is_partial"
    days = [day for (day,) in conn.execute(query, [DIRECTORY]).fetchall()]
    mark_partial(conn, evidence, [day for day in days if looks_partial(evidence.directory.snapshot(day))])
    decide_again(conn, evidence)
