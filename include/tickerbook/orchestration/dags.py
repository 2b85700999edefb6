"""The house rules that every DAG follows."""

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import pendulum
from airflow.sdk import DAG, CronTriggerTimetable, MultipleCronTriggerTimetable

from tickerbook.clock import NEW_YORK
from tickerbook.orchestration.alerts import send_alert
from tickerbook.orchestration.pools import DEFAULT_POOL


def house_dag(
    dag_id: str, *, doc: str | None, tags: Sequence[str], params: Mapping[str, Any], cron: Sequence[str] = ()
) -> DAG:
    """A DAG with retries, timeouts and one run at a time. `cron` is in New York time; without it the DAG is manual."""
    return DAG(
        dag_id,
        schedule=_timetable(cron),
        start_date=pendulum.datetime(2025, 1, 1, tz=NEW_YORK.key),
        catchup=False,
        max_active_runs=1,
        description=(doc or "").strip().partition("\n")[0],
        doc_md=doc,
        tags={"tickerbook", *tags},
        params=dict(params),
        default_args={
            "owner": "tickerbook",
            "pool": DEFAULT_POOL,
            "on_failure_callback": send_alert,
            "retries": 2,
            "retry_delay": timedelta(minutes=1 if is_paced() else 0),
            "execution_timeout": timedelta(hours=2),
        },
    )


def is_paced() -> bool:
    """Only a real vendor is worth waiting for, and `dag.test()` sits out every delay."""
    return os.environ.get("TICKERBOOK_PACING", "").lower() != "off"


def _timetable(cron: Sequence[str]) -> CronTriggerTimetable | MultipleCronTriggerTimetable | None:
    if len(cron) > 1:
        return MultipleCronTriggerTimetable(*cron, timezone=NEW_YORK.key)
    return CronTriggerTimetable(cron[0], timezone=NEW_YORK.key) if cron else None
