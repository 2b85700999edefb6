"""Keeps issuers and CUSIPs up to date, every night.

**Writes** `universe.issuers`: each filer that is new to us, and 200 of the oldest answers again. Once the Airflow DAG
`universe_history_build` has loaded fails-to-deliver files, it lands each new one: there are two a month.

**On most nights the first four tasks are skipped.** They only try again what a build left unread. A source that fails
opens a `degraded` issue, and the next night goes on.

**A rerun is safe**, and asks for nothing twice.
"""

from airflow.sdk import chain, dag

from tickerbook.area_tasks.universe_params import HISTORY_UPDATE_PARAMS
from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.universe.spec import HISTORY


@dag(**house_rules(__doc__, tags=["universe", "update"], params=HISTORY_UPDATE_PARAMS, crons=["0 22 * * *"]))
def universe_history_update() -> None:
    tasks = []
    for table in HISTORY:
        # Each source waits for the one before it, and goes on whatever became of that.
        tasks += [FetchOperator(table=table, trigger_rule="all_done"), LandOperator(table=table)]
    chain(*tasks)


universe_history_update()
