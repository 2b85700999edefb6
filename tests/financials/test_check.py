import itertools

import pytest

from tickerbook.cli.doctor.sources import all_probes
from tickerbook.core.health import area_health
from tickerbook.errors import TickerbookError, UnreadError
from tickerbook.financials.jobs.planning import plan_check
from tickerbook.financials.jobs.processes import run_sweep
from tickerbook.financials.rules.sweeps import CHECK_LIMITS, Limits
from tickerbook.financials.spec import FINANCIALS
from tickerbook.sandbox.server import FAULTS, Reply, json_reply
from tickerbook.sandbox.yahoo import TIMESERIES, point, serve_series, symbol_of, timeseries

UNREAD = [("unread", "finance.active_tickers")]
NO_CRUMB = json_reply({"finance": {"error": {"code": "Unauthorized", "description": "Invalid Crumb"}}}, 401)


def test_any_statement_makes_a_ticker_active_in_one_request(yahoo, sandbox, check, verdicts):
    yahoo["CASH"] = {"quarterlyOperatingCashFlow": [point("2021-12-31", 1)]}
    yahoo["M&M.NS"] = {"EQ2CG_12M": [point("2021-12-31", 1, key="restatedValue")]}
    check(["AAPL", "DEAD", "CASH", "M&M.NS", "^GSPC"])
    assert verdicts() == {"AAPL": True, "DEAD": False, "CASH": True, "M&M.NS": True, "^GSPC": False}
    assert sorted(call.query["symbol"] for call in sandbox.calls) == sorted(verdicts())
    assert all("Chrome" in call.headers["user-agent"] for call in sandbox.calls)


def test_a_verdict_stands_until_it_is_old(yahoo, check, verdicts, travel, rows):
    travel("2022-06-01")
    check(["AAPL", "LATE"])
    yahoo.add("LATE", "NEW")
    travel("2022-06-30")
    assert check(["AAPL", "LATE", "NEW"]).total == 1
    travel("2022-07-02")
    assert check(["AAPL", "LATE", "NEW"]).total == 2
    assert all(verdicts().values())
    assert rows("SELECT rows_added, rows_changed FROM ops.receipts ORDER BY receipt_id") == [(2, 0), (1, 0), (0, 1)]


def test_max_batches_leaves_the_rest_for_the_next_run(yahoo, check, verdicts):
    yahoo.add(*"EDCBA")
    check(list("EDCBA"), batch_size=2, max_batches=2)
    assert sorted(verdicts()) == list("BCDE")
    check(list("EDCBA"), batch_size=2, max_batches=2)
    assert sorted(yahoo.asked) == list("ABCDE")


def test_with_429_from_the_301st_request_none_is_wrongly_inactive(yahoo, sandbox, check, verdicts, open_issues):
    truth = {f"T{number}": number % 10 < 3 for number in range(1000)}
    yahoo.add(*filter(truth.get, truth))
    count, last_good = itertools.count(1), 300
    sandbox.serve(
        TIMESERIES,
        lambda call: timeseries(call, yahoo.get(symbol_of(call), {})) if next(count) <= last_good else FAULTS["429"],
    )
    with pytest.raises(UnreadError, match="HTTP 429"):
        check(list(truth), batch_size=70)
    assert 280 <= len(verdicts()) <= 300 and verdicts().items() <= truth.items()
    assert len(sandbox.calls) < 520
    assert open_issues() == UNREAD

    last_good, decided = 10**9, len(verdicts())
    assert check(list(truth)).total == 1000 - decided
    assert verdicts() == truth
    assert open_issues() == []


@pytest.mark.parametrize("fault", [*FAULTS, NO_CRUMB, Reply("", 403), Reply("", 404)], ids=lambda f: str(f)[:30])
def test_a_fault_decides_nothing(fault, yahoo, sandbox, new_run, ticker_file, monkeypatch, verdicts, open_issues):
    monkeypatch.setenv("TICKERBOOK_HTTP_TIMEOUT", "0.1" if fault == "hang" else "10")
    monkeypatch.setenv("TICKERBOOK_MAX_BODY_MB", "1")
    run = new_run()
    sandbox.fail("query", fault)
    with pytest.raises(UnreadError, match="larger than 1 MB" if fault == "oversized" else "yahoo"):
        run_sweep(run, plan_check(run, CHECK_LIMITS, ticker_file(["AAPL", "DEAD"]), print))
    assert verdicts() == {}
    assert open_issues() == UNREAD


def test_empty_answers_count_only_while_a_live_ticker_answers(yahoo, check, verdicts):
    check(["DEAD1", "DEAD2"])
    assert yahoo.asked[2:] == ["AAPL"]
    yahoo.clear()
    with pytest.raises(UnreadError, match="come back empty"):
        check(["IBM", "DEAD3"])
    assert verdicts() == {"DEAD1": False, "DEAD2": False}


