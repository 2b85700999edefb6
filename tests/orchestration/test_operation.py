"""What the DAGs tell whoever is on call: issues, Assets, logs and alerts."""

import json
import logging
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from tests.keyed.vendors import serve_vendors
from tickerbook.book import warehouse_health
from tickerbook.sandbox.market import ADDS_DELETES, DirectoryRow, Market
from tickerbook.sandbox.rates import serve_sample
from tickerbook.warehouse.connection import connect

OPEN = "SELECT table_name FROM ops.issues WHERE kind = 'unread' AND closed_at IS NULL ORDER BY 1"


@pytest.fixture
def market(sandbox, travel):
    travel("2022-06-06T18:00")
    market = Market()
    market.add(
        DirectoryRow("FB", "Meta Platforms, Inc. - Class A Common Stock", cik=1),
        DirectoryRow("GIGE", "Gig ETF", fund=2),
    )
    market.serve(sandbox)
    serve_vendors(sandbox, market)
    return market


@pytest.fixture
def metadata(airflow, server):
    with connect(server.url("airflow_single_runs")) as conn:
        yield conn


@pytest.fixture
def clear(airflow, metadata, monkeypatch):
    """Runs a landing task of an earlier run again, with the XCom that its fetch left."""

    def run_again(dag_id, run_id, fetch_id, task_id, dataset=None, map_index=-1):
        query = "SELECT value FROM xcom WHERE (run_id, task_id, key) = (%s, %s, 'return_value')"
        ((fetched,),) = metadata.execute(query, [run_id, fetch_id])
        ti = SimpleNamespace(dag_id=dag_id, task_id=task_id, map_index=map_index, xcom_pull=lambda **_: fetched)
        context = {"ti": ti, "run_id": run_id, "outlets": [], "task": SimpleNamespace()}
        task = airflow.dag_bag().dags[dag_id].get_task(task_id)
        monkeypatch.setattr("tickerbook.orchestration.tasks.get_current_context", lambda: context)
        if dataset is None:
            return task.execute(context)
        monkeypatch.setitem(task.python_callable.__globals__, "get_current_context", lambda: context)
        return task.python_callable(dataset, fetched)

    return run_again


@pytest.mark.parametrize(
    ("dag_id", "conf"),
    [
        ("financial_data_etl", {"tickers": "AAPL;MSFT"}),
        ("active_tickers_check", {"file": "no-such-list.csv"}),
        ("rates_update", {"datasets": ["SOFR"]}),
        ("health_check", {"ignore": ["universe.equity_univers"]}),
        ("listed_universe_update", {"listing_source": "fmp"}),
    ],
)
def test_a_bad_param_fails_its_run_and_marks_no_table(dag_id, conf, market, run_dag, rows):
    assert len(run_dag(dag_id, **conf).failed) == 1
    assert rows(OPEN) == []


def test_a_failed_landing_that_is_cleared_closes_its_issue(market, run_dag, clear, conn, rows):
    conn.execute("ALTER TABLE universe.list_spells ADD CONSTRAINT broken CHECK (false)")
    build = run_dag("universe_build")
    assert rows(OPEN) == [("universe.crypto_universe",)]
    conn.execute("ALTER TABLE universe.list_spells DROP CONSTRAINT broken")
    clear("universe_build", build.run_id, "build_crypto_universe", "write_crypto_universe")
    assert rows(OPEN) == [] != rows("SELECT * FROM universe.crypto_universe")


def test_a_cleared_landing_whose_answers_are_pruned_is_skipped(sandbox, travel, run_dag, clear, conn):
    from airflow.sdk.exceptions import AirflowSkipException

    serve_sample(sandbox)
    travel("2022-01-20 19:00")
    old = run_dag("rates_update", datasets=["boc"])
    conn.execute("UPDATE ops.pulls SET sha256 = NULL")
    with pytest.raises(AirflowSkipException, match="no longer in the archive"):
        clear("rates_update", old.run_id, "update.fetch", "update.land", "boc", map_index=0)


