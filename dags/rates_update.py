"""Keeps the interest rates current: fixings, averages, index levels and curves.

**Writes** `rates.versions`, and so `rates.observations`. Receipts and issues name each dataset as `rates.<key>`.

`plan` picks the datasets that are due, so most runs fetch one or none. A dataset's first fetch loads its whole
history, newest first, which takes a few minutes. Later ones re-read ten days and fill any gap. `verify` then recomputes
the published indexes and averages from the stored fixings.

**A skipped fetch** means that the publisher gave no plausible answer. An `unread` issue is open on that dataset, the
others land, and later runs try again, at most six hours apart. If it lasts, see `tickerbook doctor`. A single
implausible value is held back with a `held_answer` issue, which says how to accept it.
A failed `plan` or `verify` opens one on `rates.observations`, until a later run gets through both.

**A rerun is safe**, and so is clearing any task of any old Airflow run: only a changed value adds a version, and an
older answer never replaces a newer one. To read given days again, trigger it with `datasets`, `start` and `end`.
"""

from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import Context, Param, TriggerRule, dag, get_current_context, task, task_group
from airflow.sdk.exceptions import AirflowSkipException

from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.tasks import date_param, emit_changed, opens_unread, run_params, table_asset, task_run
from tickerbook.rates.spec import OBSERVATIONS

PARAMS = {
    "datasets": Param(
        None,
        type=["null", "array"],
        items={"type": "string"},
        description="Fetch these, due or not, one a line, such as nyfed. `tickerbook rates datasets` lists them.",
    ),
    "start": Param(
        None,
        type=["null", "string"],
        format="date",
        description="Read again from this day on. Empty, with no end, reads what is missing.",
    ),
    "end": Param(
        None,
        type=["null", "string"],
        format="date",
        description="Read again up to and including this day. Empty is today.",
    ),
    "accept_implausible": Param(
        False, type="boolean", description="Land the values that are held as implausible, since they are right."
    ),
}
# Each quarter of an hour from the ECB's morning to Treasury's evening, and otherwise hourly.
CRONS = ["10,25,40,55 2-19 * * 1-5", "10 * * * *"]
PER_DATASET: dict[str, Any] = {"map_index_template": "{{ dataset }}"}


def report_failure(context: Context) -> None:
    ti = context["ti"]
    opens_unread(f"rates.{ti.xcom_pull(task_ids='plan')[ti.map_index]}")(context)


def label_task(key: str) -> None:
    get_current_context()["dataset"] = key  # type: ignore[typeddict-unknown-key]


@task(on_failure_callback=opens_unread(OBSERVATIONS.name))
def plan() -> list[str]:
    from tickerbook.core.source import Window
    from tickerbook.rates.jobs import plan

    with task_run() as run:
        return plan.plan(run, run_params()["datasets"] or (), Window(date_param("start"), date_param("end")))


@task(on_failure_callback=report_failure, multiple_outputs=False, **PER_DATASET)
def fetch(key: str) -> dict[str, Any]:
    from tickerbook.core.source import Window
    from tickerbook.rates.jobs.fetch import fetch_dataset
    from tickerbook.rates.sources.registry import dataset_named

    label_task(key)
    with task_run(skip_if_unread=True) as run:
        params, window = run_params(), Window(date_param("start"), date_param("end"))
        options = {"insists": bool(params["datasets"]), "accept_implausible": params["accept_implausible"]}
        fetched = fetch_dataset(run, dataset_named(key), window, **options)
    return fetched.model_dump(mode="json")


@task(on_failure_callback=report_failure, outlets=[table_asset(OBSERVATIONS.name)], **PER_DATASET)
def land(key: str, fetched: Any) -> None:
    from tickerbook.rates.jobs.fetch import RatesFetch
    from tickerbook.rates.jobs.land import land_dataset
    from tickerbook.rates.sources.registry import dataset_named

    label_task(key)
    with task_run() as run:
        counts = land_dataset(run, dataset_named(key), RatesFetch.model_validate(fetched))
    emit_changed({OBSERVATIONS.name: counts} if counts else {})


@task(trigger_rule=TriggerRule.ALL_DONE, on_failure_callback=opens_unread(OBSERVATIONS.name))
def verify(keys: Any) -> list[str]:
    from tickerbook.rates.jobs import verify

    if keys is None:
        raise AirflowSkipException("The plan failed.")
    with task_run() as run:
        checks = verify.verify_update(run.conn, keys)
    if checks is None:
        raise AirflowSkipException("No dataset was due.")
    return [f"{check.name}: {check.matched} of {check.checked}" for check in checks]


@task_group
def update(key: Any) -> Any:
    return land(key, fetch(key))


@dag(**house_rules(__doc__, tags=["rates"], params=PARAMS, crons=CRONS))
def rates_update() -> None:
    due = plan()
    # `verify` runs whatever failed, so a second last task lets a failure turn the run red.
    update.expand(key=due) >> [verify(due), EmptyOperator(task_id="none_failed", trigger_rule=TriggerRule.NONE_FAILED)]


rates_update()
