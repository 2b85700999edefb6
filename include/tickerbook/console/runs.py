"""Links from the console to DAG runs in Airflow's own pages."""

from collections.abc import Iterable
from urllib.parse import quote

from airflow.models.dagrun import DagRun
from airflow.utils.session import create_session
from sqlalchemy import select


def run_addresses(run_ids: Iterable[object]) -> dict[tuple[str, str], str]:
    """By DAG id and run id, the address of each of these runs that this Airflow knows.

    A landing by a command, or by `tickerbook run`, has no run here to link to.
    """
    wanted = {run_id for run_id in run_ids if isinstance(run_id, str)}
    if not wanted:
        return {}
    with create_session() as session:
        known = session.execute(select(DagRun.dag_id, DagRun.run_id).where(DagRun.run_id.in_(wanted)))
        return {(dag_id, run_id): f"../dags/{dag_id}/runs/{quote(run_id, safe='')}" for dag_id, run_id in known}
