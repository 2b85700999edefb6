from datetime import date

import pytest

from tickerbook.core.source import Window
from tickerbook.rates.jobs.fetch import fetch_dataset
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.sandbox.rates import serve_sample


@pytest.fixture
def publishers(sandbox):
    serve_sample(sandbox)
    return sandbox


@pytest.fixture
def fetch(run):
    def call(key, start=None, end=None):
        return fetch_dataset(
            run, dataset_named(key), Window(*(day and date.fromisoformat(day) for day in (start, end)))
        )

    return call


@pytest.fixture
def land(run):
    return lambda key, step: land_dataset(run, dataset_named(key), step)


@pytest.fixture
def update(fetch, land):
    """Fetches and lands one dataset, and returns the tally."""
    return lambda key, start=None, end=None: land(key, fetch(key, start, end))
