"""One DAG run in this process, through `dag.test()`. Airflow's environment must be set before this is imported."""

import logging
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from airflow.configuration import conf as configuration
from airflow.dag_processing.dagbag import DagBag
from airflow.sdk import DAG, BaseOperator, Context
from airflow.sdk.definitions.param import ParamsDict
from airflow.sdk.exceptions import ParamValidationError

from tickerbook.errors import TickerbookError
from tickerbook.local.airflow_home import DAGS_FOLDER


@dataclass(frozen=True)
class DagRunOutcome:
    run_id: str
    states: dict[str, str]  # By task id. A mapped task's instances are `task_id[label]`.
    errors: list[str]

    @property
    def failed(self) -> list[str]:
        return [task for task, state in self.states.items() if state == "failed"]


_errors: list[str] = []
_log = logging.getLogger("tickerbook")


@cache
def dag_bag() -> DagBag:
    """The DAGs, with each task set to note why it failed and to keep a log. `dag.test()` does neither."""
    bag = DagBag(DAGS_FOLDER)
    for task in (task for dag in bag.dags.values() for task in dag.tasks if isinstance(task, BaseOperator)):
        task.on_failure_callback = [*task.on_failure_callback, _note_error]
        task.on_execute_callback = [*task.on_execute_callback, _start_task_log]
    return bag


def _note_error(context: Context) -> None:
    _errors.append(f"{context['ti'].task_id}: {context.get('exception')}")


def _start_task_log(context: Context) -> None:
    """Send our log to the file in which Airflow's UI looks for this attempt's."""
    _end_task_log()
    ti = context["ti"]
    parts = {"dag_id": ti.dag_id, "run_id": ti.run_id, "task_id": ti.task_id}
    parts |= {"map_index": str(ti.map_index)} if ti.map_index is not None and ti.map_index >= 0 else {}
    folder = Path(configuration.get("logging", "base_log_folder"), *(f"{name}={part}" for name, part in parts.items()))
    folder.mkdir(parents=True, exist_ok=True)
    _log.addHandler(logging.FileHandler(folder / f"attempt={ti.try_number}.log", encoding="utf-8"))
    _log.info("Running %s", ti.task_id)


def _end_task_log() -> None:
    for handler in list(_log.handlers):
        _log.removeHandler(handler)
        handler.close()


@contextmanager
def _undoing_side_effects(dag: DAG) -> Iterator[None]:
    """Airflow writes a run's conf into the DAG's own params, and each task takes over SIGTERM. Both outlast the run."""
    on_sigterm = signal.getsignal(signal.SIGTERM)
    owners = (dag.params, *(task.params for task in dag.tasks))
    params = [each.get_param(name) for each in owners if isinstance(each, ParamsDict) for name in each]
    defaults = [param.value for param in params]
    try:
        yield
    finally:
        _end_task_log()
        signal.signal(signal.SIGTERM, on_sigterm)
        for param, default in zip(params, defaults, strict=True):
            param.value = default


def run_dag(dag_id: str, conf: Mapping[str, Any] = {}) -> DagRunOutcome:
    dags = dag_bag().dags
    if dag_id not in dags:
        raise TickerbookError(f"There is no DAG {dag_id!r}. Choose from: {', '.join(sorted(dags))}")
    dag = dags[dag_id]
    if unknown := sorted(conf.keys() - dag.params.keys()):
        raise TickerbookError(f"{dag_id} has no param {', '.join(unknown)}. It takes: {', '.join(dag.params)}")
    for name, value in conf.items():
        try:
            copy(dag.params.get_param(name)).resolve(value)
        except ParamValidationError as error:
            raise TickerbookError(f"{name}: {str(error).splitlines()[0]}") from None
    _errors.clear()
    with _undoing_side_effects(dag):
        dag_run = dag.test(run_conf=dict(conf))
    instances = sorted(dag_run.get_task_instances(), key=lambda ti: (ti.end_date is None, ti.end_date, ti.task_id))
    return DagRunOutcome(
        dag_run.run_id,
        {ti.task_id + (f"[{ti.rendered_map_index}]" if ti.map_index >= 0 else ""): str(ti.state) for ti in instances},
        list(_errors),
    )
