"""A warehouse's tables and sequences at one moment."""

import secrets
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from psycopg import sql
from psycopg.abc import Buffer
from pydantic import BaseModel

from tickerbook.errors import TickerbookError
from tickerbook.warehouse import migrate
from tickerbook.warehouse.connection import Connection, connect, one_moment, scalar
from tickerbook.warehouse.schemas import Schemas

# Rows travel and are compared as text, which two servers must spell alike whatever their defaults.
_SESSION = """SET extra_float_digits = 3; SET IntervalStyle = postgres; SET bytea_output = hex; SET row_security = off;
              SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET search_path = pg_catalog"""


class SavedTable(BaseModel):
    name: str
    columns: list[str]
    rows: int
    checksum: str


class Manifest(BaseModel):
    revision: str
    tables: list[SavedTable]
    next_values: dict[str, int]  # By sequence.
    others: list[str]  # Tables outside our schemas, which are not in the snapshot.


@dataclass(frozen=True)
class Snapshot:
    manifest: Manifest
    read: Callable[[SavedTable], Generator[Buffer, None, None]]  # A table's rows, in COPY's text format.
    held_lock: int | None = None  # An advisory lock on the source, by which a target knows that it is the source.

    def rows_in(self, name: str) -> int:
        return sum(table.rows for table in self.manifest.tables if table.name == name)


@contextmanager
def take_snapshot(url: str, schemas: Schemas) -> Iterator[Snapshot]:
    with connect(url) as conn:
        pin_spelling(conn)
        conn.execute("SELECT pg_advisory_lock(%s::bigint)", [held_lock := secrets.randbits(63)])
        if migrate.stored_revision(conn) is None:
            raise TickerbookError("This database holds no warehouse yet.")
        names = list(our_tables(conn, schemas))
        with one_moment(conn):
            # A snapshot does not see past TRUNCATE or ALTER TABLE, so these are shut out before it is taken.
            conn.execute(sql.SQL("LOCK {} IN ACCESS SHARE MODE").format(listed(names)))
            manifest = Manifest(
                revision=migrate.stored_revision(conn),
                tables=[summarise(conn, name, columns) for name, columns in our_tables(conn, schemas).items()],
                next_values=next_values(conn, schemas),
                others=_other_tables(conn, schemas),
            )
            yield Snapshot(manifest, partial(_read, conn), held_lock)


def pin_spelling(conn: Connection) -> None:
    conn.execute(_SESSION)


def our_tables(conn: Connection, schemas: Schemas) -> dict[str, list[str]]:
    """The tables in our schemas, with their stored columns. Alembic keeps its own."""
    query = """SELECT nspname || '.' || relname, array_agg(attname::text ORDER BY attnum)
               FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
               WHERE nspname = ANY(%s) AND relkind = 'r' AND relname <> 'alembic_version'
                 AND attnum > 0 AND NOT attisdropped AND attgenerated = '' GROUP BY 1 ORDER BY 1"""
    return dict(conn.execute(query, [schemas.names]).fetchall())


def next_values(conn: Connection, schemas: Schemas) -> dict[str, int]:
    query = "SELECT schemaname || '.' || sequencename, increment_by FROM pg_sequences WHERE schemaname = ANY(%s)"
    following = sql.SQL("SELECT last_value + is_called::int * {} FROM {}")
    return {
        name: scalar(conn, following.format(step, listed([name])))
        for name, step in conn.execute(query, [schemas.names]).fetchall()
    }


def summarise(conn: Connection, name: str, columns: list[str]) -> SavedTable:
    """The checksum adds up the rows' hashes, so it needs no sort and depends on no collation."""
    query = sql.SQL(
        """SELECT count(*), coalesce(sum(('x' || encode(sha256(convert_to(line, 'UTF8')), 'hex'))::bit(64)::bigint), 0)
           FROM ({}) lines"""
    ).format(lines_of(name, columns))
    ((rows, checksum),) = conn.execute(query)
    return SavedTable(name=name, columns=columns, rows=rows, checksum=str(checksum))


def lines_of(name: str, columns: Sequence[str]) -> sql.Composed:
    return sql.SQL("SELECT ROW({})::text AS line FROM {}").format(_identifiers(columns), listed([name]))


def copy_statement(table: SavedTable, direction: sql.SQL) -> sql.Composed:
    return sql.SQL("COPY {} ({}) {}").format(listed([table.name]), _identifiers(table.columns), direction)


def listed(names: Sequence[str]) -> sql.Composed:
    return sql.SQL(", ").join(sql.Identifier(*name.split(".", 1)) for name in names)


def _identifiers(columns: Sequence[str]) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, columns))


def _read(conn: Connection, table: SavedTable) -> Generator[Buffer, None, None]:
    with conn.cursor().copy(copy_statement(table, sql.SQL("TO STDOUT"))) as rows:
        yield from rows


def _other_tables(conn: Connection, schemas: Schemas) -> list[str]:
    query = """SELECT array_agg(schemaname || '.' || tablename) FROM pg_tables
               WHERE schemaname <> ALL(%s) AND schemaname !~ '^pg_|^information_schema$'"""
    return scalar(conn, query, [schemas.names]) or []