def test_assets_follow_the_tables_that_changed(market, run_dag, travel, metadata):
    def emitted(dag_id):
        query = "SELECT name FROM asset_event JOIN asset ON asset.id = asset_id WHERE source_run_id = %s"
        return {name.removeprefix("universe.") for (name,) in metadata.execute(query, [run_dag(dag_id).run_id])}

    assert emitted("universe_build") == {"equity_universe", "etf_universe", "crypto_universe"}
    travel("2022-06-07T18:00")
    assert emitted("universe_update") == set()
    market.rename("FB", "META")
    assert emitted("listed_universe_update") == {"equity_universe", "symbol_changes"}


def test_a_tasks_log_tells_each_source_and_retry(market, sandbox, run, caplog):
    from tests.universe.pipelines import TABLES
    from tickerbook.universe.options import Options

    sandbox.fail("www.bitstamp.net", times=1)
    with caplog.at_level(logging.INFO, "tickerbook"):
        TABLES["crypto_universe"].fetch(run, Options(is_build=True))
    for told in (
        ": asking",
        "bitstamp: attempt 1 failed (HTTP 500",
        ": read in ",
        "left out (no key",
        " looked up, 0 to go",
    ):
        assert told in caplog.text


@pytest.fixture
def alerts(monkeypatch):
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        monkeypatch.setenv("TICKERBOOK_ALERT_URL", f"json://127.0.0.1:{receiver.server_port}/hook")
        yield received
        receiver.shutdown()


def test_an_outage_fails_the_health_check_which_sends_its_reason(market, sandbox, run_dag, alerts, conn):
    from tickerbook.sandbox.server import Reply

    run_dag("universe_build")
    assert (run_dag("health_check").failed, alerts) == ([], [])
    sandbox.fail(ADDS_DELETES, Reply("{{ 6 * 7 }}", 400))
    assert not run_dag("universe_changes_update").failed
    assert run_dag("health_check").failed == ["check_tables"]
    (alert,) = alerts
    assert alert["title"] == "tickerbook: health_check.check_tables failed"
    assert "universe.listings is unread: nasdaq_adds_deletes" in alert["message"] and "{{ 6 * 7 }}" in alert["message"]
    unread = [line.name for line in warehouse_health(conn) if line.state == "unread"]
    assert not run_dag("health_check", ignore=unread).failed
    run_dag("rates_update", datasets=["SOFR"])
    assert "There is no dataset 'sofr'" in alerts[1]["message"]


@pytest.mark.parametrize("address", ["json://127.0.0.1:9/hook", "jsno://127.0.0.1/hook"])
def test_an_alert_that_reaches_nobody_opens_an_issue_until_one_does(address, run_dag, alerts, monkeypatch, rows, cli):
    with monkeypatch.context() as patch:
        patch.setenv("TICKERBOOK_ALERT_URL", address)
        run_dag("health_check")
        assert rows("SELECT kind FROM ops.issues WHERE closed_at IS NULL") == [("lost_alert",)]
        assert "failed  alerts" in cli("doctor", "--offline", "--send-alert", code=1).stdout
    run_dag("health_check")
    assert (len(alerts), rows(OPEN)) == (1, [])


@pytest.mark.parametrize("dag_id", ["rates_update", "financial_data_etl", "universe_update", "listed_universe_update"])
def test_a_mistyped_name_in_a_trigger_fails_the_run_before_any_request(dag_id, airflow, url, sandbox, rows):
    assert airflow.dag_bag().dags[dag_id].test(run_conf={"ticker": "AAPL"}).state == "failed"
    assert (list(sandbox.calls), rows(OPEN)) == ([], [])


def test_a_run_in_this_process_leaves_sigterm_as_it_was(market, run_dag):
    before = signal.getsignal(signal.SIGTERM)
    run_dag("health_check")
    assert signal.getsignal(signal.SIGTERM) is before
