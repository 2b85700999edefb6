"""What the two Yahoo DAGs share: their params, and the tasks that follow a plan."""

import logging
from datetime import timedelta
from typing import Any, get_args

from airflow.sdk import Param, task

from tickerbook.financials.rules.sweeps import MAX_BATCH_SIZE, MAX_DAYS, MAX_THREADS, Limits, Mode, Sweep
from tickerbook.financials.spec import FINANCIALS
from tickerbook.orchestration.pools import YAHOO_POOL
from tickerbook.orchestration.tasks import emit_changed, number_param, run_params, table_asset, task_run

# A first pass over the full list takes days at the pace that Yahoo tolerates.
LONGEST_SWEEP = timedelta(days=6)
ALIASES = {"finance.financials": "finance.income_stmt"}  # A second name of a table has an Asset too.
# Checking the catalog loads its statements, and a load can settle a verdict.
ASSETS = [table_asset(name) for name in (*(table.name for table in FINANCIALS.tables), *ALIASES)]


def sweep_params(defaults: Limits, age: str) -> dict[str, Param]:
    """`age` is the name of the param that says when a ticker is due again."""

    modes = "`distributed` shares the tickers among `workers` tasks, and `single` gives them all to one."
    return {
        "mode": Param("distributed", enum=list(get_args(Mode)), description=modes),
        "workers": number_param(2, 1, 16, "How many tasks ask Yahoo. They share one pace, so more are seldom faster."),
        "threads": number_param(defaults.threads, 1, MAX_THREADS, "The most requests that each task has under way."),
        "batch_size": number_param(defaults.batch_size, 1, MAX_BATCH_SIZE, "How many tickers are saved at a time."),
        "max_batches": number_param(None, 1, 10**9, "For a trial, stop after this many batches. Empty does them all."),
        age: number_param(
            defaults.due_after_days, 0, MAX_DAYS, "Skip tickers asked within this many days; 0 asks all."
        ),
    }


def run_limits(age: str) -> Limits:
    params = run_params()
    return Limits(params["batch_size"], params["threads"], params[age], params["max_batches"])


def for_each_worker(sweep: Sweep) -> list[dict[str, Any]]:
    params = run_params()
    workers: int = params["workers"] if params["mode"] == "distributed" else 1
    return [sweep.model_dump(mode="json")] * workers


# The jobs bring in stockdex, which parsing must not pay for.
@task(pool=YAHOO_POOL, execution_timeout=LONGEST_SWEEP)
def work(sweep: dict[str, Any]) -> None:
    """One worker. Map it over a plan's `for_each_worker`."""
    from tickerbook.financials.jobs import worker

    with task_run() as run:
        worker.work(run, Sweep.model_validate(sweep))


@task(outlets=ASSETS)
def finish(sweeps: Any) -> str:
    from tickerbook.core.receipts import changed_by
    from tickerbook.financials.jobs import worker
    from tickerbook.financials.jobs.named import report_named

    sweep = Sweep.model_validate(sweeps[0])
    with task_run() as run:
        tally = worker.finish(run, sweep)
        report_named(run.conn, sweep, logging.getLogger(__name__).info)
        changed = changed_by(run)
    emit_changed(changed | {alias: changed[table] for alias, table in ALIASES.items() if table in changed})
    return str(tally)
