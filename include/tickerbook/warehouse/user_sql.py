"""Running a user's own statement so that it changes nothing, whatever role the warehouse's URL has.

A read-only transaction is not enough. In one, a superuser can still run a program or write a file, and any role can
end its other sessions or keep a lock that holds up every landing.
"""

import re
from typing import Any

import psycopg
from psycopg.pq import ExecStatus

from tickerbook.errors import TickerbookError
from tickerbook.warehouse.connection import Connection, Noted, execute_noted, scalar

# PostgreSQL marks every function that has an effect as volatile. These volatile ones only look, or have an effect
# that a read-only transaction refuses by itself.
HARMLESS_FUNCTIONS = (
    "random|random_normal|setseed|array_sample|array_shuffle|gen_random_uuid|uuidv[47]|system|bernoulli"
    "|clock_timestamp|timeofday|pg_sleep.*|(next|set|curr|last)val|current_query"
    "|pg_.*_size|pg_stat_get_.*|pg_partition_.*|pg_blocking_pids|pg_is_in_recovery|pg_(current|last)_(wal|xact)_.*"
)
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def run_read_only(conn: Connection, query: str, params: Any = None) -> Noted:
    """The rows of one statement. One that gives no rows, or calls a function that has an effect, is never run."""
    if not _count_columns(conn, query, params):
        raise TickerbookError("This SQL is read-only, so it runs only a statement that returns rows, such as SELECT.")
    _refuse_effects(conn, query, params)
    with conn.transaction(force_rollback=True):
        conn.execute("SET TRANSACTION READ ONLY")
        _shed_superuser(conn)
        return execute_noted(conn, query, params)


def _count_columns(conn: Connection, query: str, params: Any) -> int:
    """Have the server parse the statement without running it. It refuses a second one, as in `COMMIT; DELETE ...`."""
    result = conn.pgconn.prepare(b"", psycopg.ClientCursor(conn).mogrify(query, params).encode())
    if result.status == ExecStatus.COMMAND_OK:
        result = conn.pgconn.describe_prepared(b"")
    if result.status != ExecStatus.COMMAND_OK:
        raise psycopg.errors.error_from_result(result)
    return result.nfields


def _refuse_effects(conn: Connection, query: str, params: Any) -> None:
    if 'u&"' in query.lower():
        raise TickerbookError('This SQL is read-only, and takes no name in Unicode escapes (U&"..."). Spell it out.')
    suspects = conn.execute(
        """SELECT DISTINCT proname::text FROM pg_proc p JOIN pg_language l ON l.oid = prolang
           WHERE proname = ANY(%s::name[]) AND provolatile = 'v' AND proname !~ %s
             AND (lanname IN ('internal', 'c') OR pronamespace = 'pg_catalog'::regnamespace)""",
        [list({word.lower() for word in _WORD.findall(query)}), f"^({HARMLESS_FUNCTIONS})$"],
    ).fetchall()
    for (name,) in suspects:
        # The name may be mere text, a comment or an alias. If so, the statement still parses with it misspelt.
        try:
            _count_columns(conn, re.sub(name, f"{name}_misspelt", query, flags=re.IGNORECASE), params)
        except psycopg.Error:
            raise TickerbookError(f"This SQL is read-only, and {name}() can do more than read.") from None


def _shed_superuser(conn: Connection) -> None:
    """Until the transaction ends, be the built-in role that reads every table. This binds users' own functions too."""
    if scalar(conn, "SELECT rolsuper FROM pg_roles WHERE rolname = current_user"):
        # The path's "$user" would follow the role. Without row security, a policy gives an error and not fewer rows.
        conn.execute(
            """SELECT set_config('search_path', coalesce(string_agg(quote_ident(name), ', '), ''), true)
               FROM unnest(current_schemas(false)) name;
               SET LOCAL row_security = off; SET LOCAL ROLE pg_read_all_data"""
        )
