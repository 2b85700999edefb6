"""Finds the tickers for which Yahoo has financial statements.

**Writes** `finance.active_tickers`, batch by batch. The list is `file` or, where the default file is missing, the
catalog's active stocks, the largest first, whose statements the same request loads. It runs each morning, and asks a
ticker again once its verdict is `recheck_after_days` old.

**A failed `plan`** names what is wrong with the list. **A failed `check`** means that Yahoo kept refusing: an `unread`
issue is open, and no ticker was marked inactive for it. Blocks last from minutes to a day; if they recur, lower
`TICKERBOOK_YAHOO_REQUESTS_PER_SECOND`. A first pass over 106,000 tickers takes about 60 hours.

**Rerunning is safe.** A new Airflow run, or clearing the failed tasks, goes on where this one stopped.
"""

import logging
from typing import Any

from airflow.sdk import Param, dag, task

from tickerbook.area_tasks.financials import finish, for_each_worker, run_limits, sweep_params, work
from tickerbook.financials.rules.sweeps import CHECK_LIMITS, DEFAULT_FILE
from tickerbook.financials.spec import CHECKED
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.tasks import opens_unread, run_params, task_run

PARAMS = {
    "file": Param(
        DEFAULT_FILE,
        type=["null", "string"],
        description="The path, on the workers, of a workbook or CSV file with a column of tickers.",
    ),
    **sweep_params(CHECK_LIMITS, "recheck_after_days"),
}
ON_FAILURE = opens_unread(CHECKED.name)


@task(on_failure_callback=ON_FAILURE)
def plan() -> list[dict[str, Any]]:
    from tickerbook.financials.jobs.planning import plan_check

    with task_run() as run:
        warn = logging.getLogger(__name__).warning
        return for_each_worker(plan_check(run, run_limits("recheck_after_days"), run_params()["file"], warn))


@dag(**house_rules(__doc__, tags=["financials"], params=PARAMS, crons=crons_of([CHECKED])))
def active_tickers_check() -> None:
    sweeps = plan()
    workers = work.override(task_id="check", on_failure_callback=ON_FAILURE).expand(sweep=sweeps)
    workers >> finish.override(on_failure_callback=ON_FAILURE)(sweeps)


active_tickers_check()
