"""What holds for every DAG."""

import subprocess
import sys
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pendulum
import pytest
import time_machine

from tickerbook.areas import our_dag_ids
from tickerbook.clock import NEW_YORK
from tickerbook.core.fetch import FetchResult
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.schedule import is_repair_time
from tickerbook.local.airflow_home import DAGS_FOLDER
from tickerbook.orchestration.pools import POOLS


@pytest.fixture(scope="module")
def dags(airflow):
    assert airflow.dag_bag().import_errors == {}
    return airflow.dag_bag().dags


def test_each_file_is_one_documented_dag_with_typed_params_retries_and_timeouts(dags):
    assert set(dags) == {path.stem for path in DAGS_FOLDER.glob("*.py")} == our_dag_ids()
    for dag in dags.values():
        assert (dag.max_active_runs, dag.catchup, len(dag.doc_md) > 200, len(dag.tags) > 1) == (1, False, True, True)
        params = [dag.params.get_param(name) for name in dag.params]
        assert params, dag.dag_id
        assert all(param.description and param.schema.keys() & {"type", "enum"} for param in params), dag.dag_id
        assert "New York" in dag.doc_md
        for param in params:
            limits = [f"{param.schema[name]:,}" for name in ("minimum", "maximum") if name in param.schema]
            assert all(word in param.description for word in [*limits, *filter(None, param.schema.get("enum", ()))])
        for task in dag.tasks:
            assert task.execution_timeout and task.pool in POOLS, task
            assert task.retries or task.task_id == "fail_if_still_unread", task


def test_parsing_does_no_io_and_imports_nothing_heavy():
    script = """
import runpy, sys, pathlib, airflow.sdk
sys.addaudithook(lambda event, _: event == "socket.connect" and sys.exit(event))
for path in pathlib.Path(sys.argv[1]).glob("*.py"):
    runpy.run_path(str(path))
print("heavy:", sorted({"pandas", "stockdex", "holidays", "openpyxl", "tickerbook.warehouse"} & sys.modules.keys()))
"""
    result = subprocess.run([sys.executable, "-c", script, DAGS_FOLDER], capture_output=True, text=True)
    assert "heavy: []" in result.stdout, result.stderr


def test_sensors_name_real_tasks_and_outlast_the_repair(dags):
    sensors = [task for task in dags["listed_universe_update"].tasks if task.task_id.startswith("wait_for")]
    assert len(sensors) == 3
    for sensor in sensors:
        assert set(sensor.external_task_ids) <= set(dags[sensor.external_dag_id].task_ids)
        assert (sensor.mode, sensor.timeout) == ("reschedule", 12 * 3600)


def test_only_a_scheduled_evening_waits_and_only_for_a_fresh_fetch(dags, run, monkeypatch):
    monkeypatch.setattr("tickerbook.orchestration.sensor.task_run", lambda: nullcontext(run))
    friday = datetime(2022, 6, 10, 18, tzinfo=NEW_YORK)
    watched = []  # The tasks that Airflow says have succeeded on that evening.

    def passes(tick, run_type="scheduled"):
        dag_run = SimpleNamespace(run_type=run_type, logical_date=tick)
        ti = SimpleNamespace(get_ti_count=lambda **asked: watched.count(asked["task_ids"]), xcom_push=print)
        context = {"dag_run": dag_run, "logical_date": tick, "ti": ti}
        return dags["listed_universe_update"].get_task("wait_for_listings").poke(context)

    def land(fetched):
        with landing(run, "test") as work:
            work.file_receipt("universe.listings", RowCounts(), fetched)

    assert (passes(friday), passes(friday, "manual"), passes(friday.replace(hour=8))) == (False, True, True)
    land(FetchResult(began_at=friday - timedelta(seconds=1)))
    land(None)
    assert not passes(friday)
    land(FetchResult(began_at=friday + timedelta(hours=8)))
    assert (passes(friday), passes(friday + timedelta(days=3))) == (True, False)
    watched.append(["land_listings"])
    assert passes(friday + timedelta(days=3))


@pytest.mark.parametrize("night", ["2026-03-08", "2026-11-01", "2026-06-01"])
def test_a_repair_fires_once_a_night_inside_its_window(dags, night):
    from airflow.serialization.encoders import coerce_to_core_timetable
    from airflow.timetables.base import TimeRestriction

    timetable = coerce_to_core_timetable(dags["listed_universe_repair"].timetable)
    noon = pendulum.parse(f"{night}T12:00", tz=NEW_YORK.key).subtract(days=1)
    ticks, last = [], None
    with time_machine.travel(noon.astimezone(UTC)):
        for _ in range(2):
            info = timetable.next_dagrun_info(
                last_automated_data_interval=last, restriction=TimeRestriction(noon, None, True)
            )
            ticks.append(info.run_after)
            last = info.data_interval
    assert [tick.astimezone(NEW_YORK).date() - noon.date() for tick in ticks] == [timedelta(1), timedelta(2)]
    assert is_repair_time(ticks[0])
    assert not is_repair_time(ticks[0] + timedelta(hours=2))
