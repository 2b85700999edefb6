"""Tries the listed catalogs once more, between 02:00 and 04:00, if one is unread or has missed its evening.

**Writes** what the Airflow DAG `listed_universe_update` does, provided that the changes have landed. Otherwise it
only captures the directory, and leaves that to the waiting run.

**On most nights every task after the gate is skipped.** A failure means that the directory is still unread:
`tickerbook issues` says why. The next run that reads one marks its events as seen after a gap.

**A rerun is safe.** A manual run passes the gate at any hour while there is something to repair.
"""

from airflow.sdk import chain, task

from tickerbook import clock
from tickerbook.core.schedule import latest_evening
from tickerbook.orchestration.dags import house_dag
from tickerbook.orchestration.listed_steps import capture_directory, land_captures
from tickerbook.orchestration.repair import NIGHTLY, fail_if_still_unread, repair_gate
from tickerbook.orchestration.tasks import task_run
from tickerbook.orchestration.universe_steps import CHANGES, DIRECTORY_PARAMS, LISTED_CATALOGS, public_tables


@task.short_circuit(trigger_rule="none_failed")
def changes_have_landed() -> bool:
    from tickerbook.core.receipts import has_landed

    evening = latest_evening(clock.now())
    with task_run() as run:
        return all(has_landed(run.conn, table, fetched_since=evening) for table in public_tables(CHANGES))


with house_dag(
    "listed_universe_repair", doc=__doc__, tags=["universe", "repair"], params=DIRECTORY_PARAMS, cron=NIGHTLY
) as dag:
    capture, landed = capture_directory(), changes_have_landed()
    chain(repair_gate(dag.dag_id, public_tables(LISTED_CATALOGS)), capture, landed)
    land_captures(after=[landed])
    chain(capture, fail_if_still_unread())
