"""The financials lines of `tickerbook status`."""

from datetime import timedelta

from tickerbook import clock
from tickerbook.core.health import Health, new_york_time, table_health
from tickerbook.financials.rules.figures import Scope, scope_of
from tickerbook.financials.rules.sweeps import ACTIVE_TICKERS, LOAD_LIMITS, statement_tables
from tickerbook.financials.tables import refreshes
from tickerbook.warehouse.connection import Connection

# The check's period, and a day's grace.
CHECKED_WITHIN = timedelta(days=8)
# A full pass at Yahoo's pace takes a day, and may start a day after a ticker fell due.
GRACE = timedelta(days=2)


def health(conn: Connection) -> list[Health]:
    checked = table_health(conn, ACTIVE_TICKERS, clock.now() - CHECKED_WITHIN, "active_tickers_check")
    return [checked, *(_statement_health(conn, scope_of(name, None)) for name in Scope().statements)]


def _statement_health(conn: Connection, scope: Scope) -> Health:
    """Tickers are refreshed one by one, so a statement is fresh when none of them is overdue."""
    (table,) = statement_tables(scope)
    line = table_health(conn, table)
    if line.state in ("never landed", "no source"):
        return line
    backlog = refreshes.backlog(conn, scope, timedelta(days=LOAD_LIMITS.due_after_days), GRACE)
    # A few tickers that the last check found can wait for the next load. A first load is behind until it is half done.
    excused = backlog.just_found if 2 * backlog.never_loaded <= backlog.wanted else 0
    if not (overdue := backlog.old + backlog.never_loaded - excused):
        return line
    oldest = f", the oldest last read {new_york_time(backlog.oldest)}" if backlog.old and backlog.oldest else ""
    advice = "financial_data_etl goes on with them each evening. To do so now: tickerbook load-financials"
    return line.turned_stale(f"{overdue:,} of {backlog.wanted:,} tickers are overdue{oldest}: {advice}")
