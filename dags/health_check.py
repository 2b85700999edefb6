"""Fails if `tickerbook status --check` would, at 19:30 and 06:30 New York time.

An outage leaves its own Airflow run green, so this DAG is what turns red: after the evening's updates, and again
after the night's repairs. With `TICKERBOOK_ALERT_URL` set, it sends the reason to mail or chat.

**Writes** nothing.

**A failure** names each table that is stale or unread. Its log says why, since when, and what to do.

**A skipped run** was due before the first start. Airflow fires it on unpausing, when the first loads have only begun.

**A rerun is safe.**
"""

import logging

from airflow.sdk import Param, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from tickerbook.choices import not_a_choice
from tickerbook.errors import TickerbookError
from tickerbook.orchestration.house_rules import house_rules
from tickerbook.orchestration.tasks import run_params, task_run

PARAMS = {
    "ignore": Param(
        None,
        type=["null", "array"],
        items={"type": "string"},
        description="Tables that may be stale or unread, one a line, as `tickerbook status` names them.",
    )
}


@task
def check_tables() -> None:
    from tickerbook.book import table_names, warehouse_health
    from tickerbook.core.health import FAILING, why_check_fails
    from tickerbook.core.receipts import first_fetched_at
    from tickerbook.universe.table_names import EQUITIES

    with task_run() as run:
        dag_run, built_at = get_current_context()["dag_run"], first_fetched_at(run.conn, EQUITIES)
        if dag_run.run_type == "scheduled" and built_at and dag_run.run_after < built_at:
            raise AirflowSkipException("This check was due before the first start.")
        lines, ignored = warehouse_health(run.conn), run_params()["ignore"] or []
        for name in ignored:
            if name not in (known := table_names(lines)):
                raise not_a_choice("table", name, known)
        lines = [line for line in lines if line.name not in ignored]
        for line in lines:
            logging.getLogger(__name__).info("%s: %s. %s", line.name, line.state, line.note)
        if reason := why_check_fails(lines):
            notes = (f"{line.name} is {line.state}: {line.note}" for line in lines if line.state in FAILING)
            raise TickerbookError("\n".join([reason, *notes]))


@dag(**house_rules(__doc__, tags=["operations"], params=PARAMS, crons=["30 6,19 * * *"]))
def health_check() -> None:
    check_tables()


health_check()
