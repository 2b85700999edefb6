"""Tries the lists of delisted securities again, from 02:00 to 04:00, if their build left one unread.

**Writes** what the Airflow DAG `universe_delisted_build` does.

**On most nights every task after the gate is skipped.** A failure means that a list is still unread:
`tickerbook issues` says why.

**A rerun is safe.** A manual run passes the gate at any hour while there is something to repair.
"""

from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import dag

from tickerbook.area_tasks.universe_params import CATALOG_PARAMS
from tickerbook.core.schedule import REPAIRS
from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.orchestration.repair import fail_if_still_unread, repair_gate
from tickerbook.universe.spec import DELISTED


@dag(**house_rules(__doc__, tags=["universe", "repair"], params=CATALOG_PARAMS, crons=REPAIRS.crons))
def universe_delisted_repair() -> None:
    due = ShortCircuitOperator(task_id="universe_delisted_repair_due", python_callable=repair_gate(DELISTED))
    last = fail_if_still_unread()
    for table in DELISTED:
        due >> FetchOperator(table=table) >> LandOperator(table=table) >> last


universe_delisted_repair()
