"""The filings' lines of `tickerbook status`."""

from dataclasses import replace
from datetime import timedelta

from tickerbook import clock
from tickerbook.clock import new_york_time
from tickerbook.core.health import Health, spec_health
from tickerbook.core.spec import TableSpec
from tickerbook.filings.tables import awaited, filers
from tickerbook.filings.tables.progress import load_progress
from tickerbook.warehouse.connection import Connection, scalar

LONGEST_BUILD = timedelta(hours=12)


def health(conn: Connection, table: TableSpec) -> list[Health]:
    return [_update_health(conn, table)] if table.schedule else _build_health(conn, table)


def _build_health(conn: Connection, table: TableSpec) -> list[Health]:
    progress, line = load_progress(conn), spec_health(conn, table)
    if progress.zip_begun_at is None:
        return [] if line.state == "never landed" else [line]
    line = line.noting(f"{_count_filers(conn):,} filers")
    is_behind = progress.zip_loaded_at is None or clock.now() - progress.zip_begun_at > LONGEST_BUILD
    if progress.is_zip_unfinished and is_behind:
        since = new_york_time(progress.zip_begun_at)
        return [
            line.turned_stale(f"the load of the zip is unfinished (since {since}), and filings_update goes on with it")
        ]
    return [line]


def _update_health(conn: Connection, table: TableSpec) -> Health:
    progress, line = load_progress(conn), spec_health(conn, table)
    if line.state == "never landed" and progress.zip_begun_at is None:
        return replace(line, note="to load them: tickerbook run filings_build")
    waiting, outdated = awaited.unsettled(conn), len(filers.under_old_rules(conn))
    return line.noting(
        "" if progress.zip_begun_at else f"only the {_count_filers(conn):,} filers that were named",
        f"{len(waiting):,} filings are not yet in the SEC's facts" if waiting else "",
        f"{outdated:,} filers wait for this release's mapping, which filings_update applies" if outdated else "",
    )


def _count_filers(conn: Connection) -> int:
    return int(scalar(conn, "SELECT count(*) FROM filings.filers"))
