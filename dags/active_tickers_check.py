"""Finds the tickers for which Yahoo has financial statements.

**Writes** `finance.active_tickers`, batch by batch. The list is `file` or, where the default file is missing, the
catalog's active stocks. A ticker is asked again once its verdict is `recheck_after_days` old.

**A failed `plan`** names what is wrong with the list. **A failed `check`** means that Yahoo kept refusing: an `unread`
issue is open, and no ticker was marked inactive for it. Blocks last from minutes to a day; if they recur, lower
`TICKERBOOK_YAHOO_REQUESTS_PER_SECOND`. A first pass over 106,000 tickers takes about 60 hours.

**Rerunning is safe.** A new Airflow run, or clearing the failed tasks, goes on where this one stopped.
"""

import logging
from typing import Any

from airflow.sdk import Param, task

from tickerbook.financials.rules.sweeps import ACTIVE_TICKERS, CHECK_LIMITS, DEFAULT_FILE
from tickerbook.orchestration.dags import house_dag
from tickerbook.orchestration.sweeps import add_workers, for_each_worker, run_limits, sweep_params
from tickerbook.orchestration.tasks import opens_unread, run_params, task_run

PARAMS = {
    "file": Param(DEFAULT_FILE, type=["null", "string"], description="A workbook or CSV file that workers can read."),
    **sweep_params(CHECK_LIMITS, "recheck_after_days"),
}

with house_dag("active_tickers_check", doc=__doc__, tags=["financials"], params=PARAMS, cron=["0 6 * * 6"]):

    @task(on_failure_callback=opens_unread(ACTIVE_TICKERS))
    def plan() -> list[dict[str, Any]]:
        from tickerbook.financials.jobs.planning import plan_check

        with task_run() as run:
            warn = logging.getLogger(__name__).warning
            return for_each_worker(plan_check(run, run_limits("recheck_after_days"), run_params()["file"], warn))

    add_workers(plan(), "check", [ACTIVE_TICKERS])
