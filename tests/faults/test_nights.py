"""A first start and two weeks of faults: `status` tells the truth after each night, and three sound ones mend all."""

import os
from functools import cache

import pytest

from tests.faults.comparison import snapshot
from tests.faults.lacks import disagreements, real_lacks
from tests.faults.nights import FAULTY_NIGHTS, SOUND_NIGHTS, Nights, Plan, by_jobs, seeded_plan
from tests.faults.nights_world import DAY, LEAVER, NightVendors, Truth
from tickerbook.book import warehouse_health
from tickerbook.warehouse.connection import connect

pytestmark = pytest.mark.long

TRUTH = Truth(SOUND_NIGHTS[-1])
SEED, RUNS = (int(os.environ.get(name) or usual) for name, usual in (("SEED", 2), ("RUNS", 5)))
# These stop a run or land nothing, and a table whose last run is missing is stale, however little it lacks.
STOPS = {
    "filings.statements": ("the SEC throttles", "the facts are empty"),
    "prices.daily": ("Yahoo throttles", "charts are not found"),
}
# A day that the machine missed comes from the archive, whose copy lacks the ETFs off Nasdaq. An issuer's history
# begins on the day on which the SEC first answered.
SHOW_WHEN_WE_LOOKED = {"universe.coverage", "universe.issuer_history"}


@pytest.fixture(scope="module")
def play(theatre, tmp_path_factory):
    def of(plan, run_dag=None):
        """Return the tables, each state that `status` showed, and the faults that struck."""
        url, folder = theatre.server.url(theatre.copy("empty")), tmp_path_factory.mktemp("nights")
        theatre.server.keep_running()
        with pytest.MonkeyPatch.context() as patch, NightVendors(TRUTH, folder / "github", plan.spells) as vendors:
            patch.setenv("TICKERBOOK_DATABASE_URL", url)
            patch.setenv("TICKERBOOK_SOURCES_URL", vendors.url)
            patch.setenv("TICKERBOOK_HOME", str(folder / "home"))
            nights, states, untrue = Nights(vendors, run_dag or by_jobs(url), patch.setenv), [], []
            nights.first_start()
            for day in FAULTY_NIGHTS + SOUND_NIGHTS:
                if day not in plan.off or day in plan.late:
                    nights.night(day, is_late=day in plan.late)
                nights.turn_to(day + DAY, 11)
                with connect(url) as conn:
                    lines, lacks = {line.name: line for line in warehouse_health(conn)}, real_lacks(conn, vendors)
                for table, counts in lacks.items():
                    found = disagreements(lines[table], counts, has_excuse(plan, table, day))
                    untrue += [f"After {day}, {each}" for each in found]
                states.append({table: lines[table].state for table in lacks})
            return snapshot(url), states, untrue, vendors.struck

    return of


def has_excuse(plan, table, day):
    """Whether the table's last run that is due was missed or stopped. Prices have no run at a weekend."""
    if table == "prices.daily":
        nights = [day - max(0, day.weekday() - 4) * DAY]
    else:
        nights = [day - DAY, day] if table == "filings.statements" else [day]
    stops = [spell for spell in plan.spells if spell.fault in STOPS.get(table, ())]
    return all(night in plan.off or any(spell.first <= night <= spell.last for spell in stops) for night in nights)


@pytest.fixture(scope="module")
def undisturbed(play):
    return cache(lambda: play(Plan()))


def lasting_rows(tables):
    """Less the prices of the company that Yahoo has erased. Its exit's `last_day` is the day of the last of them."""
    return {
        (table, str(row | {"last_day": None} if table == "universe.exits" else row))
        for table, rows in tables.items()
        for row in rows
        if table not in SHOW_WHEN_WE_LOOKED
        and not (table.startswith("prices.") and f" {LEAVER.ticker} " in str(row.get("security_id")))
    }


def check(play, undisturbed, seed, run_dag=None):
    plan = seeded_plan(seed)
    print(f"Replay: make faults SEED={seed} RUNS=1 ONLY=nights", *plan.spells, plan.off, plan.late, sep="\n")
    tables, states, untrue, struck = play(plan, run_dag)
    expected, found = lasting_rows(undisturbed()[0]), lasting_rows(tables)
    unhealed = [
        f"{verb} {row}"
        for verb, rows in (("lacks", expected - found), ("has", found - expected))
        for row in sorted(rows)
    ]
    assert not untrue + unhealed, "\n".join(
        [f"{len(untrue)} untrue, {len(unhealed)} unhealed", *untrue[:40], *unhealed[:40]]
    )
    assert set(states[-1].values()) == {"fresh"}
    return states, struck


def test_undisturbed_nights_are_fresh_and_hold_the_truth(undisturbed):
    tables, states, untrue, _ = undisturbed()
    assert (untrue, {state for night in states for state in night.values()}) == ([], {"fresh"})
    assert len(tables["prices.daily"]) == sum(len(traded.closes) for traded in TRUTH.traded.values())
    assert len(tables["prices.actions"]) == sum(len(traded.dividends) for traded in TRUTH.traded.values())
    assert {row["accession"] for row in tables["filings.reports"]} == {each.accession for each in TRUTH.reports}
    assert [row["reason"] for row in tables["universe.exits"]] == ["acquired"]
    assert len(tables["filings.earnings"]) == len(TRUTH.reports)
    assert len(tables["universe.cusips"]) == len(TRUTH.traded)


def test_faulty_nights(play, undisturbed):
    states, struck = check(play, undisturbed, seed=7)
    assert struck == {spell.fault for spell in seeded_plan(7).spells}
    assert {table for night in states for table, state in night.items() if state == "stale"} == set(states[0])


@pytest.mark.on_demand
@pytest.mark.parametrize("seed", range(SEED, SEED + RUNS), ids="seed{}".format)
def test_faulty_nights_of_other_seeds(play, undisturbed, seed):
    check(play, undisturbed, seed)


@pytest.mark.on_demand
def test_faulty_nights_through_real_dag_runs(play, undisturbed, airflow):
    check(play, undisturbed, SEED, lambda dag_id, **params: airflow.run_dag(dag_id, params))
