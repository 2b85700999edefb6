"""The check and the load beside plain stockdex, against a loopback Yahoo in a process of its own."""

import csv
import gzip
import json
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import Any
from unittest import mock

import openpyxl

from benchmarks.harness import SHARED, Result, scratch_run, seconds
from tickerbook.core.run import Run
from tickerbook.financials.jobs.planning import plan_check, plan_load
from tickerbook.financials.rules.figures import Scope
from tickerbook.financials.rules.sweeps import CHECK_LIMITS, LOAD_LIMITS, Sweep
from tickerbook.financials.rules.tickers import Candidate
from tickerbook.financials.tables import queue, verdicts
from tickerbook.sandbox.server import Call, Reply, Sandbox
from tickerbook.sandbox.yahoo import TIMESERIES, symbol_of
from tickerbook.warehouse.connection import scalar

LATENCY = 0.05
ROUNDS = 3
WORKBOOK_ROWS = 106_000
SPAWN = multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class Server:
    url: str
    requests: Any  # A shared counter.

    def rate(self, tickers: int, work: Callable[[], object]) -> tuple[float, float]:
        """Tickers a second, and requests a ticker."""
        self.requests.value = 0
        return tickers / seconds(work), self.requests.value / tickers


def measure() -> Iterator[Result]:
    with yahoo(LATENCY) as server, scratch_run(server.url) as run, tempfile.TemporaryDirectory() as folder:
        yield from check_speed(server, run, Path(folder))
        yield from load_speed(server, run)
    yield full_list()
    yield next_batch()


def check_speed(server: Server, run: Run, folder: Path) -> Iterator[Result]:
    from tickerbook.financials.jobs.processes import run_sweep

    rows = list(islice(workbook_rows(), 2000))
    file = save_workbook(folder, rows)
    with plain_stockdex(server) as ticker_class:

        def has_statements(row: list[str]) -> bool:
            ticker = ticker_class(row[0])
            methods = ("income_statement", "cash_flow", "balance_sheet", "financials")
            return any(not getattr(ticker, f"yahoo_api_{method}")().empty for method in methods)

        plain, plain_requests = server.rate(400, lambda: in_threads(has_statements, rows[:400], CHECK_LIMITS.threads))
    ours, requests = server.rate(len(rows), lambda: run_sweep(run, plan_check(run, CHECK_LIMITS, file, print)))
    yield Result("check: requests a ticker", requests, at_most=1.01, method=f"Plain stockdex: {plain_requests:.2f}.")
    method = f"{ours:.0f} tickers/s, workbook and writes included, against {plain:.0f}; 20 threads, 30% active."
    yield Result("check: times plain stockdex", ours / plain, at_least=4, method=method)


def load_speed(server: Server, run: Run) -> Iterator[Result]:
    from tickerbook.financials.jobs.processes import run_sweep

    active = [ticker for (ticker,) in run.conn.execute("SELECT ticker FROM finance.active_tickers WHERE is_active")]
    with plain_stockdex(server) as ticker_class:

        def read(symbol: str) -> None:
            ticker = ticker_class(symbol)
            for method in ("income_statement", "cash_flow", "balance_sheet"):
                for frequency in ("annual", "quarterly"):
                    getattr(ticker, f"yahoo_api_{method}")(frequency=frequency, format="raw")

        def load() -> None:
            run_sweep(run, plan_load(run, replace(LOAD_LIMITS, due_after_days=0), Scope()))

        rounds = []
        for _ in range(ROUNDS):
            run.conn.execute("TRUNCATE finance.figures, finance.fetches CASCADE")
            beside = server.rate(60, lambda: in_threads(read, active[:60], LOAD_LIMITS.threads))
            rounds.append((beside, server.rate(len(active), load)))
    (plain, plain_requests), (ours, requests) = map(max, zip(*rounds, strict=True))
    yield Result("load: requests a ticker", requests, at_most=1.01, method=f"Plain stockdex: {plain_requests:.2f}.")
    method = f"{ours:.0f} tickers/s, writes included, against {plain:.1f}; 10 threads, each ticker as large as AAPL."
    method += f" Each side's best of {ROUNDS} rounds in turn."
    yield Result("load: times plain stockdex", ours / plain, at_least=5, method=method)
    figures = scalar(run.conn, "SELECT count(*) FROM finance.figures")
    size = scalar(
        run.conn,
        """SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
           WHERE relnamespace = 'finance'::regnamespace AND relkind = 'r'""",
    )
    method = f"The whole finance schema with its indexes, over {figures:,} figures."
    yield Result("bytes a figure", size / figures, at_most=120, method=method)
    refresh, _ = server.rate(len(active), load)
    written = scalar(run.conn, "SELECT count(*) FROM finance.figures") - figures
    yield Result("figures written by an unchanged refresh", written, at_most=0, method=f"{refresh:.0f} tickers/s.")


