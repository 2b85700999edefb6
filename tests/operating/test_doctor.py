import json
import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from psycopg.conninfo import make_conninfo
from typer.testing import CliRunner

from tests.keyed.fmp import FMP
from tests.operating.conftest import invoke, serve_everything
from tests.universe.pipelines import TABLES
from tickerbook.cli.doctor import airflow as airflow_checks
from tickerbook.cli.doctor.settings import NAMES
from tickerbook.cli.main import app
from tickerbook.sandbox.market import DIRECTORY, SEC_FUNDS, SEC_TICKERS
from tickerbook.sandbox.server import Reply
from tickerbook.settings import ENV_FILE_SETTING
from tickerbook.universe.history.probes import A_FORM_25
from tickerbook.universe.options import Options
from tickerbook.warehouse.connection import connect


@pytest.fixture
def doctor(url, sandbox, monkeypatch, tmp_path):
    """Runs the doctor where no Airflow was started, and returns each check's last finding."""
    serve_everything(sandbox)
    monkeypatch.setenv("TICKERBOOK_HOME", str(tmp_path / "home"))
    for name in airflow_checks.NAMING_AN_AIRFLOW:
        monkeypatch.delenv(name, raising=False)

    def call(*flags):
        result = CliRunner().invoke(app, ["doctor", "--format", "json", *flags])
        findings = json.loads(result.stdout)
        assert result.exit_code == any(finding["state"] == "failed" for finding in findings)
        return {finding["check"]: finding for finding in findings}

    return call


def failed(findings):
    return {check: finding["advice"] for check, finding in findings.items() if finding["state"] == "failed"}


def test_sources_that_answer_pass_and_nothing_is_stored(doctor, rows, monkeypatch):
    stored = "SELECT (SELECT count(*) FROM ops.pulls), (SELECT count(*) FROM ops.issues), count(*) FROM ops.receipts"
    before = rows(stored)
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "bitstamp,yahooo")
    findings = doctor()
    assert failed(findings) == {}
    assert {findings[check]["state"] for check in ("nasdaq_directory", "yahoo", "ust_par", "schema")} == {"ok"}
    assert findings["yahooo"]["state"] == findings["installation"]["state"] == "warning"
    reasons = {finding["detail"] for finding in findings.values() if finding["state"] == "off"}
    assert {"switched off", "no key: set FMP_API_KEY"} <= reasons
    for vendor in ("FMP", "EODHD"):
        monkeypatch.setenv(f"{vendor}_API_KEY", "any-key")
    assert failed(doctor()) == {}
    assert rows(stored) == before


def test_a_form_25_is_asked_for_once_exits_are_loaded(doctor, run, sandbox):
    assert not failed(doctor()) and not sandbox.calls_to(f"www.sec.gov/{A_FORM_25}")
    exits = TABLES["exits"]
    exits.land(run, exits.fetch(run, Options(is_build=True)))
    assert doctor()["sec_form25"]["state"] == "ok"
    sandbox.serve(f"www.sec.gov/{A_FORM_25}", "<another>document</another>")
    assert list(failed(doctor())) == ["sec_form25"]


def test_each_kind_of_failure_is_asked_once_and_gets_its_own_advice(doctor, sandbox, monkeypatch):
    monkeypatch.setenv("FMP_API_KEY", "s3cret-key")
    sandbox.fail(FMP, Reply('{"Error Message": "Invalid API KEY s3cret-key"}', 401))
    for prefix, fault in ((DIRECTORY, "html"), (SEC_TICKERS, "500"), (SEC_FUNDS, "cut"), ("home.treasury.gov", "429")):
        sandbox.fail(prefix, fault)
    findings = doctor()
    advice = failed(findings)
    assert "FMP_API_KEY" in advice["fmp_profile"]
    assert "not the answer we know" in advice["nasdaq_directory"]
    assert "down" in advice["sec_tickers"]
    assert "network" in advice["sec_funds"]
    assert "limiting" in advice["ust_par"]
    assert findings["yahoo"]["state"] == "ok"
    assert len(sandbox.calls_to(SEC_TICKERS)) == 1
    assert "s3cret" not in json.dumps(findings)


