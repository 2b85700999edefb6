"""The issue of a source that is asked item by item, and lands batch by batch. It has one id until the data is there."""

from tickerbook.core.asking import Tally
from tickerbook.core.issues import DEGRADED, UNREAD, Issue, end_issues, end_unread_source, open_issues
from tickerbook.core.run import Run
from tickerbook.errors import UnreadError

WHILE_STOPPED = "The stored rows stay, and each run asks for what is missing. If it lasts, see: tickerbook doctor"
WHILE_SOME_FAIL = "The others land. Those that fail are asked for again, ever more seldom: ops.asks has each cause"


def settle_outage(run: Run, table: str, source: str, tally: Tally, *, is_required: bool = True) -> None:
    """Open or end the source's issue, after a run for all that was missing.

    Where a source that the table is made from was stopped, the table is unread, and this raises `UnreadError`.
    """
    key, detail = f"{table}:{source}", f"{source}: {tally.trouble}"
    if tally.stopped_by and is_required:
        evidence = {"job": run.job, "run_id": run.run_id, "source": source}
        open_issues(run.conn, [Issue(UNREAD, key, "error", detail, table, None, WHILE_STOPPED, evidence)])
        raise UnreadError(f"{table} unread. {detail}")
    if tally.trouble:
        action = WHILE_STOPPED if tally.stopped_by else WHILE_SOME_FAIL
        open_issues(run.conn, [Issue(DEGRADED, key, "warning", detail, table, action=action)])
    if tally.left and not tally.stopped_by:
        return  # The time was up before the rest could show whether the source has recovered.
    end_unread_source(run.conn, table, source, f"landed by {run.job}")
    if not tally.trouble:
        end_issues(run.conn, DEGRADED, [key], "the source no longer fails")


def end_outage(run: Run, table: str, source: str) -> None:
    """The source is switched off, or has lost its key, so nothing waits for it."""
    end_unread_source(run.conn, table, source, "the source is left out")
    end_issues(run.conn, DEGRADED, [f"{table}:{source}"], "the source is left out")
