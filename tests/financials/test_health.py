"""Statements are fresh when no ticker is overdue."""

import pytest

from tickerbook import disk
from tickerbook.core.health import area_health
from tickerbook.financials.spec import FINANCIALS
from tickerbook.sandbox.yahoo import TIMESERIES


def income(conn):
    return next(line for line in area_health(conn, FINANCIALS) if line.name == "finance.income_stmt")


def test_one_ticker_does_not_freshen_the_rest(yahoo, check, load, travel, conn):
    yahoo.add("A", "B", "NEW")
    travel("2022-06-04T06:00")
    check(["AAPL", "A", "B"])
    load("AAPL")
    assert income(conn).note.startswith("2 of 3 tickers are overdue")
    load()
    check(["NEW"])
    assert income(conn).state == "fresh"
    travel("2022-06-25T20:00")
    load("AAPL")
    assert income(conn).state == "stale"
    assert income(conn).note.startswith("3 of 4 tickers are overdue, the oldest last read 2022-06-04")
    load()
    assert income(conn).state == "fresh"


def test_a_load_with_nothing_to_ask_does_not_pass_the_check(url, sandbox, cli):
    cli("load-financials")
    assert "Nothing has landed yet" in cli("status", "--check", code=1).stderr


def test_one_loaded_of_two_hundred_active_is_stale(yahoo, url, cli, ticker_file):
    yahoo.add(*(tickers := ["AAPL", *(f"T{number}" for number in range(199))]))
    cli("check-tickers", "--file", ticker_file(tickers))
    assert "AAPL: landed" in cli("load-financials", "--tickers", "AAPL").stderr
    assert cli("status", "--format", "csv").stdout.count("199 of 200 tickers are overdue") == 3
    assert "finance.income_stmt, finance.cash_flow, finance.balance_sheet" in cli("status", "--check", code=1).stderr


def test_tickers_on_which_yahoo_keeps_failing_turn_it_stale(yahoo, sandbox, check, load, conn, travel):
    yahoo.add("B1", "B2", "MSFT")
    travel("2022-06-04T06:00")
    check(["AAPL", "B1", "B2", "MSFT"])
    load()
    sandbox.fail(f"{TIMESERIES}B")
    travel("2022-06-12T20:00")
    load()
    assert income(conn).state == "degraded"
    travel("2022-06-14T20:00")
    load()
    assert income(conn).state == "stale" and income(conn).note.startswith(
        "2 of 4 tickers are overdue since Yahoo fails"
    )


def test_a_mistyped_ticker_fails_and_moves_nothing(yahoo, check, load, run_dag, cli, conn, open_issues):
    check(["AAPL"])
    load()
    before = income(conn)
    assert run_dag("financial_data_etl", tickers="APPLL", mode="single").errors == [
        "finish: No ticker landed. APPLL: Yahoo has no such statements"
    ]
    assert "APPLL: Yahoo has no such statements" in cli("load-financials", "--tickers", "APPLL", code=1).stderr
    said = cli("load-financials", "--tickers", "APPLL,AAPL").stderr
    assert "APPLL: Yahoo has no such statements" in said and "AAPL: landed" in said
    assert (income(conn), open_issues()) == (before, [])


def test_a_named_ticker_ends_no_outage(yahoo, sandbox, check, run_dag, conn, rows):
    yahoo.add("A")
    check(["AAPL", "A"])
    sandbox.fail(TIMESERIES, "429")
    assert run_dag("financial_data_etl", mode="single").failed
    sandbox.heal()
    assert not run_dag("financial_data_etl", tickers="AAPL", mode="single").failed
    assert income(conn).state == "unread"
    assert not run_dag("financial_data_etl", mode="single").failed
    assert income(conn).state == "fresh"
    assert rows("SELECT count(*) FROM ops.issues WHERE table_name = 'finance.income_stmt'") == [(1,)]


@pytest.mark.parametrize("dag_id", ["active_tickers_check", "financial_data_etl"])
def test_a_sweep_stops_before_the_disks_reserve(yahoo, check, ticker_file, run_dag, monkeypatch, rows, dag_id):
    yahoo.add(*(tickers := list("ABCDEFGH")))
    check(tickers)
    conf = {"file": ticker_file(tickers), "recheck_after_days": 0} if dag_id == "active_tickers_check" else {}
    yahoo.sandbox.calls.clear()
    with monkeypatch.context() as patch:
        patch.setattr(disk, "free_mb", lambda _: 10_000 if len(yahoo.asked) < 4 else disk.RESERVE_MB - 1)
        assert run_dag(dag_id, mode="single", batch_size=2, **conf).failed
    ((error,),) = rows("SELECT DISTINCT detail FROM ops.issues")
    assert "must stay free for the database" in error and "Stopped at 4 of 8" in error
    assert not run_dag(dag_id, mode="single", **conf).failed
    assert rows("SELECT DISTINCT kind, ended_at IS NULL FROM ops.issues") == [("unread", False)]
