import warnings
from datetime import datetime, time

import pytest

import tickerbook
from tests.conftest import run_here, template_database
from tests.factors import made_up
from tests.prices.traded import evenings, on
from tests.universe.pipelines import TABLES
from tickerbook import clock
from tickerbook.core.run import start_run
from tickerbook.filings.jobs.build import build_all
from tickerbook.prices.jobs.screener import build_screener
from tickerbook.sandbox.filings import serve_filings
from tickerbook.sandbox.market import Market
from tickerbook.sandbox.screener import add_commits, serve_archive
from tickerbook.settings import load_settings
from tickerbook.universe.options import Options

NOW = datetime.fromisoformat("2024-08-31 08:00")


@pytest.fixture(scope="session")
def made_up_market(server, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("made_up"), server.url("made_up_market")
    with template_database(server, "made_up_market", folder) as (sandbox, patch):
        patch.setenv("TICKERBOOK_DISABLED_SOURCES", "openfigi,nasdaq_screener,fmp,eodhd_codes")
        (market := Market()).serve(sandbox)
        for day in sorted({*made_up.DAYS[::50], on(made_up.DEATH), on("2024-07-11"), made_up.DAYS[-1]}):
            patch.setenv(clock.SHIFT_SETTING, clock.shift_to(datetime.combine(day, time(18))))
            market.rows = market.filed = {row.ticker: row for row in made_up.listings(day)}
            with start_run("test", load_settings(), url) as run:
                table = TABLES["equity_universe"]
                table.land(run, table.fetch(run, Options(is_build=True, lookup_minutes=0)))
        patch.setenv(clock.SHIFT_SETTING, clock.shift_to(NOW))
        add_commits(folder / "archive", evenings(made_up.FIRST, made_up.LAST, made_up.STOCKS))
        serve_archive(sandbox, folder / "archive")
        reports = list(made_up.reports())
        serve_filings(sandbox, lambda: reports)
        with start_run("test", load_settings(), url) as run:
            build_screener(run)
            build_all(run)
        assert run_here(["rule-exit", "DEAD", "failed", "--note", "Made up"], folder).returncode == 0
    return "made_up_market"


@pytest.fixture
def url(made_up_market, new_database, monkeypatch, travel):
    travel(NOW)
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", address := new_database(made_up_market))
    return address


@pytest.fixture
def book(url, sandbox):
    with tickerbook.connect() as opened, warnings.catch_warnings(action="ignore", category=UserWarning):
        yield opened
