from datetime import date

import pytest

from tickerbook.core.health import area_health
from tickerbook.errors import UnreadError
from tickerbook.financials.spec import FINANCIALS
from tickerbook.sandbox.server import Reply
from tickerbook.sandbox.yahoo import TIMESERIES, point, sample_series, serve_sample, symbol_of, timeseries

REVENUE = "SELECT extract(year FROM report_date), value FROM finance.income_stmt WHERE metric = 'annualTotalRevenue'"


def test_one_request_fills_every_table_at_both_frequencies(sandbox, load, rows, travel):
    travel("2022-06-01")
    serve_sample(sandbox)
    load("7203.T")
    assert len(sandbox.calls) == 1
    for table in ("income_stmt", "cash_flow", "balance_sheet"):
        periods = f"SELECT frequency, currency, count(DISTINCT report_date) FROM finance.{table} GROUP BY 1, 2"
        assert sorted(rows(periods)) == [("annual", "JPY", 4), ("quarterly", "JPY", 5)]
    assert sorted(rows("TABLE finance.financials")) == sorted(rows("TABLE finance.income_stmt"))
    served = sum(map(len, sample_series("7203.T", date(2022, 6, 1)).values()))
    assert (
        rows("SELECT count(*) FROM finance.figures") == rows("SELECT sum(rows_added) FROM ops.receipts") == [(served,)]
    )


def test_a_refresh_deletes_nothing_and_versions_what_changed(yahoo, load, rows):
    yahoo.add("X", years=(2019, 2020))
    load("X")
    stored = rows("SELECT xmin::text, * FROM finance.figures")
    load("X")
    assert rows("SELECT xmin::text, * FROM finance.figures") == stored

    for restated in (7, 2120):
        yahoo["X"] = {"annualTotalRevenue": [point("2020-12-31", restated), point("2021-12-31", 8)]}
        load("X")
        assert sorted(rows(REVENUE)) == [(2019, 2119), (2020, restated), (2021, 8)]
    versions = "SELECT version, value FROM finance.versions WHERE item = 'TotalRevenue' AND report_date = '2020-12-31'"
    assert sorted(rows(versions)) == [(1, 2120), (2, 7), (3, 2120)]

    del yahoo["X"]
    load("X")
    assert len(rows(REVENUE)) == 3


def test_the_move_to_codes_writes_no_new_version(sandbox, load, rows, travel):
    serve_sample(sandbox)
    travel("2026-10-31")
    load("AAPL")
    travel("2026-11-02")
    load("AAPL", "MSFT")
    counts = rows("SELECT count(*) FROM finance.versions WHERE item IN ('TotalRevenue', 'DilutedEPS') GROUP BY ticker")
    assert counts == [(18,), (18,)]


def test_the_never_loaded_come_first_then_the_longest_unrefreshed(yahoo, sandbox, check, load, travel):
    yahoo.add(*"ABCD")
    check([*"ABCD", "DEAD"])
    for ticker, day in (("B", "2022-06-01"), ("A", "2022-06-02"), ("D", "2022-06-19")):
        travel(day)
        load(ticker)
    travel("2022-06-20")
    sandbox.calls.clear()
    load(threads=1)
    assert yahoo.asked == ["C", "B", "A"]
    assert load().total == 0
    assert load(due_after_days=0).total == 4


def test_a_ticker_loaded_by_name_stays_refreshed(yahoo, sandbox, check, load, travel, rows):
    def refreshed():
        sandbox.calls.clear()
        load()
        return sorted(yahoo.asked)

    travel("2022-05-01")
    check(["LATE"])  # It has no statements yet.
    travel("2022-06-01")
    yahoo.add("X", "LATE", "DOWN")
    sandbox.fail(TIMESERIES + "DOWN")
    load("X", "LATE", "DOWN", "TYPO")
    sandbox.heal()
    assert refreshed() == ["DOWN"]
    travel("2022-06-09")
    yahoo.add("X", years=(2021, 2022))
    assert refreshed() == ["DOWN", "LATE", "X"]
    assert (2022, 2122) in rows(REVENUE)
    del yahoo["X"]
    for day in (20, 21, 22):
        travel(f"2022-06-{day}")
        check(["X"])  # A later check that finds it dead ends that.
    assert refreshed() == ["DOWN", "LATE"]


