"""Waiting for a changes table to land, whichever DAG lands it."""

from datetime import timedelta
from typing import Any

from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import Context

from tickerbook.core.schedule import is_morning, latest_evening
from tickerbook.orchestration.dags import is_paced
from tickerbook.orchestration.tasks import task_run

# From 18:00, this outlasts the repair window.
PATIENCE = timedelta(hours=12)


class ChangesLanded(ExternalTaskSensor):
    """Watches a landing task of the same evening's changes. A repair is another DAG, so receipts count as well."""

    # The stock link looks for an XCom that only a watched task's success leaves, and logs an error without it.
    operator_extra_links = ()  # type: ignore[assignment]

    def __init__(self, *, table: str, **kwargs: Any) -> None:
        name = table.removeprefix("universe.")
        defaults: dict[str, Any] = {
            "external_dag_id": "universe_changes_update",
            "external_task_id": f"land_{name}",
            "mode": "reschedule",
            "deferrable": False,
            "poke_interval": 60 if is_paced() else 10,
            "timeout": PATIENCE,
        }
        super().__init__(**defaults | kwargs)
        self.table = table

    def poke(self, context: Context) -> bool:
        from tickerbook.core.receipts import has_landed

        dag_run = context["dag_run"]
        tick = dag_run.logical_date or dag_run.run_after
        if dag_run.run_type != "scheduled" or is_morning(tick):
            return True
        with task_run() as run:
            if has_landed(run.conn, self.table, fetched_since=latest_evening(tick)):
                return True
        return super().poke(context)
