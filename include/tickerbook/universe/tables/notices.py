"""The `new_listing`, `rename` and `delisting` issues, which downstream jobs work from."""

from tickerbook.universe.rules.calendar import DAY
from tickerbook.universe.rules.events import Held, Market
from tickerbook.universe.rules.evidence import DIRECTORY, EventLine
from tickerbook.universe.rules.securities import Era
from tickerbook.universe.tables.names import catalog_table
from tickerbook.warehouse.connection import Connection
from tickerbook.warehouse.issues import Issue, close_issues, open_issues

ISSUE_KINDS = {"listing": "new_listing", "symbol_change": "rename", "delisting": "delisting"}
# By how a day's directory came to us. A first build, or history joined on later, is news to nobody.
RAISED_FOR = {"live": {"listing", "symbol_change", "delisting"}, "imported": {"symbol_change", "delisting"}}


def raise_notices(conn: Connection, market: Market) -> int:
    """Raise each once for its era, and close those that later evidence has disproved. Return how many are new."""
    origins: dict[object, str] = dict(
        conn.execute("SELECT day, origin FROM universe.observed_days WHERE source = %s", [DIRECTORY]).fetchall()
    )
    due = {}
    for line, held in market.observed_events():
        seen = held.era.first_missed if line.kind == "delisting" else held.era.first_seen
        if line.kind in RAISED_FOR.get(origins.get(seen, ""), ()):
            issue = _issue(line, held, f"{held.era.ticker}:{seen}")
            due[issue.kind, issue.key] = issue
    query = "SELECT kind, key, closed_at IS NULL, security_id, detail FROM ops.issues WHERE kind = ANY(%s)"
    raised = {(kind, key): state for kind, key, *state in conn.execute(query, [list(ISSUE_KINDS.values())])}
    still_open = {name: said for name, (is_open, *said) in raised.items() if is_open}
    new = [issue for name, issue in due.items() if name not in raised]
    revised = [due[name] for name, said in still_open.items() if name in due and said != _said(due[name])]
    open_issues(conn, [*new, *revised])
    for kind in ISSUE_KINDS.values():
        disproved = [key for open_kind, key in still_open.keys() - due.keys() if open_kind == kind]
        close_issues(conn, kind, disproved, "disproved by later evidence or a ruling")
    return len(new)


def _said(issue: Issue) -> list[object]:
    return [issue.security_id, issue.detail]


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
