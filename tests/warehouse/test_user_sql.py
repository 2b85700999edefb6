"""`tickerbook sql` and `book.sql` change nothing, for a superuser's URL and for an ordinary owner's."""

import shutil
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import tickerbook
from tickerbook.areas import our_schemas
from tickerbook.warehouse import migrate
from tickerbook.warehouse.connection import connect, scalar

EFFECTS = [
    "COPY (SELECT 1) TO PROGRAM 'touch {file}'",
    "COPY (SELECT 1) TO '{file}'",
    "DO $$ BEGIN RESET ROLE; COPY (SELECT 1) TO '{file}'; END $$",
    "SELECT 1; COPY (SELECT 1) TO '{file}'",
    "SELECT lo_export(lo_from_bytea(0, 'x'), '{file}')",
    "SELECT pg_read_file('PG_VERSION')",
    "SELECT set_config('role', 'none', true), query_to_xml('SELECT pg_ls_dir(''.'')', true, true, '')",
    "SELECT pg_catalog.\"set_config\"('transaction_read_only', NULL, true), nextval('counter')",
    "RESET ROLE",
    "SET SESSION AUTHORIZATION DEFAULT",
    "ALTER SYSTEM SET work_mem = '5MB'",
    "SELECT pg_reload_conf()",
    "SELECT pg_stat_reset()",
    "SELECT PG_Terminate_Backend /* of a job */ ({pid})",
    "SELECT ({pid}).pg_terminate_backend",
    'SELECT U&"pg_terminate\\005fbackend"({pid})',
    "EXPLAIN ANALYZE SELECT pg_terminate_backend({pid})",
    "SELECT 1 LIMIT pg_cancel_backend({pid})::int",
    "SELECT pg_advisory_lock(7)",
    "SELECT nextval('counter')",
    "SELECT setval('counter', 9)",
    "LOCK mine",
    "DELETE FROM mine RETURNING *",
    "WITH gone AS (DELETE FROM mine RETURNING *) TABLE gone",
    "SELECT * INTO copied FROM mine",
]


@pytest.fixture(params=["superuser", "owner"])
def address(request, new_database):
    """A warehouse that also has a table, a view, a function and a sequence of the user's, in the user's schema."""
    address = new_database("template0" if request.param == "owner" else "migrated")
    if request.param == "owner":
        role = f"owner_{uuid.uuid4().hex}"
        with connect(address) as admin:
            admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'own' IN ROLE pg_write_server_files")
            admin.execute(f"ALTER DATABASE {admin.info.dbname} OWNER TO {role}")
        migrate.upgrade(address := make_conninfo(address, user=role, password="own"), our_schemas())
    with connect(address) as conn:
        conn.execute(
            """CREATE SCHEMA AUTHORIZATION CURRENT_USER; CREATE SEQUENCE counter;
               CREATE TABLE mine AS SELECT 7 AS lastval; CREATE VIEW my_view AS TABLE mine;
               CREATE FUNCTION doubled(n int) RETURNS int LANGUAGE sql RETURN 2 * n"""
        )
    return address


@pytest.fixture
def file():
    """A path at which the server's own account could make a file."""
    folder = Path(tempfile.mkdtemp(prefix="tickerbook-tests-"))
    folder.chmod(0o777)
    yield folder / "made"
    shutil.rmtree(folder)


def test_nothing_with_an_effect_runs(address, file):
    with connect(address) as job, tickerbook.connect(address) as book:
        job.execute(f"COPY (SELECT 1) TO '{file}'")  # Outside `sql`, the role can.
        file.unlink()
        for effect in EFFECTS:
            with pytest.raises(
                (tickerbook.TickerbookError, psycopg.Error), match=r"read-only|multiple commands|denied"
            ):
                book.sql(effect.format(file=file, pid=job.info.backend_pid))
        assert not file.exists()
        left = "SELECT lastval, nextval('counter'), pg_try_advisory_lock(7) FROM mine"
        assert job.execute(left).fetchall() == [(7, 1, True)]


def test_every_read_still_runs(address):
    reads = {
        "SELECT doubled(lastval) FROM my_view;": 14,
        "SELECT count(*) FROM finance.statements, rates.curve('UST_PAR') -- no pg_advisory_lock() here": 0,
        "SELECT 'pg_read_file(x)' AS lo_export": "pg_read_file(x)",
        "SELECT random() < 1 AND pg_total_relation_size('mine') > 0 FROM mine TABLESAMPLE system (100)": True,
        "SHOW transaction_read_only": "on",
        "EXPLAIN (COSTS off) TABLE mine": "Seq Scan on mine",
    }
    with tickerbook.connect(address) as book:
        assert {query: book.sql(query).iloc[0, 0] for query in reads} == reads
        assert book.sql("SELECT %(text)s || '%%'", {"text": "'; set_config"}).iloc[0, 0] == "'; set_config%"
        assert scalar(book.conn, "SELECT current_user = session_user")


def test_a_users_own_function_does_not_run_as_the_superuser(conn, url, file):
    conn.execute(f"CREATE FUNCTION save() RETURNS int LANGUAGE sql AS $$ COPY (SELECT 1) TO '{file}'; SELECT 1 $$")
    with tickerbook.connect(url) as book, pytest.raises(psycopg.errors.InsufficientPrivilege):
        book.sql("SELECT save()")
    assert not file.exists()


def test_the_command_on_the_embedded_server(cli, file):
    assert "read-only" in cli("sql", f"COPY (SELECT 1) TO PROGRAM 'touch {file}'", code=1).stderr
    assert not file.exists()
