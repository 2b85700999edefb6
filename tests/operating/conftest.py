"""A warehouse with something of every area in it."""

import uuid
from contextlib import redirect_stderr, redirect_stdout
from datetime import date, datetime, timedelta
from io import StringIO
from types import SimpleNamespace

import pytest
from typer.main import get_command

from tests.keyed.vendors import serve_vendors
from tests.universe.pipelines import TABLES, TODAYS_TABLES
from tickerbook import clock
from tickerbook.cli.main import app
from tickerbook.core.run import start_run
from tickerbook.core.source import Window
from tickerbook.errors import TickerbookError
from tickerbook.rates.jobs.fetch import fetch_dataset
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.sources.registry import dataset_named
from tickerbook.sandbox import french, history_sample, rates, story, yahoo
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.prices import Traded, serve_prices
from tickerbook.sandbox.server import Sandbox
from tickerbook.settings import load_settings
from tickerbook.universe.history.probes import A_FORM_25
from tickerbook.universe.lookups.source import APPLE
from tickerbook.universe.options import Options
from tickerbook.warehouse.connection import connect

COMMAND = get_command(app)
NOW = datetime(2022, 6, 15, 18, tzinfo=clock.NEW_YORK)
FORM_25 = """<notificationOfRemoval><descriptionClassSecurity>Common Stock</descriptionClassSecurity>
<ruleProvision>17 CFR 240.12d2-2(b)</ruleProvision></notificationOfRemoval>"""


def invoke(*args):
    """Runs a command in this process, which is a second quicker than `cli`. Its failure is raised."""
    with redirect_stdout(StringIO()) as stdout, redirect_stderr(StringIO()) as stderr:
        assert not COMMAND.main(list(map(str, args)), standalone_mode=False)
    return SimpleNamespace(stdout=stdout.getvalue(), stderr=stderr.getvalue())


def serve_everything(sandbox):
    market = Market()
    story.turn_to(market, clock.today())
    market.serve(sandbox)
    vendors = serve_vendors(sandbox, market)
    registry = vendors.registry
    # The doctor asks about these two.
    market.add(DirectoryRow("SPY", "SPDR S&P 500 ETF Trust", "P", is_etf=True))
    registry.given["AAPL"] = registry.of(market.rows["AAPL"])._replace(figi=APPLE.figi)
    rates.serve_sample(sandbox)
    french.serve_sample(sandbox)
    yahoo.serve_sample(sandbox)
    history_sample.serve_sample(sandbox)
    sandbox.serve(f"www.sec.gov/{A_FORM_25}", FORM_25)  # The doctor asks for this one.
    today = clock.today()
    traded = Traded(dict.fromkeys(story.trading_days(today - timedelta(days=20), today), 50))
    serve_prices(sandbox, lambda _: traded)
    vendors.eodhd.traded = lambda: {"AAPL": traded}
    return market


@pytest.fixture(scope="session")
def filled_template(server, tmp_path_factory):
    with connect(server.url("postgres")) as admin:
        admin.execute("CREATE DATABASE filled TEMPLATE migrated")
    url, archive = server.url("filled"), tmp_path_factory.mktemp("archive")
    with pytest.MonkeyPatch.context() as patch, Sandbox() as sandbox:
        given = {"TICKERBOOK_DATABASE_URL": url, "TICKERBOOK_SOURCES_URL": sandbox.url, "FMP_PLAN": "premium"}
        for name, value in (given | {clock.SHIFT_SETTING: clock.shift_to(NOW), "FMP_API_KEY": "fmp-key"}).items():
            patch.setenv(name, value)
        market = serve_everything(sandbox)
        for day in story.trading_days(date(2022, 6, 1), NOW.date()):
            story.turn_to(market, day)
            market.archive(archive, day)
        invoke("import-history", archive)
        with start_run("fill", load_settings(), url) as run:
            for table in (*TODAYS_TABLES.values(), TABLES["issuers"], TABLES["cusips"]):
                if step := table.fetch(run, Options(is_build=True, since=date(2021, 12, 1))):
                    table.land(run, step)
            for dataset in map(dataset_named, ("ust_par", "nyfed")):
                land_dataset(run, dataset, fetch_dataset(run, dataset, Window(date(2022, 6, 1), NOW.date())))
        invoke("split", "MSFT", "--on", "2022-06-08", "--note", "a ruling")
        invoke("load-financials", "--tickers", "AAPL,META")
    return "filled"


@pytest.fixture
def url(new_database, filled_template, monkeypatch, travel):
    """In this folder, the warehouse that the settings name is a filled one."""
    address = new_database(filled_template)
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", address)
    travel(NOW)
    return address


@pytest.fixture
def refused():
    """The message with which a command fails."""

    def call(*args):
        with pytest.raises(TickerbookError) as failure:
            invoke(*args)
        return str(failure.value)

    return call


@pytest.fixture
def role():
    """A name for a role. Roles belong to the whole server, so each test has its own."""
    return f"role_{uuid.uuid4().hex}"
