"""What the two Yahoo DAGs share: their params, and the mapped workers that follow a plan."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from airflow.sdk import Param, task

from tickerbook.financials.rules.sweeps import MAX_BATCH_SIZE, MAX_DAYS, MAX_THREADS, Limits, Mode, Sweep
from tickerbook.orchestration.pools import YAHOO_POOL
from tickerbook.orchestration.tasks import emit_changed, opens_unread, run_params, table_asset, task_run

# A first pass over the full list takes days at the pace that Yahoo tolerates.
LONGEST_SWEEP = timedelta(days=6)


def sweep_params(defaults: Limits, age: str) -> dict[str, Param]:
    """`age` is the name of the param that says when a ticker is due again."""

    def count(default: int | None, most: int, about: str, least: int = 1) -> Param:
        kinds = ["null", "integer"] if default is None else "integer"
        return Param(default, type=kinds, minimum=least, maximum=most, description=about)

    return {
        "mode": Param(Mode.DISTRIBUTED.value, enum=[mode.value for mode in Mode], description="One task, or several."),
        "workers": count(2, 16, "Tasks in distributed mode. They share one pace."),
        "threads": count(defaults.threads, MAX_THREADS, "Requests at once, at most, per task."),
        "batch_size": count(defaults.batch_size, MAX_BATCH_SIZE, "Tickers per landing."),
        "max_batches": count(None, 10**9, "Stop after this many batches."),
        age: count(defaults.due_after_days, MAX_DAYS, "Ask again after this many days; 0 asks for all.", least=0),
    }


def run_limits(age: str) -> Limits:
    params = run_params()
    return Limits(params["batch_size"], params["threads"], params[age], params["max_batches"])


def for_each_worker(sweep: Sweep) -> list[dict[str, Any]]:
    params = run_params()
    workers: int = params["workers"] if params["mode"] == Mode.DISTRIBUTED else 1
    return [sweep.model_dump(mode="json")] * workers


def add_workers(plan: Any, worker_id: str, tables: Sequence[str], aliases: Mapping[str, str] = {}) -> None:
    """Add the workers and `finish` after a task that returns `for_each_worker`. `aliases` name a table again."""

    # The jobs bring in stockdex, which parsing must not pay for.
    @task(
        task_id=worker_id, pool=YAHOO_POOL, execution_timeout=LONGEST_SWEEP, on_failure_callback=opens_unread(*tables)
    )
    def work(sweep: dict[str, Any]) -> None:
        from tickerbook.financials.jobs import worker

        with task_run() as run:
            worker.work(run, Sweep.model_validate(sweep))

    @task(on_failure_callback=opens_unread(*tables), outlets=[table_asset(table) for table in (*tables, *aliases)])
    def finish(sweeps: list[dict[str, Any]]) -> str:
        from tickerbook.core.receipts import changed_by
        from tickerbook.financials.jobs import worker

        with task_run() as run:
            tally = worker.finish(run, Sweep.model_validate(sweeps[0]))
            changed = changed_by(run)
        emit_changed(changed | {alias: changed[table] for alias, table in aliases.items() if table in changed})
        return str(tally)

    work.expand(sweep=plan) >> finish(plan)