def test_a_ticker_without_data_does_not_hold_up_the_queue(yahoo, check, load):
    yahoo.add(*"AB")
    check(list("AB"))
    del yahoo["A"]
    tallies = [load(batch_size=1, max_batches=1) for _ in range(3)]
    assert [(tally.empty, tally.with_data) for tally in tallies] == [(1, 0), (0, 1), (1, 0)]  # A is in doubt.


def test_a_narrow_load_leaves_the_other_statements_due(sandbox, check, load, rows):
    serve_sample(sandbox)
    check(["AAPL"])
    load(table="financials", frequency="quarterly")
    assert rows("SELECT DISTINCT statement, frequency FROM finance.statements") == [("income_stmt", "quarterly")]
    assert load(table="income_stmt", frequency="quarterly").total == 0
    assert [load(table="cash_flow").total, load().total, load(frequency="annual").total] == [1, 1, 0]


@pytest.mark.parametrize("refusal", [Reply("URI Too Long", 414), Reply("dropped", delivery="cut")])
def test_where_long_urls_fail_short_ones_bring_the_same(refusal, yahoo, sandbox, load, rows):
    def answer(call):
        return refusal if len(call.query["type"]) > 3200 else timeseries(call, yahoo[symbol_of(call)])

    yahoo.add(*"ABCDE")
    sandbox.serve(TIMESERIES, answer)
    load(*"ABCDE", threads=1)
    assert rows("SELECT count(*) FROM finance.statements") == [(5 * len(yahoo["A"]),)]
    assert {symbol_of(call) for call in sandbox.calls if len(call.query["type"]) > 3200} == set("ABC")


def test_a_refusal_keeps_what_came_and_leaves_the_rest_due(yahoo, sandbox, check, load, open_issues, conn):
    yahoo.add(*"ABCDEFGH")
    check(list("ABCDEFGH"))
    for ticker in "CDEFGH":
        sandbox.fail(TIMESERIES + ticker, "429")
    with pytest.raises(UnreadError, match="Stopped at 2 of 8"):
        load(threads=1)
    assert [line.state for line in area_health(conn, FINANCIALS)] == ["fresh", "unread", "unread", "unread"]
    sandbox.heal()
    assert load().with_data == 6
    assert open_issues() == []


def test_a_headline_item_that_vanishes_across_a_batch_opens_an_issue(yahoo, load, open_issues):
    yahoo.add(*"ABCDE")
    for ticker in "ABCDE":
        del yahoo[ticker]["annualTotalRevenue"]
    load("A")
    assert open_issues() == []
    load(*"ABCDE")
    assert open_issues() == [("missing_item", "TotalRevenue")]
    load("AAPL")
    assert open_issues() == []


def test_before_any_check_the_load_does_not_claim_to_be_fresh(load, conn):
    load()
    assert (
        area_health(conn, FINANCIALS)[1].state == "no source"
        and "check-tickers" in area_health(conn, FINANCIALS)[1].note
    )


def test_text_that_rounds_a_stored_number_is_no_restatement(yahoo, load, rows):
    def serve(reported):
        yahoo["X"] = {"annualTotalRevenue": [point("2021-12-31", 0) | {"reportedValue": reported}]}
        load("X")
        return rows(REVENUE)

    assert serve({"raw": 45_095_325_000_000}) == serve({"fmt": "45.10T"}) == [(2021, 45_095_325_000_000)]
    assert serve({"fmt": "45.11T"}) == [(2021, 45_110_000_000_000)]
