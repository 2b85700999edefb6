"""A first start and the nights after it, over history, filings and prices."""

import random
from dataclasses import dataclass, field
from datetime import date

from tests.faults.attempts import Attempt
from tests.faults.disturbances import at
from tests.faults.job_runs import JobRun
from tests.faults.nights_world import ARCHIVES_SINCE, DAY, FAILS_SINCE, STARTED_ON, Spell
from tickerbook import clock

FAULTY_NIGHTS = [STARTED_ON + number * DAY for number in range(15)]  # The first is that of the first start.
SOUND_NIGHTS = [FAULTY_NIGHTS[-1] + number * DAY for number in (1, 2, 3)]
# Each of these begins with the first start, since a sound one would leave it nothing to refuse.
FIRST_FAULTS = ("June's fails files are throttled", "FINRA fails for July", "three issuers are refused")
# The faults of one row follow one another in a seeded order, each for up to so many nights. Of two that are on at once,
# the upper counts. An item that has missed for over two weeks rests through three nights, so none lasts so long.
LATER_FAULTS = (
    {"six filers are refused": 12},
    {"two charts are refused": 12},
    {"GitHub refuses": 12},
    {"the index is empty": 6, "the index is stale": 2, "the SEC throttles": 2, "the facts are empty": 4},
    {"Yahoo throttles": 3, "Yahoo is stale": 4, "charts are not found": 3, "quotes are empty": 4},
)


@dataclass
class Plan:
    spells: list[Spell] = field(default_factory=list)
    off: list[date] = field(default_factory=list)  # The machine is off for these nights,
    late: list[date] = field(default_factory=list)  # and after these it catches up at 10:00.


def seeded_plan(seed):
    chance, nights = random.Random(seed), FAULTY_NIGHTS
    plan = Plan([Spell(fault, nights[0], chance.choice(nights[2:])) for fault in FIRST_FAULTS])
    for longest in LATER_FAULTS:
        lengths = {fault: chance.randint((most + 1) // 2 + 1, most) for fault, most in longest.items()}
        first = chance.randint(1, len(nights) - sum(lengths.values()))
        for fault in chance.sample(list(lengths), len(lengths)):
            plan.spells.append(Spell(fault, nights[first], nights[first + lengths[fault] - 1]))
            first += lengths[fault]
    plan.off = sorted(chance.sample(nights[1:], 3))
    plan.late = [chance.choice(plan.off)]
    return plan


class Nights:
    """Runs the DAGs in the order of a night. `run_dag(dag_id, **params)` is `by_jobs(url)` or a real DAG run."""

    def __init__(self, vendors, run_dag, setenv):
        self._vendors, self._run_dag, self._setenv = vendors, run_dag, setenv

    def turn_to(self, day, hour):
        self._setenv(clock.SHIFT_SETTING, clock.shift_to(at(day, hour)))
        self._vendors.turn_to_now()

    def first_start(self):
        """The steps of `tickerbook up`."""
        self.turn_to(STARTED_ON, 17)
        self._run_dag("universe_history_build", sources=["archives"], since=str(ARCHIVES_SINCE))
        self._run_dag("universe_history_build", sources=["fails"], since=str(FAILS_SINCE))
        for dag_id in ("universe_build", "universe_changes_build", "filings_build"):
            self._run_dag(dag_id)

    def night(self, day, *, is_late=False):
        """After a machine was off, Airflow runs each DAG's last missed tick at once."""
        steps = [(day, 18, "listed_universe_update"), (day, 19, "prices_update")] if day.weekday() < 5 else []
        steps += [(day, 22, "universe_history_update"), (day + DAY, 5, "filings_update")]
        if is_late:
            self.turn_to(day + DAY, 10)
        for on, hour, dag_id in steps:
            if not is_late:
                self.turn_to(on, hour)
            self._run_dag(dag_id)


def by_jobs(url):
    """The real DAGs' tasks and edges, with the job functions called in this process."""

    def attempt(dag, work):
        return Attempt(dag.dag_id, f"run__{dag.began_at.isoformat()}", url, work, ()).make()

    return lambda dag_id, **params: JobRun(dag_id, attempt, is_manual=True, params=params).start()
