"""The listed catalogs, kept equal to what the evidence shows."""

from collections.abc import Collection, Sequence
from datetime import datetime

from tickerbook import clock
from tickerbook.jobs.landing import Counts
from tickerbook.universe.rules.evidence import Evidence
from tickerbook.universe.rules.former import with_former
from tickerbook.universe.rules.identity.decide import decide
from tickerbook.universe.rules.identity.doubts import Doubt
from tickerbook.universe.rules.securities import LISTED
from tickerbook.universe.tables.evidence import date_new_days
from tickerbook.universe.tables.former import stored_formers
from tickerbook.universe.tables.members import write_members
from tickerbook.universe.tables.names import CONSTITUENTS, EQUITIES, LISTED_TABLES, catalog_table
from tickerbook.universe.tables.securities import after_all_known, write_securities
from tickerbook.warehouse.connection import Connection, scalar
from tickerbook.warehouse.issues import Issue, close_issues, open_issues

AMBIGUOUS = "ambiguous_identity"


def reconcile(
    conn: Connection, evidence: Evidence, *, tickers: Collection[str] | None = None, known_at: datetime | None = None
) -> dict[str, Counts]:
    """Decide identity and write the difference, counted by table.

    With `tickers`, doubts and index members wait for a whole decision.
    """
    decision = decide(evidence, evidence.tickers() if tickers is None else tickers)
    securities = with_former(decision.securities, stored_formers(conn, tickers), evidence)
    known_at = after_all_known(conn, LISTED, known_at or clock.now())
    date_new_days(conn, known_at)
    written = write_securities(conn, LISTED, securities, tickers=tickers, known_at=known_at)
    counts = {table: Counts() for table in LISTED_TABLES} | {catalog_table(name): n for name, n in written.items()}
    if tickers is None:
        _raise_doubts(conn, decision.doubts)
        if (members := write_members(conn)) != Counts():
            counts[CONSTITUENTS] = members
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
    rows = conn.execute(
        "SELECT key, closed_at IS NULL, resolution FROM ops.issues WHERE kind = %s", [AMBIGUOUS]
    ).fetchall()
    settled = "settled by later evidence or a ruling"
    # A doubt comes back when its ruling is undone, but not after an operator has closed it.
    dismissed = {key for key, is_open, resolution in rows if not is_open and resolution != settled}
    open_issues(conn, [issue for issue in issues if issue.key not in dismissed])
    close_issues(conn, AMBIGUOUS, list({key for key, _, _ in rows} - {issue.key for issue in issues}), settled)
