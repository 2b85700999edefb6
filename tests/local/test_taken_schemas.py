"""A user's own schema that has the name of one which an upgrade creates."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tickerbook.areas import our_schemas
from tickerbook.local.postgres import WAREHOUSE, EmbeddedServer
from tickerbook.local.postgres_programs import program
from tickerbook.warehouse import migrate
from tickerbook.warehouse.connection import connect, scalar


@pytest.fixture(params=["embedded", "external"])
def old_warehouse(request, tmp_path, new_database, monkeypatch):
    """From before filings and prices, with schemas of those names that are the user's."""
    monkeypatch.setenv("TICKERBOOK_HOME", str(tmp_path / "home"))
    server = EmbeddedServer(tmp_path / "home")
    with server.lease():
        url = server.ensure_database(WAREHOUSE)
        if request.param == "external":
            monkeypatch.setenv("TICKERBOOK_DATABASE_URL", url := new_database("template0"))
        with connect(url) as conn, migrate.migrating(conn, our_schemas()) as migrate_to:
            migrate_to("0011")
        with connect(url) as conn:
            conn.execute("CREATE SCHEMA prices; CREATE SCHEMA filings; CREATE SCHEMA my_filings")
            conn.execute("CREATE TABLE prices.mine AS SELECT 42 AS answer")
    yield url
    server.stop()


def test_the_upgrade_changes_nothing_and_gives_a_command_that_works(old_warehouse, cli):
    refusal = cli("db", "upgrade", code=1).stderr
    assert "a schema filings and a schema prices of your own" in refusal
    assert "db upgrade" in cli("doctor", "--offline", code=1).stdout
    cli("db", "start")
    assert cli("db", "url").stdout.strip() == old_warehouse
    with connect(old_warehouse) as conn:
        assert (migrate.stored_revision(conn), scalar(conn, "TABLE prices.mine")) == ("0011", 42)
    cli("db", "stop")

    path = os.pathsep.join([str(Path(sys.executable).parent), str(program("psql").parent), os.environ["PATH"]])
    subprocess.run(refusal.splitlines()[-1], shell=True, check=True, env=os.environ | {"PATH": path})
    cli("db", "upgrade")
    both = "SELECT answer, (SELECT count(*) FROM prices.daily) FROM my_prices.mine"
    assert cli("sql", both, "--format", "csv").stdout.splitlines()[1] == "42,0"
