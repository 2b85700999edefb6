"""A first `up` with history, whose archives do not all answer at first."""

import gzip
import threading
from datetime import date
from types import SimpleNamespace

import pytest

from tests.local.test_up import running_up
from tests.universe.history.served import DATAMULE, DIRECTORIES, MAPPER, Repository, as_csv, directory, serve_folder
from tickerbook.areas import our_dag_ids
from tickerbook.local.airflow_home import DAGS_FOLDER, LIVE
from tickerbook.local.first_start import STARTED, FirstStart, Step
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.sandbox import prices
from tickerbook.sandbox.history import TradedCusip, serve_fails
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.screener import Stock, add_commits, evening_commit, serve_archive
from tickerbook.sandbox.server import Reply
from tickerbook.warehouse.connection import connect, scalar

# The SEC's files come from one archive until February 2025, and from another after it.
DAYS = {"2025-02-27": "FB", "2025-02-28": "FB", "2025-08-18": "FB", "2025-08-19": "META"}
CLOSES = {date(2025, 8, 18): 767.37, date(2025, 8, 19): 751.48}


def serve_history(sandbox, folder):
    for day, ticker in DAYS.items():
        Repository(folder / DIRECTORIES).commit(f"{day}T11:00Z", {f"data/{day}.csv": directory(ticker)})
    # A bad file will never land, and must not hold the start up.
    Repository(folder / DIRECTORIES).commit("2025-08-20T11:00Z", {"data/2025-08-20.csv": b"<html>Oops</html>"})
    stocks = [("CIK", "Ticker", "Name", "Exchange"), ("0001326801", "FB", "Meta Platforms Inc", "Nasdaq")]
    funds = [("CIK", "Ticker", "Series ID", "Class ID"), ("0000000002", "GIGE", "S000065096", "C000065096")]
    files = {"mappings/stocks/mappings.csv": as_csv(stocks), "mappings/mutual_funds/mappings.csv": as_csv(funds)}
    Repository(folder / MAPPER).commit("2025-02-27T12:00Z", files)
    serve_folder(sandbox, "github.com/", folder)
    apple = TradedCusip("037833100", "AAPL", "APPLE INC", date(2024, 5, 1), date(2024, 5, 14))
    serve_fails(sandbox, [apple], apple.first_day, apple.last_day)
    meta = Stock(prices.Traded(CLOSES))
    add_commits(folder / "screener", [evening_commit(day, {DAYS[str(day)]: meta}) for day in CLOSES])
    serve_archive(sandbox, folder / "screener")


def add_the_second_archive(folder):
    filers = gzip.compress(as_csv([("name", "cik", "tickers"), ("Meta", "0001326801", "['FB', 'META']")]))
    Repository(folder / DATAMULE).commit(
        "2025-08-18T12:00Z", {"data/filer_metadata/listed_filer_metadata.csv.gz": filers}
    )


