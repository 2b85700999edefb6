import pytest

import tickerbook
from tests.universe.history.served import DIRECTORIES, MAPPER, SPY, Repository, as_csv, directory, serve_folder
from tickerbook.book import warehouse_health


@pytest.fixture
def github(sandbox, tmp_path, monkeypatch):
    """Makes a repository that the sandbox serves. The clones go to a state folder of the test's own."""
    monkeypatch.setattr(
        "tickerbook.vendors.github.Clone.folder", property(lambda clone: tmp_path / "clones" / clone.name)
    )
    serve_folder(sandbox, "github.com/", tmp_path / "github.com")
    return lambda name: Repository(tmp_path / "github.com" / name)


@pytest.fixture
def history(land):
    """Fetches and lands the named tables as `universe_history_build` does."""
    return lambda *names, **options: land(*names, is_build=True, **options)


@pytest.fixture
def reasons(url):
    def resolve(day, *tickers):
        with tickerbook.connect() as book:
            return book.resolve(list(tickers), day)["reason"].astype(object).fillna("found").tolist()

    return resolve


@pytest.fixture
def status(conn):
    """A table's line of `tickerbook status`, or None."""
    return lambda name: next((line for line in warehouse_health(conn) if line.name == f"universe.{name}"), None)


@pytest.fixture
def outages(rows):
    """Each outage that there ever was: its key, and whether it lasts."""
    return lambda: rows(
        "SELECT key, ended_at IS NULL FROM ops.issues WHERE kind IN ('unread', 'degraded') ORDER BY issue_id"
    )


@pytest.fixture
def archives(github, market):
    """Four days up to the market's Monday. On the Thursday, OLDFB becomes FB."""
    market.add(SPY)
    days = {"2022-05-31": "OLDFB", "2022-06-01": "OLDFB", "2022-06-02": "FB", "2022-06-03": "FB"}
    for day, ticker in days.items():
        github(DIRECTORIES).commit(f"{day}T11:00Z", {f"data/{day}.csv": directory(ticker)})
        stocks = [("CIK", "Ticker", "Name", "Exchange"), ("0001326801", ticker, "Meta Platforms Inc", "Nasdaq")]
        funds = [("CIK", "Ticker", "Series ID", "Class ID"), ("0000000002", "GIGE", "S000065096", "C000065096")]
        files = {"mappings/stocks/mappings.csv": as_csv(stocks), "mappings/mutual_funds/mappings.csv": as_csv(funds)}
        github(MAPPER).commit(f"{day}T12:00Z", files)