def test_mistakes_in_the_settings(doctor, sandbox, monkeypatch, tmp_path):
    (file := tmp_path / ".env").write_text("FMP_APIKEY=abc\nFRED_API_KEY=abc\n")
    file.chmod(0o644)
    monkeypatch.setenv(ENV_FILE_SETTING, str(file))
    monkeypatch.delenv("TICKERBOOK_CONTACT")
    findings = doctor("--offline")
    assert failed(findings).keys() == {"contact"}
    assert findings["names"]["advice"] == "Did you mean FMP_API_KEY?"
    assert "chmod 600" in findings["secrets"]["advice"]
    assert sandbox.calls == []
    monkeypatch.setenv("FMP_PLAN", "gold")
    assert "FMP_PLAN" in doctor()["values"]["detail"]


def test_a_github_token_is_a_known_secret(doctor, monkeypatch, tmp_path):
    (file := tmp_path / ".env").write_text("GITHUB_TOKEN=abc\n")
    file.chmod(0o644)
    monkeypatch.setenv(ENV_FILE_SETTING, str(file))
    findings = doctor("--offline")
    assert "names" not in findings and "chmod 600" in findings["secrets"]["advice"]


@pytest.mark.parametrize(("free_mb", "state"), [(200, "failed"), (1000, "warning"), (5000, "ok")])
def test_free_space(doctor, monkeypatch, free_mb, state):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free_mb << 20))
    finding = doctor("--offline")["disk"]
    assert finding["state"] == state and f"{free_mb:,} MB free" in finding["detail"]


def test_a_database_that_cannot_be_used(doctor, url, new_database, role, monkeypatch):
    reader = invoke("db", "add-reader", role).stdout.strip()
    for address, advice in (
        (make_conninfo(url, password="wr0ng"), "TICKERBOOK_DATABASE_URL"),
        (new_database("template0"), "tickerbook db upgrade"),
    ):
        monkeypatch.setenv("TICKERBOOK_DATABASE_URL", address)
        findings = doctor()
        assert advice in failed(findings)["warehouse"]
        assert "wr0ng" not in json.dumps(findings)
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", reader)
    findings = doctor()
    assert (failed(findings), findings["role"]["state"]) == ({}, "warning")


def test_airflows_pools_connections_and_keys(airflow, url, new_database, sandbox, cli, monkeypatch):
    serve_everything(sandbox)
    monkeypatch.setenv("AIRFLOW_CONN_TICKERBOOK", new_database().replace("postgresql:", "postgres:"))
    monkeypatch.setenv("AIRFLOW__CORE__EXECUTOR", "CeleryExecutor")
    monkeypatch.delenv("AIRFLOW__EXECUTION_API__JWT_EXPIRATION_TIME")
    with connect(os.environ["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"]) as metadata:
        metadata.execute("INSERT INTO slot_pool (pool, slots, include_deferred) VALUES ('tickerbook', 8, false)")
        metadata.execute(
            """INSERT INTO connection (conn_id, conn_type, password, is_encrypted, is_extra_encrypted)
               VALUES ('eodhd', 'generic', 'k3y', false, false)"""
        )
        try:
            output = cli("doctor", code=1).stdout
        finally:
            metadata.execute("DELETE FROM slot_pool WHERE pool = 'tickerbook'")
            metadata.execute("DELETE FROM connection WHERE conn_id = 'eodhd'")
    assert re.findall(r"^  failed +(\w+ \w+)", output, re.M) == ["pool tickerbook_yahoo", "Connection tickerbook"]
    assert "no recent heartbeat" in output
    assert "VISIBILITY_TIMEOUT" in output
    assert re.search("warning +task token +lasts 600 s.*\n.*JWT_EXPIRATION_TIME to 604800", output)
    assert {call.query["api_token"] for call in sandbox.calls_to("eodhd.com")} == {"k3y"}


def test_provision_does_not_point_another_airflow_at_the_embedded_warehouse(refused, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    assert "TICKERBOOK_DATABASE_URL" in refused("provision")


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs/reference/settings.md").read_text(encoding="utf-8")
    assert {name for name in NAMES if f"`{name}`" not in manual} == set()