@pytest.mark.long
def test_nothing_is_built_before_the_archives_land_even_after_an_interruption(sandbox, cli, tmp_path, monkeypatch):
    home, github, output = tmp_path / "home", tmp_path / "github.com", tmp_path / "up.log"
    monkeypatch.setenv("TICKERBOOK_HOME", str(home))
    monkeypatch.setenv("TICKERBOOK_LOAD_HISTORY", "yes")
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "openfigi,bitstamp,nasdaq_screener,sec_submissions,public")
    monkeypatch.setenv("AIRFLOW__CORE__PARALLELISM", "3")
    monkeypatch.setenv("TICKERBOOK_HTTP_TIMEOUT", "120")  # The second archive hangs until its progress has been shown.
    market = Market()
    market.add(
        DirectoryRow("META", "Meta Platforms, Inc. - Class A Common Stock", cik=1326801),
        DirectoryRow("GIGE", "SoFi", fund=65096),
    )
    market.add(DirectoryRow("AAPL", "Apple Inc. - Common Stock", cik=320193))
    market.serve(sandbox)
    serve_history(sandbox, github)
    may_answer = threading.Event()
    sandbox.serve(f"github.com/{DATAMULE}", lambda _: may_answer.wait(120) and Reply("Not Found", 404))
    paused = {path.stem for path in DAGS_FOLDER.glob("*.py")} - {"health_check"}
    cli("airflow", "variables", "set", STARTED, " ".join(paused))
    assert cli("airflow", "config", "get-value", "execution_api", "jwt_expiration_time").stdout.endswith("604800\n")

    with running_up(home, output, f"step 1 of 5, 0 of 10 tasks done. build_coverage: github.com/{DATAMULE}") as (
        _,
        wait,
    ):
        may_answer.set()
        wait(lambda: "Trying again at" in output.read_text())
        print(said := output.read_text())
        assert "4.1 GB for history and its prices" in said
        assert "Step 1 of 5: the archived directories" in said and "Step 2" not in said
        assert "did not land. archive_sec_datamule" in said and "set TICKERBOOK_LOAD_HISTORY=no" in said

    add_the_second_archive(github)
    serve_folder(sandbox, f"github.com/{DATAMULE}/", github / DATAMULE)
    monkeypatch.delenv("TICKERBOOK_LOAD_HISTORY")
    server = EmbeddedServer(home)
    with (
        running_up(home, output) as (api, wait),
        connect(server.url()) as warehouse,
        connect(server.url(LIVE)) as airflow,
    ):
        print(output.read_text())
        for day, ticker in DAYS.items():
            known_that_day = "SELECT universe.resolve(%s, %s, %s)", [ticker, day, f"{day} 23:59:59 America/New_York"]
            assert scalar(warehouse, *known_that_day) is not None, day
        assert scalar(warehouse, "SELECT array_agg(cusip) FROM universe.cusips") == ["037833100"]
        query = "SELECT day, close FROM prices.daily WHERE security_id = universe.resolve('META', '2025-08-19')"
        assert dict(warehouse.execute(query).fetchall()) == CLOSES
        wait(lambda: api.has_finished_a_run("health_check"))
        order = scalar(airflow, "SELECT array_agg(dag_id ORDER BY queued_at) FROM dag_run")
        assert set(order[:-4]) == {"universe_history_build"}
        assert order[-4:] == ["prices_build", "universe_build", "universe_changes_build", "health_check"]
        # The tick that unpausing fires must raise no alarm about loads that have only begun.
        assert scalar(airflow, "SELECT state FROM task_instance WHERE dag_id = 'health_check'") == "skipped"


HISTORY, CATALOGS = ["universe_history_build"] * 2, ["universe_build", "universe_changes_build"]


@pytest.mark.parametrize(
    ("with_history", "disabled", "fails_once", "expected"),
    [
        (True, "", "prices_build", [*HISTORY, "prices_build", *CATALOGS]),
        (True, "", "universe_history_build", ["universe_history_build", *HISTORY, "prices_build", *CATALOGS]),
        (True, "archive_screener", None, [*HISTORY, *CATALOGS]),
        (False, "", None, CATALOGS),
    ],
)
def test_the_steps_and_which_of_them_is_tried_again(url, monkeypatch, with_history, disabled, fails_once, expected):
    """The order alone, without an Airflow: a step lands when it is triggered, unless its run is to fail."""
    triggered, landed, unpaused, said = [], [], set(), []

    def trigger(dag_id, params):
        if dag_id != fails_once or dag_id in triggered:
            landed.append((dag_id, params))
        triggered.append(dag_id)

    def wait(condition):
        assert condition()

    api = SimpleNamespace(
        trigger=trigger,
        unpause=unpaused.add,
        is_running=lambda _: False,
        dags=lambda: dict.fromkeys(our_dag_ids()),
        call=lambda *_: {"variables": []},
    )
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", disabled)
    monkeypatch.setattr("tickerbook.local.first_start.UNPACED_RETRY_SECONDS", 0)
    monkeypatch.setattr(Step, "is_done", lambda step, _: (step.dag_id, step.params) in landed)
    FirstStart(api, url, wait, said.append).run(with_history=with_history, with_filings=False)
    assert (triggered, unpaused) == (expected, our_dag_ids())
    left_to_the_nights = [line for line in said if "the nights try again" in line]
    assert len(left_to_the_nights) == (1 if fails_once == "prices_build" else 0)
