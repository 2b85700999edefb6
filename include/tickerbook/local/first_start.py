"""A new installation's order of events: load history, build, build the changes, and only then let the schedules run."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tickerbook.areas import our_dag_ids
from tickerbook.core.receipts import has_landed
from tickerbook.errors import TickerbookError
from tickerbook.filings.spec import FILERS
from tickerbook.filings.tables.progress import Progress, load_progress
from tickerbook.local.airflow_api import AirflowApi
from tickerbook.warehouse.connection import connect

# Airflow keeps this Variable, so that a DAG which an operator pauses later stays paused across restarts.
STARTED = "tickerbook_started_dags"
RETRY_AFTER = 600

Wait = Callable[[Callable[[], bool]], None]  # Returns once the condition holds.


def first_start(
    api: AirflowApi,
    warehouse_url: str,
    wait: Wait,
    tell: Callable[[str], None],
    *,
    with_history: bool,
    with_filings: bool,
) -> bool:
    """Do whichever of those steps is still to do, and say if there was a build among them.

    Unpausing a DAG fires its last missed tick, so it comes last.
    """
    expected = our_dag_ids()
    wait(lambda: are_parsed(api, expected))

    def run(dag_id: str) -> None:
        tell(f"Running {dag_id}.")
        api.unpause(dag_id)
        if not api.is_running(dag_id):
            api.trigger(dag_id)
        wait(lambda: not api.is_running(dag_id))

    is_built = partial(has_catalogs, warehouse_url)

    def wait_for_build(deadline: float) -> None:
        wait(lambda: time.monotonic() > deadline or is_built())

    is_first = not is_built()
    if is_first and with_history:
        run("universe_history_build")  # Only days that land before today's count as known on their own day.
    while not is_built():
        run("universe_build")
        if not is_built():
            tell(f"The catalogs did not land: see `tickerbook issues`. Trying again in {RETRY_AFTER // 60} minutes.")
            wait_for_build(time.monotonic() + RETRY_AFTER)
    if not _has_landed(warehouse_url, "universe.listings"):
        run("universe_changes_build")
    if with_filings:
        tell(f"Loading filings: {FILERS.job} goes on beside the schedules.")
        api.trigger(FILERS.job)
        api.unpause(FILERS.job)
    _unpause_new(api, expected)
    return is_first


def has_catalogs(warehouse_url: str) -> bool:
    return all(_has_landed(warehouse_url, f"universe.{name}_universe") for name in ("equity", "etf"))


def has_filings(warehouse_url: str) -> bool:
    """Whether any load of them has begun."""
    with connect(warehouse_url) as conn:
        return load_progress(conn) != Progress()


def are_parsed(api: AirflowApi, dag_ids: set[str]) -> bool:
    """A DAG whose file fails to import will never appear, so that is an error and not a wait."""
    missing = dag_ids - api.dags().keys()
    for error in api.call("GET", "importErrors")["import_errors"] if missing else ():
        if Path(error["filename"]).stem in missing:
            cause = error["stack_trace"].strip().rpartition("\n")[2]
            raise TickerbookError(f"The DAG file {error['filename']} fails to import: {cause}")
    return not missing


def _has_landed(url: str, table: str) -> bool:
    with connect(url) as conn:
        return has_landed(conn, table)


def _unpause_new(api: AirflowApi, dag_ids: set[str]) -> None:
    noted = api.call("GET", f"variables?variable_key_pattern={STARTED}")["variables"]
    started = set(noted[0]["value"].split()) if noted else set()
    for dag_id in sorted(dag_ids - started):
        api.unpause(dag_id)
    variable = {"key": STARTED, "value": " ".join(sorted(dag_ids | started))}
    api.call(*(("PATCH", f"variables/{STARTED}") if noted else ("POST", "variables")), variable)
