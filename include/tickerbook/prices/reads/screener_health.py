"""The screener's line of `tickerbook status`: the commits that are not read, and the last days that have no file."""

from datetime import timedelta

from tickerbook import clock
from tickerbook.core.health import Health, Lack, table_health
from tickerbook.core.spec import TableSpec
from tickerbook.prices.rules.market_hours import last_finished_day
from tickerbook.prices.sources.screener import ARCHIVE
from tickerbook.prices.tables import screener_commits
from tickerbook.trading_days import trading_day_before
from tickerbook.warehouse.connection import Connection, scalar

WATCHED_DAYS = 10  # The last trading days, which should each have a file.
SHARE_THAT_MAY_LACK_A_FILE = 0.3  # The archive misses an evening a few times a year, and nobody can fill that.


def screener_health(conn: Connection, table: TableSpec) -> list[Health]:
    """The status of the screener's days. Where its archive is not in use, there is a line only if something failed."""
    line = table_health(conn, table.name)
    since = screener_commits.chosen_since(conn)
    if since is None or ARCHIVE.name in line.left_out:
        return [line] if line.state in ("unread", "degraded") else []
    assert table.schedule
    # An evening's commit comes after that evening's run.
    due_day = trading_day_before(last_finished_day(table.schedule.due(clock.now())))
    watched = [due_day]
    while len(watched) < WATCHED_DAYS and watched[-1] - timedelta(days=1) >= since:
        watched.append(trading_day_before(watched[-1]))
    watched = [day for day in watched if day >= since]
    held = scalar(conn, "SELECT count(*) FROM prices.screener_days WHERE day = ANY(%s)", [watched])
    unread, commits = conn.execute(
        "SELECT count(*) FILTER (WHERE NOT is_read), count(*) FROM prices.screener_commits WHERE day BETWEEN %s AND %s",
        [since, due_day],
    ).fetchone() or (0, 0)
    waiting, screened = conn.execute(
        "SELECT count(screener_due_from), count(screened_eras) FROM prices.series"
    ).fetchone() or (0, 0)
    return [
        line.lacking(
            Lack(unread, commits, "commits of the archive are not read"),
            Lack(waiting, screened, "securities wait for their rows"),
            Lack(
                len(watched) - held,
                len(watched),
                f"trading days until {due_day} have no file",
                SHARE_THAT_MAY_LACK_A_FILE,
            ),
        )
    ]