def full_list() -> Result:
    with yahoo(0) as server, tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, SPAWN) as fresh:
        file = save_workbook(Path(folder), list(islice(workbook_rows(), WORKBOOK_ROWS)))
        megabytes, took, checked = fresh.submit(check_alone, server.url, file).result()
    if checked != WORKBOOK_ROWS:
        raise RuntimeError(f"Only {checked:,} tickers were checked.")
    method = f"Peak resident memory of a new process; {checked:,} workbook rows in {took:.0f} s, without latency."
    return Result("full list: MB", megabytes, at_most=500, method=method)


def check_alone(url: str, file: str) -> tuple[float, float, int]:
    from tickerbook.financials.jobs.processes import run_sweep

    with scratch_run(url) as run:
        took = seconds(lambda: run_sweep(run, plan_check(run, CHECK_LIMITS, file, print)))
        checked = scalar(run.conn, "SELECT count(*) FROM finance.active_tickers")
    unit = 1 << (20 if sys.platform == "darwin" else 10)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit, took, checked


def next_batch() -> Result:
    small, large = (claim_milliseconds(size) for size in (WORKBOOK_ROWS, WORKBOOK_ROWS * 10))
    method = f"Median to claim and settle 100 tickers, halfway through: {large:.1f} ms against {small:.1f} ms."
    return Result("next batch: ten times the list, times the cost", large / small, at_most=3, method=method)


def claim_milliseconds(size: int) -> float:
    with scratch_run() as run:
        sweep = Sweep(sweep_id=queue.new_sweep_id(run.conn), job="check", limits=CHECK_LIMITS)
        verdicts.queue_due(run.conn, sweep, (Candidate(f"T{number}") for number in range(size)))
        run.conn.execute("DELETE FROM finance.queue WHERE place <= %s", [size // 2])
        with queue.claims(run.conn, sweep) as claims:

            def take() -> None:
                claims.settle([candidate.ticker for candidate in claims.next_batch()], [], {})

            return statistics.median(seconds(take) for _ in range(41)) * 1000


def workbook_rows() -> Iterator[list[str]]:
    """The two real extracts, then the same companies again under made-up suffixes."""
    rows: dict[str, list[str]] = {}
    for name, width in (("stock_rows_usa_germany.csv.gz", 5), ("tickers_with_data_2023-07.csv.gz", 1)):
        with gzip.open(SHARED / "recorded/tickers" / name, "rt", encoding="utf-8") as file:
            for row in islice(csv.reader(file), 1, None):
                rows.setdefault(row[0], row[:width])
    for lap in count():
        yield from ([f"{ticker}.X{lap}" if lap else ticker, *rest] for ticker, *rest in rows.values())


def save_workbook(folder: Path, rows: list[list[str]]) -> str:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in (["Ticker", "Name", "Exchange", "Category Name", "Country"], *rows):
        sheet.append(row)
    workbook.save(path := folder / "tickers_list.xlsx")
    return str(path)


def in_threads(work: Callable[[Any], object], items: list[Any], threads: int) -> None:
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, items))


@contextmanager
def plain_stockdex(server: Server) -> Iterator[Any]:
    """stockdex as it comes, but for the address that its session asks."""
    import stockdex

    session = stockdex.Ticker.session
    get = session.get
    with mock.patch.object(session, "get", lambda url, **rest: get(url.replace("https:/", server.url, 1), **rest)):
        yield stockdex.Ticker


@contextmanager
def yahoo(latency: float) -> Iterator[Server]:
    requests, (ours, theirs) = SPAWN.Value("l"), SPAWN.Pipe()
    process = SPAWN.Process(target=serve, args=(latency, requests, theirs), daemon=True)
    process.start()
    try:
        yield Server(ours.recv(), requests)
    finally:
        process.kill()


def serve(latency: float, requests: Any, pipe: Any) -> None:
    """Three tickers in ten, and AAPL, answer with the recording of AAPL."""
    recording = (SHARED / "recorded/yahoo/ts_AAPL_all_annual_and_quarterly_2025-08.json.gz").read_bytes()
    recorded = {
        entry["meta"]["type"][0]: entry for entry in json.loads(gzip.decompress(recording))["timeseries"]["result"]
    }

    @cache
    def body(types: str, is_active: bool) -> bytes:
        empty = {name: {"meta": {"symbol": ["AAPL"], "type": [name]}} for name in types.split(",")}
        entries = [recorded.get(name, entry) if is_active else entry for name, entry in empty.items()]
        return json.dumps({"timeseries": {"result": entries, "error": None}}, separators=(",", ":")).encode()

    def answer(call: Call) -> Reply:
        with requests.get_lock():
            requests.value += 1
        sandbox.calls.clear()
        time.sleep(latency)
        if not call.path.startswith(TIMESERIES):
            return Reply("crumb")
        symbol = symbol_of(call)
        is_active = symbol == "AAPL" or zlib.crc32(symbol.encode()) % 10 < 3
        return Reply(body(call.query["type"], is_active).replace(b'"AAPL"', json.dumps(symbol).encode()))

    with Sandbox() as sandbox:
        sandbox.serve("", answer)
        pipe.send(sandbox.url)
        pipe.recv()
