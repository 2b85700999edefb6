"""`db add-reader`: every read works, no write does, and the licence settings hold."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import tickerbook
from tests.operating.conftest import invoke
from tickerbook.areas import our_schemas
from tickerbook.warehouse.connection import connect, scalar
from tickerbook.warehouse.moving.snapshots import our_tables
from tickerbook.warehouse.public_tables import public_tables

READS = [
    "resolve FB META --on 2022-06-08",
    "resolve META --on 2022-06-10 --known-at 2022-06-16",
    "history META",
    "listed --on 2022-06-10",
    "members dow30",
    "rulings",
    "statements AAPL",
    "statements AAPL --on 2021-12-31 --lag-days 90",
    "rates curve --on 2022-06-11",
    "rates series SOFR --start 2022-06-01 --end 2022-06-10 --as-of 2022-06-16",
    "rates accrue SOFR --start 2022-06-01 --end 2022-06-10",
    "rates datasets",
    "rates subjects",
    "status",
    "issues --all",
    "tables",
]


@pytest.fixture
def reader(url, role):
    return invoke("db", "add-reader", role).stdout.strip()


def test_every_read_gives_what_it_gives_the_owner(conn, reader, monkeypatch, tmp_path):
    queries = [("sql", f"SELECT * FROM {table}") for table in public_tables(conn, our_schemas())]
    commands = [*(read.split() for read in READS), *queries]
    for_owner = [invoke(*command).stdout for command in commands]
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", reader)
    assert [invoke(*command).stdout for command in commands] == for_owner
    assert "No SOFR is stored" in invoke("rates", "series", "SOFR", "--start", "2022-05-02").stderr
    invoke("export", "rates.observations", tmp_path / "rates.parquet")
    with tickerbook.connect(reader) as book:
        assert book.resolve("FB", "2022-06-08").security_id.equals(book.resolve("META", "2022-06-10").security_id)


def test_no_write_works(conn, reader):
    writes = ["CREATE TABLE universe.mine ()", "DROP VIEW universe.eras", "SELECT nextval('ops.pulls_pull_id_seq')"]
    writes.append("CALL ops.describe('ops.bodies', 'Public now.')")
    for table, (column, *_) in our_tables(conn, our_schemas()).items():
        writes += [f"INSERT INTO {table} DEFAULT VALUES", f"UPDATE {table} SET {column} = DEFAULT"]
        writes += [f"DELETE FROM {table}", f"TRUNCATE {table}"]
    with connect(reader) as analyst:
        for write in [*writes, "DELETE FROM universe.eras"]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                analyst.execute(write)


def test_a_dataset_that_is_off_cannot_be_read_around_its_views(reader):
    served = (
        "SELECT (SELECT count(*) FROM rates.curve('UST_PAR')), count(*) FROM rates.versions WHERE dataset = 'ust_par'"
    )
    with connect(reader) as analyst:
        assert all(analyst.execute(served).fetchone())
        invoke("rates", "configure", "ust_par", "--licence", "off")
        assert analyst.execute(served).fetchone() == (0, 0)
        for stored in ("SELECT value FROM rates.points", "SELECT gzipped FROM ops.bodies"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                analyst.execute(stored)


def test_an_existing_role_keeps_its_password_and_reads_later_tables(url, conn, role):
    conn.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'own'")
    assert invoke("db", "add-reader", role).stdout == ""
    conn.execute("CREATE VIEW universe.later AS SELECT 7 AS answer")
    with connect(make_conninfo(url, user=role, password="own")) as analyst:
        assert scalar(analyst, "SELECT answer FROM universe.later") == 7


def test_a_role_with_wider_rights_is_refused(conn, role, refused):
    assert "can already write" in refused("db", "add-reader", conn.info.user)
    conn.execute(f"CREATE ROLE {role} IN ROLE pg_read_all_data")
    assert "licence" in refused("db", "add-reader", role)


def test_a_name_is_only_a_name(conn, role):
    with connect(invoke("db", "add-reader", name := f'{role}"; é@/%s').stdout.strip()) as analyst:
        assert scalar(analyst, "SELECT current_user") == name
