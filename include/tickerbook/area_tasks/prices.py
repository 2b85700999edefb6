"""The tasks that load prices in batches of their own."""

from datetime import timedelta

from airflow.sdk import task

from tickerbook.orchestration.tasks import emit_changed, opens_unread, run_params, table_asset, task_run
from tickerbook.prices.spec import ACTIONS, DAILY

MOST_HOURS = 20  # The next evening's closes must not wait for this run.
LONGEST_LOAD = timedelta(hours=MOST_HOURS + 1)
ON_FAILURE, ASSETS = opens_unread(DAILY.name), [table_asset(DAILY.name), table_asset(ACTIONS)]


@task(
    trigger_rule="all_done",
    execution_timeout=LONGEST_LOAD,
    on_failure_callback=ON_FAILURE,
    outlets=ASSETS,
)
def load_charts() -> None:
    from tickerbook import clock
    from tickerbook.core.receipts import changed_by
    from tickerbook.prices.jobs.charts import load_due_charts, load_named_charts
    from tickerbook.prices.reads.bars import named_securities

    with task_run(skip_if_unread=True) as run:
        params, began_at = run_params(), clock.now()
        if named := named_securities(run.conn, params["tickers"] or ""):
            load_named_charts(run, named, is_accepted=params["accept_implausible"])
        else:
            load_due_charts(run, params["hours"] * 3600)
        emit_changed(changed_by(run, since=began_at))


@task(trigger_rule="all_done", execution_timeout=LONGEST_LOAD, on_failure_callback=ON_FAILURE, outlets=ASSETS)
def load_dead() -> None:
    from tickerbook import clock
    from tickerbook.core.receipts import changed_by
    from tickerbook.prices.jobs import dead

    with task_run(skip_if_unread=True) as run:
        began_at = clock.now()
        dead.load_dead(run, run_params()["hours"] * 3600)
        emit_changed(changed_by(run, since=began_at))
