"""Each table's and dataset's last landing, and what is stale or left out."""

from airflow.models.dagrun import DagRun
from airflow.utils.session import create_session
from fastapi import APIRouter, Response
from sqlalchemy import select

from tickerbook.book import warehouse_health
from tickerbook.console.access import Warehouse
from tickerbook.console.rendering import render
from tickerbook.core.health import FAILING

router = APIRouter()


@router.get("/")
def health(conn: Warehouse) -> Response:
    lines = warehouse_health(conn)
    with create_session() as session:
        # A landing by a command, or by `tickerbook run`, has no run in this Airflow to link to.
        known = select(DagRun.dag_id, DagRun.run_id).where(DagRun.run_id.in_([line.run_id for line in lines]))
        runs = {tuple(run) for run in session.execute(known)}
    return render("health", lines=lines, runs=runs, failing=[line.name for line in lines if line.state in FAILING])
