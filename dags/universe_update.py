"""Keeps the index, crypto and commodity catalogs, every evening.

**Writes** `universe.index_universe`, `crypto_universe` and `commodity_universe`. What has vanished from its vendors'
lists is closed, and the rest keep their ids and codes. A catalog that was never built is skipped.

**A skipped fetch** otherwise means that a list was unread. The Airflow run stays green, an `unread` issue opens, and
the DAG `universe_repair` tries again at 02:00. If the list really has shrunk, trigger a run with `accept_shrink`.

**A rerun is safe.** Clearing a landing reuses its fetch, and an old fetch undoes nothing newer.
"""

from airflow.sdk import dag

from tickerbook.area_tasks.universe_params import CATALOG_PARAMS
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.universe.spec import CATALOGS


@dag(**house_rules(__doc__, tags=["universe", "update"], params=CATALOG_PARAMS, crons=crons_of(CATALOGS)))
def universe_update() -> None:
    for table in CATALOGS:
        FetchOperator(table=table) >> LandOperator(table=table)


universe_update()
