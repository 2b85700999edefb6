"""`make faults`. SEED and WEEKS choose the world, and RUNS how many seeds get a mixed play."""

import os
from itertools import cycle

import pytest

from tests.faults.dag_runs import DagPlay
from tests.faults.disturbances import (
    FACTS,
    FETCHES,
    FMP,
    LANDINGS,
    VENDORS,
    YAHOO,
    Blow,
    Disturbances,
    Outage,
    at,
    five_missed_days,
    mixed,
    outage,
)
from tests.faults.world import DAY, World
from tickerbook.sandbox.market import DIRECTORY
from tickerbook.sandbox.server import FAULTS

pytestmark = pytest.mark.on_demand

SEED, WEEKS, RUNS = (int(os.environ.get(name) or usual) for name, usual in (("SEED", 2), ("WEEKS", 1), ("RUNS", 5)))
WORLD = World(SEED, WEEKS)


@pytest.mark.parametrize("seed", range(SEED, SEED + RUNS), ids="seed{}".format)
def test_mixed(theatre, seed):
    world = World(seed, WEEKS)
    assert theatre.play(world, mixed(world)).struck


@pytest.mark.parametrize("fault", FAULTS)
def test_each_vendor_answers_with(theatre, fault):
    """Each fails with the others, and again with half of them. An unread directory would hide the look-ups."""
    together, directory, monday, *halves = WORLD.trading_days[:5]
    others = [vendor for vendor in VENDORS if vendor != DIRECTORY]
    # Yahoo is asked about Friday's listing on Saturday, and on a day when a rename could be proven.
    outages = [outage(directory, DIRECTORY, fault), *(outage(day, YAHOO, fault) for day in (monday - 2 * DAY, monday))]
    outages.append(outage(monday, FACTS, fault))  # A filer is asked for only on a day when EDGAR's index answers.
    outages += [outage(day, vendor, fault) for vendor, half in zip(others, cycle(halves)) for day in (together, half)]
    play = theatre.play(WORLD, Disturbances(outages))
    assert play.vendors.served == {(vendor, fault) for vendor in VENDORS}


@pytest.mark.parametrize("places", [FETCHES, LANDINGS], ids=["fetch", "landing"])
@pytest.mark.parametrize("kind", ["kill", "restart", "stop"])
def test_a_blow_at_each_place(theatre, kind, places):
    blows = [Blow(at(day, 8), kind, *place) for place, day in zip(places, cycle(WORLD.trading_days[:3]))]
    assert sorted(theatre.play(WORLD, Disturbances(blows=blows)).struck) == sorted(blows)


@pytest.mark.parametrize("first", range(3))
def test_five_missed_days(theatre, first):
    theatre.play(WORLD, five_missed_days(WORLD, first))


@pytest.mark.parametrize("kind", ["kill", "restart"])
def test_real_dag_runs(theatre, airflow, kind):
    """One blow in a fetch and one in a landing of each area. Among the restarts, one lasts for the whole evening."""
    first, second, third, fourth = WORLD.trading_days[:4]
    blows = [
        Blow(at(first, 8), kind, *FETCHES[1]),
        Blow(at(second, 18), kind, *LANDINGS[3]),
        Blow(at(third, 18), kind, *LANDINGS[1]),
        *(Blow(at(first, 18), kind, *place) for place in FETCHES[-4:]),
        *(Blow(at(third, 18), kind, *place) for place in LANDINGS[-4:]),
    ]
    if kind == "restart":
        blows.append(Blow(at(fourth, 18), "stop", *LANDINGS[2]))
    assert sorted(theatre.play(WORLD, Disturbances(blows=blows), DagPlay).struck) == sorted(blows)


def test_real_dags_repair_an_evening_and_catch_up(theatre, airflow):
    first = WORLD.trading_days[0]
    outages = [Outage(first, 12, vendor, "500") for vendor in (DIRECTORY, FMP)]
    theatre.play(WORLD, Disturbances(outages, missed=WORLD.eventful_days[2:]), DagPlay)
