"""Whether Airflow runs, and has the DAGs with their pools and Connections."""

from __future__ import annotations

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import psycopg

from tickerbook.areas import our_dag_ids
from tickerbook.cli.doctor.diagnoses import Diagnosis, first_line
from tickerbook.errors import TickerbookError
from tickerbook.local.airflow_home import LIVE, TASK_TOKEN_SECONDS, TASK_TOKEN_SETTING, airflow_home
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.orchestration.pools import POOLS
from tickerbook.settings import KEYED_VENDORS, Settings
from tickerbook.warehouse.connection import connect, scalar

if TYPE_CHECKING:
    from tickerbook.orchestration.inspection import Installation

NAMING_AN_AIRFLOW = ("AIRFLOW_HOME", "AIRFLOW_CONFIG", "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN")


def check(settings: Settings, url: str | None) -> tuple[Settings, list[Diagnosis]]:
    """Check the Airflow that the environment names, else that of `up`. Return the settings as its tasks see them."""
    is_ours = not any(name in os.environ for name in NAMING_AN_AIRFLOW)
    if is_ours and not (settings.home / LIVE / "jwt-secret").exists():
        advice = "Run `tickerbook up`. To check an Airflow of your own, set AIRFLOW_HOME."
        return settings, [Diagnosis("installation", "warning", "Airflow has not been started here", advice)]
    try:
        with ExitStack() as stack, redirect_stdout(sys.stderr):
            if is_ours:
                stack.enter_context(EmbeddedServer(settings.home).lease())
                os.environ.update(airflow_home(settings, LIVE).environment)
            os.environ["AIRFLOW__LOGGING__LOGGING_LEVEL"] = "CRITICAL"
            from tickerbook.orchestration.inspection import inspect_airflow

            found = inspect_airflow()
    except Exception as error:  # Airflow has no one class for a setting or a database that it cannot use.
        advice = "Run: tickerbook up" if is_ours else "Check Airflow's settings with: airflow db check"
        return settings, [Diagnosis("installation", "failed", first_line(error), advice)]
    return found.task_settings, list(_diagnoses(found, url, is_ours))


def _diagnoses(found: Installation, url: str | None, is_ours: bool) -> Iterator[Diagnosis]:
    provision = f"Run: tickerbook {'up' if is_ours else 'provision'}"
    yield Diagnosis("installation", "ok", f"Airflow {found.version}, {found.executor}")
    if found.stopped:
        detail = f"no recent heartbeat from the {' or the '.join(found.stopped)}, so nothing runs on schedule"
        yield Diagnosis("scheduler", "warning", detail, "Run: tickerbook up" if is_ours else "Start it.")
    else:
        yield Diagnosis("scheduler", "ok", "the scheduler and the DAG processor run")
    yield from _dags(found)
    for pool in POOLS:
        if slots := found.slots.get(pool):
            yield Diagnosis(f"pool {pool}", "ok", f"{slots} slots")
        else:
            advice = provision if slots is None else "Give it slots, under Admin > Pools."
            yield Diagnosis(f"pool {pool}", "failed", "missing or without slots, so its tasks wait for ever", advice)
    yield _connection(found, url, provision)
    keyed = [vendor for vendor in KEYED_VENDORS if found.task_settings.key(vendor)]
    yield Diagnosis("keys", "ok" if keyed else "off", f"tasks have {', '.join(keyed) or 'none, and need none'}")
    yield _task_token(found)
    yield from _celery(found)


def _dags(found: Installation) -> Iterator[Diagnosis]:
    ours = our_dag_ids()
    broken = {Path(file).stem: error for file, error in found.import_errors.items() if Path(file).stem in ours}
    for dag_id, error in sorted(broken.items()):
        yield Diagnosis("DAGs", "failed", f"{dag_id}: {error}", "Install tickerbook wherever Airflow's components run.")
    if missing := sorted(ours - found.is_paused.keys() - broken.keys()):
        advice = "Let the DAG processor read the folder that `tickerbook dags-folder` prints."
        yield Diagnosis("DAGs", "warning" if found.stopped else "failed", f"not parsed: {', '.join(missing)}", advice)
    if paused := sorted(dag_id for dag_id in ours if found.is_paused.get(dag_id)):
        yield Diagnosis("DAGs", "warning", f"paused: {', '.join(paused)}", "Unpause those that should run.")
    if not (broken or missing or paused):
        yield Diagnosis("DAGs", "ok", f"all {len(ours)} are parsed and unpaused")


def _connection(found: Installation, url: str | None, provision: str) -> Diagnosis:
    check, theirs = "Connection tickerbook", found.task_settings.database_url
    if not (found.has_connection and theirs):
        return Diagnosis(check, "warning", "missing, so each worker goes by its own settings", provision)
    try:
        with connect(theirs.get_secret_value()) as conn:
            place = f"{conn.info.dbname} on {conn.info.host}:{conn.info.port}"
            # Two addresses may lead to one database, and one address to two. A lock is seen only in its own.
            conn.execute("SELECT pg_advisory_lock(%s::bigint)", [lock := secrets.randbits(63)])
            if url and _is_free(url, lock):
                advice = f"Set TICKERBOOK_DATABASE_URL to the one that you mean. {provision}"
                return Diagnosis(check, "failed", f"tasks write to {place}, which is not the warehouse above", advice)
    except (psycopg.Error, TickerbookError) as error:
        return Diagnosis(check, "failed", first_line(error), provision)
    return Diagnosis(check, "ok", place)


def _is_free(url: str, lock: int) -> bool:
    with connect(url) as conn:
        return bool(scalar(conn, "SELECT pg_try_advisory_lock(%s::bigint)", [lock]))


def _task_token(found: Installation) -> Diagnosis:
    from tickerbook.area_tasks.financials import LONGEST_SWEEP

    lasts = f"lasts {found.task_token_seconds:,} s"
    if found.task_token_seconds >= LONGEST_SWEEP.total_seconds():
        return Diagnosis("task token", "ok", f"{lasts}, which covers the longest task")
    detail = f"{lasts}, so a machine that sleeps or an API server that restarts can end a long task"
    advice = f"Set {TASK_TOKEN_SETTING} to {TASK_TOKEN_SECONDS} for the API server, and restart it."
    return Diagnosis("task token", "warning", detail, advice)


def _celery(found: Installation) -> Iterator[Diagnosis]:
    from tickerbook.area_tasks.financials import LONGEST_SWEEP

    needed = int(LONGEST_SWEEP.total_seconds())
    if found.redelivers_after and found.redelivers_after < needed:
        detail = f"the broker hands a task out again after {found.redelivers_after / 3600:g} h, and Yahoo's take days"
        advice = f"Set AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT to {needed} or more."
        yield Diagnosis("Celery", "warning", detail, advice)
