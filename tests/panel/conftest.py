import warnings
from datetime import date

import pytest

import tickerbook
from tests.filings.conftest import filed  # noqa: F401
from tests.prices.conftest import evening, list_on, yahoo  # noqa: F401
from tests.universe.pipelines import TABLES
from tickerbook.filings.jobs.build import build_all
from tickerbook.universe.options import Options


@pytest.fixture
def book(url):
    with tickerbook.connect() as opened, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # The same notes are in `attrs`.
        yield opened


@pytest.fixture
def load(list_on, yahoo, filed, evening, new_run):  # noqa: F811
    """Lists some stocks on each of some days, and then loads all their prices and filings."""

    def on(days, *stocks):
        for day in days:
            list_on(day, *stocks)
        evening(days[-1])
        if filed:
            build_all(new_run())

    return on


@pytest.fixture
def read_sec(new_run, travel):
    """Lands the issuers and the exits, or the named tables, on a day's night."""

    def land(*tables, day="2024-04-30"):
        travel(f"{day} 22:30")
        for name in tables or ("issuers", "exits"):
            run = new_run()
            TABLES[name].land(run, TABLES[name].fetch(run, Options(is_build=True, since=date(2024, 1, 2))))

    return land
