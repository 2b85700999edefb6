"""The universe's lines of `tickerbook status`."""

from datetime import timedelta

from tickerbook import clock
from tickerbook.core.health import FAILING, Health, spec_health
from tickerbook.core.spec import TableSpec
from tickerbook.universe.reads.coverage import last_observed
from tickerbook.universe.table_names import CONSTITUENTS, ETFS, LISTED_TABLES
from tickerbook.warehouse.connection import Connection

# A long weekend with a holiday. Beyond it, Nasdaq is serving an old file.
OLDEST_DIRECTORY = timedelta(days=5)


def health(conn: Connection, table: TableSpec) -> list[Health]:
    line = spec_health(conn, table)
    if table.schedule is None and line.state == "never landed":
        return []  # A build that nobody has to run.
    if table.name in LISTED_TABLES:
        line = _with_directory(conn, line)
    if table.name == CONSTITUENTS:
        query = "SELECT index_code, source, last_day FROM universe.index_coverage WHERE source <> 'fmp' ORDER BY 1, 2"
        how = {"import": "imported", "public": "from a public file"}
        line = line.noting(*(f"{code} {how[source]} through {day}" for code, source, day in conn.execute(query)))
    return [line.noting(*_backlog(conn, line.name), *_refusals(conn, line.name))]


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


def _with_directory(conn: Connection, line: Health) -> Health:
    observed = last_observed(conn)
    if observed is None:
        return line
    if observed >= clock.today() - OLDEST_DIRECTORY or line.state in FAILING:
        return line.noting(f"directory of {observed}")
    why = "Nasdaq still serves that one, and each run asks again" if line.read_at else "run universe_build for today's"
    return line.turned_stale(f"directory of {observed}: {why}")
