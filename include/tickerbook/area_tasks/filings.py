"""The tasks that load filings in batches of their own."""

from datetime import timedelta

from airflow.sdk import get_current_context, task

from tickerbook.filings.spec import FILERS, STATEMENTS
from tickerbook.orchestration.tasks import emit_changed, opens_unread, run_params, table_asset, task_run

LONGEST_BUILD = timedelta(hours=12)
# The jobs stop asking after five hours, and each request that is then under way can wait out a throttle for another.
LONGEST_FETCH = timedelta(hours=10)
ON_FAILURE, ASSETS = opens_unread(FILERS.name), [table_asset(STATEMENTS.name)]


@task(execution_timeout=LONGEST_BUILD, on_failure_callback=ON_FAILURE, outlets=ASSETS)
def load_filers() -> None:
    from tickerbook.core.receipts import changed_by
    from tickerbook.filings.jobs import build
    from tickerbook.filings.reads.companies import named_ciks

    is_scheduled = get_current_context()["dag_run"].run_type == "scheduled"
    with task_run(skip_if_left_out=True) as run:
        if named := (run_params()["filers"] or "").strip():
            build.build_named(run, named_ciks(run.conn, named))
        else:
            (build.build_monthly if is_scheduled else build.build_all)(run)
        emit_changed(changed_by(run))


@task(execution_timeout=LONGEST_BUILD, on_failure_callback=ON_FAILURE, outlets=ASSETS)
def finish_build() -> None:
    from tickerbook.core.receipts import changed_by
    from tickerbook.filings.jobs import build

    with task_run(skip_if_unread=True) as run:
        build.catch_up(run)
        emit_changed(changed_by(run))
