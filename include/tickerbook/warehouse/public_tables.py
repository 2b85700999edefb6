"""The public tables, and reading one of any size."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from psycopg import sql
from psycopg.types.string import TextLoader

from tickerbook.errors import TickerbookError
from tickerbook.warehouse.connection import Connection, scalar
from tickerbook.warehouse.schemas import Schemas

BATCH_ROWS = 20_000


class Export(NamedTuple):
    """What of a table may leave the warehouse."""

    query: sql.Composed
    sources: list[str]  # The attributions that must go with the rows.
    withheld: list[str]  # The datasets left out because their licence is internal.


def public_tables(conn: Connection, schemas: Schemas) -> dict[str, str]:
    """Each table or view whose comment does not begin with "Internal.", and that comment."""
    query = """SELECT nspname || '.' || relname, obj_description(c.oid, 'pg_class')
               FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
               WHERE nspname = ANY(%s) AND relkind IN ('r', 'v')
                 AND obj_description(c.oid, 'pg_class') NOT LIKE 'Internal.%%' ORDER BY 1"""
    return dict(conn.execute(query, [schemas.names]).fetchall())


def find_public_table(conn: Connection, schemas: Schemas, name: str) -> str:
    """The table's full name. Its schema may be left off where only one has it."""
    tables = public_tables(conn, schemas)
    found = [table for table in tables if name.strip().lower() in (table, table.partition(".")[2])]
    if len(found) > 1:
        raise TickerbookError(f"{name} could be {' or '.join(found)}. Say which.")
    if not found:
        raise TickerbookError(f"There is no public table {name!r}. `tickerbook tables` lists them.")
    return found[0]


def column_comments(conn: Connection, table: str) -> dict[str, str]:
    query = """SELECT attname, coalesce(col_description(attrelid, attnum), '') FROM pg_attribute
               WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped"""
    return dict(conn.execute(query, [table]).fetchall())


@dataclass(frozen=True)
class QueryRows:
    """A query's rows, which never all lie in memory. Use it inside `one_moment`."""

    conn: Connection
    query: sql.Composed

    def types(self) -> dict[str, str]:
        """PostgreSQL's name for each column's type."""
        described = self.conn.execute(sql.SQL("SELECT * FROM ({}) found LIMIT 0").format(self.query)).description
        return {column.name: column.type_display.partition("(")[0] for column in described or []}

    def blanking(self, column: str) -> "QueryRows":
        """The same rows, with a column of text left null."""
        cells = [
            sql.SQL("NULL::text AS {}" if name == column else "{}").format(sql.Identifier(name))
            for name in self.types()
        ]
        return QueryRows(self.conn, sql.SQL("SELECT {} FROM ({}) found").format(sql.SQL(", ").join(cells), self.query))

    def count_up_to(self, most: int) -> int:
        query = sql.SQL("SELECT count(*) FROM (SELECT FROM ({}) found LIMIT {}) counted").format(self.query, most)
        return int(scalar(self.conn, query))

    def digits(self, columns: list[str]) -> dict[str, tuple[int, int]]:
        """The most digits that each decimal column has before and after the point."""
        if not columns:
            return {}
        each = sql.SQL("ARRAY[coalesce(length(trunc(max(abs({0})))::text), 1), coalesce(max(scale({0})), 0)]")
        measures = sql.SQL(", ").join(each.format(sql.Identifier(column)) for column in columns)
        (row,) = self.conn.execute(sql.SQL("SELECT {} FROM ({}) found").format(measures, self.query))
        return {column: (before, after) for column, (before, after) in zip(columns, row, strict=True)}

    def batches(self) -> Iterator[list[tuple[Any, ...]]]:
        self.conn.execute("SET LOCAL cursor_tuple_fraction = 1")
        with self.conn.cursor("rows") as cursor:
            cursor.adapters.register_loader("jsonb", TextLoader)  # Parsing would turn its decimals into floats.
            cursor.execute(self.query)
            while batch := cursor.fetchmany(BATCH_ROWS):
                yield batch
