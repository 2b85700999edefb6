"""What the Docker files promise, as far as their text shows it."""

import re
from importlib import metadata

import yaml
from cryptography.fernet import Fernet
from dotenv import dotenv_values

from tests.deployment.compose import COMPOSE_FILE, ROOT, interpolated, make_secrets
from tickerbook.settings import ENV_FILE_SETTING, load_settings

SERVICES = yaml.safe_load(COMPOSE_FILE.read_text())["services"]


def test_the_image_has_the_pinned_airflow():
    assert f"FROM apache/airflow:slim-{metadata.version('apache-airflow')}-" in (ROOT / "Dockerfile").read_text()


def test_ports_are_on_loopback_and_what_keeps_running_has_a_health_check():
    assert {port.split(":")[0] for service in SERVICES.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert {name for name, service in SERVICES.items() if "healthcheck" not in service} == {"init", "first-start"}


def test_the_broker_and_a_tasks_token_outwait_the_longest_task():
    from tickerbook.area_tasks.financials import LONGEST_SWEEP

    waits = SERVICES["worker"]["environment"]["AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT"]
    token_lasts = SERVICES["api-server"]["environment"]["AIRFLOW__EXECUTION_API__JWT_EXPIRATION_TIME"]
    assert min(int(waits), int(token_lasts)) > LONGEST_SWEEP.total_seconds()


def test_the_workers_share_a_state_folder_that_the_image_lets_them_write():
    home = SERVICES["worker"]["environment"]["TICKERBOOK_HOME"]
    (volume,) = (mount.partition(":")[0] for mount in SERVICES["worker"]["volumes"] if mount.endswith(f":{home}"))
    assert volume in yaml.safe_load(COMPOSE_FILE.read_text())["volumes"]
    assert re.search(f"^RUN mkdir .*{home}$", (ROOT / "Dockerfile").read_text().rpartition("USER 50000")[2], re.M)


def test_a_github_token_reaches_the_workers_and_is_optional():
    setting = SERVICES["worker"]["environment"]["GITHUB_TOKEN"]
    assert (interpolated(setting, {"GITHUB_TOKEN": "mine"}), interpolated(setting, {})) == ("mine", "")


def test_no_secret_has_a_default():
    for service in SERVICES.values():
        for name, value in service["environment"].items():
            if re.search("PASSWORD|SECRET|KEY|AUTH", name) or "@" in value:
                assert ":?run make secrets}" in value, name


def test_make_secrets_adds_what_is_missing_and_keeps_the_rest(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("REDIS_PASSWORD=mine")
    secrets = make_secrets(tmp_path)
    assert secrets["REDIS_PASSWORD"] == "mine"
    assert len(set(secrets.values())) == len(secrets)
    assert "make secrets}" not in interpolated(COMPOSE_FILE.read_text(), secrets)
    assert Fernet(secrets["AIRFLOW_FERNET_KEY"])
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0
    assert make_secrets(tmp_path) == secrets


def test_the_example_settings_load_and_hold_no_key(monkeypatch):
    monkeypatch.setenv(ENV_FILE_SETTING, str(ROOT / ".env.example"))
    assert load_settings().key("fmp") is None
    assert {name for name, value in dotenv_values(ROOT / ".env.example").items() if value} == {"FMP_PLAN"}
