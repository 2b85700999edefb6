"""`tickerbook up`, with Airflow's real scheduler."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import psutil
import pytest
import requests

from tickerbook import clock
from tickerbook.core.schedule import WEEKDAY_EVENINGS
from tickerbook.errors import TickerbookError
from tickerbook.local.airflow_api import AirflowApi
from tickerbook.local.airflow_home import DAGS_FOLDER, LIVE
from tickerbook.local.first_start import STARTED, are_parsed
from tickerbook.local.ports import free_port
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.local.processes import RECORD
from tickerbook.sandbox import filings, filings_sample, rates, yahoo
from tickerbook.sandbox.market import ADDS_DELETES, DIRECTORY, SEC_FUNDS, SEC_TICKERS, DirectoryRow, Market
from tickerbook.sandbox.prices import Traded, serve_prices
from tickerbook.sandbox.story import trading_days
from tickerbook.sandbox.vendors import WEB_SCREENER, serve_keyless
from tickerbook.universe.listed.nasdaq_directory import read_directory
from tickerbook.warehouse.connection import connect, scalar

REAL_DIRECTORY = "nasdaq/nasdaqtraded.2026-05-12.txt.gz"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def test_a_busy_port_gets_a_clear_message(home, cli):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        assert f"Port {port} is in use" in cli("up", "--port", port, code=1).stderr


def test_it_ends_what_a_killed_start_left_running_and_nothing_else(home, cli):
    (logs := home / "logs").mkdir(parents=True)
    start = f"""import os, pathlib; from tickerbook.local.processes import Processes
Processes(os.environ, pathlib.Path({str(logs)!r})).start("scheduler", ["sleep", "600"]); os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", start]).returncode == -signal.SIGKILL
    (orphan,) = processes_of(home)
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
        socket.create_server(("127.0.0.1", 0)) as holder,
    ):
        with (logs / RECORD).open("a") as record:
            record.write(f"{bystander.pid} 1000000000\n")  # An id that has been reused.
        cli("up", "--port", holder.getsockname()[1], code=1)  # The busy port spares us the rest of the start.
        assert bystander.poll() is None
    assert orphan not in processes_of(home)


def test_it_does_not_start_without_a_contact(home, cli, monkeypatch):
    monkeypatch.delenv("TICKERBOOK_CONTACT")
    assert "TICKERBOOK_CONTACT" in cli("up", code=1, typed="").stderr


def test_a_dag_file_that_fails_to_import_is_an_error_and_not_a_wait():
    errors = [{"filename": "rates_update.py", "stack_trace": "Traceback:\n  ...\nNameError: oops\n"}]
    api = SimpleNamespace(dags=lambda: {"universe_build": {}}, call=lambda *_: {"import_errors": errors})
    assert are_parsed(api, {"universe_build"}) and not are_parsed(api, {"universe_build", "universe_update"})
    with pytest.raises(TickerbookError, match=r"rates_update\.py fails to import: NameError: oops"):
        are_parsed(api, {"rates_update"})


def until(condition, up, seconds=600):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert up.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return result


def processes_of(home):
    def is_ours(process):
        try:
            return process.environ().get("TICKERBOOK_HOME") == str(home) or process.cwd().startswith(str(home))
        except psutil.Error:
            return False

    return [process for process in psutil.process_iter() if is_ours(process) and process != psutil.Process()]


@contextmanager
def running_up(home, output, once_it_says="schedules are running"):
    """Yields Airflow's API, and a function that waits for a condition."""
    port = free_port()
    with output.open("w") as log:
        up = subprocess.Popen([sys.executable, "-m", "tickerbook", "up", "--port", str(port)], stdout=log, stderr=log)
    try:
        until(lambda: once_it_says in output.read_text(), up)
        password = json.loads((home / LIVE / "simple_auth_manager_passwords.json.generated").read_text())["admin"]
        api = AirflowApi(f"http://127.0.0.1:{port}", "admin", password)
        assert api.address in output.read_text()
        yield api, partial(until, up=up)
    finally:
        up.send_signal(signal.SIGINT)
        up.wait(120)
    assert up.returncode == 0
    assert processes_of(home) == []


@pytest.mark.long
def test_first_start_then_an_outage_its_repair_and_a_cleared_write(home, sandbox, cli, tmp_path, monkeypatch):
    market = Market()
    market.add(
        DirectoryRow("FB", "Meta Platforms, Inc. - Common Stock", cik=1326801),
        DirectoryRow("SPY", "SPDR", "P", is_etf=True),
    )
    market.serve(sandbox)
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "openfigi,bitstamp,nasdaq_screener")
    monkeypatch.setenv("AIRFLOW__CORE__PARALLELISM", "3")
    monkeypatch.setenv("TICKERBOOK_LOAD_FILINGS", "yes")
    filings_sample.serve_sample(sandbox)
    # As if an operator had paused these after an earlier start. One repair is new to this installation.
    paused = {path.stem for path in DAGS_FOLDER.glob("*.py")} - {"listed_universe_repair"}
    cli("airflow", "variables", "set", STARTED, " ".join(paused))
    with running_up(home, tmp_path / "up.log") as (api, wait):
        wait(lambda: "TWITTER" in cli("sql", "TABLE filings.filers").stdout and not api.is_running("filings_build"))
        assert len(sandbox.calls_to(filings.ZIP)) == 1  # The tick that unpausing fires downloads nothing.
        assert requests.get(f"{api.address}/api/v2/dags").status_code == 401
        ours = {process.pid for process in processes_of(home)}
        assert {c.laddr.ip for c in psutil.net_connections() if c.pid in ours and c.status == "LISTEN"} == {"127.0.0.1"}
        assert api.call("GET", "connections/tickerbook")["conn_type"] == "postgres"
        assert {dag_id for dag_id, dag in api.dags().items() if not dag["is_paused"]} == {
            "filings_build",
            "universe_build",
            "universe_changes_build",
            "listed_universe_repair",
        }
        server = EmbeddedServer(home)
        with connect(server.url()) as warehouse, connect(server.url(LIVE)) as airflow:
            order = scalar(airflow, "SELECT array_agg(dag_id ORDER BY queued_at) FROM dag_run")
            assert order[:2] == ["universe_build", "universe_changes_build"]
            play_an_outage(api, warehouse, airflow, sandbox, market, wait)


