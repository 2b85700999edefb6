"""DAG runs without Airflow's executor, so that a task can be killed at a chosen point and a week takes seconds.

The tasks, edges and trigger rules are read from the real DAG, and each table's work from its spec. Only the three
DAGs with mapped tasks are written out here. `dag_runs.py` runs those for real.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import psycopg

from tests.faults.attempts import KilledError
from tickerbook import clock
from tickerbook.core.fetch import report_unread
from tickerbook.core.health import has_last_update, needs_repair
from tickerbook.errors import LeftOutError, TickerbookError, UnreadError
from tickerbook.filings.jobs import build
from tickerbook.filings.spec import FILERS
from tickerbook.financials.jobs import planning, worker
from tickerbook.financials.rules.figures import Scope
from tickerbook.financials.rules.sweeps import ACTIVE_TICKERS, CHECK_LIMITS, LOAD_LIMITS, statement_tables
from tickerbook.prices.jobs.charts import load_due_charts
from tickerbook.prices.jobs.histories import load_due_histories
from tickerbook.prices.jobs.screener import build_screener, update_screener
from tickerbook.prices.spec import DAILY, SCREENER
from tickerbook.rates.jobs import fetch, land, plan, verify
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.rates.spec import OBSERVATIONS
from tickerbook.universe.changes import job as changes
from tickerbook.universe.listed import capture
from tickerbook.universe.options import Options
from tickerbook.universe.spec import EVENTS
from tickerbook.universe.table_names import LISTED_TABLES

ATTEMPTS = 3
FAILED, SKIPPED, WAITING = "failed", "skipped", "waiting"


@dataclass
class JobRun:
    """One DAG run. `attempt(self, work)` tries a task once, by calling `work(run)`."""

    dag_id: str
    attempt: Callable
    is_manual: bool = False
    params: dict = field(default_factory=dict)
    is_cleared: bool = False
    began_at: datetime = field(default_factory=clock.now)
    results: dict = field(default_factory=dict)  # By task id.
    writes: list = field(default_factory=list)  # Each with what its fetch handed it, for clearing.

    @property
    def is_waiting(self):
        return WAITING in self.results.values()

    @property
    def params_in_force(self):
        from tickerbook.orchestration.tasks import params_in_force

        return params_in_force(self.params, is_cleared=self.is_cleared)

    def start(self):
        self.results = {}
        MAPPED.get(self.dag_id, JobRun.go_on)(self)

    def go_on(self):
        """Run the tasks that are ready, wave by wave: every fetch comes before any write, as when side by side."""
        from tickerbook.orchestration.single_run import dag_bag

        tasks = dag_bag().dags[self.dag_id].tasks
        self.results = {task_id: result for task_id, result in self.results.items() if result != WAITING}
        while ready := [task for task in tasks if self._is_ready(task)]:
            for task in ready:
                self.results[task.task_id] = self._run(task)
                if self.results[task.task_id] is False:  # A short circuit, which heeds no trigger rule.
                    self.results |= dict.fromkeys(task.get_flat_relative_ids(upstream=False), SKIPPED)

    def task(self, tables, work, *, may_skip=False):
        """Its result, SKIPPED or FAILED."""
        for _ in range(ATTEMPTS):
            try:
                return self.attempt(self, work)
            except TickerbookError as error:
                if may_skip and isinstance(error, UnreadError | LeftOutError):
                    return SKIPPED
                break
            except (KilledError, psycopg.OperationalError) as error:
                # A retry would hide a deadlock, as it would any error that is not caught here.
                assert not isinstance(error, psycopg.errors.DeadlockDetected), error
        return self._fail(tables)

    def write(self, tables, work):
        self.writes.append((tables, work))
        return self.task(tables, work)

    def _fail(self, tables):
        with suppress(KilledError, psycopg.OperationalError):  # Airflow only logs a callback's failure.
            self.attempt(self, partial(report_unread, tables=tables, detail="a task failed"))
        return FAILED

    def _is_ready(self, task):
        before = [self.results.get(task_id, WAITING) for task_id in task.upstream_task_ids]
        return task.task_id not in self.results and WAITING not in before

    def _run(self, task):
        before = [self.results[task_id] for task_id in task.upstream_task_ids]
        stopped_by = {"all_success": (FAILED, SKIPPED), "none_failed": (FAILED,), "all_done": ()}[task.trigger_rule]
        if state := next((state for state in stopped_by if state in before), None):
            return state
        match task.task_type:
            case "FetchOperator":
                pipeline = task.table.pipeline()
                work = partial(pipeline.fetch, options=pipeline.options(is_build=task.is_build, **self.params_in_force))
                return self.task([task.table.name], work, may_skip=True) or SKIPPED
            case "LandOperator":
                return self.write([task.table.name], partial(task.table.pipeline().land, fetched=before[0]))
            case "TableSensor":
                return self._poke(task)
            case "ShortCircuitOperator":
                return self.task([], partial(_gate, {each.table for each in task.dag.tasks if _is_landing(each)}))
        return PLAIN_TASKS[task.task_id](self)

    def _poke(self, sensor):
        if self.is_manual or not sensor.table.schedule.has_ticked_that_day(self.began_at):
            return True
        if has_landed := self.task(
            [] if sensor.soft_fail else LISTED_TABLES, partial(_have_landed, [sensor.table], self.began_at)
        ):
            return has_landed
        has_timed_out = clock.now() - self.began_at > timedelta(seconds=sensor.timeout, minutes=-5)
        if not has_timed_out:
            return WAITING
        return SKIPPED if sensor.soft_fail else self._fail(LISTED_TABLES)


def _is_landing(task):
    return task.task_type == "LandOperator"


def _gate(tables, run):
    return any(needs_repair(run.conn, table) for table in tables)


def _have_landed(tables, moment, run):
    return all(has_last_update(run.conn, table, moment) for table in tables)


def _capture(params, run):
    changes.capture_adds_deletes(run)
    capture.capture_directory(run, Options(**params))


def _sweep(tables, plan_sweep, dag):
    sweep = dag.task(tables, plan_sweep)
    if sweep != FAILED and dag.write(tables, partial(worker.work, sweep=sweep)) != FAILED:
        dag.write(tables, partial(worker.finish, sweep=sweep))


def _rates(dag):
    keys = dag.task([OBSERVATIONS.name], plan.plan)
    if keys == FAILED:
        return
    for key in keys:
        fetched = dag.task([f"rates.{key}"], partial(_fetch_rates, key), may_skip=True)
        if fetched not in (FAILED, SKIPPED):
            dag.write([f"rates.{key}"], partial(_land_rates, key, fetched))
    dag.task([OBSERVATIONS.name], partial(_verify, keys))


def _fetch_rates(key, run):
    return fetch.fetch_dataset(run, dataset_named(key))


def _land_rates(key, fetched, run):
    land.land_dataset(run, dataset_named(key), fetched)


def _verify(keys, run):
    verify.verify_update(run.conn, keys)


PLAIN_TASKS = {
    "read_catalogs": lambda dag: dag.task([], changes.require_catalogs),
    "capture_directory": lambda dag: dag.task(LISTED_TABLES, partial(_capture, dag.params_in_force), may_skip=True),
    "changes_have_landed": lambda dag: dag.task([], partial(_have_landed, EVENTS, clock.now())),
    "land_untold_changes": lambda dag: dag.write(LISTED_TABLES, changes.land_unreported_changes),
    "open_universe_issues": lambda dag: dag.write(LISTED_TABLES, changes.open_universe_issues),
    "load_filers": lambda dag: dag.task([FILERS.name], build.build_all),
    "finish_build": lambda dag: dag.task([FILERS.name], build.catch_up, may_skip=True),
    "load_charts": lambda dag: dag.task([DAILY.name], partial(load_due_charts, seconds=600), may_skip=True),
    "load_screener": lambda dag: dag.task([SCREENER.name], update_screener, may_skip=True),
    "build_from_screener": lambda dag: dag.task([SCREENER.name], build_screener),
    "load_dead": lambda dag: dag.task([DAILY.name], partial(load_due_histories, seconds=600), may_skip=True),
    "fail_if_still_unread": lambda dag: None,  # It only colours the run.
}
MAPPED = {
    "active_tickers_check": partial(
        _sweep, [ACTIVE_TICKERS], partial(planning.plan_check, limits=CHECK_LIMITS, file=None, warn=print)
    ),
    "financial_data_etl": partial(
        _sweep, statement_tables(Scope()), partial(planning.plan_load, limits=LOAD_LIMITS, scope=Scope())
    ),
    "rates_update": _rates,
}
