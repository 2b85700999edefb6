"""The listed catalogs, kept equal to what the evidence shows."""

from collections.abc import Collection, Sequence
from datetime import date, datetime

from tickerbook import clock
from tickerbook.core.issues import Issue, reconcile_issues
from tickerbook.core.receipts import RowCounts
from tickerbook.universe.identity.decide import Decision, decide
from tickerbook.universe.identity.delisted import DelistedListing, with_delisted
from tickerbook.universe.identity.doubts import IdentityDoubt
from tickerbook.universe.identity.evidence import Evidence
from tickerbook.universe.identity.horizon import find_horizon
from tickerbook.universe.identity.investment_companies import with_funds
from tickerbook.universe.identity.neighbours import all_ties, ties_of
from tickerbook.universe.identity.securities import LISTED
from tickerbook.universe.identity.sighted import with_sighted
from tickerbook.universe.members.tables import write_members
from tickerbook.universe.store.delisted import stored_delisted
from tickerbook.universe.store.events import write_due_events
from tickerbook.universe.store.evidence import add_chains, add_filings_and_members, date_new_days, load_evidence
from tickerbook.universe.store.last_decision import (
    SharedInputs,
    dated_after,
    forget_decision,
    last_shared_inputs,
    present_shared_inputs,
    record_decision,
    take_changed,
)
from tickerbook.universe.store.notices import is_of_any, raise_due_notices
from tickerbook.universe.store.securities import after_all_known, write_securities
from tickerbook.universe.store.ticker_keys import add_ties, ties_of_ids, with_neighbours
from tickerbook.universe.table_names import CONSTITUENTS, EQUITIES, LISTED_LOCK, LISTED_TABLES, catalog_table
from tickerbook.warehouse.connection import Connection, lock, scalar

AMBIGUOUS = "ambiguous_identity"


def reconcile(conn: Connection, evidence: Evidence, *, known_at: datetime | None = None) -> dict[str, RowCounts]:
    """Decide all identities and write the difference, counted by table."""
    decision, delisted = decide(evidence, evidence.tickers()), stored_delisted(conn)
    counts = _write_eras(conn, decision, delisted, evidence, None, known_at)
    _raise_doubts(conn, decision.doubts, None)
    add_ties(conn, [*all_ties(evidence, delisted), *decision.ties, *ties_of_ids(conn)])
    take_changed(conn)
    record_decision(conn, present_shared_inputs(conn, evidence, delisted), None)
    return counts | _write_members(conn)


def reconcile_news(conn: Connection, observed: Evidence) -> dict[str, RowCounts]:
    """The result of `reconcile`, by deciding only the tickers that the news since the last decision can reach."""
    evidence, delisted = add_filings_and_members(conn, observed), stored_delisted(conn)
    shared_inputs = present_shared_inputs(conn, evidence, delisted)
    group = _reached_by_news(conn, evidence, shared_inputs)
    if group is None:
        return reconcile(conn, add_chains(conn, evidence))
    group, decision = _decide_group(conn, evidence, group)
    counts = _write_eras(conn, decision, [row for row in delisted if row.ticker in group], evidence, group, None)
    _raise_doubts(conn, decision.doubts, group)
    record_decision(conn, shared_inputs, group)
    return counts | _write_members(conn)


def reconcile_eras(
    conn: Connection, evidence: Evidence, tickers: Collection[str], known_at: datetime
) -> dict[str, RowCounts]:
    """For one day of an import. Doubts and index members wait for the whole decision at its end."""
    decision = decide(evidence, tickers)
    forget_decision(conn)
    return _write_eras(conn, decision, stored_delisted(conn, tickers), evidence, tickers, known_at)


def decide_again(conn: Connection, evidence: Evidence | None = None) -> dict[str, RowCounts]:
    """Eras, members, events and notices at once, after a change of evidence or rules outside the night's run."""
    lock(conn, LISTED_LOCK)
    counts = reconcile(conn, evidence or load_evidence(conn)) | write_due_events(conn)
    raise_due_notices(conn)
    return counts


def _reached_by_news(conn: Connection, evidence: Evidence, shared_inputs: SharedInputs) -> set[str] | None:
    """The tickers with news and all their neighbours, or None where the news can reach any."""
    last = last_shared_inputs(conn)
    if last is None or last.digest != shared_inputs.digest:
        return None
    horizon = find_horizon(last.observed_days, shared_inputs.observed_days)
    if horizon is None:
        return None
    changed = take_changed(conn)
    add_ties(conn, ties_of(evidence, changed))
    if horizon < date.max:
        changed |= dated_after(conn, horizon)
        changed |= {ruling.ticker for ruling in evidence.rulings if ruling.day > horizon}
    return with_neighbours(conn, changed)


def _decide_group(conn: Connection, evidence: Evidence, group: set[str]) -> tuple[set[str], Decision]:
    """The group grows where a rule asks about a ticker outside it, as one does about MET when class A becomes META."""
    decision = decide(add_chains(conn, evidence, group), evidence.tickers() & group)
    add_ties(conn, decision.ties)
    outside = with_neighbours(conn, {tie.ticker for tie in decision.ties}) - group
    return _decide_group(conn, evidence, group | outside) if outside else (group, decision)


def _write_eras(
    conn: Connection,
    decision: Decision,
    delisted: Sequence[DelistedListing],
    evidence: Evidence,
    tickers: Collection[str] | None,
    known_at: datetime | None,
) -> dict[str, RowCounts]:
    securities = with_delisted(with_sighted(decision.securities, evidence), delisted, evidence)
    securities = with_funds(securities, evidence.filings)
    known_at = after_all_known(conn, LISTED, known_at or clock.now())
    date_new_days(conn, known_at)
    written = write_securities(conn, LISTED, securities, tickers=tickers, known_at=known_at)
    return {table: RowCounts() for table in LISTED_TABLES} | {catalog_table(name): n for name, n in written.items()}


def _write_members(conn: Connection) -> dict[str, RowCounts]:
    counts = write_members(conn)
    return {CONSTITUENTS: counts} if counts else {}


def _raise_doubts(conn: Connection, doubts: Sequence[IdentityDoubt], tickers: Collection[str] | None) -> None:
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
    reconcile_issues(conn, AMBIGUOUS, issues, "settled by later evidence or a ruling", is_of_any(tickers))
