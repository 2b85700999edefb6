"""Whether the warehouse can be reached, is current, can be written to and has room."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import psycopg

from tickerbook import disk
from tickerbook.areas import our_schemas
from tickerbook.book import warehouse_health
from tickerbook.cli.doctor.diagnoses import Diagnosis, first_line
from tickerbook.core.health import FAILING
from tickerbook.errors import TickerbookError
from tickerbook.local.warehouse import open_warehouse
from tickerbook.settings import Settings
from tickerbook.warehouse import migrate, roles
from tickerbook.warehouse.connection import Connection, connect, scalar

MOST_DRIFT = timedelta(minutes=1)
AMPLE_MB = 2048  # The month's zip of filings fits, with what it adds to the tables.


def check(settings: Settings, stack: ExitStack) -> tuple[str | None, list[Diagnosis]]:
    """The warehouse's URL, if it is usable. An embedded server stays up until `stack` closes."""
    try:
        url = stack.enter_context(open_warehouse(settings))
        with connect(url) as conn:
            return url, list(_diagnoses(conn, "external" if settings.database_url else "embedded"))
    except TickerbookError as error:
        detail, _, advice = str(error).partition(". ")
        return None, [Diagnosis("warehouse", "failed", detail, advice)]
    except psycopg.errors.InsufficientPrivilege as error:
        advice = "Connect as the warehouse's owner, or have the owner run: tickerbook db add-reader ROLE"
        return None, [Diagnosis("warehouse", "failed", first_line(error), advice)]
    except (psycopg.Error, OSError) as error:
        advice = "Check TICKERBOOK_DATABASE_URL, and that the server runs and admits this machine."
        embedded = f"Check that this user may write to {settings.home}, and that its disk has room."
        return None, [
            Diagnosis("warehouse", "failed", first_line(error), advice if settings.database_url else embedded)
        ]


def free_space(settings: Settings) -> Diagnosis:
    """Of the state folder's disk. SQL cannot tell how much an external server has."""
    free = f"{disk.free_mb(settings.home):,} MB free in {settings.home}"
    advice = "Make room. It is safe to delete downloads/ and archives/ there, at the cost of a new download."
    if not disk.has_room(settings.home):
        detail = f"{free}: downloads and backfills have stopped, to leave the database {disk.RESERVE_MB} MB"
        return Diagnosis("disk", "failed", detail, advice)
    if not disk.has_room(settings.home, AMPLE_MB):
        return Diagnosis("disk", "warning", f"{free}, which a large download or a backfill could use up", advice)
    return Diagnosis("disk", "ok", free)


def _diagnoses(conn: Connection, kind: str) -> Iterator[Diagnosis]:
    info, size = conn.info, scalar(conn, "SELECT pg_size_pretty(pg_database_size(current_database()))")
    place = f"{info.dbname} on {info.host}:{info.port}"
    yield Diagnosis("warehouse", "ok", f"{kind} PostgreSQL {info.server_version // 10000}, {place}, {size}")
    yield Diagnosis("schema", "ok", f"revision {migrate.stored_revision(conn)}")
    if is_writable(conn):
        yield Diagnosis("role", "ok", f"{info.user} reads and writes")
    else:
        yield Diagnosis(
            "role", "warning", f"{info.user} only reads here", "Run jobs as the owner, on the primary server."
        )
    if (drift := abs(scalar(conn, "SELECT clock_timestamp()") - datetime.now(UTC))) > MOST_DRIFT:
        detail = f"this machine and the server differ by {drift.total_seconds():.0f} s"
        yield Diagnosis("clock", "warning", detail, "Synchronise them: landings are ordered by their workers' clocks.")
    yield _freshness(conn)


def is_writable(conn: Connection) -> bool:
    return roles.may_write(conn, our_schemas(), conn.info.user) and scalar(conn, "SHOW transaction_read_only") == "off"


def _freshness(conn: Connection) -> Diagnosis:
    lines = warehouse_health(conn)
    if failing := [line.name for line in lines if line.state in FAILING]:
        return Diagnosis("tables", "warning", f"stale or unread: {', '.join(failing)}", "See: tickerbook status")
    if landed := sum(line.read_at is not None for line in lines):
        return Diagnosis("tables", "ok", f"{landed} of {len(lines)} have landed, and none is stale")
    return Diagnosis("tables", "warning", "nothing has landed yet", "Run `tickerbook up`, or `tickerbook first-start`.")
