"""Another company's figures, empty answers and changed formats, and the order of the first load."""

import re
import shlex

import pytest

from tickerbook.financials.rules.figures import HEADLINES
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.sandbox.server import Reply
from tickerbook.sandbox.yahoo import TIMESERIES, point, timeseries
from tickerbook.warehouse import pulls

YEARS = (2019, 2020, 2021)
OWN, OTHER = [100.0 + year for year in YEARS], [90000.0 + year for year in YEARS]


@pytest.fixture
def told(yahoo, load, travel, rows):
    """Loads FB on a day of June, with its own accounts or others, and returns the revenues that are then served."""

    def tell(day, revenues):
        travel(f"2022-06-{day:02} 20:00")
        yahoo.add("FB", base=revenues[0] - YEARS[0], years=YEARS)
        load("FB")
        query = "SELECT value FROM finance.statements WHERE metric = 'annualTotalRevenue' ORDER BY report_date"
        return [value for (value,) in rows(query)]

    return tell


def kinds(open_issues):
    return {kind for kind, _ in open_issues()}


def test_other_accounts_are_held_and_the_next_right_answer_ends_that(told, open_issues):
    told(7, OWN)
    assert (told(8, OTHER), kinds(open_issues)) == (OWN, {"held_answer", "degraded"})
    assert (told(9, OWN), open_issues()) == (OWN, [])


def test_repeated_they_are_believed_and_a_return_undoes_them(told, open_issues, rows):
    told(7, OWN), told(8, OTHER)
    assert (told(9, OTHER), kinds(open_issues)) == (OTHER, {"replaced_statements"})
    assert (told(10, OWN), open_issues()) == (OWN, [])
    then = "SELECT max(value) FROM finance.statements_on(%s)"
    assert [rows(then, f"2022-06-{day:02}")[0][0] for day in (8, 9, 10)] == [OWN[-1], OTHER[-1], OWN[-1]]


def test_a_wrong_first_answer_gives_way_whole(yahoo, load, told, travel):
    travel("2022-06-07")
    yahoo["FB"] = {f"annual{item}": [point(f"{y}-03-31", 5e13, "JPY") for y in range(2017, 2022)] for item in HEADLINES}
    load("FB")
    told(8, OWN)
    assert told(9, OWN) == OWN


def test_a_reverse_merger_that_the_catalog_shows_lands_at_once(market, evening, told):
    evening("2022-06-06")
    told(6, OWN)
    market.add(DirectoryRow("FB", "Quillon Robotics Corp. - Class A Common Stock", cik=1326801))
    evening("2022-06-07")
    assert told(7, OTHER) == OTHER


def test_the_issues_own_command_accepts_a_held_answer(told, cli, rows, open_issues):
    told(7, OWN), told(8, [50000.0 + year for year in YEARS])
    ((action,),) = rows("SELECT action FROM ops.issues WHERE kind = 'held_answer'")
    cli(*shlex.split(action.partition(": tickerbook ")[2]))
    assert rows("SELECT max(value) FROM finance.statements") == [(52021.0,)]
    assert open_issues() == []


def test_a_change_of_reporting_currency_is_no_other_company(yahoo, load, told, open_issues, rows):
    told(7, OWN)
    yahoo["FB"] = {f"annual{item}": [point(f"{y}-12-31", (100 + y) * 7.1, "CNY") for y in YEARS] for item in HEADLINES}
    load("FB")
    assert (rows("SELECT DISTINCT currency FROM finance.statements"), open_issues()) == ([("CNY",)], [])


def test_an_active_ticker_needs_three_empty_days_to_become_inactive(yahoo, check, verdicts, travel, open_issues):
    travel("2022-05-01")
    yahoo.add("A", "B")
    check(["A", "B"])
    del yahoo["A"]
    for day, is_active in (("06-06", True), ("06-06", True), ("06-07", True), ("06-08", False)):
        travel(f"2022-{day}")
        check(["A", "B"])
        assert (verdicts()["A"], kinds(open_issues)) == (is_active, {"degraded"} if is_active else set())


def test_a_ticker_that_left_the_exchange_degrades_nothing(yahoo, market, evening, check, verdicts, travel, open_issues):
    evening("2022-06-06")
    yahoo.add("TWTR", "AAPL")
    check(["TWTR", "AAPL"])
    del yahoo["TWTR"], market.rows["TWTR"]
    evening("2022-07-08")
    check(["TWTR", "AAPL"])
    assert verdicts()["TWTR"] and "degraded" not in kinds(open_issues)


def test_answers_that_change_a_figure_or_fail_to_parse_are_archived(told, sandbox, load, conn):
    told(7, OWN), told(8, OWN)
    sandbox.fail(TIMESERIES + "FB", Reply('{"series": "a new format"}'))
    load("FB")
    first, second = (pulls.load(conn, pull_id).body for pull_id in pulls.standing(conn, "yahoo"))
    assert b"2121" in first and b"a new format" in second


def test_the_first_load_asks_each_stock_once_in_the_secs_order(yahoo, market, evening, load, check, verdicts):
    market.filed = {ticker: market.filed[ticker] for ticker in ("TWTR", "AAPL", "FB", "BRK.B")}
    yahoo.add("TWTR", "FB", "BRK-B")
    evening("2022-06-06")
    load(threads=1), check(), load()
    assert yahoo.asked == ["TWTR", "AAPL", "FB", "BRK-B"]
    assert verdicts() == dict.fromkeys(yahoo.asked, True)


@pytest.mark.parametrize("status", [403, 429])
def test_a_first_refusal_brings_the_cookie_and_one_chrome_version(status, yahoo, sandbox, check, verdicts):
    def answer(call):
        return timeseries(call, yahoo["AAPL"]) if call.query.get("crumb") == "a" else Reply("No", status)

    sandbox.serve("fc.yahoo.com", Reply("<html>", 404, {"Set-Cookie": "A3=x; Path=/"}))
    sandbox.serve("query1.finance.yahoo.com/v1/test/getcrumb", Reply("a"))
    sandbox.serve(TIMESERIES, answer)
    check(["A"])
    assert verdicts() == {"A": True}
    headers = sandbox.calls[-1].headers
    assert headers["cookie"] == "A3=x"
    assert len(set(re.findall(r'Chrom\w+(?:/|";v=")(\d+)', headers["user-agent"] + headers["sec-ch-ua"]))) == 1


def test_a_companys_answers_include_those_under_its_old_ticker(market, evening, told, yahoo, load, cli):
    evening("2022-06-06")
    told(6, OWN)
    market.rename("FB", "META")
    evening("2022-06-09")
    yahoo.add("META", years=(*YEARS, 2022))
    load("META")
    listed = cli("retract", "yahoo", "--ticker", "meta", "--format", "csv").stdout
    assert ",FB," in listed and ",META," in listed