@pytest.mark.parametrize(("silent", "was_checked"), [(25, False), (1, True)])
def test_a_silence_that_begins_inside_a_batch_is_not_believed(silent, was_checked, yahoo, check, verdicts, sandbox):
    tickers = ["FIRST", *(f"T{number}" for number in range(silent))]
    yahoo.add(*tickers)
    if was_checked:
        check(tickers)
    yahoo.pop("AAPL")
    sandbox.serve(TIMESERIES, lambda call: timeseries(call, yahoo.pop("FIRST", {})))
    with pytest.raises(UnreadError):
        check(tickers, threads=1, due_after_days=0)
    assert verdicts()["FIRST"] and all(verdicts().values())


def test_a_silence_noticed_in_the_next_batch_withdraws_the_verdicts_before_it(yahoo, sandbox, check, verdicts):
    tickers = [f"T{number}" for number in range(8)]
    yahoo.add(*tickers)
    sandbox.serve(TIMESERIES, lambda call: timeseries(call, yahoo["T0"] if len(sandbox.calls) <= 2 else {}))
    with pytest.raises(UnreadError, match="come back empty"):
        check(tickers, threads=1, batch_size=4)
    assert verdicts() == {"T0": True, "T1": True}
    serve_series(sandbox, yahoo.get)
    check(tickers)
    assert verdicts() == dict.fromkeys(tickers, True)


def test_tickers_that_always_fail_stay_due_and_go_last(yahoo, sandbox, check, verdicts, open_issues, conn):
    tickers = [*(f"BAD{number}" for number in range(6)), "AAPL"]
    sandbox.fail(TIMESERIES + "BAD")
    assert check(tickers, batch_size=6, max_batches=1).undecided == 6
    assert area_health(conn, FINANCIALS)[0].state == "degraded"
    check(tickers, batch_size=6, max_batches=1)
    assert verdicts() == {"AAPL": True}
    sandbox.heal()
    assert check(tickers).empty == 6
    assert open_issues() == []


def test_a_crumb_is_fetched_once_when_yahoo_asks_and_again_when_it_is_stale(yahoo, sandbox, check, verdicts):
    def answer(call):
        is_valid = call.query.get("crumb") == ("a/b" if symbol_of(call) < "N" else "c+d")
        return timeseries(call, yahoo["AAPL"]) if is_valid and call.headers.get("cookie") == "A3=x" else NO_CRUMB

    crumbs = iter(["a/b", "c+d"])
    sandbox.serve("fc.yahoo.com", Reply("<html>", 404, {"Set-Cookie": "A3=x; Path=/"}))
    sandbox.serve("query1.finance.yahoo.com/v1/test/getcrumb", lambda _: Reply(next(crumbs)))
    sandbox.serve(TIMESERIES, answer)
    check(list("ABCDEFGH") + list("STUVWXYZ"), batch_size=8)
    assert list(verdicts().values()) == [True] * 16
    assert len(sandbox.calls_to("query1")) == 2


def test_the_pace_is_kept_and_drops_when_yahoo_pushes_back(yahoo, sandbox, new_run, ticker_file, monkeypatch, rows):
    monkeypatch.setenv("TICKERBOOK_PACING", "on")
    monkeypatch.setenv("TICKERBOOK_YAHOO_REQUESTS_PER_SECOND", "20")
    run = new_run()
    yahoo.add(*"ABCDEFGHIJK")
    run_sweep(run, plan_check(run, CHECK_LIMITS, ticker_file("ABCDEFGHIJK"), print))
    assert sandbox.calls[-1].at - sandbox.calls[0].at > 0.35
    sandbox.fail(TIMESERIES, "429", times=1)
    assert run_sweep(run, plan_check(run, Limits(1, 1, 0), ticker_file("A"), print)).with_data == 1
    assert rows("SELECT slowdown > 1.8 FROM ops.paces WHERE vendor = 'yahoo'") == [(True,)]


def test_without_a_file_or_a_catalog_the_check_says_what_to_do(check, rows):
    with pytest.raises(TickerbookError, match="universe_build"):
        check()
    assert rows("TABLE finance.sweeps") == []


def test_switched_off_it_asks_nothing(yahoo, new_run, ticker_file, monkeypatch, conn):
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "yahoo")
    run = new_run()
    run_sweep(run, plan_check(run, CHECK_LIMITS, ticker_file("A"), print))
    assert (yahoo.asked, area_health(conn, FINANCIALS)[0].state) == ([], "no source")


def test_the_probe_names_a_headline_item_that_is_gone(yahoo, run):
    assert all_probes()["yahoo"].ask(run) == "6 headline figures of AAPL, up to 2021-12-31"
    del yahoo["AAPL"]["annualTotalRevenue"]
    with pytest.raises(TickerbookError, match="no annual TotalRevenue"):
        all_probes()["yahoo"].ask(run)
