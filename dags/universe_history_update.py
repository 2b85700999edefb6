"""Fills the holes in history, and keeps issuers, CUSIPs, exits and earnings dates up to date, every night.

**Writes** whatever is missing of what the Airflow DAG `universe_history_build` was asked for: archived days, those on
which this machine was off among them, index members, fails-to-deliver files and FINRA's days. It also writes
`universe.issuers` and their filings: each filer that is new to us or that EDGAR's index names, and 200 of the oldest
answers again. Where thousands are due it reads the SEC's zip, of 1.6 GB. Last come the Forms 25 and prices of exits.

**A skipped fetch** means that no build has asked for its source, or that none of it could be read yet. A source that
fails has one issue until its data is there. **A fetch that is quiet** for up to an hour is waiting out a throttle.

**A rerun is safe**, and asks for nothing that we hold.
"""

from airflow.sdk import chain, dag

from tickerbook.area_tasks.universe_params import HISTORY_UPDATE_PARAMS
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.universe.spec import HISTORY, HISTORY_FETCH_TIMEOUT


@dag(**house_rules(__doc__, tags=["universe", "update"], params=HISTORY_UPDATE_PARAMS, crons=crons_of(HISTORY)))
def universe_history_update() -> None:
    tasks = []
    for table in HISTORY:
        # Each source waits for the one before it, and goes on whatever became of that.
        tasks += [
            FetchOperator(table=table, trigger_rule="all_done", execution_timeout=HISTORY_FETCH_TIMEOUT),
            LandOperator(table=table),
        ]
    chain(*tasks)


universe_history_update()
