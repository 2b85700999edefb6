"""Loads financial statements from Yahoo: of the active tickers, and of any that were once loaded by name.

**Writes** `finance.income_stmt` (which is also `finance.financials`), `finance.cash_flow` and `finance.balance_sheet`,
batch by batch: first the tickers never loaded, then those last refreshed over `refresh_after_days` ago. It deletes
nothing, and a changed figure becomes a new version.

**A failed `load`** means that Yahoo kept refusing: an `unread` issue is open, and the tickers not reached stay due.
Blocks last from minutes to a day; if they recur, lower `TICKERBOOK_YAHOO_REQUESTS_PER_SECOND`. A `missing_item` issue
means that Yahoo no longer serves a headline item under any name that we know.

**Rerunning is safe.** A new Airflow run, or clearing the failed tasks, goes on where this one stopped.
"""

from typing import Any

from airflow.sdk import Param, task

from tickerbook.financials.rules.figures import FREQUENCIES, Scope, Table, scope_of
from tickerbook.financials.rules.sweeps import LOAD_LIMITS, statement_tables
from tickerbook.financials.rules.tickers import named_tickers
from tickerbook.orchestration.dags import house_dag
from tickerbook.orchestration.sweeps import add_workers, for_each_worker, run_limits, sweep_params
from tickerbook.orchestration.tasks import opens_unread, run_params, task_run

TABLES = statement_tables(Scope())
PARAMS = {
    "table": Param(None, type=["null", "string"], enum=[None, *map(str, Table)], description="Only this statement."),
    "frequency": Param(None, type=["null", "string"], enum=[None, *FREQUENCIES], description="Only this frequency."),
    "tickers": Param(None, type=["null", "string"], description="Just these, due or not: AAPL,BRK.B."),
    **sweep_params(LOAD_LIMITS, "refresh_after_days"),
}

# After the evening's catalog update, so that a ticker's holder is up to date.
with house_dag("financial_data_etl", doc=__doc__, tags=["financials"], params=PARAMS, cron=["0 20 * * *"]):

    @task(on_failure_callback=opens_unread(*TABLES))
    def plan() -> list[dict[str, Any]]:
        from tickerbook.financials.jobs.planning import plan_load

        params = run_params()
        with task_run() as run:
            scope = scope_of(params["table"], params["frequency"])
            tickers = named_tickers(params["tickers"]) if params["tickers"] else []
            return for_each_worker(plan_load(run, run_limits("refresh_after_days"), scope, tickers))

    add_workers(plan(), "load", TABLES, aliases={"finance.financials": "finance.income_stmt"})