@pytest.mark.on_demand
def test_a_first_start_on_the_real_directory_while_fred_and_the_screener_hang(home, sandbox, cli, tmp_path, recorded):
    market = Market()
    for ticker, (name, _, is_etf) in read_directory([recorded(REAL_DIRECTORY)]).listings.items():
        market.add(DirectoryRow(ticker, name, is_etf=is_etf))
    market.serve(sandbox)
    serve_keyless(sandbox, market)
    rates.serve_sample(sandbox)
    yahoo.serve_series(sandbox, lambda _: yahoo.sample_series("MSFT", clock.today()))
    last_week = trading_days(clock.today() - timedelta(days=7), clock.today())
    serve_prices(sandbox, lambda _: Traded(dict.fromkeys(last_week, 10.0)))
    *lines, _footer = recorded(REAL_DIRECTORY).decode().splitlines()
    footer = market.directory_file().splitlines()[-1]
    sandbox.serve(DIRECTORY, "\r\n".join([*lines, footer]))
    for address in (SEC_TICKERS, SEC_FUNDS):
        sandbox.serve(address, recorded(f"sec/{address.rpartition('/')[2]}.gz"))
    for address in ("fred.stlouisfed.org", WEB_SCREENER):
        sandbox.fail(address, "hang")
    with running_up(home, output := tmp_path / "up.log") as (api, wait):
        wait(lambda: "first loads are done" in output.read_text())
        print(said := " ".join(output.read_text().split()))
        assert "nothing is failing" in said
        assert all(f"{source} left out (it has never answered" in said for source in ("fred", "nasdaq_screener"))
        wait(lambda: not api.is_running("prices_update"))  # Its table is stale until half of the backfill is done.
        print(cli("status", "--check").stdout)

        # An operator's waiver ends with its run: cleared later, that run refuses a short directory as any other does.
        dag = "dags/listed_universe_update"
        run_id = api.call("POST", f"{dag}/dagRuns", {"logical_date": None, "conf": {"accept_shrink": True}})[
            "dag_run_id"
        ]
        wait(lambda: not api.is_running("listed_universe_update"))
        sandbox.serve(DIRECTORY, "\r\n".join([*lines[:9000], footer]))
        api.call("POST", f"{dag}/clearTaskInstances", {"dry_run": False, "only_failed": False, "dag_run_id": run_id})
        wait(lambda: not api.is_running("listed_universe_update"))
        assert "implausibly short" in cli("issues", "--kind", "unread", "--format", "csv").stdout


def play_an_outage(api, warehouse, airflow, sandbox, market, wait):
    def state(dag_id, task_id):
        query = "SELECT state FROM task_instance WHERE dag_id = %s AND task_id = %s ORDER BY run_id LIMIT 1"
        return scalar(airflow, query, [dag_id, task_id])

    warehouse.execute("UPDATE ops.receipts SET fetch_began_at = fetch_began_at - interval '7 days'")
    market.add(DirectoryRow("NEWC", "Newco Inc. - Common Stock", cik=77))
    sandbox.fail(ADDS_DELETES)
    api.unpause("universe_changes_update")
    wait(lambda: state("universe_changes_update", "land_listings") == "skipped")

    # The last missed tick may be a morning's, which never waits, so the evening's is made here.
    evening = {"logical_date": WEEKDAY_EVENINGS.last_tick(clock.now()).isoformat()}
    run_id = api.call("POST", "dags/listed_universe_update/dagRuns", evening)["dag_run_id"]
    airflow.execute("UPDATE dag_run SET run_type = 'scheduled', run_after = logical_date WHERE run_id = %s", [run_id])
    api.unpause("listed_universe_update")
    wait(lambda: state("listed_universe_update", "wait_for_listings") == "up_for_reschedule")
    assert state("listed_universe_update", "capture_directory") == "success"
    assert scalar(warehouse, "SELECT count(*) FROM universe.eras WHERE ticker = 'NEWC'") == 0

    sandbox.heal()
    api.trigger("universe_changes_repair")
    api.unpause("universe_changes_repair")
    wait(lambda: state("listed_universe_update", "open_universe_issues") == "success")
    assert scalar(warehouse, "SELECT array_agg(kind) FROM ops.issues WHERE closed_at IS NULL") == ["new_listing"]
    assert scalar(warehouse, "SELECT count(*) FROM ops.receipts WHERE job = 'universe_changes_repair'") >= 3

    wait(lambda: not (api.is_running("listed_universe_update") or api.is_running("universe_changes_repair")))
    asked = len(sandbox.calls)
    landings = "SELECT count(*) FROM ops.receipts WHERE table_name = 'universe.equity_universe'"
    landed = scalar(warehouse, landings)
    clear = {"dry_run": False, "only_failed": False, "dag_run_id": run_id, "task_ids": ["land_equity_universe"]}
    api.call("POST", "dags/listed_universe_update/clearTaskInstances", clear)
    wait(lambda: scalar(warehouse, landings) > landed)
    assert len(sandbox.calls) == asked
