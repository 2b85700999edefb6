"""Playing a world's days by the DAGs' schedules. Nothing here mends anything: that is left to the product."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import time

from tests.faults.attempts import Attempt, AttemptApart
from tests.faults.comparison import differences, snapshot
from tests.faults.disturbances import Disturbances, at
from tests.faults.job_runs import JobRun
from tests.faults.traps import comes_true, crash, holding_landings
from tests.faults.world import BUILT_ON, Stage
from tickerbook import clock
from tickerbook.areas import AREAS
from tickerbook.core import schedule
from tickerbook.core.schedule import Schedule
from tickerbook.universe.table_names import ETFS

BUILDS = ("universe_build", "universe_changes_build", "universe_delisted_build")
UPDATES = ("universe_changes_update", "universe_update", "listed_universe_update")
REPAIRS = ("universe_changes_repair", "universe_repair", "universe_delisted_repair", "listed_universe_repair")


def _timetable():
    """The DAGs that start at each time, and on which days. A DAG comes after those that it waits for."""
    schedules = {table.job: table.schedule for area in AREAS for table in area.tables if table.schedule}
    del schedules["universe_history_update"]  # This world has no history.
    # One of the rates' many runs a day is enough to see each publisher.
    schedules |= dict.fromkeys(REPAIRS, schedule.REPAIRS) | {"rates_update": Schedule(time(19, 10))}
    starts = defaultdict(dict, {time(6): {}})  # At 06:00 the sensors time out.
    for dag_id, each in sorted(
        schedules.items(), key=lambda item: (item[0].startswith("prices"), item[0].startswith("listed"))
    ):
        for start in (each.at, *each.also_at):
            starts[start][dag_id] = each.days
    return sorted(starts.items())


class Play:
    def __init__(self, world, server, url, vendors, setenv, disturbances=None):
        self.world, self.server, self.url, self.vendors = world, server, url, vendors
        self.plan = disturbances or Disturbances()
        self.struck = []
        self._setenv, self._stage, self._runs = setenv, Stage(world, vendors), []
        self.is_down, self._armed = False, []
        vendors.outages, vendors.wrong = self.plan.outages, self.plan.wrong

    def build(self):
        self._turn_to(at(BUILT_ON, 21))
        for dag_id in (
            *BUILDS,
            "active_tickers_check",
            "financial_data_etl",
            "rates_update",
            "filings_build",
            "prices_update",
        ):
            self.run_dag(dag_id)

    def play(self):
        for day in (day for day in self.world.days if day not in self.plan.missed):
            for start, days_by_dag in _timetable():
                dag_ids = tuple(dag_id for dag_id, days in days_by_dag.items() if day.isoweekday() in days)
                self._tick(at(day, start.hour, start.minute), dag_ids)
            if day in self.plan.waived:
                self._turn_to(at(day, 22))
                JobRun("listed_universe_update", self._attempt, params={"accept_shrink": True}, is_cleared=True).start()
            if day in self.plan.cleared:
                self._turn_to(at(day, 22))
                for run in self._clear_old_writes():
                    run.start()
        if self.plan.cleared:
            # Amid faults an old landing rightly finishes what waits, and the next evening would mend what it undid.
            before = snapshot(self.url)
            self._clear_old_writes()
            undone = differences(before, snapshot(self.url), self.world, Disturbances())
            assert not undone, "\n".join(undone)

    def run_dag(self, dag_id):
        self._runs.append(JobRun(dag_id, self._attempt))
        self._runs[-1].start()

    def blow_for(self, dag_id):
        return next((blow for blow in self._armed if blow.dag_id == dag_id), None)

    def strike_when_held(self, blow, start, has_ended, kill):
        """Start the work, and strike if it reaches the blow's place."""
        held = holding_landings(self.url, blow.place) if blow.is_in_landing else self.vendors.holding(blow.place)
        with held as is_reached:
            start()
            if comes_true(is_reached, unless=has_ended):
                self._armed.remove(blow)
                self.struck.append(blow)
                kill() if blow.kind == "kill" else crash(self.server)
                self.is_down = blow.kind == "stop"
                if blow.kind == "restart":
                    self.server.keep_running()

    def _turn_to(self, moment):
        self._setenv(clock.SHIFT_SETTING, clock.shift_to(moment))
        self._stage.turn_to_now()
        blows = self.plan.blows if moment.date() in self.world.eventful_days else []
        self._armed = [blow for blow in blows if blow.since <= moment and blow not in self.struck]

    def _tick(self, moment, dag_ids):
        self._turn_to(moment)
        if dag_ids == REPAIRS and moment.date() in self.plan.crowded:
            self._crowd()
        else:
            for dag_id in dag_ids:
                self.run_dag(dag_id)
        if self.is_down:
            self.server.keep_running()
            self.is_down = False
        for run in [run for run in self._runs if run.is_waiting]:
            run.go_on()

    def _crowd(self):
        """One landing is held until three others queue behind it, so that they do overlap."""
        self._armed = []
        runs = [JobRun(dag_id, self._attempt, is_manual=dag_id not in REPAIRS) for dag_id in REPAIRS + UPDATES + BUILDS]
        with ThreadPoolExecutor(len(runs)) as pool, holding_landings(self.url, ETFS) as waiting:
            started = [pool.submit(run.start) for run in runs]
            comes_true(lambda: waiting() >= min(4, sum(not each.done() for each in started)), unless=lambda: False)
        for each in started:
            each.result()
        self._runs += runs

    def _clear_old_writes(self):
        """The writes of each scheduled DAG's oldest run, which reuse their fetches. Return those runs."""
        self._armed = []
        oldest = {run.dag_id: run for run in reversed(self._runs) if run.writes and run.dag_id not in BUILDS}.values()
        for run in oldest:
            for tables, work in reversed(run.writes):
                run.task(tables, work)
        return oldest

    def _attempt(self, dag, work):
        hanging = tuple(outage.vendor for outage in self.plan.outages if outage.fault == "hang" and outage.is_on())
        attempt = Attempt(dag.dag_id, f"run__{dag.began_at.isoformat()}", self.url, work, hanging)
        if self.is_down or not (blow := self.blow_for(dag.dag_id)):
            return attempt.make()
        apart = AttemptApart(attempt)
        self.strike_when_held(blow, apart.process.start, apart.has_ended, apart.process.kill)
        return apart.result()
