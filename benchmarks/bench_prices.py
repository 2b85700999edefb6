"""A backfill beside yfinance, a quiet evening, ten million bars, and the import of a folder."""

import json
import lzma
import multiprocessing
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import date, datetime
from itertools import islice, product
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple
from unittest import mock

import numpy as np
import orjson

from benchmarks.harness import SHARED, Result, scratch_run, seconds
from tests.universe.pipelines import TABLES
from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.prices.jobs.charts import load_due_charts
from tickerbook.prices.jobs.closes import fetch_closes, land_closes
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.prices import CHART, QUOTE, Traded, chart, serve_prices
from tickerbook.sandbox.server import Reply, Sandbox
from tickerbook.sandbox.story import trading_days
from tickerbook.universe.options import Options
from tickerbook.warehouse.connection import scalar

SPAWN = multiprocessing.get_context("spawn")
LATENCY, BACKFILLED, LISTED, WITH_HISTORY, KINDS_OF_HISTORY = 0.05, 200, 12_000, 3_000, 7
FILES_IN_A_FOLDER = 600
# A child's peak starts at its parent's size, so a small process stands between this one and the command.
PEAK_OF_A_COMMAND = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // (1024 if sys.platform == "darwin" else 1))"""
RECORDED = ("AAPL_1980_2023-09", "O_1994_2025-03", "TSLA_2010_2021-06", "ABEO_5y_2024-07", "ACHR_5y_2024-07")
DAYS = trading_days(date(2012, 9, 4), date(2025, 12, 31))  # So that the securities with history have ten million bars.
EVENING = datetime(2025, 12, 31, 18, 30, tzinfo=clock.NEW_YORK)


def measure() -> Iterator[Result]:
    import tickerbook.vendors.yahoo  # noqa: F401  Neither side's time includes its imports.

    yield from backfill()
    yield from quiet_evening()
    yield from ten_million()
    yield from folder()


def tickers(count: int) -> list[str]:
    return ["".join(letters) + "X" for letters in islice(product(ascii_uppercase, repeat=3), count)]


@contextmanager
def listing(count: int, kind: str, latency: float = 0) -> Iterator[Run]:
    """A warehouse with so many stocks, and a Yahoo for them in a process of its own."""
    ours, theirs = SPAWN.Pipe()
    shift = {clock.SHIFT_SETTING: clock.shift_to(EVENING), "TICKERBOOK_DISABLED_SOURCES": "openfigi,nasdaq_screener"}
    server = SPAWN.Process(target=serve, args=(count, kind, latency, shift, theirs), daemon=True)
    server.start()
    try:
        with scratch_run(ours.recv(), **shift) as run:
            land_directory(run)
            yield run
    finally:
        server.kill()


def land_directory(run: Run) -> None:
    table = TABLES["equity_universe"]
    table.land(run, table.fetch(run, Options(is_build=True, lookup_minutes=0)))


def market_of(count: int) -> Market:
    market = Market()
    market.add(
        *(DirectoryRow(each, f"{each.title()} Inc. - Common Stock", cik=n) for n, each in enumerate(tickers(count), 1))
    )
    return market


def serve(count: int, kind: str, latency: float, environment: dict[str, str], pipe) -> None:
    with mock.patch.dict("os.environ", environment), Sandbox() as sandbox:
        bodies = recorded_charts() if kind == "recorded" else list(map(generated_chart, range(KINDS_OF_HISTORY)))
        place = {ticker: number for number, ticker in enumerate(tickers(count))}

        def answer(call) -> Reply:
            time.sleep(latency)
            symbol = call.path.removeprefix(CHART)
            body, last_days = bodies[place[symbol] % len(bodies)]
            # yfinance first asks for one day, to learn the time zone.
            return Reply((last_days if call.query.get("range") == "1d" else body).replace(b"$SYMBOL", symbol.encode()))

        market_of(count).serve(sandbox)
        sandbox.serve(CHART, answer)
        sandbox.serve("query1.finance.yahoo.com/v1/test/getcrumb", "crumb")
        pipe.send(sandbox.url)
        pipe.recv()


