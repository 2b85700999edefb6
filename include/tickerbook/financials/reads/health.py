"""The financials lines of `tickerbook status`."""

from datetime import timedelta

from tickerbook.clock import new_york_time
from tickerbook.core.health import Health, Lack, spec_health, table_health
from tickerbook.core.spec import TableSpec
from tickerbook.financials.rules.figures import scope_of
from tickerbook.financials.rules.sweeps import ACTIVE_TICKERS, LOAD_LIMITS, SWITCHED_OFF
from tickerbook.financials.tables import refreshes
from tickerbook.warehouse.connection import Connection, scalar

# A full pass at Yahoo's pace takes a day, and may start a day after a ticker fell due.
GRACE = timedelta(days=2)
# The shares of the tickers that may wait for their first load within that grace, and on which Yahoo may keep failing.
MOST_NEW, MOST_FAILING = 0.25, 0.1


def health(conn: Connection, table: TableSpec) -> list[Health]:
    if table.name != ACTIVE_TICKERS:
        return [_statement_health(conn, table)]
    queued = scalar(conn, "SELECT count(DISTINCT ticker) FROM finance.queue")
    return [spec_health(conn, table).noting(f"{queued:,} tickers are still to be asked" if queued else "")]


def _statement_health(conn: Connection, table: TableSpec) -> Health:
    """Tickers are refreshed one by one, so a statement is fresh when none of them is overdue."""
    line, scope = table_health(conn, table.name), scope_of(table.short_name, None)
    if line.state == "no source" and SWITCHED_OFF in line.left_out.values():
        return line
    backlog = refreshes.backlog(conn, scope, timedelta(days=LOAD_LIMITS.due_after_days), GRACE)
    if line.state in ("never landed", "no source"):
        if backlog.oldest:  # Only runs for named tickers have landed, and those file no time of reading.
            line = Health(table.name, "fresh", read_at=backlog.oldest)
        elif backlog.never_loaded == backlog.just_found:
            return line
    line = line.lacking(
        Lack(backlog.failing, backlog.wanted, "tickers are overdue since Yahoo fails on them", MOST_FAILING)
    )
    # A few tickers that the last check found can wait for the next load.
    new = Lack(backlog.just_found, backlog.wanted, "tickers were just found, and wait for their first load", MOST_NEW)
    excused = 0 if new.is_too_much else new.missing
    if not (overdue := backlog.old + backlog.never_loaded - excused):
        return line.lacking(new)
    oldest = f", the oldest last read {new_york_time(backlog.oldest)}" if backlog.old and backlog.oldest else ""
    return line.turned_stale(
        f"{overdue:,} of {backlog.wanted:,} tickers are overdue{oldest}. To load them now: tickerbook load-financials"
    )
