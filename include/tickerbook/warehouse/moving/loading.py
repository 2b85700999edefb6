"""Loading a snapshot into a database: schema, rows, sequences and their check, in one transaction."""

from contextlib import closing
from graphlib import TopologicalSorter

from psycopg import sql

from tickerbook.errors import TickerbookError
from tickerbook.progress import OnProgress
from tickerbook.warehouse import migrate
from tickerbook.warehouse.connection import Connection, connect, scalar
from tickerbook.warehouse.moving import snapshots
from tickerbook.warehouse.moving.snapshots import SavedTable, Snapshot, listed
from tickerbook.warehouse.schemas import Schemas

UNTOUCHED = "Nothing was changed."


def load(
    snapshot: Snapshot,
    url: str,
    schemas: Schemas,
    on_progress: OnProgress = lambda *_: None,
    rederive: migrate.Rederive | None = None,
) -> list[str]:
    """Fill a database that is empty, or newly migrated. Return the snapshot's tables that no migration makes."""
    revision = migrate.known(snapshot.manifest.revision)
    with connect(url) as conn:
        snapshots.pin_spelling(conn)
        if snapshot.held_lock and not scalar(conn, "SELECT pg_try_advisory_lock(%s::bigint)", [snapshot.held_lock]):
            raise TickerbookError(f"The target is the warehouse itself. {UNTOUCHED}")
        with migrate.migrating(conn, schemas, rederive) as migrate_to:
            if found := migrate.stored_revision(conn):
                _require_unused(conn)
            if found and found > revision:
                raise TickerbookError(
                    f"The target's schema is newer than the source's. {UNTOUCHED} Use a new database."
                )
            migrate_to(revision)
            given = {table.name: table for table in snapshot.manifest.tables}
            tables = [given.pop(name) for name in _parents_first(conn, schemas) if name in given]
            _fill(conn, snapshot, tables, on_progress, is_new=not found)
            _continue_sequences(conn, schemas, snapshot)
            migrate_to(migrate.revisions()[-1])
    return sorted(given)


def _fill(
    conn: Connection, snapshot: Snapshot, tables: list[SavedTable], on_progress: OnProgress, *, is_new: bool
) -> None:
    everything = listed([table.name for table in tables])
    conn.execute(sql.SQL("LOCK {}").format(everything))
    # An operator may have set a licence or added a subject here already.
    earlier = {table.name: _lines(conn, table) for table in tables if not is_new and _is_durable(conn, table)}
    conn.execute(sql.SQL("TRUNCATE {}").format(everything))
    for done, table in enumerate(tables):
        on_progress(done, len(tables))
        statement = snapshots.copy_statement(table, sql.SQL("FROM STDIN"))
        with closing(snapshot.read(table)) as chunks, conn.cursor().copy(statement) as target:
            for chunk in chunks:
                target.write(chunk)
        if snapshots.summarise(conn, table.name, table.columns) != table:
            raise TickerbookError(f"The rows of {table.name} did not arrive as they left. {UNTOUCHED}")
        if earlier.get(table.name) and not earlier[table.name] <= _lines(conn, table):
            raise TickerbookError(f"The target has rows of its own in {table.name}. {UNTOUCHED} Use a new database.")
    conn.execute("SET CONSTRAINTS ALL IMMEDIATE")
    conn.execute(sql.SQL("ANALYZE {}").format(everything))


def _require_unused(conn: Connection) -> None:
    if scalar(conn, "SELECT EXISTS (SELECT FROM ops.receipts) OR EXISTS (SELECT FROM ops.pulls)"):
        raise TickerbookError(
            f"The target already holds a warehouse with data. {UNTOUCHED} Use a new database, or a new TICKERBOOK_HOME."
        )


def _is_durable(conn: Connection, table: SavedTable) -> bool:
    return bool(scalar(conn, "SELECT relpersistence = 'p' FROM pg_class WHERE oid = %s::regclass", [table.name]))


def _lines(conn: Connection, table: SavedTable) -> set[str]:
    return {line for (line,) in conn.execute(snapshots.lines_of(table.name, table.columns))}


def _parents_first(conn: Connection, schemas: Schemas) -> list[str]:
    """An order that satisfies the foreign keys, which only a superuser could switch off."""
    parents: dict[str, list[str]] = {name: [] for name in snapshots.our_tables(conn, schemas)}
    query = """SELECT conrelid::regclass::text, confrelid::regclass::text FROM pg_constraint
               WHERE contype = 'f' AND conrelid <> confrelid AND NOT condeferred"""
    for child, parent in conn.execute(query):
        if child in parents and parent in parents:
            parents[child].append(parent)
    return list(TopologicalSorter(parents).static_order())


def _continue_sequences(conn: Connection, schemas: Schemas, snapshot: Snapshot) -> None:
    """Unlike setval, a restart is rolled back with the rest."""
    values = snapshot.manifest.next_values
    for name in values.keys() & snapshots.next_values(conn, schemas).keys():
        conn.execute(sql.SQL("ALTER SEQUENCE {} RESTART WITH {}").format(listed([name]), values[name]))
