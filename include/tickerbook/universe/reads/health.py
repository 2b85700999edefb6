"""The universe's lines of `tickerbook status`."""

from datetime import datetime, timedelta

from tickerbook import clock
from tickerbook.core.health import FAILING, Health, table_health
from tickerbook.core.receipts import has_landed
from tickerbook.core.schedule import latest_evening
from tickerbook.universe.reads.coverage import last_observed
from tickerbook.universe.tables.names import (
    CONSTITUENTS,
    DELISTED_TABLES,
    ETFS,
    EVENT_TABLES,
    LISTED_TABLES,
    OTHER_CATALOGS,
    catalog_table,
)
from tickerbook.warehouse.connection import Connection

# An evening's run has until the repair window has passed.
GRACE = timedelta(hours=12)
# A long weekend with a holiday. Beyond it, Nasdaq is serving an old file.
OLDEST_DIRECTORY = timedelta(days=5)


def health(conn: Connection) -> list[Health]:
    due = latest_evening(clock.now() - GRACE)
    daily = latest_evening(clock.now() - GRACE, weekdays_only=False)
    delisted = (table_health(conn, table) for table in DELISTED_TABLES.values())
    lines = [
        *(_listed_health(conn, table, due) for table in LISTED_TABLES),
        *(table_health(conn, catalog_table(name), daily, "universe_update") for name in OTHER_CATALOGS),
        *(table_health(conn, table, due, "universe_changes_update") for table in EVENT_TABLES.values()),
        _constituents_health(conn, due),
        *(line for line in delisted if line.state != "never landed"),  # Their build is optional.
    ]
    return [line.noting(*_backlog(conn, line.name), *_refusals(conn, line.name)) for line in lines]


def needs_repair(conn: Connection, table: str) -> bool:
    """Whether it is unread, or has missed its last evening. A run that lost the database could open no issue."""
    evening = latest_evening(clock.now(), weekdays_only=table not in map(catalog_table, OTHER_CATALOGS))
    has_missed = has_landed(conn, table) and not has_landed(conn, table, fetched_since=evening)
    return has_missed or table_health(conn, table).state == "unread"


def _backlog(conn: Connection, table: str) -> list[str]:
    query = "SELECT source, waiting FROM universe.lookup_backlog WHERE table_name = %s ORDER BY source"
    waiting = [f"{source} {count:,}" for source, count in conn.execute(query, [table])]
    return [f"still to look up: {', '.join(waiting)}"] if waiting else []


def _refusals(conn: Connection, table: str) -> list[str]:
    """The listings whose own symbol the key's plan refuses."""
    if table not in LISTED_TABLES:
        return []
    rows = conn.execute(
        """SELECT source, count(*) FROM universe.profiles p
           WHERE attributes ? 'not_in_plan'
             AND ticker IN (SELECT ticker FROM universe.eras WHERE is_active AND catalog = %s)
             AND NOT EXISTS (
                 SELECT FROM universe.profiles WHERE ticker = p.ticker AND source = p.source AND day > p.day)
           GROUP BY source ORDER BY source""",
        ["etf" if table == ETFS else "equity"],
    )
    return [f"{source} leaves out {count:,} symbols (not in the key's plan)" for source, count in rows]


def _constituents_health(conn: Connection, due: datetime) -> Health:
    query = "SELECT index_code, last_day FROM universe.index_coverage WHERE source = 'import' ORDER BY index_code"
    imported = [f"{index_code} imported through {last_day}" for index_code, last_day in conn.execute(query)]
    return table_health(conn, CONSTITUENTS, due, "universe_changes_update").noting(*imported)


def _listed_health(conn: Connection, table: str, due: datetime) -> Health:
    line, observed = table_health(conn, table, due, "listed_universe_update"), last_observed(conn)
    if observed is None:
        return line
    if observed >= clock.today() - OLDEST_DIRECTORY or line.state in FAILING:
        return line.noting(f"directory of {observed}")
    why = "Nasdaq still serves that one, and each run asks again" if line.read_at else "run universe_build for today's"
    return line.turned_stale(f"directory of {observed}: {why}")
