import shutil

import pytest

from tickerbook import areas
from tickerbook.areas import our_schemas
from tickerbook.core.spec import Area
from tickerbook.errors import TickerbookError
from tickerbook.warehouse import migrate, roles
from tickerbook.warehouse.connection import connect, scalar


def test_every_public_table_and_column_has_a_comment(rows):
    uncommented = rows(
        """SELECT c.oid::regclass::text, a.attname
           FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
           WHERE c.relnamespace::regnamespace::text = ANY(%s) AND c.relkind IN ('r', 'v', 'p')
             AND c.relname <> 'alembic_version' AND coalesce(obj_description(c.oid), '') NOT LIKE 'Internal.%%'
             AND (obj_description(c.oid) IS NULL OR col_description(c.oid, a.attnum) IS NULL)""",
        our_schemas().names,
    )
    assert uncommented == []


def test_an_external_warehouse_is_migrated_only_by_db_upgrade(new_database, cli, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", new_database("template0"))
    assert "tickerbook db upgrade" in cli("sql", "SELECT 1", code=1).stderr
    cli("db", "upgrade")
    assert cli("sql", "SELECT count(*) FROM ops.issues", "--format", "csv").stdout == "count\n0\n"


def test_somebody_elses_schema_is_refused_untouched(new_database):
    url = new_database("template0")
    with connect(url) as conn:
        conn.execute("CREATE SCHEMA finance; CREATE TABLE finance.active_tickers (ticker text)")
        with pytest.raises(TickerbookError, match="schema finance"):
            migrate.upgrade(url, our_schemas())
        assert scalar(conn, "SELECT to_regnamespace('ops')") is None


def test_a_warehouse_from_a_newer_release_is_refused(conn, url):
    conn.execute("UPDATE ops.alembic_version SET version_num = '9999'")
    with pytest.raises(TickerbookError, match="newer tickerbook"):
        migrate.upgrade(url, our_schemas())


def test_a_changed_view_is_replaced_under_a_users_own_view(conn, url, tmp_path, monkeypatch):
    conn.execute("CREATE VIEW public.mine AS SELECT * FROM universe.eras")
    views = shutil.copytree(migrate.VIEWS, tmp_path / "views")
    (views / "99_new.sql").write_text("CREATE OR REPLACE VIEW ops.answer AS SELECT 42 AS answer;")
    monkeypatch.setattr(migrate, "VIEWS", views)
    assert not migrate.is_current(conn)
    migrate.upgrade(url, our_schemas())
    assert migrate.is_current(conn)
    assert scalar(conn, "SELECT answer + (SELECT count(*) FROM public.mine) FROM ops.answer") == 42


def test_a_new_column_of_eras_takes_one_migration_and_one_view_file(conn, url, tmp_path, monkeypatch):
    conn.execute("CREATE VIEW public.mine AS SELECT * FROM universe.eras")
    conn.execute("INSERT INTO universe.coverage VALUES ('2022-01-03', '2022-01-03', 1)")
    conn.execute("ALTER TABLE universe.era_rows ADD lei text")
    eras = shutil.copytree(migrate.VIEWS, tmp_path / "views") / "10_eras.sql"
    text = eras.read_text().replace("\nFROM universe.era_rows;", ", lei FROM universe.era_rows;")
    eras.write_text(text.replace("d.is_when_issued\n    FROM", "d.is_when_issued, d.lei FROM"))
    monkeypatch.setattr(migrate, "VIEWS", eras.parent)
    migrate.upgrade(url, our_schemas())
    for relation in ("eras", "listed_on('2022-01-03')", "equity_delisted"):
        assert conn.execute(f"SELECT * FROM universe.{relation}").description[-1].name == "lei"


def test_a_reader_gains_a_schema_that_an_upgrade_adds(conn, url, tmp_path, monkeypatch):
    role = f"reader_{conn.info.dbname}"
    roles.add_reader(conn, our_schemas(), role)
    views = shutil.copytree(migrate.VIEWS, tmp_path / "views")
    (views / "99_new.sql").write_text("CREATE SCHEMA later; CREATE VIEW later.answer AS SELECT 42;")
    monkeypatch.setattr(migrate, "VIEWS", views)
    monkeypatch.setattr(areas, "AREAS", [*areas.AREAS, Area("later", ())])
    migrate.upgrade(url, our_schemas())
    conn.execute(f"SET ROLE {role}")
    assert scalar(conn, "TABLE later.answer") == 42
    assert not scalar(conn, "SELECT has_table_privilege('rates.points', 'SELECT')")


def test_an_upgrade_without_the_right_says_so(new_database, cli, monkeypatch):
    with connect(new_database("template0")) as conn:
        conn.execute(f"CREATE ROLE {conn.info.dbname} LOGIN PASSWORD 'secret'")
        monkeypatch.setenv("TICKERBOOK_DATABASE_URL", roles.url_for(conn, conn.info.dbname, "secret"))
    assert "upgrade as the database's owner" in cli("db", "upgrade", code=1).stderr
    assert cli("--version").stdout.startswith("tickerbook 0.")
