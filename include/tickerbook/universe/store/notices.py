"""The `new_listing`, `rename` and `delisting` issues, which downstream jobs work from."""

from collections.abc import Callable, Collection
from datetime import date

from tickerbook.core.issues import Issue, reconcile_issues
from tickerbook.trading_days import DAY
from tickerbook.universe.identity.events import Held
from tickerbook.universe.identity.evidence import DIRECTORY, PAIRING, EventLine
from tickerbook.universe.identity.securities import Era
from tickerbook.universe.store.events import stored_listed_eras
from tickerbook.universe.store.last_decision import take_due
from tickerbook.universe.table_names import catalog_table
from tickerbook.warehouse.connection import Connection

ISSUE_KINDS = {"listing": "new_listing", "symbol_change": "rename", "delisting": "delisting"}
# By how a day's directory came to us. A first build, or history joined on later, is news to nobody.
RAISED_FOR = {"live": {"listing", "symbol_change", "delisting"}, "imported": {"symbol_change", "delisting"}}
DISPROVED = "disproved by later evidence or a ruling"


def raise_due_notices(conn: Connection) -> int:
    """Raise each once for its era, and close those that later evidence has disproved. Return how many are new.

    Only the tickers that were decided since the last call can have any.
    """
    tickers = take_due(conn, "notices")
    origins: dict[object, str] = dict(
        conn.execute("SELECT day, origin FROM universe.observed_days WHERE source = %s", [DIRECTORY]).fetchall()
    )
    due = {}
    for line, held in stored_listed_eras(conn, tickers).observed_events:
        seen = held.era.first_missed if line.kind == "delisting" else held.era.first_seen
        is_history = "sighted" in (held.era.date_basis, held.era.end_basis) and line.event_date + PAIRING < (
            seen or date.max
        )
        if line.kind in RAISED_FOR.get(origins.get(seen, ""), ()) and not is_history:
            issue = _issue(line, held, f"{held.era.ticker}:{seen}")
            due[issue.kind, issue.key] = issue
    return sum(
        reconcile_issues(
            conn, kind, (issue for issue in due.values() if issue.kind == kind), DISPROVED, is_of_any(tickers)
        )
        for kind in ISSUE_KINDS.values()
    )


def is_of_any(tickers: Collection[str] | None) -> Callable[[str], bool]:
    """Tells whether an issue's key, such as `FB:2022-06-09`, is of one of the tickers. None stands for all."""
    return lambda key: tickers is None or key.rpartition(":")[0] in tickers


def _issue(line: EventLine, held: Held, key: str) -> Issue:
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
    if line.kind == "delisting" and era.end_basis == "unseen_in_gap" and era.valid_to:
        return f"was last seen on {era.valid_to - DAY} and gone by {line.event_date}. Its end was not seen"
    what = {"listing": "was listed", "delisting": "was delisted", "symbol_change": f"became {line.new_ticker}"}
    is_late = line.kind != "delisting" and era.date_basis == "seen_after_gap"
    return f"{what[line.kind]} {'by' if is_late else 'on'} {line.event_date}"
