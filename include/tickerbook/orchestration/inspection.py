"""What the Airflow that the environment names holds, for `tickerbook doctor`. Nothing is written."""

import os
from dataclasses import dataclass

import airflow
from airflow.api.common.airflow_health import get_airflow_health
from airflow.configuration import conf
from airflow.models.dag import DagModel
from airflow.models.errors import ParseImportError
from airflow.models.pool import Pool
from airflow.utils.session import create_session
from sqlalchemy import select

from tickerbook.orchestration.connections import airflow_settings, has_warehouse_connection
from tickerbook.settings import Settings

CELERY_REDELIVERS_AFTER = 86_400  # Seconds, by default.


@dataclass(frozen=True)
class Installation:
    version: str
    executor: str
    stopped: list[str]  # The components that the DAGs need, and that have no recent heartbeat.
    is_paused: dict[str, bool]  # By DAG id.
    import_errors: dict[str, str]  # By file.
    slots: dict[str, int]  # By pool.
    has_connection: bool
    task_settings: Settings  # With the warehouse and the keys that the Connections give.
    redelivers_after: int | None  # Seconds after which Celery's broker hands a running task out again.
    task_token_seconds: int


def inspect_airflow() -> Installation:
    with create_session() as session:
        dags = session.execute(select(DagModel.dag_id, DagModel.is_paused).where(~DagModel.is_stale)).tuples().all()
        errors = session.execute(select(ParseImportError.filename, ParseImportError.stacktrace)).tuples().all()
        pools = session.execute(select(Pool.pool, Pool.slots)).tuples().all()
    health = get_airflow_health()
    # Outside a task, Airflow looks for Connections in its database only in a process marked like this.
    os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"
    return Installation(
        version=airflow.__version__,
        executor=conf.get("core", "executor"),
        stopped=[name for name in ("scheduler", "dag_processor") if health[name]["status"] != "healthy"],
        is_paused=dict(dags),
        import_errors={file or "": (trace or "").strip().rpartition("\n")[2] for file, trace in errors},
        slots={pool: slots for pool, slots in pools if pool},
        has_connection=has_warehouse_connection(),
        task_settings=airflow_settings(),
        redelivers_after=_redelivers_after(),
        task_token_seconds=conf.getint("execution_api", "jwt_expiration_time"),
    )


def _redelivers_after() -> int | None:
    if "Celery" not in conf.get("core", "executor"):
        return None
    if not conf.get("celery", "broker_url", fallback="redis://").startswith(("redis", "sentinel", "sqs")):
        return None
    return conf.getint("celery_broker_transport_options", "visibility_timeout", fallback=CELERY_REDELIVERS_AFTER)
