"""The listed catalogs, kept equal to what the evidence shows."""

from collections.abc import Collection, Sequence
from datetime import datetime

from tickerbook import clock
from tickerbook.core.issues import Issue, reconcile_issues
from tickerbook.core.receipts import Counts
from tickerbook.universe.identity.decide import decide
from tickerbook.universe.identity.delisted import with_delisted
from tickerbook.universe.identity.doubts import Doubt
from tickerbook.universe.identity.evidence import Evidence
from tickerbook.universe.identity.investment_companies import with_funds
from tickerbook.universe.identity.securities import LISTED
from tickerbook.universe.identity.sighted import with_sighted
from tickerbook.universe.members.tables import write_members
from tickerbook.universe.store.delisted import stored_delisted
from tickerbook.universe.store.events import write_events
from tickerbook.universe.store.evidence import date_new_days, load_evidence
from tickerbook.universe.store.notices import raise_notices
from tickerbook.universe.store.securities import after_all_known, write_securities
from tickerbook.universe.table_names import CONSTITUENTS, EQUITIES, LISTED_LOCK, LISTED_TABLES, catalog_table
from tickerbook.warehouse.connection import Connection, lock, scalar

AMBIGUOUS = "ambiguous_identity"


def reconcile(
    conn: Connection, evidence: Evidence, *, tickers: Collection[str] | None = None, known_at: datetime | None = None
) -> dict[str, Counts]:
    """Decide identity and write the difference, counted by table.

    With `tickers`, doubts and index members wait for a whole decision.
    """
    decision = decide(evidence, evidence.tickers() if tickers is None else tickers)
    securities = with_delisted(with_sighted(decision.securities, evidence), stored_delisted(conn, tickers), evidence)
    securities = with_funds(securities, evidence.filings)
    known_at = after_all_known(conn, LISTED, known_at or clock.now())
    date_new_days(conn, known_at)
    written = write_securities(conn, LISTED, securities, tickers=tickers, known_at=known_at)
    counts = {table: Counts() for table in LISTED_TABLES} | {catalog_table(name): n for name, n in written.items()}
    if tickers is None:
        _raise_doubts(conn, decision.doubts)
        if members := write_members(conn):
            counts[CONSTITUENTS] = members
    return counts


def decide_again(conn: Connection, evidence: Evidence | None = None) -> dict[str, Counts]:
    """Eras, members, events and notices at once, after a change of evidence or rules outside the night's run."""
    lock(conn, LISTED_LOCK)
    counts = reconcile(conn, evidence or load_evidence(conn)) | write_events(conn, with_unreported=True)
    raise_notices(conn)
    return counts


def _raise_doubts(conn: Connection, doubts: Sequence[Doubt]) -> None:
    issues = [
        Issue(
            AMBIGUOUS,
            f"{doubt.ticker}:{doubt.day}",
            "warning",
            doubt.question,
            EQUITIES,
            scalar(conn, "SELECT universe.resolve(%s, %s)", [doubt.ticker, doubt.day]),
            " or: ".join(doubt.commands),
            {"ticker": doubt.ticker, "day": doubt.day, "candidates": doubt.candidates, "commands": doubt.commands},
        )
        for doubt in doubts
    ]
    reconcile_issues(conn, AMBIGUOUS, issues, "settled by later evidence or a ruling")
