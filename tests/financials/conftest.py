from dataclasses import replace

import pytest

from tests.universe.pipelines import TABLES
from tickerbook.financials.jobs.planning import plan_check, plan_load
from tickerbook.financials.jobs.processes import run_sweep
from tickerbook.financials.rules.figures import HEADLINES, scope_of
from tickerbook.financials.rules.sweeps import CHECK_LIMITS, LOAD_LIMITS
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.yahoo import TIMESERIES, point, serve_series, symbol_of
from tickerbook.universe.listed.capture import capture_directory
from tickerbook.universe.options import Options


class Yahoo(dict):
    """The series that the sandbox serves, by symbol."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.add("AAPL")
        serve_series(sandbox, self.get)

    def add(self, *symbols, base=100.0, years=(2021,)):
        """Companies that have each headline item. A year's figures are `base` plus the year."""
        for symbol in symbols:
            self[symbol] = {f"annual{item}": [point(f"{y}-12-31", base + y) for y in years] for item in HEADLINES}

    @property
    def asked(self):
        return [symbol_of(call) for call in self.sandbox.calls_to(TIMESERIES)]


@pytest.fixture
def yahoo(sandbox):
    return Yahoo(sandbox)


@pytest.fixture
def ticker_file(tmp_path):
    def write(tickers):
        path = tmp_path / "tickers.csv"
        path.write_text("\n".join(["Ticker", *tickers]))
        return str(path)

    return write


@pytest.fixture
def check(run, ticker_file):
    """Checks the tickers or, given none, the default list."""

    def call(tickers=None, **limits):
        file = tickers and ticker_file(tickers)
        return run_sweep(run, plan_check(run, replace(CHECK_LIMITS, **limits), file, pytest.fail))

    return call


@pytest.fixture
def load(run):
    def call(*tickers, table=None, frequency=None, **limits):
        return run_sweep(run, plan_load(run, replace(LOAD_LIMITS, **limits), scope_of(table, frequency), tickers))

    return call


@pytest.fixture
def verdicts(rows):
    return lambda: dict(rows("SELECT ticker, is_active FROM finance.active_tickers"))


@pytest.fixture
def open_issues(rows):
    query = "SELECT kind, key FROM ops.issues WHERE closed_at IS NULL AND table_name LIKE 'finance.%' ORDER BY 1, 2"
    return lambda: rows(query)


@pytest.fixture
def market(sandbox, travel):
    travel("2022-06-06T12:00")
    market = Market()
    market.add(
        DirectoryRow("AAPL", "Apple Inc. - Common Stock", cik=320193),
        DirectoryRow("FB", "Meta Platforms, Inc. - Class A Common Stock", cik=1326801),
        DirectoryRow("TWTR", "Twitter, Inc. Common Stock", "N", cik=1418091),
        DirectoryRow("BRK.B", "Berkshire Hathaway Inc. New Common Stock", "N", cik=1067983),
        DirectoryRow("GIGE", "SoFi Gig Economy ETF", fund=65096),
    )
    market.serve(sandbox)
    return market


@pytest.fixture
def evening(market, run, travel):
    """Lands the market as it stands on a day."""
    days = []

    def play(day):
        travel(f"{day}T18:00")
        options = Options(is_build=not days)
        if days:
            capture_directory(run, options)
        for table in (TABLES["etf_universe"], TABLES["equity_universe"]):
            table.land(run, table.fetch(run, options))
        days.append(day)

    return play
