import fcntl
import subprocess
import sys
from datetime import timedelta

import pytest

from tests.keyed.eodhd import EODHD, Eodhd
from tests.prices.traded import on, stock
from tests.universe.pipelines import TABLES
from tickerbook.core.health import area_health
from tickerbook.prices.jobs.charts import load_due_charts
from tickerbook.prices.jobs.closes import fetch_closes, land_closes
from tickerbook.prices.jobs.screener import build_screener
from tickerbook.prices.spec import PRICES
from tickerbook.sandbox.identifiers import IdentifierRegistry
from tickerbook.sandbox.market import Market
from tickerbook.sandbox.prices import CHART, serve_prices
from tickerbook.sandbox.screener import ARCHIVE, add_commits, serve_archive
from tickerbook.universe.options import Options


@pytest.fixture
def list_on(sandbox, travel, new_run, monkeypatch):
    """Lands a day's directory. A ticker stands for a stock with a name and a CIK of its own."""
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "openfigi,nasdaq_screener,fmp,eodhd_codes")
    (market := Market()).serve(sandbox)

    def land(day, *rows, filed=None):
        travel(f"{day} 18:00")
        rows = [stock(row) if isinstance(row, str) else row for row in rows]
        market.rows = {row.ticker: row for row in rows}
        market.filed = market.rows if filed is None else {row.ticker: row for row in filed}
        table, run = TABLES["equity_universe"], new_run()
        table.land(run, table.fetch(run, Options(is_build=True, accept_shrink=True, lookup_minutes=0)))

    return land


@pytest.fixture
def yahoo(sandbox):
    """What Yahoo has, by symbol."""
    serve_prices(sandbox, lambda symbol: traded.get(symbol))
    return (traded := {})


@pytest.fixture
def evening(new_run, travel):
    def run_on(day, *, charts=True):
        travel(f"{day} 18:30")
        land_closes(run := new_run(), fetch_closes(run))
        return load_due_charts(run, 600) if charts else None

    return run_on


@pytest.fixture
def series(rows):
    """Some columns of a ticker's latest holder, by day."""

    def of(ticker, columns="close", table="daily"):
        query = f"""SELECT day, {columns} FROM prices.{table} WHERE security_id =
                    (SELECT security_id FROM universe.eras WHERE ticker = %s
                      ORDER BY valid_from DESC NULLS LAST LIMIT 1)"""
        found = rows(f"{query} ORDER BY 1", ticker)
        assert len({day for day, *_ in found}) == len(found)
        return {str(day): own[0] if len(own) == 1 else tuple(own) for day, *own in found}

    return of


@pytest.fixture
def doubts(rows):
    return lambda: [
        detail
        for (detail,) in rows("SELECT detail FROM ops.issues WHERE kind = 'doubtful_prices' AND closed_at IS NULL")
    ]


@pytest.fixture
def asked(sandbox):
    """The symbols whose charts were asked for since the last call."""

    def since():
        symbols = [call.path.removeprefix(CHART) for call in sandbox.calls_to(CHART)]
        sandbox.calls.clear()
        return symbols

    return since


@pytest.fixture
def health(conn):
    return lambda: area_health(conn, PRICES)[0]


@pytest.fixture
def night(run_dag, travel):
    """Runs the real DAG on an evening, or at a given time, and returns its tasks' states."""

    def run_on(moment, **params):
        travel(moment if " " in str(moment) else f"{moment} 18:30")
        return run_dag("prices_update", **params).states

    return run_on


@pytest.fixture
def outages(rows):
    """Each outage that the prices ever had: its id, its kind, and whether it is open."""
    query = """SELECT issue_id, kind, closed_at IS NULL FROM ops.issues
               WHERE table_name = 'prices.daily' AND kind IN ('unread', 'degraded') ORDER BY 1"""
    return lambda: rows(query)


@pytest.fixture
def eodhd(sandbox, monkeypatch):
    monkeypatch.setenv("EODHD_API_KEY", "secret-eodhd-key")
    sandbox.serve(EODHD, vendor := Eodhd(IdentifierRegistry(Market()), traded=lambda: by_code))
    vendor.by_code = by_code = {}
    return vendor


@pytest.fixture
def archive(sandbox, tmp_path, monkeypatch):
    """Adds commits to the screener's archive. Its clone goes to a state folder of the test's own."""
    monkeypatch.setenv("TICKERBOOK_HOME", str(tmp_path / "home"))
    serve_archive(sandbox, folder := tmp_path / "archive")
    return lambda commits: add_commits(folder, commits)


@pytest.fixture
def build(new_run, travel):
    """Loads the archive on the morning after a day."""

    def on_the_morning_after(day, **window):
        travel(f"{on(day) + timedelta(days=1)} 08:00")
        build_screener(new_run(), **window)

    return on_the_morning_after


@pytest.fixture(scope="session")
def screener(shared, tmp_path_factory, worker_id):
    """The recorded archive of the screener, written out once for all workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "screener"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            command = [sys.executable, shared / "tools/screener_expand.py", folder]
            subprocess.run(command, check=True, capture_output=True)
    return folder / ARCHIVE
