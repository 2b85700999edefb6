"""Statements are fresh when no ticker is overdue."""

from tickerbook.core.health import area_health
from tickerbook.financials.spec import FINANCIALS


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
