"""Loads every stock's closes since 2021, the dead included, from a public archive of Nasdaq's screener, with no key.

**Writes** `prices.daily`, `prices.actions` and `prices.share_counts`. Each row goes to the security that held its
ticker on its day, so run the Airflow DAG `universe_history_build` first. Rows that no security holds yet are kept, and
land when one does. The clone is 445 MB, and the manual's page on history has the archive's terms.

**A failure** means that the archive could not be fetched, or that the disk is full. An `unread` issue is open, and
`prices_update` goes on with the load each evening.

**A rerun is safe.** It goes on where the last run stopped, and reads no commit twice.
"""

from airflow.sdk import Param, dag

from tickerbook.area_tasks.prices import build_from_screener
from tickerbook.orchestration.house_rules import house_rules

PARAMS = {
    "since": Param(
        None, type=["null", "string"], format="date", description="The first day to load. Empty is the archive's first."
    ),
    "until": Param(
        None,
        type=["null", "string"],
        format="date",
        description="The last day that this run loads. Empty is the newest. `prices_update` loads the later ones.",
    ),
}


@dag(**house_rules(__doc__, tags=["prices", "build"], params=PARAMS))
def prices_build() -> None:
    build_from_screener()


prices_build()