def recorded_charts() -> list[tuple[bytes, bytes]]:
    charts = []
    for name in RECORDED:
        answer = json.loads(lzma.decompress((SHARED / f"recorded/prices/chart_{name}.json.xz").read_bytes()))
        (result,) = answer["chart"]["result"]
        result["meta"]["symbol"] = "$SYMBOL"
        charts.append((orjson.dumps(answer), orjson.dumps({"chart": {"result": [{"meta": result["meta"]}]}})))
    return charts


def generated_chart(seed: int) -> tuple[bytes, bytes]:
    """A random walk with quarterly dividends and one split."""
    split_on = next(day for day in DAYS if day >= date(2016 + seed, 6, 15))
    walk = 50 * np.exp(np.cumsum(np.random.default_rng(seed).normal(0, 0.01, len(DAYS))))
    closes = {
        day: round(close / (2 if day >= split_on else 1), 2) for day, close in zip(DAYS, walk.tolist(), strict=True)
    }
    return orjson.dumps(chart("$SYMBOL", Traded(closes, {split_on: 2}, dict.fromkeys(DAYS[30 + seed :: 63], 0.2)))), b""


def backfill() -> Iterator[Result]:
    with listing(BACKFILLED, "recorded", LATENCY) as run:
        ours = seconds(lambda: load_due_charts(run, 3600))
        bars = scalar(run.conn, "SELECT count(*) FROM prices.daily")
        with ProcessPoolExecutor(1, SPAWN) as apart:
            theirs, their_bars = apart.submit(with_yfinance, run.settings.sources_url).result()
    assert abs(their_bars / bars - 1) < 0.001, (bars, their_bars)
    method = f"{ours:.1f} s against {theirs:.1f} s for {bars:,} bars of {BACKFILLED} tickers, with 8 threads each"
    yield Result("A backfill's speed, over yfinance only downloading", theirs / ours, at_least=1, method=method)


def with_yfinance(url: str) -> tuple[float, int]:
    import yfinance
    from curl_cffi.requests import Session

    warnings.simplefilter("ignore")  # It uses what pandas has deprecated.

    class Redirected(Session):
        def request(self, method, address=None, **given):
            address = address or given.pop("url")
            return super().request(method, f"{url}/{address.partition('://')[2]}", **given)

    with tempfile.TemporaryDirectory() as cache:
        yfinance.set_tz_cache_location(cache)
        started = time.perf_counter()
        frame = yfinance.download(
            tickers(BACKFILLED),
            period="max",
            actions=True,
            auto_adjust=False,
            threads=8,
            progress=False,
            session=Redirected(),
        )
        return time.perf_counter() - started, int(frame["Close"].count().sum())


def quiet_evening() -> Iterator[Result]:
    traded = Traded({day: 50 + number / 100 for number, day in enumerate(DAYS[-3:])})
    shift = {
        clock.SHIFT_SETTING: clock.shift_to(EVENING.replace(day=30)),
        "TICKERBOOK_DISABLED_SOURCES": "openfigi,nasdaq_screener",
    }
    with Sandbox() as sandbox, scratch_run(sandbox.url, **shift) as run:
        market_of(LISTED).serve(sandbox)
        serve_prices(sandbox, lambda _: traded)
        land_directory(run)
        land_closes(run, fetch_closes(run))
        sandbox.calls.clear()
        with mock.patch.dict("os.environ", {clock.SHIFT_SETTING: clock.shift_to(EVENING)}):
            fetched = fetch_closes(run)
            took = seconds(lambda: land_closes(run, fetched))
        closes = scalar(run.conn, "SELECT count(total_return) FROM prices.returns WHERE day = %s", [DAYS[-1]])
        assert closes == LISTED and sandbox.calls == sandbox.calls_to(QUOTE)
        method = f"Their landing takes {took:.1f} s. The night's share of the charts follows"
        yield Result(
            f"Requests for the closes of {LISTED:,} securities", len(sandbox.calls), at_most=300, method=method
        )


