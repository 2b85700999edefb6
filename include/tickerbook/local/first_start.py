"""A new installation's order of events: load history and its prices, build, and only then let the schedules run."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tickerbook.areas import our_dag_ids
from tickerbook.core.issues import outages
from tickerbook.core.receipts import Receipt, has_landed, newest_fetch
from tickerbook.errors import TickerbookError
from tickerbook.filings.spec import FILERS
from tickerbook.filings.tables.progress import LoadProgress, load_progress
from tickerbook.local.airflow_api import AirflowApi
from tickerbook.local.watching import Watch
from tickerbook.prices.sources.screener import ARCHIVE
from tickerbook.prices.spec import BUILD, SCREENER
from tickerbook.settings import Settings, load_settings
from tickerbook.universe.table_names import COVERAGE, CUSIPS, EVENT_TABLES, LISTED_TABLES
from tickerbook.warehouse.connection import Connection, connect

# Airflow keeps this Variable, so that a DAG which an operator pauses later stays paused across restarts.
STARTED = "tickerbook_started_dags"
HISTORY_BUILD = "universe_history_build"
RETRY_SECONDS, UNPACED_RETRY_SECONDS = 600, 5  # Only a real vendor is worth waiting for.

Wait = Callable[[Callable[[], bool]], None]  # Returns once the condition holds.


@dataclass(frozen=True)
class Step:
    """One run of a DAG. The warehouse shows whether it is done, so an interrupted start goes on where it stopped."""

    title: str
    dag_id: str
    tables: tuple[str, ...]  # It is done once these have landed.
    params: Mapping[str, Any] = field(default_factory=dict)
    needs_every_source: bool = False  # A landing without one of its sources does not count.
    why_wait: str = ""  # With this, the step is tried until it is done. Without, it runs once, and the nights mend it.

    def is_done(self, conn: Connection) -> bool:
        return all(self._counts(newest_fetch(conn, table)) for table in self.tables)

    def _counts(self, receipt: Receipt | None) -> bool:
        if receipt is None:
            return False
        # A source that was read, and is degraded only by a bad file or two, would be no better for waiting.
        failed_whole = receipt.degraded.keys() - receipt.sources_read
        return not (self.needs_every_source and failed_whole)


# The archives have a run to themselves. An archived day counts as known on its own day only if nothing later is
# known when it lands, and that rules out the fails-to-deliver files as much as today's directory.
HISTORY_STEPS = [
    Step(
        "the archived directories",
        HISTORY_BUILD,
        (COVERAGE,),
        {"sources": ["archives"]},
        needs_every_source=True,
        why_wait="Nothing else is loaded until they land, since only then does each day count as known on that day. "
        "To go on without history, stop this, set TICKERBOOK_LOAD_HISTORY=no, and start again.",
    ),
    Step("index members and fails to deliver", HISTORY_BUILD, (CUSIPS,), {"sources": ["members", "fails"]}),
]
# It needs only history's eras. A row that no security holds yet lands on the night after one does.
SCREENER_STEP = Step("every stock's prices since 2021", BUILD, (SCREENER.name,))
BUILD_STEPS = [
    Step("today's catalogs", "universe_build", LISTED_TABLES, why_wait="Every other table needs them."),
    Step("renames, listings and delistings", "universe_changes_build", (EVENT_TABLES["listing"],)),
]


def loads_screener(settings: Settings) -> bool:
    """Whether history comes with the prices of its stocks."""
    return not settings.is_disabled(ARCHIVE.name)


def steps_of(settings: Settings, *, with_history: bool) -> list[Step]:
    if not with_history:
        return BUILD_STEPS
    if not loads_screener(settings):
        return [*HISTORY_STEPS, *BUILD_STEPS]
    return [*HISTORY_STEPS, SCREENER_STEP, *BUILD_STEPS]


@dataclass(frozen=True)
class FirstStart:
    api: AirflowApi
    warehouse_url: str
    wait: Wait
    tell: Callable[[str], None]

    def run(self, *, with_history: bool, with_filings: bool) -> None:
        """Do whichever steps are still to do. Unpausing a DAG fires its last missed tick, so that comes last."""
        expected = our_dag_ids()
        self.wait(lambda: are_parsed(self.api, expected))
        steps = steps_of(load_settings(), with_history=with_history)
        for number, step in enumerate(steps, 1):
            if not self._is_done(step):
                left = "; ".join([*(later.title for later in steps[number:]), "the schedules"])
                self.tell(f"Step {number} of {len(steps)}: {step.title}, by {step.dag_id}. Left after it: {left}.")
                self._complete(step, f"step {number} of {len(steps)}")
        if with_filings:
            self.tell(f"Loading filings: {FILERS.job} goes on beside the schedules.")
            self.api.trigger(FILERS.job)
            self.api.unpause(FILERS.job)
        _unpause_new(self.api, expected)

    def _complete(self, step: Step, label: str) -> None:
        self._run_once(step, label)
        while step.why_wait and not self._is_done(step):
            self.tell(f"{step.title.capitalize()} did not land. {self._causes(step)}")
            self._pause(step)
            self._run_once(step, label)
        if not self._is_done(step):
            self.tell(f"{step.title.capitalize()} did not land, and the nights try again. {self._causes(step)}")

    def _run_once(self, step: Step, label: str) -> None:
        """A run that is already under way, as after an interruption, goes first and may do the step's work."""
        watch = Watch(self.api, step.dag_id, label, self.tell)
        self.api.unpause(step.dag_id)
        self.wait(watch.has_ended)
        if not self._is_done(step):
            self.api.trigger(step.dag_id, step.params)
            self.wait(watch.has_ended)

    def _pause(self, step: Step) -> None:
        """By the wall clock, so that time counts while the machine sleeps. The user may run the DAG meanwhile."""
        until = time.time() + (RETRY_SECONDS if load_settings().pacing == "on" else UNPACED_RETRY_SECONDS)
        self.tell(f"Trying again at {time.strftime('%H:%M', time.localtime(until))}. {step.why_wait}")
        self.wait(lambda: time.time() >= until or self._is_done(step))

    def _is_done(self, step: Step) -> bool:
        with connect(self.warehouse_url) as conn:
            return step.is_done(conn)

    def _causes(self, step: Step) -> str:
        with connect(self.warehouse_url) as conn:
            details = [outage.detail.rstrip(".") for table in step.tables for outage in outages(conn, table)]
        return " ".join(f"{detail}." for detail in dict.fromkeys(details)) or f"See the log of {step.dag_id}."


