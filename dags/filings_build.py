"""Loads every filer's statements from the SEC's zip of company facts, of 1.4 GB. It runs again each month.

**Writes** `filings.statements` and its versions, batch by batch, on all cores. With `filers`, it asks the SEC for just
those, one by one, and the Airflow DAG `filings_update` then follows only them until the zip is loaded. The log
says what came of each, and the run fails unless all have landed.

**A scheduled run** reads again what has been loaded, since the SEC alters old facts. It skips if nothing has been.

**A failure** means that the zip was cut, damaged or unread, or that the disk is nearly full: an `unread` issue
is open, and `filings_update` goes on with the load each night. A member that cannot land opens a `degraded` issue, and
that filer is asked for alone.

**A rerun is safe.** The download and the load both go on where they stopped, and an unchanged filer is not read.
"""

from airflow.sdk import Param, dag

from tickerbook.area_tasks.filings import load_filers
from tickerbook.filings.spec import BUILD_CRON
from tickerbook.orchestration.house_rules import house_rules

PARAMS = {
    "filers": Param(
        None,
        type=["null", "string"],
        description="Load just these tickers or CIKs, with commas between: AAPL,789019. Empty loads all from the zip.",
    )
}


@dag(**house_rules(__doc__, tags=["filings", "build"], params=PARAMS, crons=[BUILD_CRON]))
def filings_build() -> None:
    load_filers()


filings_build()
