"""Loads years of history from public sources, with no key: about 3 GB, and half an hour at the vendors' pace.

**Writes** the listed catalogs back to 2018, with `universe.coverage`, `cusips`, `issuers` and `exits`, earnings dates,
and the members of three indices. The SEC's zip of submissions, of 1.6 GB, is deleted once it is read.

`archives` are daily copies of the directory and the SEC's files, fetched with git. `fails` are the SEC's
fails-to-deliver files, with FINRA's. `members` are three public files. The manual's page on history has their terms.

**A skipped fetch** means that its source was not chosen, or was unread: `tickerbook issues` says why. The other
sources go on. **A fetch that is quiet** for up to an hour is waiting out a throttle, as its log says.

**It need not finish.** Its first task stores `sources` and `since`, and the Airflow DAG `universe_history_update` then
asks each night for whatever of that is missing. A rerun is safe, and asks for it now.
"""

from airflow.sdk import chain, dag

from tickerbook.area_tasks.universe_params import HISTORY_PARAMS
from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.universe.spec import HISTORY, HISTORY_FETCH_TIMEOUT


@dag(**house_rules(__doc__, tags=["universe", "build"], params=HISTORY_PARAMS))
def universe_history_build() -> None:
    tasks = []
    for table in HISTORY:
        # Each source waits for the one before it, and goes on whatever became of that.
        tasks += [
            FetchOperator(table=table, is_build=True, trigger_rule="all_done", execution_timeout=HISTORY_FETCH_TIMEOUT),
            LandOperator(table=table, is_build=True),
        ]
    chain(*tasks)


universe_history_build()