def has_catalogs(warehouse_url: str) -> bool:
    with connect(warehouse_url) as conn:
        return all(has_landed(conn, table) for table in LISTED_TABLES)


def has_filings(warehouse_url: str) -> bool:
    """Whether any load of them has begun."""
    with connect(warehouse_url) as conn:
        return load_progress(conn) != LoadProgress()


def are_parsed(api: AirflowApi, dag_ids: set[str]) -> bool:
    """A DAG whose file fails to import will never appear, so that is an error and not a wait."""
    missing = dag_ids - api.dags().keys()
    for error in api.call("GET", "importErrors")["import_errors"] if missing else ():
        if Path(error["filename"]).stem in missing:
            cause = error["stack_trace"].strip().rpartition("\n")[2]
            raise TickerbookError(f"The DAG file {error['filename']} fails to import: {cause}")
    return not missing


def _unpause_new(api: AirflowApi, dag_ids: set[str]) -> None:
    noted = api.call("GET", f"variables?variable_key_pattern={STARTED}")["variables"]
    started = set(noted[0]["value"].split()) if noted else set()
    for dag_id in sorted(dag_ids - started):
        api.unpause(dag_id)
    variable = {"key": STARTED, "value": " ".join(sorted(dag_ids | started))}
    api.call(*(("PATCH", f"variables/{STARTED}") if noted else ("POST", "variables")), variable)
