"""Each DAG as calls of the job functions that its tasks call, with Airflow's retries, skips and failure callbacks."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import psycopg

from tests.faults.attempts import KilledError
from tickerbook import clock
from tickerbook.core.fetch import report_unread
from tickerbook.core.receipts import has_landed
from tickerbook.core.schedule import is_morning, latest_evening
from tickerbook.errors import TickerbookError, UnreadError
from tickerbook.financials.jobs import planning, worker
from tickerbook.financials.rules.figures import Scope
from tickerbook.financials.rules.sweeps import ACTIVE_TICKERS, CHECK_LIMITS, LOAD_LIMITS, statement_tables
from tickerbook.rates.jobs import fetch, land, plan, verify
from tickerbook.rates.reads.health import OBSERVATIONS
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.universe.jobs import changes, listed
from tickerbook.universe.jobs.options import Options
from tickerbook.universe.jobs.tables import TABLES
from tickerbook.universe.reads import health
from tickerbook.universe.tables.names import CONSTITUENTS, DELISTED_TABLES, EVENT_TABLES, LISTED_TABLES, OTHER_CATALOGS

ATTEMPTS = 3
SENSORS_WAIT = timedelta(hours=12)
CHANGES = (*EVENT_TABLES.values(), CONSTITUENTS)
OTHERS = tuple(f"universe.{catalog}_universe" for catalog in OTHER_CATALOGS)
FAILED = object()


@dataclass
class JobRun:
    """One DAG run. `attempt(self, work)` tries a task once, by calling `work(run)`."""

    dag_id: str
    attempt: Callable
    is_manual: bool = False
    began_at: datetime = field(default_factory=clock.now)
    is_waiting: bool = False
    writes: list = field(default_factory=list)  # Each with what its fetch handed it, for clearing.

    def start(self):
        DAGS[self.dag_id](self)

    def task(self, tables, work, *, may_skip=False):
        """Its result, None where it skipped, or FAILED."""
        for _ in range(ATTEMPTS):
            try:
                return self.attempt(self, work)
            except TickerbookError as error:
                if may_skip and isinstance(error, UnreadError):
                    return None
                break
            except (KilledError, psycopg.OperationalError) as error:
                # A retry would hide a deadlock, as it would any error that is not caught here.
                assert not isinstance(error, psycopg.errors.DeadlockDetected), error
        self.fail(tables)
        return FAILED

    def write(self, tables, work):
        self.writes.append((tables, work))
        return self.task(tables, work)

    def fail(self, tables):
        with suppress(KilledError, psycopg.OperationalError):  # Airflow only logs a callback's failure.
            self.attempt(self, partial(report_unread, tables=tables, detail="a task failed"))

    def poke_sensors(self):
        has_landed = self.task(LISTED_TABLES, partial(_changes_have_landed, self.began_at))
        self.is_waiting = has_landed is False
        if has_landed is True:
            _land_captures(self)
        elif self.is_waiting and clock.now() - self.began_at > SENSORS_WAIT - timedelta(minutes=5):
            self.is_waiting = False
            self.fail(LISTED_TABLES)


def _tables(tables, dag, *, is_build=False):
    """Every fetch comes before any write, as when they run side by side. Return whether none failed."""
    jobs = {table: TABLES[table.removeprefix("universe.")] for table in tables}
    options = Options(is_build=is_build)
    steps = {table: dag.task([table], partial(jobs[table].fetch, options=options), may_skip=True) for table in tables}
    ready = {table: step for table, step in steps.items() if step and step is not FAILED}
    landed = [dag.write([table], partial(jobs[table].land, fetched=step)) for table, step in ready.items()]
    return FAILED not in (*steps.values(), *landed)


def _capture(dag):
    return dag.task(LISTED_TABLES, _capture_files, may_skip=True) is not FAILED


def _capture_files(run):
    changes.capture_adds_deletes(run)
    listed.capture_directory(run, Options())


def _land_captures(dag):
    if _tables(LISTED_TABLES, dag) and dag.write(LISTED_TABLES, changes.land_untold_changes) is not FAILED:
        dag.write(LISTED_TABLES, changes.open_universe_issues)


def _changes_have_landed(moment, run):
    return all(has_landed(run.conn, table, fetched_since=latest_evening(moment)) for table in EVENT_TABLES.values())


def _listed_update(dag):
    if _capture(dag):
        _land_captures(dag) if dag.is_manual or is_morning(dag.began_at) else dag.poke_sensors()


def _listed_repair(dag):
    has_captured = _is_due(LISTED_TABLES, dag) and _capture(dag)
    if has_captured and dag.task([], partial(_changes_have_landed, clock.now())) is True:
        _land_captures(dag)


def _repair(tables, dag):
    if _is_due(tables, dag):
        _tables(tables, dag)


def _is_due(tables, dag):
    return dag.task([], partial(_gate, tables)) is True


def _gate(tables, run):
    return any(health.needs_repair(run.conn, table) for table in tables)


def _sweep(tables, plan_sweep, dag):
    sweep = dag.task(tables, plan_sweep)
    if sweep is not FAILED and dag.write(tables, partial(worker.work, sweep=sweep)) is not FAILED:
        dag.write(tables, partial(worker.finish, sweep=sweep))


def _rates(dag):
    keys = dag.task([OBSERVATIONS], plan.plan)
    if keys is FAILED:
        return
    for key in keys:
        step = dag.task([f"rates.{key}"], partial(_fetch_rates, key), may_skip=True)
        if step and step is not FAILED:
            dag.write([f"rates.{key}"], partial(_land_rates, key, step))
    dag.task([OBSERVATIONS], partial(_verify, keys))


def _fetch_rates(key, run):
    return fetch.fetch_dataset(run, dataset_named(key))


def _land_rates(key, step, run):
    land.land_dataset(run, dataset_named(key), step)


def _verify(keys, run):
    verify.verify_update(run.conn, keys)


DAGS = {
    "universe_build": partial(_tables, (*LISTED_TABLES, *OTHERS), is_build=True),
    "universe_changes_build": partial(_tables, CHANGES, is_build=True),
    "universe_delisted_build": partial(_tables, tuple(DELISTED_TABLES.values()), is_build=True),
    "universe_changes_update": partial(_tables, CHANGES),
    "universe_update": partial(_tables, OTHERS),
    "listed_universe_update": _listed_update,
    "universe_changes_repair": partial(_repair, CHANGES),
    "universe_repair": partial(_repair, OTHERS),
    "listed_universe_repair": _listed_repair,
    "active_tickers_check": partial(
        _sweep, [ACTIVE_TICKERS], partial(planning.plan_check, limits=CHECK_LIMITS, file=None, warn=print)
    ),
    "financial_data_etl": partial(
        _sweep, statement_tables(Scope()), partial(planning.plan_load, limits=LOAD_LIMITS, scope=Scope())
    ),
    "rates_update": _rates,
}
