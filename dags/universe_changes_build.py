"""Reads each source's whole history of changes, or from `start`.

**Writes** `universe.symbol_changes`, `listings`, `delistings` and `constituents`. Reported renames and listing dates
also extend the catalogs' eras back before the first directory.

**If `read_catalogs` fails**, the catalogs are empty: run the Airflow DAG `universe_build` first. A skipped fetch
means that its source was unread, and `tickerbook issues` says why.

**A rerun is safe.** Each source's answer replaces only its own earlier lines.
"""

from airflow.sdk import dag, task

from tickerbook.area_tasks.universe_params import CHANGES_BUILD_PARAMS
from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.operators import FetchOperator, LandOperator
from tickerbook.orchestration.tasks import task_run
from tickerbook.universe.spec import CHANGES


@task
def read_catalogs() -> None:
    from tickerbook.universe.changes.job import require_catalogs

    with task_run() as run:
        require_catalogs(run)


@dag(**house_rules(__doc__, tags=["universe", "build"], params=CHANGES_BUILD_PARAMS))
def universe_changes_build() -> None:
    has_catalogs = read_catalogs()
    for table in CHANGES:
        has_catalogs >> FetchOperator(table=table, is_build=True) >> LandOperator(table=table, is_build=True)


universe_changes_build()
