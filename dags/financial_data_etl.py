"""Loads financial statements from Yahoo: of the active tickers, and of any that were once loaded by name.

**Writes** `finance.income_stmt` (which is also `finance.financials`), `finance.cash_flow` and `finance.balance_sheet`,
batch by batch: first the tickers never loaded, then those last refreshed over `refresh_after_days` ago. It deletes
nothing, and a changed figure becomes a new version.

**A failed `load`** means that Yahoo kept refusing, or the disk is nearly full: an `unread` issue is open, and the
tickers not reached stay due. Blocks last from minutes to a day; if they recur, lower
`TICKERBOOK_YAHOO_REQUESTS_PER_SECOND`. A `missing_item` issue means that Yahoo no longer serves a headline item under
any name that we know.

**With `tickers`**, the log of `finish` says what came of each, and that task fails if none has landed. Such a run
ends no outage's issue, and leaves the time of the last read as it was.

**Rerunning is safe.** A new Airflow run, or clearing the failed tasks, goes on where this one stopped.
"""

from typing import Any

from airflow.sdk import Param, dag, task

from tickerbook.area_tasks.financials import finish, for_each_worker, run_limits, sweep_params, work
from tickerbook.financials.rules.figures import FREQUENCIES, TABLES, scope_of
from tickerbook.financials.rules.sweeps import LOAD_LIMITS
from tickerbook.financials.rules.tickers import named_tickers
from tickerbook.financials.spec import STATEMENTS
from tickerbook.orchestration.house_rules import crons_of, house_rules
from tickerbook.orchestration.tasks import opens_unread, run_params, task_run

PARAMS = {
    "table": Param(
        None,
        type=["null", "string"],
        enum=[None, *TABLES],
        description=f"Load only one of {', '.join(TABLES)}. Empty loads all.",
    ),
    "frequency": Param(
        None,
        type=["null", "string"],
        enum=[None, *FREQUENCIES],
        description=f"Load only {' or '.join(FREQUENCIES)} reports. Empty loads both.",
    ),
    "tickers": Param(
        None,
        type=["null", "string"],
        description="Load just these, due or not, with commas between: AAPL,BRK.B. Empty loads all that are due.",
    ),
    "accept_implausible": Param(
        False, type="boolean", description="With `tickers`: land an answer that is held as another company's."
    ),
    **sweep_params(LOAD_LIMITS, "refresh_after_days"),
}
ON_FAILURE = opens_unread(*(table.name for table in STATEMENTS))


@task(on_failure_callback=ON_FAILURE)
def plan() -> list[dict[str, Any]]:
    from tickerbook.financials.jobs.planning import plan_load

    with task_run() as run:
        params = run_params()
        scope = scope_of(params["table"], params["frequency"])
        tickers = named_tickers(params["tickers"]) if params["tickers"] else []
        limits, is_waived = run_limits("refresh_after_days"), params["accept_implausible"]
        return for_each_worker(plan_load(run, limits, scope, tickers, is_waived=is_waived))


@dag(**house_rules(__doc__, tags=["financials"], params=PARAMS, crons=crons_of(STATEMENTS)))
def financial_data_etl() -> None:
    sweeps = plan()
    workers = work.override(task_id="load", on_failure_callback=ON_FAILURE).expand(sweep=sweeps)
    workers >> finish.override(on_failure_callback=ON_FAILURE)(sweeps)


financial_data_etl()
