"""Loads the statements of whoever has filed with the SEC, every day at 05:00.

**Writes** `filings.statements` and its versions. EDGAR's index says who has filed, and each of those is asked for until
its facts show the report. Each day whose index is missing is caught up, however old. It deletes nothing.

**`finish_build` is skipped on most days.** It goes on with a load of the zip that was cut short, and after an upgrade
it applies the new mapping. **A skipped fetch** means that nothing was ever loaded, or that the index was unread. A
filer that fails, or an index that is empty, stale or cut, opens a `degraded` issue, and stays due. The fetch waits out
the SEC's throttle, so it can be silent for half an hour.

**A rerun is safe.**
"""

from airflow.sdk import dag

from tickerbook.area_tasks.filings import LONGEST_FETCH, finish_build
from tickerbook.filings.spec import STATEMENTS
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.orchestration.tasks import number_param

PARAMS = {
    "lookback_days": number_param(
        45, 0, 120, "How many days before the last build to look for reports that the facts had not yet shown."
    )
}


@dag(**house_rules(__doc__, tags=["filings", "update"], params=PARAMS, crons=crons_of([STATEMENTS])))
def filings_update() -> None:
    fetch = FetchOperator(table=STATEMENTS, trigger_rule="all_done", execution_timeout=LONGEST_FETCH)
    finish_build() >> fetch >> LandOperator(table=STATEMENTS)


filings_update()
