import os
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psycopg
import pytest

from tickerbook.errors import UnreadError
from tickerbook.financials.jobs.planning import plan_check
from tickerbook.financials.jobs.processes import run_sweep
from tickerbook.financials.jobs.worker import finish, work
from tickerbook.financials.rules.sweeps import CHECK_LIMITS
from tickerbook.financials.tables import queue
from tickerbook.sandbox.yahoo import TIMESERIES, symbol_of, timeseries
from tickerbook.warehouse.connection import connect

TICKERS = [f"T{number:02}" for number in range(60)]
SMALL = replace(CHECK_LIMITS, batch_size=5)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def stall(yahoo, sandbox):
    """Holds the first request for T20 until `release` is set."""
    yahoo.add(*TICKERS)
    stall = threading.Event()
    stall.release = threading.Event()

    def answer(call):
        if not stall.is_set():
            stall.set()
            stall.release.wait(60)
        return timeseries(call, yahoo[symbol_of(call)])

    sandbox.serve(TIMESERIES + "T20", answer)
    yield stall
    stall.release.set()


def test_two_runs_at_once_fetch_no_ticker_twice(yahoo, new_run, ticker_file, rows):
    yahoo.add(*TICKERS)
    runs = [new_run(), new_run()]
    sweeps = [plan_check(run, SMALL, ticker_file(TICKERS), print) for run in runs]
    with ThreadPoolExecutor() as pool:
        tallies = list(pool.map(run_sweep, runs, sweeps))
    assert sorted(yahoo.asked) == TICKERS
    assert [tally.with_data for tally in tallies] == [60, 60]
    assert rows("TABLE finance.queue") == rows("TABLE finance.sweeps") == []


def test_a_worker_waits_for_anothers_claim_and_takes_it_when_that_one_dies(yahoo, run, url, ticker_file, verdicts):
    yahoo.add(*TICKERS)
    sweep = plan_check(run, SMALL, ticker_file(TICKERS), print)
    with ThreadPoolExecutor() as pool, connect(url) as other, queue.claims(other, sweep) as claims:
        assert [candidate.ticker for candidate in claims.next_batch()] == TICKERS[:5]
        working = pool.submit(work, run, sweep)
        wait_until(lambda: len(verdicts()) == 55)
        assert not working.done()
        other.close()
        working.result()
    assert finish(run, sweep).with_data == 60
    assert sorted(yahoo.asked) == TICKERS


def test_distributed_mode_works_in_several_processes(yahoo, stall, run, ticker_file, verdicts):
    sweep = plan_check(run, SMALL, ticker_file(TICKERS), print)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_sweep, run, sweep, "distributed")
        wait_until(lambda: len(verdicts()) >= 50)  # One process is stalled, so another did these.
        stall.release.set()
        assert running.result().with_data == 60
    assert sorted(yahoo.asked) == TICKERS


def test_after_kill_9_a_rerun_asks_only_what_had_not_landed(yahoo, stall, check, load, rows):
    stall.set()
    check(TICKERS)
    stall.clear()
    yahoo.sandbox.calls.clear()
    with subprocess.Popen([sys.executable, "-m", "tickerbook", "load-financials", "--batch-size", "5"]) as command:
        wait_until(lambda: stall.is_set() and len(rows("TABLE finance.fetches")) == 20)
        os.kill(command.pid, 9)
    assert load().total == 40
    assert {ticker for ticker, count in Counter(yahoo.asked).items() if count > 1} <= set(TICKERS[20:25])
    assert rows("SELECT count(*) FROM finance.versions") == [(60 * len(yahoo["AAPL"]),)]


def test_a_worker_that_loses_the_database_is_resumed_by_its_retry(stall, new_run, ticker_file, rows, verdicts):
    run = new_run()
    sweep = plan_check(run, SMALL, ticker_file(TICKERS), print)
    backend = run.conn.info.backend_pid
    with ThreadPoolExecutor() as pool:
        working = pool.submit(work, run, sweep)
        stall.wait(60)
        rows("SELECT pg_terminate_backend(%s)", backend)
        stall.release.set()
        with pytest.raises(psycopg.OperationalError):
            working.result()
    work(retry := new_run(), sweep)
    assert finish(retry, sweep).with_data == len(verdicts()) == 60


def test_clearing_an_old_sweep_closes_no_later_outage(run, yahoo, sandbox, ticker_file, check, open_issues):
    old = plan_check(run, SMALL, ticker_file(["AAPL"]), pytest.fail)
    run_sweep(run, old)
    sandbox.fail(TIMESERIES, "429")
    with pytest.raises(UnreadError):
        check(["MSFT"])
    work(run, old)
    finish(run, old)
    assert open_issues() == [("unread", "finance.active_tickers")]
