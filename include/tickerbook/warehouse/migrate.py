"""Bringing a warehouse's schema up to date: its tables through Alembic, then its views and functions from `views/`."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from psycopg import sql
from psycopg.errors import InsufficientPrivilege

from tickerbook.errors import TickerbookError
from tickerbook.warehouse.connection import Connection, connect, scalar
from tickerbook.warehouse.roles import extend_readers
from tickerbook.warehouse.schemas import Schemas

MIGRATIONS = Path(__file__).parent / "migrations"
VIEWS = Path(__file__).parent / "views"

# Works out again what the areas derive from stored evidence. It stands above this layer, so callers pass it in.
Rederive = Callable[[Connection], None]


def revisions() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def stored_revision(conn: Connection) -> str | None:
    if scalar(conn, "SELECT to_regclass('ops.alembic_version')") is None:
        return None
    revision: str | None = scalar(conn, "SELECT version_num FROM ops.alembic_version")
    return revision and known(revision)


def known(revision: str) -> str:
    if revision not in revisions():
        raise TickerbookError(f"The warehouse is at revision {revision}, from a newer tickerbook. Upgrade tickerbook.")
    return revision


def is_current(conn: Connection) -> bool:
    if stored_revision(conn) != revisions()[-1]:
        return False
    return bool(scalar(conn, "SELECT obj_description('ops.alembic_version'::regclass) = %s", [_views_mark()]))


def _views_script() -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(VIEWS.glob("*.sql")))


def _views_mark() -> str:
    """The comment on Alembic's table, by which a warehouse shows which views it has."""
    return f"Internal. Views: {hashlib.sha256(_views_script().encode()).hexdigest()}"


def require_current(conn: Connection) -> None:
    if not is_current(conn):
        raise TickerbookError("The warehouse's schema is missing or out of date. Run: tickerbook db upgrade")


def upgrade(url: str, schemas: Schemas, rederive: Rederive | None = None) -> None:
    """Migrate to the newest revision, all or nothing."""
    with connect(url) as conn:
        if not is_current(conn):
            with migrating(conn, schemas, rederive) as migrate_to:
                migrate_to(revisions()[-1])


@contextmanager
def migrating(conn: Connection, schemas: Schemas, rederive: Rederive | None = None) -> Iterator[Callable[[str], None]]:
    """One transaction, in which what this yields migrates to a revision. It uses up the connection.

    `rederive` runs last, where that brings an older warehouse to the newest revision.
    """
    # Importing these costs half a second, which a read on a current warehouse should not pay.
    from alembic import command
    from alembic.config import Config
    from sqlalchemy import StaticPool, create_engine

    conn.execute("SELECT pg_advisory_lock(hashtextextended('tickerbook.migrate', 0))")
    _require_fit(conn)
    _require_free_names(conn)
    conn.autocommit = False
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    engine = create_engine("postgresql+psycopg://", creator=lambda: conn, poolclass=StaticPool)
    with _explaining_failure(conn.info.user), engine.begin() as transaction:
        if stored_revision(conn) is None:
            transaction.exec_driver_sql("CREATE SCHEMA ops")
        config.attributes["connection"] = transaction

        def migrate_to(revision: str) -> None:
            is_older = stored_revision(conn) not in (None, revision)
            command.upgrade(config, revision)
            if revision == revisions()[-1]:  # The views are written for the newest tables.
                conn.execute(_views_script().encode())
                conn.execute(sql.SQL("COMMENT ON TABLE ops.alembic_version IS {}").format(_views_mark()))
                extend_readers(conn, schemas)
                if rederive and is_older:
                    rederive(conn)

        yield migrate_to


@contextmanager
def _explaining_failure(role: str) -> Iterator[None]:
    from sqlalchemy.exc import DBAPIError

    try:
        yield
    except (DBAPIError, InsufficientPrivilege) as wrapped:
        error = wrapped.orig if isinstance(wrapped, DBAPIError) else wrapped
        advice = ""
        if isinstance(error, InsufficientPrivilege):
            advice = f" {role} lacks the right: upgrade as the database's owner."
        raise TickerbookError(f"Nothing was changed: {str(error).splitlines()[0]}.{advice}") from None


def _require_fit(conn: Connection) -> None:
    if conn.info.server_version < 150000:
        raise TickerbookError("tickerbook needs PostgreSQL 15 or later.")
    if (encoding := conn.info.parameter_status("server_encoding")) != "UTF8":
        raise TickerbookError(
            f"This database is in {encoding}, which cannot hold every company's name. "
            "Create one with: CREATE DATABASE tickerbook ENCODING 'UTF8' TEMPLATE template0"
        )


def _require_free_names(conn: Connection) -> None:
    """Refuse where a user's own schema has the name of one that the upgrade is about to create."""
    existing = set(scalar(conn, "SELECT array_agg(nspname::text) FROM pg_namespace"))
    if not (taken := sorted(existing & _schemas_after(stored_revision(conn)))):
        return
    renames = "; ".join(f"ALTER SCHEMA {name} RENAME TO {_unused_name(name, existing)}" for name in taken)
    raise TickerbookError(
        f"This database has a schema {' and a schema '.join(taken)} of your own, and tickerbook needs that name. "
        "Nothing was changed. Give tickerbook another database, or rename your schema with psql or any SQL client, "
        "and then run `tickerbook db upgrade`:\n"
        f"""  tickerbook db start && psql "$(tickerbook db url)" -c '{renames}'"""
    )


def _schemas_after(revision: str | None) -> set[str]:
    """The schemas that the migrations after a revision create."""
    schemas = set() if revision else {"ops"}
    for script in (MIGRATIONS / "versions").glob("[0-9]*.sql"):
        if revision is None or script.name.partition("_")[0] > revision:
            schemas.update(re.findall(r"CREATE SCHEMA (?:IF NOT EXISTS )?(\w+)", script.read_text(encoding="utf-8")))
    return schemas


def _unused_name(name: str, existing: set[str]) -> str:
    while name in existing:
        name = f"my_{name}"
    return name


def run_sql_beside(revision_file: str) -> None:
    """Run the `.sql` file that has a revision's name."""
    from alembic import op

    script = Path(revision_file).with_suffix(".sql").read_text(encoding="utf-8")
    op.get_bind().exec_driver_sql(script, execution_options={"no_parameters": True})
