"""Builds the catalogs: looks up every current listing again.

**Writes** the equity, ETF, index, crypto and commodity catalogs. Every existing id is kept, and a security that has
left stays as an inactive era. Look-ups stop after `lookup_minutes`; later updates finish them.

**A skipped fetch** means that its source was unread: nothing changed, and `tickerbook issues` says why. If a
list really has shrunk that much, trigger this Airflow DAG again with `accept_shrink`.

**A rerun is safe**, also beside an update. Clearing a landing reuses its fetch.
"""

from airflow.sdk import dag

from tickerbook.area_tasks.universe_params import DIRECTORY_PARAMS
from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.universe.spec import CATALOGS, LISTED


@dag(**house_rules(__doc__, tags=["universe", "build"], params=DIRECTORY_PARAMS))
def universe_build() -> None:
    for table in (*LISTED, *CATALOGS):
        FetchOperator(table=table, is_build=True) >> LandOperator(table=table, is_build=True)


universe_build()
