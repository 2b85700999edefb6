"""Adds the delisted US stocks and ETFs that EODHD or FMP know of, as inactive eras.

**Writes** `universe.equity_delisted` and `etf_delisted`, which are part of the catalogs, and FMP's dated lines in
`universe.delistings`. A security that we already hold is not added again. Without either key it adds nothing.

**If a fetch fails**, the catalogs are empty: run the Airflow DAG `universe_build` first. A skipped fetch means that a
list was unread: `tickerbook issues` says why. The Airflow DAG `universe_delisted_repair` tries again at night.

**A rerun is safe**, and carries on with the FIGI look-ups that `lookup_minutes` cut short.
"""

from airflow.sdk import dag

from tickerbook.area_tasks.universe_params import CATALOG_PARAMS
from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.universe.spec import DELISTED


@dag(**house_rules(__doc__, tags=["universe", "build"], params=CATALOG_PARAMS))
def universe_delisted_build() -> None:
    for table in DELISTED:
        FetchOperator(table=table, is_build=True) >> LandOperator(table=table, is_build=True)


universe_delisted_build()
