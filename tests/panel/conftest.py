import warnings

import pytest

import tickerbook
from tests.filings.conftest import filed  # noqa: F401
from tests.prices.conftest import evening, list_on, yahoo  # noqa: F401
from tickerbook.filings.jobs.build import build_all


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
