"""The Compose topology, run for real: Redis, two Celery workers, and one of them killed."""

import json
import time
from collections import Counter

import pytest

from tests.deployment.compose import Deployment, console_page, until
from tests.operating.conftest import serve_everything
from tickerbook import clock
from tickerbook.local.airflow_api import AirflowApi
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.sandbox import yahoo
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.warehouse.connection import connect, scalar

pytestmark = pytest.mark.on_demand

TICKERS = [f"T{number:03}" for number in range(400)]
TASKS, BATCH = 4, 5


@pytest.fixture
def deployment(tmp_path, sandbox):
    environment = {
        "TICKERBOOK_SOURCES_URL": sandbox.url,
        "TICKERBOOK_PACING": "off",
        "TICKERBOOK_CONTACT": "Test Suite tests@example.com",
        "TICKERBOOK_ENV_FILE": "/dev/null",
        "TICKERBOOK_DISABLED_SOURCES": "ust,ecb,boe,boc,fred",  # Their whole histories would take minutes.
        "FMP_API_KEY": "fmp-key",
        "FMP_PLAN": "premium",
        "AIRFLOW_VIEWER_PASSWORD": "only-to-look",
        "WORKER_CONCURRENCY": str(TASKS // 2),  # So that the load needs both workers.
        "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "45",  # Five minutes by default.
    }
    server = EmbeddedServer(tmp_path / "databases")
    with server.lease():
        deployment = Deployment(tmp_path, server, environment)
        try:
            yield deployment
        finally:
            deployment.down()


def test_first_start_the_universe_and_a_load_that_loses_a_worker(deployment, sandbox):
    market = serve_everything(sandbox)
    deployment.up()
    deployment.wait_for("first-start", "service_completed_successfully")
    for service in ("dag-processor", "scheduler", "worker"):
        deployment.wait_for(service, "service_healthy")
    api = AirflowApi(f"http://127.0.0.1:{deployment.port}", "admin", deployment.secrets["AIRFLOW_ADMIN_PASSWORD"])
    with connect(deployment.server.url()) as warehouse, connect(deployment.server.url("airflow")) as airflow:

        def settle():
            until(lambda: not scalar(airflow, "SELECT count(*) FROM dag_run WHERE state IN ('queued', 'running')"))
            assert airflow.execute("SELECT dag_id FROM dag_run WHERE state <> 'success'").fetchall() == []

        settle()
        order = scalar(airflow, "SELECT array_agg(dag_id ORDER BY queued_at) FROM dag_run")
        assert order[:2] == ["universe_build", "universe_changes_build"]
        assert not any(dag["is_paused"] for dag in api.dags().values())

        market.add(DirectoryRow("NEWC", "Newco Inc. - Common Stock", cik=77))
        for dag_id in ("listed_universe_update", "universe_delisted_build"):
            api.trigger(dag_id)
        settle()
        assert scalar(warehouse, "SELECT universe.resolve('NEWC', %s)", [clock.today()])
        assert scalar(warehouse, "SELECT count(DISTINCT catalog) FROM universe.eras") == 5

        load_and_lose_a_worker(deployment, api, sandbox, warehouse, airflow)
        settle()
        assert scalar(warehouse, "SELECT count(*) FROM ops.issues WHERE kind = 'unread'") == 0

    assert "Newco" in console_page(api.address, deployment.secrets["AIRFLOW_ADMIN_PASSWORD"], "securities?q=NEWC")
    assert "Newco" in console_page(api.address, "only-to-look", "securities?q=NEWC", user="viewer")
    doctor = deployment.exec("scheduler-1", "tickerbook", "doctor", "--format", "json")
    assert doctor.returncode == 0, doctor.stdout + doctor.stderr
    assert {line["state"] for line in json.loads(doctor.stdout) if line["part"] == "airflow"} == {"ok"}
    secrets = [value for name, value in deployment.secrets.items() if name.endswith(("PASSWORD", "SECRET", "KEY"))]
    logs = "".join(file.read_text() for file in deployment.folder.glob("**/*.log"))
    assert [secret for secret in secrets if secret and secret in logs] == []


def load_and_lose_a_worker(deployment, api, sandbox, warehouse, airflow):
    series, pause = yahoo.sample_series("AAPL", clock.today()), [2.0]
    yahoo.serve_series(sandbox, lambda _: time.sleep(pause[0]) or series)
    conf = {"tickers": ",".join(TICKERS), "workers": TASKS, "threads": 2, "batch_size": BATCH}
    run_id = api.call("POST", "dags/financial_data_etl/dagRuns", {"logical_date": None, "conf": conf})["dag_run_id"]

    def tasks(column):
        query = f"SELECT {column} FROM task_instance WHERE run_id = %s AND task_id = 'load'"
        return [value for (value,) in airflow.execute(query, [run_id])]

    def loaded():
        return scalar(warehouse, "SELECT count(DISTINCT ticker) FROM finance.fetches WHERE ticker = ANY(%s)", [TICKERS])

    claiming = "SELECT count(DISTINCT worker) FROM finance.queue"
    until(lambda: scalar(warehouse, claiming) == TASKS and loaded() >= len(TICKERS) // 4)
    for worker in deployment.replicas("worker"):
        assert len(set(tasks("pid")) & set(deployment.pids(worker))) == TASKS // 2
    deployment.kill("worker-1")
    assert loaded() < len(TICKERS)
    pause[0] = 0

    until(lambda: not api.is_running("financial_data_etl"))
    assert sorted(tasks("try_number")) == [1, 1, 2, 2]
    figures = warehouse.execute(
        "SELECT count(*), max(version) FROM finance.versions WHERE ticker = ANY(%s) GROUP BY ticker", [TICKERS]
    )
    assert Counter(figures) == {(sum(map(len, series.values())), 1): len(TICKERS)}
    asked = sum(yahoo.symbol_of(call) in TICKERS for call in sandbox.calls_to(yahoo.TIMESERIES))
    assert asked - len(TICKERS) <= TASKS * BATCH  # Each lost task held at most two batches.
