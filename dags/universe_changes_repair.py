"""Tries the changes once more, between 02:00 and 04:00, if a table is unread or has missed its evening.

**Writes** what the Airflow DAG `universe_changes_update` does. Its landing releases a waiting `listed_universe_update`.

**On most nights every task after the gate is skipped.** A failure means that a source is still unread:
`tickerbook issues` says why, and the next evening's update covers the missed days.

**A rerun is safe.** A manual run passes the gate at any hour while there is something to repair.
"""

from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import dag

from tickerbook.area_tasks.universe_params import CHANGES_UPDATE_PARAMS
from tickerbook.core.schedule import REPAIRS
from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.orchestration.repair import fail_if_still_unread, repair_gate
from tickerbook.universe.spec import CHANGES


@dag(**house_rules(__doc__, tags=["universe", "repair"], params=CHANGES_UPDATE_PARAMS, crons=REPAIRS.crons))
def universe_changes_repair() -> None:
    due = ShortCircuitOperator(task_id="universe_changes_repair_due", python_callable=repair_gate(CHANGES))
    last = fail_if_still_unread()
    for table in CHANGES:
        due >> FetchOperator(table=table) >> LandOperator(table=table) >> last


universe_changes_repair()
