"""The tasks that load prices in batches of their own."""

import logging
from datetime import timedelta

from airflow.sdk import task

from tickerbook.orchestration.tasks import date_param, emit_changed, opens_unread, run_params, table_asset, task_run
from tickerbook.prices.spec import ACTIONS, DAILY, SCREENER

MOST_HOURS = 20  # The next evening's closes must not wait for this run.
LONGEST_LOAD = timedelta(hours=MOST_HOURS + 2)
ASSETS = [table_asset(DAILY.name), table_asset(ACTIONS)]


@task(
    trigger_rule="all_done",
    execution_timeout=LONGEST_LOAD,
    on_failure_callback=opens_unread(DAILY.name, source="yahoo_chart"),
    outlets=ASSETS,
)
def load_charts() -> None:
    from tickerbook import clock
    from tickerbook.core.receipts import changed_by
    from tickerbook.prices.jobs.charts import load_due_charts, load_named_charts, require_any_landed, what_came_of_each
    from tickerbook.prices.reads.bars import named_securities

    with task_run(skip_if_unread=True) as run:
        params, began_at, log = run_params(), clock.now(), logging.getLogger(__name__)
        if named := named_securities(run.conn, params["tickers"] or ""):
            charts = load_named_charts(run, named, is_accepted=params["accept_implausible"])
            for outcome in what_came_of_each(charts):
                log.info("%s", outcome)
            require_any_landed(charts)
        else:
            log.info("Loaded %s", load_due_charts(run, params["hours"] * 3600))
        emit_changed(changed_by(run, since=began_at))


@task(
    trigger_rule="all_done",
    execution_timeout=LONGEST_LOAD,
    on_failure_callback=opens_unread(DAILY.name),
    outlets=ASSETS,
)
def load_dead() -> None:
    """Each other source of whole histories. EODHD's is asked for the securities that have left."""
    from tickerbook import clock
    from tickerbook.core.receipts import changed_by
    from tickerbook.prices.jobs.histories import load_histories

    with task_run(skip_if_unread=True) as run:
        began_at = clock.now()
        load_histories(run, run_params()["hours"] * 3600)
        emit_changed(changed_by(run, since=began_at))


@task(execution_timeout=LONGEST_LOAD, on_failure_callback=opens_unread(SCREENER.name), outlets=ASSETS)
def build_from_screener() -> None:
    from tickerbook import clock
    from tickerbook.core.receipts import changed_by
    from tickerbook.prices.jobs.screener import build_screener

    with task_run() as run:
        began_at = clock.now()
        build_screener(run, date_param("since"), date_param("until"))
        emit_changed(changed_by(run, since=began_at))


@task(
    trigger_rule="all_done",
    execution_timeout=LONGEST_LOAD,
    on_failure_callback=opens_unread(SCREENER.name),
    outlets=ASSETS,
)
def load_screener() -> None:
    from tickerbook import clock
    from tickerbook.core.receipts import changed_by
    from tickerbook.prices.jobs.screener import update_screener

    with task_run(skip_if_unread=True) as run:
        began_at = clock.now()
        update_screener(run)
        emit_changed(changed_by(run, since=began_at))
