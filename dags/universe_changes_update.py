"""Reads recent and announced changes, every weekday evening.

**Writes** `universe.symbol_changes`, `listings` and `delistings`, from `lookback_days` ago, or from the last landing
if that is earlier, to `ahead_days` ahead. Renames and `constituents` are read whole each time, since vendors correct
old lines.

**A skipped fetch** means that a source was unread. The Airflow run stays green, an `unread` issue opens,
`listed_universe_update` waits, and the DAG `universe_changes_repair` tries again at 02:00. Nothing is lost meanwhile.

**A rerun is safe.** Clearing a landing reuses its fetch, and an old fetch undoes nothing newer.
"""

from airflow.sdk import dag

from tickerbook.area_tasks.universe_params import CHANGES_UPDATE_PARAMS
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.universe.spec import CHANGES


@dag(**house_rules(__doc__, tags=["universe", "update"], params=CHANGES_UPDATE_PARAMS, crons=crons_of(CHANGES)))
def universe_changes_update() -> None:
    for table in CHANGES:
        FetchOperator(table=table) >> LandOperator(table=table)


universe_changes_update()
