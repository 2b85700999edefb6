"""The tasks that the listed update and its repair share."""

import logging

from airflow.sdk import task
from airflow.sdk.exceptions import AirflowSkipException

from tickerbook import clock
from tickerbook.orchestration.tasks import emit_changed, opens_unread, run_params, table_asset, task_run
from tickerbook.universe.options import Options
from tickerbook.universe.table_names import EVENT_TABLES, LISTED_TABLES

ON_FAILURE = opens_unread(*LISTED_TABLES)


@task(on_failure_callback=ON_FAILURE)
def capture_directory() -> None:
    from tickerbook.universe.changes import job
    from tickerbook.universe.listed import capture

    with task_run(skip_if_unread=True) as run:
        options = Options(**run_params())
        job.capture_adds_deletes(run)
        capture.capture_directory(run, options)


@task(trigger_rule="none_failed", on_failure_callback=ON_FAILURE, outlets=list(map(table_asset, EVENT_TABLES.values())))
def land_untold_changes() -> None:
    """Record the renames, listings and delistings that the directory shows and no vendor reported."""
    from tickerbook.core.receipts import changed_by
    from tickerbook.universe.changes import job
    from tickerbook.universe.store.evidence import last_observed_day

    with task_run() as run:
        if last_observed_day(run.conn) is None:
            raise AirflowSkipException("The listed catalogs were never built.")
        began_at = clock.now()
        job.land_unreported_changes(run)
        emit_changed(changed_by(run, since=began_at))


@task(on_failure_callback=ON_FAILURE)
def open_universe_issues() -> None:
    from tickerbook.universe.changes import job

    with task_run() as run:
        logging.getLogger(__name__).info("%d issues opened", job.open_universe_issues(run))
