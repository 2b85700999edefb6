"""The house rules that every DAG follows."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import pendulum
from airflow.sdk import CronTriggerTimetable, MultipleCronTriggerTimetable

from tickerbook.clock import NEW_YORK
from tickerbook.core.spec import TableSpec
from tickerbook.orchestration.alerts import send_alert
from tickerbook.orchestration.pools import DEFAULT_POOL
from tickerbook.settings import load_settings

TIME_ZONE = "Days and times, here and in the params, are New York's. The UI shows times in the zone that you choose."


def house_rules(
    doc: str | None, *, tags: Sequence[str], params: Mapping[str, Any], crons: Sequence[str] = ()
) -> dict[str, Any]:
    """The arguments of `@dag`: retries, timeouts, alerts and one run at a time. Without `crons` the DAG is manual."""
    return {
        "schedule": _timetable(crons),
        "start_date": pendulum.datetime(2025, 1, 1, tz=NEW_YORK.key),
        "catchup": False,
        "max_active_runs": 1,
        "description": (doc or "").strip().partition("\n")[0],
        "doc_md": f"{doc}\n{TIME_ZONE}",
        "tags": {"tickerbook", *tags},
        "params": dict(params),
        "default_args": {
            "owner": "tickerbook",
            "pool": DEFAULT_POOL,
            "on_failure_callback": send_alert,
            "retries": 2,
            "retry_delay": timedelta(minutes=1 if is_paced() else 0),
            "execution_timeout": timedelta(hours=2),
        },
    }


def crons_of(tables: Sequence[TableSpec]) -> list[str]:
    return list(dict.fromkeys(cron for table in tables if table.schedule for cron in table.schedule.crons))


def is_paced() -> bool:
    """Only a real vendor is worth waiting for, and `dag.test()` sits out every delay."""
    return load_settings().pacing == "on"


def _timetable(crons: Sequence[str]) -> CronTriggerTimetable | MultipleCronTriggerTimetable | None:
    if len(crons) > 1:
        return MultipleCronTriggerTimetable(*crons, timezone=NEW_YORK.key)
    return CronTriggerTimetable(crons[0], timezone=NEW_YORK.key) if crons else None
