"""Waiting for a table that another DAG lands."""

from datetime import timedelta
from typing import Any

from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import Context

from tickerbook.core.spec import TableSpec
from tickerbook.orchestration.house_rules import is_paced
from tickerbook.orchestration.tasks import task_run

# From 18:00, this outlasts the repair window.
PATIENCE = timedelta(hours=12)


class TableSensor(ExternalTaskSensor):
    """Watches the table's landing task of the same tick. A repair is another DAG, so receipts count as well.

    A manual run does not wait, and nor does one that comes before the table's own update of that day.
    """

    # The stock link looks for an XCom that only a watched task's success leaves, and logs an error without it.
    operator_extra_links = ()  # type: ignore[assignment]

    def __init__(self, *, table: TableSpec, patience: timedelta = PATIENCE, **kwargs: Any) -> None:
        super().__init__(
            task_id=f"wait_for_{table.short_name}",
            external_dag_id=table.job,
            external_task_id=f"land_{table.short_name}",
            mode="reschedule",
            # If the next poke is queued before a busy scheduler has heard that the last ended, Airflow fails the task.
            poke_interval=60 if is_paced() else 20,
            timeout=patience,
            execution_timeout=timedelta(minutes=10),
            **kwargs,
        )
        self.table = table

    def poke(self, context: Context) -> bool:
        from tickerbook.core.health import has_last_update

        assert self.table.schedule
        dag_run = context["dag_run"]
        tick = dag_run.logical_date or dag_run.run_after
        if dag_run.run_type != "scheduled" or not self.table.schedule.has_ticked_that_day(tick):
            return True
        with task_run() as run:
            if has_last_update(run.conn, self.table, tick):
                return True
        return super().poke(context)
