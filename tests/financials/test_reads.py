import json

import pandas as pd
import psycopg
import pytest

import tickerbook
from tickerbook.sandbox.yahoo import TIMESERIES, point


@pytest.fixture
def restated(yahoo, load, travel):
    """2020 and 2021 are first seen on 1 June 2022. On 1 August, 2021 is restated."""
    for day, revenue in (("2022-06-01 23:30", 394_328_000_001), ("2022-08-01", 2.0e15)):
        yahoo["X"] = {
            "annualDilutedEPS": [point("2021-12-31", -0.004314)],
            "annualTotalRevenue": [point("2020-12-31", 5, "CNY"), point("2021-12-31", revenue, "CNY")],
        }
        travel(day)
        load("X")


@pytest.mark.parametrize(
    ("day", "lag", "expected"),
    [
        ("2022-05-31", None, []),
        ("2022-06-01", None, [(5, "seen"), (394_328_000_001, "seen")]),
        ("2022-08-01", 90, [(5, "seen"), (2.0e15, "seen")]),
        ("2022-03-30", 90, [(5, "assumed")]),
        ("2022-03-31", 90, [(5, "assumed"), (394_328_000_001, "assumed")]),
    ],
)
def test_a_past_day_has_only_what_was_seen_or_assumed(day, lag, expected, restated, rows):
    query = "SELECT value, basis FROM finance.statements_on(%s, %s) WHERE item = 'TotalRevenue' ORDER BY report_date"
    assert rows(query, day, lag) == expected


def test_python_gives_periods_across(restated, url):
    with tickerbook.connect(url) as book:
        frame = book.statements("x")
        assert list(frame.index) == ["TotalRevenue", "DilutedEPS"]
        assert frame.loc["TotalRevenue"].to_dict() == {"currency": "CNY", "2021-12-31": 2.0e15, "2020-12-31": 5}
        assert pd.isna(frame.loc["DilutedEPS", "2020-12-31"])
        assert book.statements("X", on="2021-06-01", lag_days=90).attrs["assumed"] == ["2020-12-31"]
        assert book.statements("X", "cash_flow").empty
        assert list(book.statements_on("2022-07-01", metrics="annualDilutedEPS", tickers=["x"]).value) == [-0.004314]
        with pytest.raises(tickerbook.TickerbookError, match="Choose from: annual, quarterly"):
            book.statements("X", frequency="monthly")
        with pytest.raises(tickerbook.TickerbookError, match="No statements are stored for Y"):
            book.statements("Y")


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [("annualTotalRevenu", "annualTotalRevenue"), ("quarterlydilutedeps", "quarterlyDilutedEPS")],
)
def test_a_mistyped_metric_is_an_error_that_names_the_nearest(typed, nearest, restated, url, rows):
    with tickerbook.connect(url) as book, pytest.raises(tickerbook.TickerbookError, match=rf"nearest is {nearest}\."):
        book.statements_on("2022-07-01", metrics=["NetIncome", typed])
    query = "SELECT FROM finance.income_stmt WHERE metric = finance.metric_named(%s)"
    with pytest.raises(psycopg.Error, match=rf"nearest is {nearest}\."):
        rows(query, typed)
    assert len(rows(query, "annualTotalRevenue")) == 2


def test_so_is_a_mistyped_statement_or_frequency(restated, url):
    with tickerbook.connect(url) as book:
        for typed, nearest in (({"table": "cashflow"}, "cash_flow"), ({"frequency": "quarter"}, "quarterly")):
            with pytest.raises(tickerbook.TickerbookError, match=f"nearest is {nearest}"):
                book.statements("X", **typed)


@pytest.mark.parametrize(
    ("day", "given", "why"),
    [
        ("2022-05-31", {}, "the first load was on 2022-06-01. With lag_days"),
        ("2021-01-31", {"lag_days": 90}, "the first ended on 2020-12-31"),
        ("2022-07-01", {"tickers": "Y"}, "No statements are stored for Y"),
        ("2022-07-01", {"metrics": "TotalAssets"}, "None of these figures had been seen"),
    ],
)
def test_an_empty_statements_on_says_why(day, given, why, restated, url):
    with tickerbook.connect(url) as book, pytest.warns(UserWarning, match=why):
        found = book.statements_on(day, **given)
    assert found.empty and why in found.attrs["notes"][0]


def test_in_sql_too(restated, url, cli):
    assert "first load was on" in cli("sql", "SELECT * FROM finance.statements_on('2022-05-31')").stderr
    with tickerbook.connect(url) as book:
        assert book.sql("SELECT * FROM finance.statements_on('2022-06-01')").attrs["notes"] == []


def test_the_command_prints_every_digit(restated, cli):
    assert cli("statements", "X", "--on", "2022-07-01").stdout.splitlines() == [
        "item          currency  2021-12-31       2020-12-31",
        "TotalRevenue  CNY       394,328,000,001           5",
        "DilutedEPS    USD             -0.004314",
    ]
    assert json.loads(cli("statements", "X", "--format", "json").stdout)[0]["2021-12-31"] == 2 * 10**15
    assert "--lag-days" in cli("statements", "X", "--on", "2020-01-01", code=1).stderr


def test_the_two_jobs_as_commands(yahoo, sandbox, url, cli, ticker_file):
    checked = cli("check-tickers", "--file", ticker_file(["AAPL", "DEAD"]), "--mode", "single", "--threads", 2)
    assert (checked.stdout, checked.stderr) == (
        "",
        "Checked 2 of 2 due tickers: 1 with statements, 1 without, 0 undecided.\n",
    )
    sandbox.fail(TIMESERIES + "BAD")
    loaded = cli("load-financials", "--table", "cash_flow", "--frequency", "annual", "--tickers", "aapl,bad", code=1)
    assert "1 with statements, 0 without, 1 undecided" in loaded.stderr
