"""Notices: the `new_listing`, `rename` and `delisting` issues, which downstream jobs work from."""

from collections.abc import Callable, Collection
from datetime import date

from tickerbook.core.issues import Issue, reconcile_issues
from tickerbook.trading_days import DAY
from tickerbook.universe.identity.events import Held
from tickerbook.universe.identity.evidence import DIRECTORY, LONGEST_LAG, EventLine
from tickerbook.universe.identity.securities import Era
from tickerbook.universe.store.events import stored_listed_eras
from tickerbook.universe.store.last_decision import take_due
from tickerbook.universe.table_names import catalog_table
from tickerbook.warehouse.connection import Connection

ISSUE_KINDS = {"listing": "new_listing", "symbol_change": "rename", "delisting": "delisting"}
# The kinds of event that raise a notice, by how the directory that showed them came to us. The very first directory,
# and older days that are added later, raise none.
RAISED_FOR = {"live": {"listing", "symbol_change", "delisting"}, "imported": {"symbol_change", "delisting"}}
DISPROVED = "disproved by later evidence or a ruling"


def raise_due_notices(conn: Connection) -> int:
    """Open a notice for each event that we saw, and close those that later evidence has disproved.

    Only the tickers that were decided since the last call are looked at. Return how many notices are new.
    """
    tickers = take_due(conn, "notices")
    query = "SELECT day, origin FROM universe.observed_days WHERE source = %s"
    origins: dict[date, str] = dict(conn.execute(query, [DIRECTORY]).fetchall())
    due: dict[tuple[str, str], Issue] = {}
    for line, held in stored_listed_eras(conn, tickers).observed_events:
        # The day of the directory that showed the event. It is None where only the fails-to-deliver files did.
        seen_on = held.era.first_missed if line.kind == "delisting" else held.era.first_seen
        if seen_on is None or _is_old_news(line, held.era, seen_on):
            continue
        if line.kind in RAISED_FOR.get(origins.get(seen_on, ""), ()):
            issue = _issue(line, held, key=f"{held.era.ticker}:{seen_on}")
            due[issue.kind, issue.key] = issue
    new_count = 0
    for kind in ISSUE_KINDS.values():
        of_kind = [issue for issue in due.values() if issue.kind == kind]
        new_count += reconcile_issues(conn, kind, of_kind, DISPROVED, is_of_any(tickers))
    return new_count


def _is_old_news(line: EventLine, era: Era, seen_on: date) -> bool:
    """Whether the fails-to-deliver files date an event months before the directory that showed it."""
    return "sighted" in (era.date_basis, era.end_basis) and line.event_date + LONGEST_LAG < seen_on


def is_of_any(tickers: Collection[str] | None) -> Callable[[str], bool]:
    """A test of whether an issue's key, such as `META:2022-06-09`, names one of the tickers. None stands for all."""
    return lambda key: tickers is None or key.rpartition(":")[0] in tickers


def _issue(line: EventLine, held: Held, key: str) -> Issue:
    """The notice of an event. That of a new listing asks downstream jobs to build the security's history."""
    return Issue(
        ISSUE_KINDS[line.kind],
        key,
        "info",
        f"{line.ticker} {_what_happened(line, held.era)}: {line.name}",
        catalog_table(held.era.catalog),
        held.security_id,
        "build_history" if line.kind == "listing" else None,
        {"ticker": held.era.ticker, "day": line.event_date, "evidence": held.era.evidence},
    )


def _what_happened(line: EventLine, era: Era) -> str:
    """An event in words, such as "became META on 2022-06-09". It says "by" for an arrival after days that we missed."""
    if line.kind == "delisting":
        if era.end_basis == "unseen_in_gap" and era.valid_to:
            return f"was last seen on {era.valid_to - DAY} and gone by {line.event_date}. Its end was not seen"
        return f"was delisted on {line.event_date}"
    what = "was listed" if line.kind == "listing" else f"became {line.new_ticker}"
    preposition = "by" if era.date_basis == "seen_after_gap" else "on"
    return f"{what} {preposition} {line.event_date}"
