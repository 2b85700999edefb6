"""The tasks that the listed update and its repair share."""

from typing import Any

from airflow.sdk import chain, cross_downstream, task
from airflow.sdk.exceptions import AirflowSkipException

from tickerbook.orchestration.tasks import emit_changed, opens_unread, table_asset, task_run
from tickerbook.orchestration.universe_steps import CHANGES, LISTED_CATALOGS, public_tables, run_options, update_steps

_on_failure = opens_unread(*public_tables(LISTED_CATALOGS))


@task(on_failure_callback=_on_failure)
def capture_directory() -> None:
    from tickerbook.universe.jobs import changes, listed

    with task_run(skip_if_unread=True) as run:
        changes.capture_adds_deletes(run)
        listed.capture_directory(run, run_options())


def land_captures(after: list[Any]) -> Any:
    """Land every captured day, then what follows from the eras. Return the last task."""
    # An unread capture skips, and the captures before it must still land.
    steps = update_steps(LISTED_CATALOGS, trigger_rule="none_failed")
    cross_downstream(after, steps.fetches)
    last = open_universe_issues()
    chain(steps.writes, land_untold_changes(), last)
    return last


@task(
    trigger_rule="none_failed",
    on_failure_callback=_on_failure,
    outlets=[table_asset(t) for t in public_tables(CHANGES)],
)
def land_untold_changes() -> None:
    from tickerbook.core.receipts import changed_by
    from tickerbook.universe.jobs import changes
    from tickerbook.universe.tables.evidence import last_observed_day

    with task_run() as run:
        if last_observed_day(run.conn) is None:
            raise AirflowSkipException("The listed catalogs were never built.")
        changes.land_untold_changes(run)
        emit_changed(changed_by(run))


@task(on_failure_callback=_on_failure)
def open_universe_issues() -> None:
    from tickerbook.universe.jobs import changes

    with task_run() as run:
        print(f"{changes.open_universe_issues(run)} issues raised")
