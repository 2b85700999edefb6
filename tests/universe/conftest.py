import pytest

from tests.keyed.vendors import serve_vendors
from tests.universe.pipelines import TABLES
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.universe.changes import job as changes
from tickerbook.universe.listed.capture import capture_directory
from tickerbook.universe.options import Options


@pytest.fixture
def market(sandbox, travel):
    """A small market on Monday 2022-06-06, served as Nasdaq and the SEC."""
    travel("2022-06-06T18:00")
    market = Market()
    market.add(
        DirectoryRow("AAPL", "Apple Inc. - Common Stock", cik=320193),
        DirectoryRow("FB", "Meta Platforms, Inc. - Class A Common Stock", cik=1326801),
        DirectoryRow("TWTR", "Twitter, Inc. Common Stock", "N", cik=1418091),
        DirectoryRow("BRK.B", "Berkshire Hathaway Inc. New Common Stock", "N", cik=1067983),
        DirectoryRow(
            "ABR$D", "Arbor Realty Trust 6.375% Series D Cumulative Redeemable Preferred Stock", "N", cik=1253986
        ),
        DirectoryRow("GIGE", "SoFi Gig Economy ETF", fund=65096),
    )
    market.serve(sandbox)
    serve_vendors(sandbox, market).openfigi.knows_listings = False  # Identity then rests on the SEC alone.
    return market


@pytest.fixture
def land(run):
    """Fetches and lands the named tables through the jobs that their DAGs call."""

    def fetch_and_land(*names, **options):
        for name in names:
            if step := TABLES[name].fetch(run, Options(**options)):
                TABLES[name].land(run, step)

    return fetch_and_land


@pytest.fixture
def built(market, land):
    land("etf_universe", "equity_universe", is_build=True)
    return market


@pytest.fixture
def evening(run, land, travel):
    """Plays a day's 18:00 jobs, without Airflow."""

    def play(day, **options):
        travel(f"{day}T18:00")
        land("symbol_changes", "listings", "delistings")
        capture_directory(run, Options(**options))
        land("etf_universe", "equity_universe", **options)
        changes.land_unreported_changes(run)
        changes.open_universe_issues(run)

    return play


@pytest.fixture
def resolve(rows):
    """Each answer of today is also checked against the function for many rows."""

    def of(ticker, day, known_at=None):
        ((found,),) = rows("SELECT universe.resolve(%s, %s, %s)", ticker, day, known_at)
        joined = "SELECT security_id FROM (SELECT) one LEFT JOIN universe.holder(%s, %s) ON true"
        assert known_at or rows(joined, ticker, day) == [(found,)]
        return found

    return of
