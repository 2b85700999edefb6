"""The filings' lines of `tickerbook status`: the days of EDGAR's index that we lack, and the reports that it names."""

from dataclasses import replace
from datetime import timedelta

from tickerbook import clock
from tickerbook.clock import new_york_time
from tickerbook.core.health import Health, Lack, spec_health
from tickerbook.core.schedule import Schedule
from tickerbook.core.spec import TableSpec
from tickerbook.edgar_days import LONGEST_CLOSURE, business_days
from tickerbook.filings.rules.awaited import WHOLE_FILER
from tickerbook.filings.rules.builds import next_build
from tickerbook.filings.rules.index_days import missing_days
from tickerbook.filings.tables import awaited, filers, index_days
from tickerbook.filings.tables.progress import last_built_at, load_progress
from tickerbook.warehouse.connection import Connection, scalar

LONGEST_BUILD = timedelta(hours=12)
# A month, the week for which a build by hand excuses the scheduled one, and a week to spare.
BUILD_LASTS = timedelta(days=45)
# The facts may lag a report by this long, and a few reports never show in them.
USUAL_LAG, TOLERATED = timedelta(days=3), 0.1
# The shorter look back shows a new fault between two reporting seasons, and the longer one an old hole.
LOOKBACKS_IN_DAYS = (90, 14)


def health(conn: Connection, table: TableSpec) -> list[Health]:
    """The lines of `status` for one of the area's two tables: that of the nightly update, or that of the build."""
    return [_update_health(conn, table, table.schedule)] if table.schedule else _build_health(conn, table)


def _build_health(conn: Connection, table: TableSpec) -> list[Health]:
    """Stale if a load of the zip is stuck, or no build has read every filer for too long.

    No line until filings are used.
    """
    progress = load_progress(conn)
    line = spec_health(conn, table)
    built_at = last_built_at(conn)
    is_overdue = built_at is not None and clock.now() - built_at > BUILD_LASTS
    if progress.zip_begun_at is None and line.state == "never landed" and not is_overdue:
        return []
    count = _count_filers(conn)
    if progress.zip_begun_at and progress.is_zip_unfinished:
        is_slow = progress.zip_loaded_at is None or clock.now() - progress.zip_begun_at > LONGEST_BUILD
        if is_slow or is_overdue:
            since = new_york_time(progress.zip_begun_at)
            unfinished = f"the load of the zip is unfinished (since {since}), and filings_update goes on with it"
            return [line.noting(f"{count:,} filers").turned_stale(unfinished)]
    if built_at and is_overdue:
        lack = f"{count:,} filers have not been read in full since {new_york_time(built_at)}"
        next_try = next_build(clock.now().astimezone(clock.NEW_YORK))
        return [line.turned_stale(f"{lack}. {table.job} tries next, at {new_york_time(next_try)}")]
    return [line.noting(f"{count:,} filers")]


def _update_health(conn: Connection, table: TableSpec, schedule: Schedule) -> Health:
    """Stale if too many recent reports or filers are missing, or EDGAR's index of more days than it is ever closed."""
    progress, line = load_progress(conn), spec_health(conn, table)
    if line.state == "never landed" and progress.zip_begun_at is None:
        return replace(line, note="to load them: tickerbook run filings_build")
    waiting, outdated = awaited.unsettled(conn), len(filers.under_old_rules(conn))
    filings = {row.accession for row in waiting} - {WHOLE_FILER}
    line = line.noting(
        "" if progress.zip_begun_at else f"only the {_count_filers(conn):,} filers that were named",
        f"{len(filings):,} filings are not yet in the SEC's facts" if filings else "",
        f"{outdated:,} filers wait for this release's mapping, which filings_update applies" if outdated else "",
    )
    if line.state == "no source":
        return line
    line = line.lacking(_reports_lacking(conn), _filers_lacking(conn))
    days = _days_lacking(conn, schedule)
    if days.missing > LONGEST_CLOSURE:
        return line.turned_stale(str(days))
    return line.noting(str(days) if days.missing else "")


def _days_lacking(conn: Connection, schedule: Schedule) -> Lack:
    """How many business days since the last build lack EDGAR's index. A day's is due with the next morning's update."""
    first = clock.new_york_day(last_built_at(conn) or clock.now())
    last = schedule.due(clock.now()).date() - timedelta(days=1)
    missing = missing_days(first, last, index_days.held_days(conn))
    return Lack(len(missing), len(business_days(first, last)), "business days since the last build lack EDGAR's index")


def _reports_lacking(conn: Connection) -> Lack:
    """How many recent reports are missing: over the first look back that lacks too many, or else over the longest."""
    lacks = []
    today = clock.today()
    for days in LOOKBACKS_IN_DAYS:
        waiting, loaded = awaited.count_reports(conn, today - timedelta(days=days), today - USUAL_LAG)
        lacks.append(Lack(waiting, waiting + loaded, f"reports of the last {days} days are missing", TOLERATED))
    return next((lack for lack in lacks if lack.is_too_much), lacks[0])


def _filers_lacking(conn: Connection) -> Lack:
    """How many filers have failed to land for some days."""
    noticed_by = clock.today() - USUAL_LAG
    failed = {
        row.cik for row in awaited.unsettled(conn) if row.accession == WHOLE_FILER and row.noticed_on <= noticed_by
    }
    return Lack(len(failed), len(failed | filers.checksums(conn).keys()), "filers could not be loaded whole", TOLERATED)


def _count_filers(conn: Connection) -> int:
    return int(scalar(conn, "SELECT count(*) FROM filings.filers"))
