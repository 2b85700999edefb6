"""Connections to the warehouse."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import psycopg
from psycopg import sql
from psycopg.rows import TupleRow

from tickerbook.errors import TickerbookError

Connection = psycopg.Connection[TupleRow]


class Noted(NamedTuple):
    cursor: psycopg.Cursor[Any]
    notes: list[str]  # What the reader should know of the rows, such as why there are none.


def plain_url(url: str) -> str:
    """SQLAlchemy's spelling of a URL names a driver, which libpq does not know."""
    return re.sub(r"^postgres(ql)?\+\w+://", "postgresql://", url)


def connect(url: str) -> Connection:
    """An autocommit connection: a write that spans statements opens its own transaction."""
    try:
        conn = psycopg.connect(
            plain_url(url), autocommit=True, connect_timeout=15, application_name="tickerbook", client_encoding="utf8"
        )
    except psycopg.ProgrammingError:
        # libpq's message would quote the URL, password included.
        raise TickerbookError("The database URL must look like postgresql://user:password@host:5432/name") from None
    conn.execute("SET TIME ZONE 'UTC'; SET DateStyle = ISO; SET jit = off")
    return conn


def scalar(conn: Connection, query: str | sql.Composed, params: Any = None) -> Any:
    """The first column of the first row, or None where there is no row."""
    row = conn.execute(query, params).fetchone()
    return row[0] if row else None


def execute_noted(conn: Connection, query: str, params: Any = None) -> Noted:
    """A query's rows with each distinct warning that its functions raise, which a client would otherwise drop."""
    notes: list[str] = []

    def note(notice: psycopg.errors.Diagnostic) -> None:
        if notice.severity_nonlocalized == "WARNING" and notice.message_primary not in (None, *notes):
            notes.append(str(notice.message_primary))

    conn.add_notice_handler(note)
    try:
        with explained():
            return Noted(conn.execute(query, params, prepare=False), notes)
    finally:
        conn.remove_notice_handler(note)


def copy_rows(conn: Connection, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(
        sql.Identifier(*table.split(".")), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    with conn.cursor() as cursor, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row(row)


def lock(conn: Connection, name: str, *, shared: bool = False) -> None:
    """Wait for the named lock, and hold it until the transaction ends."""
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    conn.execute(f"SELECT {function}(hashtextextended(%s, 0))", [f"tickerbook.{name}"])


@contextmanager
def held_lock(conn: Connection, name: str) -> Iterator[bool]:
    """Take the named lock if it is free, and say so. It is held through any transactions inside the block."""
    is_ours = scalar(conn, "SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", key := [f"tickerbook.{name}"])
    try:
        yield is_ours
    finally:
        if is_ours and not conn.broken:
            conn.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", key)


@contextmanager
def explained() -> Iterator[None]:
    """An error that one of our SQL functions raises is written for the user, so it becomes a `TickerbookError`."""
    try:
        yield
    except psycopg.errors.RaiseException as error:
        raise TickerbookError(error.diag.message_primary) from None


@contextmanager
def one_moment(conn: Connection) -> Iterator[None]:
    """Each read inside the block sees the warehouse as the first one did, however long they take."""
    with conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield
