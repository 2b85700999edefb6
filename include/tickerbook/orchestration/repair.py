"""The first and last tasks of a repair DAG: skip unless a table is unread, and fail if it still is."""

from collections.abc import Callable, Sequence

from airflow.sdk import get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from tickerbook import clock
from tickerbook.core.schedule import is_repair_time
from tickerbook.core.spec import TableSpec
from tickerbook.orchestration.tasks import task_run


def repair_gate(tables: Sequence[TableSpec]) -> Callable[[], bool]:
    """The `python_callable` of a `ShortCircuitOperator`."""

    def is_due() -> bool:
        from tickerbook.core.health import needs_repair

        # Unpausing a DAG fires its last missed tick at any hour.
        if get_current_context()["dag_run"].run_type == "scheduled" and not is_repair_time(clock.now()):
            return False
        with task_run() as run:
            return any(needs_repair(run.conn, table) for table in tables)

    return is_due


@task(trigger_rule="none_failed", retries=0)
def fail_if_still_unread() -> None:
    """An unread fetch only skips, so this is what makes Airflow's alerts fire."""
    from tickerbook.core.issues import unread_in_run

    with task_run() as run:
        if unread := unread_in_run(run.conn, run.job, run.run_id):
            raise AirflowFailException(f"Still unread: {'; '.join(unread)}")