def ten_million() -> Iterator[Result]:
    with listing(WITH_HISTORY // 10, "generated") as run:
        tenth = seconds(lambda: load_due_charts(run, 3600))
    with listing(WITH_HISTORY, "generated") as run:
        whole = seconds(lambda: load_due_charts(run, 3600))
        bars = scalar(run.conn, "SELECT count(*) FROM prices.bars")
        method = f"{whole:.0f} s for {bars:,} bars against {tenth:.1f} s, from the request to the table"
        yield Result("Ten times the bars, over the load", whole / tenth, at_most=12, method=method)
        query = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r'
                   AND relnamespace = 'prices'::regnamespace"""
        archive = scalar(run.conn, "SELECT pg_total_relation_size('ops.bodies')") / bars
        method = f"The whole schema with its indexes. The archived answers add {archive:.0f}"
        yield Result("Bytes a bar", float(scalar(run.conn, query)) / bars, at_most=120, method=method)
        year = (
            "SELECT security_id, day, total_return FROM prices.returns WHERE day BETWEEN '2024-01-01' AND '2024-12-31'"
        )
        run.conn.execute(f"CREATE TABLE bare AS {year}")
        run.conn.execute("VACUUM ANALYZE")
        bare, ours = (best_of_three(run, query) for query in ("TABLE bare", year))
        method = f"{ours:.2f} s against {bare:.2f} s for a table of only those rows, into Python; best of three"
        yield Result(
            f"A year of total returns for {WITH_HISTORY:,} securities, over a bare table",
            ours / bare,
            at_most=3,
            method=method,
        )


def folder() -> Iterator[Result]:
    small, large = (import_of(count) for count in (FILES_IN_A_FOLDER // 10, FILES_IN_A_FOLDER))
    method = (
        f"{large.megabytes:.0f} MB for {FILES_IN_A_FOLDER} files against {small.megabytes:.0f} MB, at the command's "
        f"peak. The {FILES_IN_A_FOLDER * len(DAYS):,} bars take {large.seconds:.0f} s"
    )
    ratio = large.megabytes / small.megabytes
    yield Result("Ten times the files, over an import's memory", ratio, at_most=1.2, method=method)


class Cost(NamedTuple):
    megabytes: float
    seconds: float


def import_of(count: int) -> Cost:
    """A folder with a file for each ticker, through the real command."""
    walk = 50 * np.exp(np.cumsum(np.random.default_rng(0).normal(0, 0.01, len(DAYS))))
    rows = (
        f"{day},{c * 0.995:.2f},{c * 1.01:.2f},{c * 0.99:.2f},{c:.2f},1234567"
        for day, c in zip(DAYS, walk, strict=True)
    )
    text = "\n".join(["Date,Open,High,Low,Close,Volume", *rows])
    with listing(count, "generated") as run, tempfile.TemporaryDirectory() as files:
        for ticker in tickers(count):
            Path(files, f"{ticker}.csv").write_text(text)
        options = ["--adjusted", "no", "--tickers-on", str(DAYS[-1])]
        started = time.perf_counter()
        command = [sys.executable, "-m", "tickerbook", "import-prices", files, *options]
        peak = subprocess.run(
            [sys.executable, "-c", PEAK_OF_A_COMMAND, *command], capture_output=True, check=True
        ).stdout
        took = time.perf_counter() - started
        assert scalar(run.conn, "SELECT count(*) FROM prices.bars") == count * len(DAYS)
    return Cost(int(peak) / 1024, took)


def best_of_three(run: Run, query: str) -> float:
    return min(seconds(lambda: run.conn.execute(query, prepare=False).fetchall()) for _ in range(3))
