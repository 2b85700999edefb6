"""One wrong answer, and then right ones. CI plays them all in one week, and `make faults` each alone."""

import pytest

from tests.faults.disturbances import Disturbances, at
from tests.faults.world import DAY, World
from tests.faults.wrong_answers import short_directory, wrong_answers
from tickerbook.warehouse.connection import connect

WORLD = World(seed=3, quiet_rows=1000)


def play(theatre, wrong, **others):
    """Each must have been served, and have opened its issue that day."""
    played = theatre.play(WORLD, Disturbances(wrong=wrong, **others))
    assert played.vendors.served == set(wrong)
    query = "SELECT kind FROM ops.issues WHERE last_seen_at BETWEEN %s AND %s"
    with connect(played.url) as conn:
        for name, each in wrong.items():
            opened = {kind for (kind,) in conn.execute(query, [at(each.day, 0), at(each.day + DAY, 0)])}
            assert each.issue in {None, *opened}, name


@pytest.mark.long
def test_a_week_with_every_wrong_answer(theatre):
    calm_day = WORLD.days[-3]
    play(theatre, wrong_answers(WORLD) | {"short": short_directory(calm_day)}, waived=[calm_day])


@pytest.mark.on_demand
@pytest.mark.parametrize("name", wrong_answers(WORLD))
def test_one_wrong_answer(theatre, name):
    play(theatre, {name: wrong_answers(WORLD)[name]})


@pytest.mark.on_demand
def test_a_cleared_run_does_not_accept_todays_short_directory(theatre):
    day = WORLD.trading_days[1]
    play(theatre, {"short": short_directory(day)}, waived=[day])
