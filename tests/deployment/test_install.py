"""The package, installed away from the checkout with the newest versions that it allows."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.deployment.compose import ROOT, console_page, until
from tests.operating.conftest import serve_everything
from tickerbook.areas import our_dag_ids
from tickerbook.local.airflow_api import AirflowApi
from tickerbook.local.ports import free_port

pytestmark = pytest.mark.on_demand

THEIR_DAG = """
from airflow.sdk import DAG, Asset

dag = DAG("theirs", schedule=[Asset.ref(name="universe.equity_universe")], is_paused_upon_creation=False)
"""


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, tmp_path_factory):
    """The git URL gives the last commit, and the wheel the files as they stand."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        subprocess.run(["uv", "build", "--quiet", "--out-dir", folder, ROOT], check=True)
    package = next(folder.glob("*.whl"), f"git+{ROOT.as_uri()}")
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder / "venv"], check=True)
    install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", folder / "venv/bin/python"]
    subprocess.run([*install, package], check=True, cwd=folder)
    return folder / "venv/bin"


@pytest.fixture
def place(programs, tmp_path, sandbox):
    """A user with a new home folder. `programs` is not on the PATH."""
    environment = {
        "HOME": str(tmp_path),
        "PATH": os.defpath,
        "TICKERBOOK_SOURCES_URL": sandbox.url,
        "TICKERBOOK_PACING": "off",
        "TICKERBOOK_CONTACT": "Test Suite tests@example.com",
    }
    return {"cwd": tmp_path, "env": environment, "text": True}


@pytest.fixture
def call(programs, place):
    def call(program, *args):
        result = subprocess.run([programs / program, *args], **place, capture_output=True, timeout=900)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return call


def test_demo(call, tmp_path):
    call("tickerbook", "demo")
    before, after = (
        json.loads(call("tickerbook", "--demo", "resolve", ticker, "--on", day, "--format", "json"))[0]["security_id"]
        for ticker, day in (("FB", "2022-06-08"), ("META", "2022-06-09"))
    )
    assert before == after is not None
    assert (tmp_path / ".tickerbook/demo").is_dir()


def test_up(programs, place, call, sandbox, tmp_path):
    serve_everything(sandbox)
    place["env"] |= {"AIRFLOW__CORE__PARALLELISM": "3", "TICKERBOOK_DISABLED_SOURCES": "ust,ecb,boe,boc,fred"}
    port, output = free_port(), tmp_path / "up.log"
    with output.open("w") as log:
        up = subprocess.Popen([programs / "tickerbook", "up", "--port", str(port)], **place, stdout=log, stderr=log)
    try:
        until(lambda: up.poll() is not None or "schedules are running" in output.read_text(), seconds=900)
        assert up.poll() is None, output.read_text()
        passwords = tmp_path / ".tickerbook/airflow/simple_auth_manager_passwords.json.generated"
        password = json.loads(passwords.read_text())["admin"]
        api = AirflowApi(f"http://127.0.0.1:{port}", "admin", password)
        assert "Apple" in console_page(api.address, password, "securities?q=AAPL")
        assert console_page(api.address, password, "console.css")
        assert api.dags().keys() == our_dag_ids()
        assert "Apple" in call("tickerbook", "history", "AAPL")
        findings = json.loads(call("tickerbook", "doctor", "--format", "json"))
        assert {finding["state"] for finding in findings if finding["part"] == "airflow"} == {"ok", "off"}
    finally:
        up.send_signal(signal.SIGINT)
        up.wait(180)
    assert up.returncode == 0


def test_the_dags_join_an_existing_airflow(place, call, new_database, sandbox, tmp_path):
    """The steps of docs/reference/deployment.md, in an Airflow with default settings and a DAG that follows ours."""
    serve_everything(sandbox)
    (theirs := tmp_path / "airflow/dags").mkdir(parents=True)
    (theirs / "theirs.py").write_text(THEIR_DAG)
    place["env"] |= {"AIRFLOW_HOME": str(theirs.parent), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
    call("airflow", "db", "migrate")

    place["env"]["TICKERBOOK_DATABASE_URL"] = warehouse = new_database("template0")
    call("tickerbook", "db", "upgrade")
    call("tickerbook", "provision")
    local = "airflow.dag_processing.bundles.local.LocalDagBundle"
    place["env"]["AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST"] = json.dumps(
        [
            {"name": "dags-folder", "classpath": local, "kwargs": {}},
            {"name": "tickerbook", "classpath": local, "kwargs": {"path": call("tickerbook", "dags-folder").strip()}},
        ]
    )
    del place["env"]["TICKERBOOK_DATABASE_URL"]  # Workers need only the Connection.
    call("airflow", "dags", "reserialize")
    assert {"theirs", *our_dag_ids()} <= set(call("airflow", "dags", "list", "--output", "plain").split())
    call("airflow", "dags", "test", "universe_build")
    with closing(sqlite3.connect(theirs.parent / "airflow.db")) as metadata:
        assert metadata.execute("SELECT target_dag_id FROM asset_dag_run_queue").fetchall() == [("theirs",)]
    place["env"]["TICKERBOOK_DATABASE_URL"] = warehouse
    assert "Apple" in call("tickerbook", "history", "AAPL")
    assert "ok      Connection tickerbook" in call("tickerbook", "doctor", "--offline")
