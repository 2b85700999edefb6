"""Loads the statements of whoever has filed with the SEC, every day at 05:00.

**Writes** `filings.statements` and its versions. EDGAR's index says who has filed, and each of those is asked for until
its facts show the report. Days on which it did not run are caught up. It deletes nothing.

**`finish_build` is skipped on most days.** It goes on with a load of the zip that was cut short, and after an upgrade
it applies the new mapping. **A skipped fetch** means that nothing was ever loaded, or that the index was unread. A
filer that fails opens a `degraded` issue, and stays due.

**A rerun is safe.**
"""

from airflow.sdk import dag

from tickerbook.area_tasks.filings import finish_build
from tickerbook.filings.spec import STATEMENTS
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.orchestration.tasks import number_param

PARAMS = {
    "lookback_days": number_param(
        45, 0, 120, "How many days before the last read to look for reports that the facts had not yet shown."
    )
}


@dag(**house_rules(__doc__, tags=["filings", "update"], params=PARAMS, crons=crons_of([STATEMENTS])))
def filings_update() -> None:
    finish_build() >> FetchOperator(table=STATEMENTS, trigger_rule="all_done") >> LandOperator(table=STATEMENTS)


filings_update()
