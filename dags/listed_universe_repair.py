"""Tries the listed catalogs once more, between 02:00 and 04:00, if one is unread or has missed its evening.

**Writes** what the Airflow DAG `listed_universe_update` does, provided that the changes have landed. Otherwise it
only captures the directory, and leaves that to the waiting run.

**On most nights every task after the gate is skipped.** A failure means that the directory is still unread:
`tickerbook issues` says why. The next run that reads one marks its events as seen after a gap.

**A rerun is safe.** A manual run passes the gate at any hour while there is something to repair.
"""

from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import dag, task

from tickerbook import clock
from tickerbook.area_tasks.universe import capture_directory, land_untold_changes, open_universe_issues
from tickerbook.area_tasks.universe_params import DIRECTORY_PARAMS
from tickerbook.core.schedule import REPAIRS
from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.orchestration.repair import fail_if_still_unread, repair_gate
from tickerbook.orchestration.tasks import task_run
from tickerbook.universe.spec import LISTED


@task.short_circuit(trigger_rule="none_failed")
def changes_have_landed() -> bool:
    from tickerbook.core.health import has_last_update

    with task_run() as run:
        return all(has_last_update(run.conn, other, clock.now()) for table in LISTED for other in table.waits_for)


@dag(**house_rules(__doc__, tags=["universe", "repair"], params=DIRECTORY_PARAMS, crons=REPAIRS.crons))
def listed_universe_repair() -> None:
    due = ShortCircuitOperator(task_id="listed_universe_repair_due", python_callable=repair_gate(LISTED))
    landed, events = changes_have_landed(), land_untold_changes()
    due >> capture_directory() >> [landed, fail_if_still_unread()]
    for table in LISTED:
        # An unread capture skips, and the captures before it must still land.
        landed >> FetchOperator(table=table, trigger_rule="none_failed") >> LandOperator(table=table) >> events
    events >> open_universe_issues()


listed_universe_repair()
