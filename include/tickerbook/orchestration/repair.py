"""The first and last tasks of a repair DAG: skip unless a table is unread, and fail if it still is."""

from collections.abc import Sequence

from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from tickerbook import clock
from tickerbook.core.schedule import is_repair_time
from tickerbook.orchestration.tasks import task_run

# This fires exactly once every night, those of the clock changes included.
NIGHTLY = ["0 2 * * *"]


def repair_gate(dag_id: str, tables: Sequence[str]) -> ShortCircuitOperator:
    return ShortCircuitOperator(task_id=f"{dag_id}_due", python_callable=_is_due, op_args=[list(tables)])


def _is_due(tables: list[str]) -> bool:
    from tickerbook.universe.reads.health import needs_repair

    # Unpausing a DAG fires its last missed tick at any hour.
    if get_current_context()["dag_run"].run_type == "scheduled" and not is_repair_time(clock.now()):
        return False
    with task_run() as run:
        return any(needs_repair(run.conn, table) for table in tables)


@task(trigger_rule="none_failed", retries=0)
def fail_if_still_unread() -> None:
    """An unread fetch only skips, so this is what makes Airflow's alerts fire."""
    from tickerbook.core.issues import unread_in_run

    with task_run() as run:
        if unread := unread_in_run(run.conn, run.job, run.run_id):
            raise AirflowFailException(f"Still unread: {'; '.join(unread)}")
