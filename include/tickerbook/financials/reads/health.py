"""The financials lines of `tickerbook status`."""

from datetime import timedelta

from tickerbook.clock import new_york_time
from tickerbook.core.health import Health, spec_health, table_health
from tickerbook.core.spec import TableSpec
from tickerbook.financials.rules.figures import scope_of
from tickerbook.financials.rules.sweeps import ACTIVE_TICKERS, LOAD_LIMITS
from tickerbook.financials.tables import refreshes
from tickerbook.warehouse.connection import Connection, scalar

# A full pass at Yahoo's pace takes a day, and may start a day after a ticker fell due.
GRACE = timedelta(days=2)


def health(conn: Connection, table: TableSpec) -> list[Health]:
    if table.name != ACTIVE_TICKERS:
        return [_statement_health(conn, table)]
    queued = scalar(conn, "SELECT count(DISTINCT ticker) FROM finance.queue")
    return [spec_health(conn, table).noting(f"{queued:,} tickers are still to be asked" if queued else "")]


def _statement_health(conn: Connection, table: TableSpec) -> Health:
    """Tickers are refreshed one by one, so a statement is fresh when none of them is overdue."""
    line, scope = table_health(conn, table.name), scope_of(table.short_name, None)
    if line.state in ("never landed", "no source"):
        return line
    backlog = refreshes.backlog(conn, scope, timedelta(days=LOAD_LIMITS.due_after_days), GRACE)
    # A few tickers that the last check found can wait for the next load. A first load is behind until it is half done.
    excused = backlog.just_found if 2 * backlog.never_loaded <= backlog.wanted else 0
    if not (overdue := backlog.old + backlog.never_loaded - excused):
        return line
    oldest = f", the oldest last read {new_york_time(backlog.oldest)}" if backlog.old and backlog.oldest else ""
    advice = f"{table.job} goes on with them each evening. To do so now: tickerbook load-financials"
    return line.turned_stale(f"{overdue:,} of {backlog.wanted:,} tickers are overdue{oldest}: {advice}")
