import pytest

from tests.keyed.vendors import serve_vendors
from tests.universe.pipelines import TABLES
from tickerbook.core.health import area_health
from tickerbook.core.run import start_run
from tickerbook.settings import load_settings
from tickerbook.universe.listed.capture import capture_directory
from tickerbook.universe.options import Options
from tickerbook.universe.spec import UNIVERSE

KEYS = {"fmp": "fmp+Secret/Key==", "eodhd": "eod+Secret/Key==", "openfigi": "figi+Secret/Key=="}


@pytest.fixture
def vendors(sandbox, market):
    return serve_vendors(sandbox, market)


@pytest.fixture
def keys(monkeypatch):
    """Sets the keys of the named vendors, and drops the others."""

    def give(*names):
        for vendor, key in KEYS.items():
            monkeypatch.setenv(f"{vendor.upper()}_API_KEY", key if vendor in names else "")

    return give


@pytest.fixture
def all_keys(keys):
    keys(*KEYS)


@pytest.fixture
def fetch(new_run):
    """Fetches one table with the settings as they then stand, and returns its step."""
    return lambda name, **options: TABLES[name].fetch(new_run(), Options(**options))


@pytest.fixture
def land(url, sandbox):
    """As the universe's own, but each call sees the keys as they then stand."""

    def fetch_and_land(*names, **options):
        with start_run("test", load_settings(), url) as run:
            for name in names:
                if step := TABLES[name].fetch(run, Options(**options)):
                    TABLES[name].land(run, step)

    return fetch_and_land


@pytest.fixture
def build_listed(vendors, land):
    return lambda **options: land("etf_universe", "equity_universe", is_build=True, **options)


@pytest.fixture
def update_listed(new_run, land, travel):

    def update(day, **options):
        travel(f"{day}T18:00")
        capture_directory(new_run(), Options(**options))
        land("etf_universe", "equity_universe", **options)

    return update


@pytest.fixture
def open_issues(rows):
    query = "SELECT key FROM ops.issues WHERE kind = %s AND closed_at IS NULL ORDER BY key"
    return lambda kind: [key for (key,) in rows(query, kind)]


@pytest.fixture
def status(conn):

    return lambda name: next(line for line in area_health(conn, UNIVERSE) if line.name == f"universe.{name}")
