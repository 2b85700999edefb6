"""The tasks that load prices in batches of their own."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import task

from tickerbook import clock
from tickerbook.orchestration.tasks import date_param, emit_changed, opens_unread, run_params, table_asset, task_run
from tickerbook.prices.spec import ACTIONS, DAILY, SCREENER

if TYPE_CHECKING:
    from tickerbook.core.run import Run

MOST_HOURS = 20  # The next evening's closes must not wait for this run.
LONGEST_LOAD = timedelta(hours=MOST_HOURS + 2)
ASSETS = [table_asset(DAILY.name), table_asset(ACTIONS)]
# Each of the night's loads runs whatever became of the one before.
OF_THE_NIGHT: dict[str, Any] = {"trigger_rule": "all_done", "execution_timeout": LONGEST_LOAD, "outlets": ASSETS}


@contextmanager
def _loading(*, skip_if_unread: bool = True) -> Iterator["Run"]:
    """The task's run. At its end, an Asset is emitted for each table that the task has changed."""
    from tickerbook.core.receipts import changed_by

    with task_run(skip_if_unread=skip_if_unread) as run:
        began_at = clock.now()
        yield run
        emit_changed(changed_by(run, since=began_at))


@task(execution_timeout=LONGEST_LOAD, on_failure_callback=opens_unread(SCREENER.name), outlets=ASSETS)
def build_from_screener() -> None:
    from tickerbook.prices.jobs.screener import build_screener

    with _loading(skip_if_unread=False) as run:
        build_screener(run, date_param("since"), date_param("until"))


@task(on_failure_callback=opens_unread(SCREENER.name), **OF_THE_NIGHT)
def load_screener() -> None:
    from tickerbook.prices.jobs.screener import update_screener

    with _loading() as run:
        update_screener(run)


@task(on_failure_callback=opens_unread(DAILY.name, source="yahoo_chart"), **OF_THE_NIGHT)
def load_charts() -> None:
    from tickerbook.prices.jobs.charts import load_charts_of, load_due_charts, require_any_landed, what_came_of_each

    with _loading() as run:
        params, log = run_params(), logging.getLogger(__name__)
        if (params["tickers"] or "").strip():
            charts = load_charts_of(run, params["tickers"], is_accepted=params["accept_implausible"])
            for outcome in what_came_of_each(charts):
                log.info("%s", outcome)
            require_any_landed(charts)
        else:
            log.info("Loaded %s", load_due_charts(run, params["hours"] * 3600))


@task(on_failure_callback=opens_unread(DAILY.name), **OF_THE_NIGHT)
def load_dead() -> None:
    """Each other source of whole histories. EODHD's is asked for the securities that have left."""
    from tickerbook.prices.jobs.histories import load_due_histories

    with _loading() as run:
        load_due_histories(run, run_params()["hours"] * 3600)
