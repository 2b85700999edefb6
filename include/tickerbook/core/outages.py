"""The issue of a source that is asked item by item, and lands batch by batch. It has one id until the data is there."""

from tickerbook.core.asking import Tally
from tickerbook.core.issues import DEGRADED, UNREAD, Issue, end_issues, end_unread_source, open_issues
from tickerbook.core.run import Run
from tickerbook.errors import UnreadError

WHILE_STOPPED = "The stored rows stay, and each run asks for what is missing. If it lasts, see: tickerbook doctor"
WHILE_SOME_FAIL = "The others land. Those that fail are asked for again, ever more seldom: ops.asks has each cause"


def settle_outage(run: Run, table: str, source: str, tally: Tally) -> None:
    """Open or end the source's issue, after a run for all that was missing. Raise `UnreadError` if it was stopped."""
    key, detail = f"{table}:{source}", f"{source}: {tally.trouble}"
    if tally.stopped_by:
        evidence = {"job": run.job, "run_id": run.run_id, "source": source}
        open_issues(run.conn, [Issue(UNREAD, key, "error", detail, table, None, WHILE_STOPPED, evidence)])
        raise UnreadError(f"{table} unread. {detail}")
    if tally.trouble:
        open_issues(run.conn, [Issue(DEGRADED, key, "warning", detail, table, action=WHILE_SOME_FAIL)])
    if tally.left:
        return  # The time was up before the rest could show whether the source has recovered.
    end_unread_source(run.conn, table, source, f"landed by {run.job}")
    if not tally.trouble:
        end_issues(run.conn, DEGRADED, [key], "the source no longer fails")
