"""The real directories and screener of 2022, loaded once: the scores of returns, exits and factors."""

import json
import subprocess
import sys
import warnings

import pandas as pd
import pytest

import tickerbook
from tests.conftest import run_here, template_database
from tests.factors.recordings import serve_made_up_facts, serve_recorded_french
from tests.prices.traded import on
from tickerbook.sandbox.screener import serve_archive
from tickerbook.sandbox.submissions import Filer, Sent, serve_filers

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def year(shared, screener, server, airflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("year")
    subprocess.run([sys.executable, shared / "tools/replay_archive.py", folder / "directories"], check=True)
    with template_database(server, "recorded_year", folder) as (sandbox, _):
        assert run_here(["import-history", "directories"], folder).returncode == 0
        serve_archive(sandbox, screener)
        assert not airflow.run_dag("prices_build", {}).failed
    return "recorded_year"


@pytest.fixture
def url(year, new_database, monkeypatch):
    """Each test has a copy of its own."""
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", address := new_database(year))
    return address


def test_returns_and_actions_from_the_screener_alone_match_the_keys(shared, url, tmp_path):
    with tickerbook.connect() as book, warnings.catch_warnings(action="ignore"):
        query = """SELECT ticker, x.* FROM ({}) x JOIN universe.eras e USING (security_id)
                   WHERE valid_from <= day AND (day < valid_to OR valid_to IS NULL)"""
        returns = "SELECT security_id, day, coalesce(total_return, price_return) AS return FROM prices.returns"
        book.sql(query.format(returns)).to_csv(tmp_path / "returns.csv", index=False)
        actions = book.sql(query.format("SELECT security_id, ex_date AS day, kind, value FROM prices.actions"))
        held = key(shared, "portfolios-2022.csv.gz", "formed")
        panel = book.panel(held["day"].unique(), "listed", "forward_return_1m")
    command = [sys.executable, shared / "tools/score_returns.py", tmp_path / "returns.csv"]
    score = subprocess.run(command, capture_output=True, text=True)
    assert score.returncode == 0, score.stdout + score.stderr

    held = held.merge(panel, "left", ["ticker", "day"])
    priced = held["forward_return_1m"].notna()
    is_cash = actions["kind"] == "dividend"
    splits = key(shared, "splits-2022.csv", "day").query("source == 'yahoo'").merge(actions[~is_cash], "left")
    found = ((splits["value"] / splits["ratio"] - 1).abs() <= 0.05).sum()
    paid = key(shared, "dividends-2022.csv", "ex_date").query("exchange == 'nasdaq'").merge(actions[is_cash], "left")
    paid_found = ((paid["value"] - paid["amount"]).abs() <= (paid["amount"] / 100).clip(lower=0.0011)).mean()
    print(score.stdout, priced.mean(), priced[held["dead"] == 1].mean(), found, paid_found)
    assert priced.mean() >= 0.99 and priced[held["dead"] == 1].mean() >= 0.98
    assert found >= 160 and paid_found >= 0.97


def test_exits_match_the_key(shared, sandbox, run_dag):
    exits = exits_of_the_key(shared)
    is_failed = (exits["found"] == "failed").groupby(exits["reason"] == "failed").sum()
    assert is_failed[True] >= 32 and is_failed[False] <= 9
    serve_filers(sandbox, filers_of_the_outside_rows(shared))
    assert not run_dag("universe_history_update").failed
    outside = exits_of_the_key(shared).query("outside_reason != ''")
    print(is_failed, outside[outside["found"] != "acquired"])
    assert len(outside) == 32 and (outside["found"] == "acquired").sum() >= 31


def test_the_factors_match_ken_frenchs(shared, url, sandbox, run_dag, cli):
    """The company facts are made up from SimFin's balance sheets, so this does not test our reading of filings."""
    serve_made_up_facts(sandbox, shared)
    assert not run_dag("filings_build").failed
    serve_recorded_french(sandbox, shared)
    compared = cli("factors", "--start", "2022-01-01", "--end", "2022-12-31", "--compare", "--format", "json")
    print(compared.stdout)
    scores = {each["factor"]: each for each in json.loads(compared.stdout)}
    for factor, days, least in (("market", 251, 0.999), ("smb", 127, 0.96), ("hml", 127, 0.95)):
        assert scores[factor]["periods"] == days and scores[factor]["correlation"] >= least
        assert scores[factor]["verdict"].startswith("as expected")
    assert scores["momentum"]["verdict"] == "not compared: history too short: it begins on 2022-12-30"
    assert "without bias is 2022-01-03" in cli("factors", "--start", "2021-06-01", code=1).stderr


def exits_of_the_key(shared):
    """Three of them are listed on a day before the first directory, which has them too."""
    cases = key(shared, "delistings-2022.csv", "listed_on")
    with tickerbook.connect() as book:
        ids = book.resolve(cases["ticker"], cases["day"].clip(lower=pd.Timestamp("2021-12-31")))["security_id"]
        return cases.assign(found=ids.map(book.exits().groupby("security_id")["reason"].first()))


def filers_of_the_outside_rows(shared):
    """Made-up submissions: the closing 8-K and the Form 25 that a third party found, both on the form's day."""
    found = pd.read_csv(shared / "recorded/delistings/filings-and-payouts.csv", keep_default_na=False)
    return [
        Filer(
            int(row.cik), row.ticker, filings=[Sent("8-K", day, row.anchor_8k_items), Sent(row.delist_filing_form, day)]
        )
        for row in found[found["cik"] != ""].drop_duplicates("cik", keep="last").itertuples()
        if (day := row.delist_filing_date and on(row.delist_filing_date))
    ]


def key(shared, name, day):
    frame = pd.read_csv(shared / "cases" / name, keep_default_na=False).rename(columns={day: "day"})
    return frame.assign(day=pd.to_datetime(frame["day"]))
