"""An answer with other accounts than the stored ones: held at first, believed when repeated, and undone if wrong."""

import shlex
from collections.abc import Collection
from datetime import date, timedelta

from tickerbook.core.issues import HELD, Issue, end_issues, open_issues
from tickerbook.financials.rules.likeness import first_day_covered, why_unlike
from tickerbook.financials.sources.timeseries import parse_archived
from tickerbook.financials.tables.fetches import Fetch, Owner, figures_in, settle_withdrawals, stored_fetches
from tickerbook.financials.tables.undecided import Undecided, held_pull
from tickerbook.universe.reads.holders import was_renamed
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection

REPLACED = "replaced_statements"
TABLE = "finance.income_stmt"
# Yahoo changes over to the acquirer's accounts only once the merged company has filed them.
AFTER_A_RENAME = timedelta(days=200)


def hold(conn: Connection, owner: Owner, pull_id: int, why: str) -> Undecided:
    reason = f"the answer looks like another company's: {why}"
    accept = f"tickerbook load-financials --tickers {shlex.quote(owner.ticker)} --accept-implausible"
    action = f"The next run asks again, and believes it if it is repeated. If it is right, as after a merger: {accept}"
    detail, evidence = f"{owner.ticker}: {reason}. It has not landed.", {"pull_id": pull_id}
    open_issues(conn, [Issue(HELD, _key(owner.ticker), "warning", detail, TABLE, owner.security_id, action, evidence)])
    return Undecided(reason, held_pull_id=pull_id)


def release(conn: Connection, tickers: Collection[str]) -> None:
    end_issues(conn, HELD, list(map(_key, tickers)), "a later answer has landed")


def is_believed(conn: Connection, owner: Owner, fetch: Fetch) -> bool:
    """Whether the catalog shows a reverse merger's new name or ticker, or the answer that was held is borne out."""
    if owner.security_id and was_renamed(conn, owner.security_id, fetch.day - AFTER_A_RENAME):
        return True
    held = held_pull(conn, fetch.ticker)
    if held is None or pulls.any_retracted(conn, [held]):
        return False
    return not why_unlike(fetch.figures, parse_archived(pulls.load(conn, held).body, fetch.ticker))


def first_period_replaced(conn: Connection, owner: Owner, fetch: Fetch) -> date:
    """Older periods stay, as the history of the same security. A lone first answer may have been the wrong one."""
    earlier = [each for each in stored_fetches(conn, owner) if each.pull_id and not each.is_retracted]
    return first_day_covered(fetch.figures) if len(earlier) > 1 else date.min


def report_replaced(conn: Connection, owner: Owner, pull_id: int, why: str, *, is_vouched_for: bool) -> None:
    if not is_vouched_for:
        detail = f"{owner.ticker} has other accounts than before, as after a reverse merger: {why}."
        action = f"If that is right, close this. If not: tickerbook retract {pull_id} --note WHY"
        open_issues(conn, [Issue(REPLACED, str(pull_id), "warning", detail, TABLE, owner.security_id, action)])


def undo_last(conn: Connection, owner: Owner, fetch: Fetch, pull_id: int) -> bool:
    """Where an answer is back to the accounts before the last replacement, retract that and all that built on it."""
    standing = [each for each in stored_fetches(conn, owner) if each.pull_id and not each.is_retracted]
    if not (replacing := [place for place, each in enumerate(standing) if each.replaces_from]):
        return False
    before = figures_in(conn, standing[max(replacing[:-1], default=0) : replacing[-1]])
    if not before.keys() & fetch.figures.keys() or why_unlike(fetch.figures, before):
        return False
    wrong = [each.pull_id for each in standing[replacing[-1] :] if each.pull_id]
    pulls.mark_retracted(conn, wrong, f"pull {pull_id} is back to the accounts before it", by="tickerbook")
    settle_withdrawals(conn, owner)
    end_issues(conn, REPLACED, list(map(str, wrong)), "a later answer undid it")
    return True


def _key(ticker: str) -> str:
    return f"yahoo:{ticker}"
