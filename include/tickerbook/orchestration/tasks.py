"""What a task needs to call a job."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any

import structlog
from airflow.sdk import Asset, Context, Param, get_current_context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from tickerbook.choices import not_a_choice
from tickerbook.errors import LeftOutError, ParamError, PrunedError, TickerbookError, UnreadError
from tickerbook.orchestration.alerts import send_alert

if TYPE_CHECKING:
    from tickerbook.core.receipts import RowCounts
    from tickerbook.core.run import Run


class ExplainedFailure(AirflowFailException):
    """A failure whose message says all that the operator needs, so the task's log has that line and no traceback."""


class NeedsNoIssue(ExplainedFailure):
    """A typo in a trigger form makes no table unread, and an unread source has opened its own issue."""


@contextmanager
def task_run(*, skip_if_unread: bool = False, skip_if_left_out: bool = False) -> Iterator[Run]:
    """The running task's `Run`. A failure that we can explain fails the task at once, since a retry would not help."""
    from tickerbook.core.issues import end_task_failure

    context = get_current_context()
    try:
        with open_run(context) as run:
            yield run
            end_task_failure(run.conn, _task_instance(context))
    except TickerbookError as error:
        skipped = {PrunedError: True, UnreadError: skip_if_unread, LeftOutError: skip_if_unread or skip_if_left_out}
        if skipped.get(type(error)):
            logging.getLogger(__name__).warning("%s", error)
            raise AirflowSkipException(str(error)) from None
        logging.getLogger(__name__).error("%s", error)
        _keep_traceback_out_of_log()
        if isinstance(error, ParamError | UnreadError):
            raise NeedsNoIssue(str(error)) from None
        raise ExplainedFailure(str(error)) from None


def _keep_traceback_out_of_log() -> None:
    """Airflow logs a traceback for every failed task, and has no setting against it, so a filter drops that entry.

    Airflow's loggers all hold the one list of structlog's processors, which is why the list is changed in place.
    """
    processors = structlog.get_config()["processors"]
    if _drop_explained_traceback not in processors:
        processors.insert(0, _drop_explained_traceback)


def _drop_explained_traceback(_logger: object, _level: str, entry: dict[str, Any]) -> dict[str, Any]:
    if entry.get("exc_info") and isinstance(sys.exception(), ExplainedFailure):
        raise structlog.DropEvent
    return entry


@contextmanager
def open_run(context: Context) -> Iterator[Run]:
    # Imported here because each task start parses its DAG file again.
    from tickerbook.core.run import start_run
    from tickerbook.local.warehouse import open_warehouse
    from tickerbook.orchestration.connections import airflow_settings

    settings = airflow_settings()
    with open_warehouse(settings) as url, start_run(context["ti"].dag_id, settings, url, context["run_id"]) as run:
        yield run


def opens_unread(*tables: str, source: str | None = None) -> Callable[[Context], None]:
    """An `on_failure_callback`: beside the alert, a failure leaves an `unread` issue, so that the repair sees it.

    Name the `source` of a task that asks for just one. The landings of the table's other tasks then leave it open.
    """

    def report(context: Context) -> None:
        from tickerbook.core.fetch import WHILE_UNREAD
        from tickerbook.core.issues import UNREAD, Issue, open_issues

        send_alert(context)
        error, task = context.get("exception"), _task_instance(context)
        if isinstance(error, NeedsNoIssue):
            return
        with open_run(context) as run:
            name, cause = f"{run.job}.{task['task']}", run.http.redact(str(error or "it was stopped"))[:500]
            action = f"Clear the task to try again now. {WHILE_UNREAD}"
            evidence = {**task, "source": source} if source else task
            issues = [
                Issue(UNREAD, f"{table}:{name}", "error", f"{name} failed: {cause}", table, None, action, evidence)
                for table in tables
            ]
            open_issues(run.conn, issues)

    return report


def _task_instance(context: Context) -> dict[str, object]:
    ti = context["ti"]
    return {"job": ti.dag_id, "run_id": context["run_id"], "task": ti.task_id, "map_index": ti.map_index}


def table_asset(table: str) -> Asset:
    return Asset(name=table, uri=f"tickerbook://{table.replace('.', '/')}")


def emit_changed(changed: Mapping[str, RowCounts]) -> None:
    """Of the running task's outlets, emit those whose tables have changed, each with its counts."""
    context = get_current_context()
    assets = [asset for asset in context["outlets"] if asset.name in changed]
    for asset in assets:
        context["outlet_events"][asset].extra = vars(changed[asset.name])
    # Airflow emits every outlet of a task that succeeds. It reads them from this run's own copy of the task.
    context["task"].outlets = assets


def run_params() -> dict[str, Any]:
    """Airflow checks a trigger's values, but passes on a mistyped name, so that the run would do something else."""
    context = get_current_context()
    params, known = dict(context["params"]), list(context["dag"].params)
    if unknown := sorted(params.keys() - known):
        raise not_a_choice("param", unknown[0], known)
    return params_in_force(params, is_cleared=bool(context["dag_run"].clear_number))


def params_in_force(params: Mapping[str, Any], *, is_cleared: bool) -> dict[str, Any]:
    """An `accept_` param vouches for the answers that its operator had seen. A cleared run fetches others."""
    if spent := [name for name, value in params.items() if is_cleared and value and name.startswith("accept_")]:
        logging.getLogger(__name__).warning("%s holds only until a run is cleared. Trigger a new run.", spent[0])
    return {**params, **dict.fromkeys(spent, False)}


def number_param(default: float | None, least: int, most: int, about: str, kind: str = "integer") -> Param:
    """A field of the trigger form that states its own limits. One without a default may be left empty."""
    kinds = ["null", kind] if default is None else kind
    return Param(default, type=kinds, minimum=least, maximum=most, description=f"{about} From {least:,} to {most:,}.")


def date_param(name: str) -> date | None:
    text = run_params().get(name)
    return date.fromisoformat(text) if text else None
