"""A new area gets all that the others have from its spec and one entry in `AREAS`."""

import json
import uuid
import zipfile

import pytest
from typer.testing import CliRunner

from tickerbook.areas import AREAS, our_dag_ids, our_schemas
from tickerbook.book import warehouse_health
from tickerbook.cli.doctor import sources
from tickerbook.cli.main import app
from tickerbook.core.fetch import fetch
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.schedule import EVERY_EVENING
from tickerbook.core.source import Source
from tickerbook.core.spec import Area, Pipeline, TableSpec
from tickerbook.sandbox.server import json_reply
from tickerbook.settings import load_settings
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import parse_json
from tickerbook.warehouse import roles
from tickerbook.warehouse.connection import connect, scalar

PATH = "toys.example/list"
SHOP = Source(
    "shop_list",
    "shop",
    lambda run, _: [run.http.get(Vendor("shop", interval=0), f"https://{PATH}")],
    lambda pulls, _: parse_json(pulls[0].body),
)


def land(run, fetched):
    with landing(run, TOYS.name) as work:
        (names,) = (read.parsed for read in work.answers(TOYS.name, [SHOP], fetched))
        added = run.conn.execute("INSERT INTO play.toys SELECT unnest(%s::text[]) ON CONFLICT DO NOTHING", [names])
        work.file_receipt(TOYS.name, RowCounts(added=added.rowcount), fetched)


def pipeline():
    return Pipeline(lambda run, _: fetch(run, [TOYS.name], [SHOP]), land, [SHOP])


TOYS = TableSpec("play.toys", "toys_update", EVERY_EVENING, pipeline)
PLAY = Area("play", (TOYS,), other_dags=("toys_repair",), readable_columns={"play.toys": ("name",)})
MIGRATION = """CREATE SCHEMA play; CREATE TABLE play.toys (name text PRIMARY KEY, cost int DEFAULT 1);
               COMMENT ON TABLE play.toys IS 'Toys.'"""
DAG_FILE = """
from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import dag

from tickerbook.areas import AREAS
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.orchestration.repair import repair_gate

(TOYS,) = AREAS[-1].tables


@dag(**house_rules("Toys.", tags=[], params={}, crons=crons_of([TOYS])))
def toys_update():
    FetchOperator(table=TOYS) >> LandOperator(table=TOYS)


@dag(**house_rules("Toys, again.", tags=[], params={}))
def toys_repair():
    due = ShortCircuitOperator(task_id="due", python_callable=repair_gate([TOYS]))
    due >> FetchOperator(table=TOYS) >> LandOperator(table=TOYS)


toys_update(), toys_repair()
"""


@pytest.fixture
def area(conn, sandbox):
    conn.execute(MIGRATION)
    sandbox.serve(PATH, json_reply(["ball", "kite"]))
    AREAS.append(PLAY)
    yield
    AREAS.remove(PLAY)


def state(conn):
    return next(line.state for line in warehouse_health(conn) if line.name == TOYS.name)


def test_its_tasks_status_repair_and_assets(area, airflow, tmp_path, sandbox, conn, travel):
    from airflow.configuration import conf
    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.dag_processing.dagbag import DagBag, sync_bag_to_db

    (tmp_path / "toys.py").write_text(DAG_FILE)
    DagBundlesManager().sync_bundles_to_db()
    sync_bag_to_db(bag := DagBag(tmp_path), "dags-folder", None)

    def landing_of(dag_id):
        return bag.dags[dag_id].test().get_task_instance("land_toys").state

    assert bag.dags.keys() <= our_dag_ids() and bag.dags["toys_update"].timetable.expression == "0 18 * * *"
    assert state(conn) == "never landed"
    sandbox.fail(PATH)
    assert (landing_of("toys_update"), state(conn)) == ("skipped", "unread")
    sandbox.heal()
    assert (landing_of("toys_repair"), state(conn), landing_of("toys_repair")) == ("success", "fresh", "skipped")
    assert landing_of("toys_update") == "success"  # It changes nothing, so it emits nothing.
    with connect(conf.get("database", "sql_alchemy_conn")) as metadata:
        query = "SELECT e.extra FROM asset_event e JOIN asset a ON a.id = asset_id WHERE name = 'play.toys'"
        assert metadata.execute(query).fetchall() == [({"added": 2, "changed": 0, "ended": 0},)]
    travel("2099-01-01")
    assert state(conn) == "stale"


def test_its_doctor_export_backup_and_grants(area, run, url, conn, tmp_path):
    land(run, pipeline().fetch(run, {}))
    found = {finding.check: (finding.state, finding.detail) for finding in sources.check(load_settings(), url)}
    assert found["shop_list"] == ("ok", "2 rows")
    for command in (["export", "toys", f"{tmp_path}/toys.csv"], ["db", "backup", f"{tmp_path}/all.zip"]):
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    assert (tmp_path / "toys.csv").read_text().split() == ["name,cost", "ball,1", "kite,1"]
    manifest = json.loads(zipfile.ZipFile(tmp_path / "all.zip").read("manifest.json"))
    assert {table["name"]: table["rows"] for table in manifest["tables"]}[TOYS.name] == 2
    roles.add_reader(conn, our_schemas(), role := f"reader_{uuid.uuid4().hex}")
    query = "SELECT has_column_privilege(%s, 'play.toys', %s, 'SELECT') AND has_schema_privilege(%s, 'play', 'USAGE')"
    assert [scalar(conn, query, [role, column, role]) for column in ("name", "cost")] == [True, False]
