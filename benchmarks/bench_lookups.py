"""How many requests identify 12,600 listings, how few keep them so, and how closely a build holds FMP's pace."""

import os
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import islice, product
from string import ascii_uppercase

from benchmarks.harness import Result, scratch_run
from tests.keyed.fmp import FMP
from tests.keyed.vendors import serve_vendors
from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.server import Call, Reply, Sandbox
from tickerbook.universe.listed.capture import capture_directory
from tickerbook.universe.options import Options
from tickerbook.universe.spec import UNIVERSE
from tickerbook.vendors.fmp import CALLS_A_MINUTE

STOCKS, ETFS, ARRIVALS = 7400, 5200, 4
KEYS = dict.fromkeys(("FMP_API_KEY", "EODHD_API_KEY", "OPENFIGI_API_KEY"), "benchmark-key")
LISTED = ("etf_universe", "equity_universe")
PACED_PLAN, PACED_MINUTES, LATENCY = "premium", 1.4, 0.25
TABLES = {table.short_name: table.load_pipeline() for table in UNIVERSE.tables}


def measure() -> Iterator[Result]:
    yield from _requests()
    yield from _pace()


def _market(stocks: int, etfs: int) -> Market:
    market = Market()
    tickers = map("".join, product(ascii_uppercase, repeat=3))
    market.add(
        *(DirectoryRow(t, f"{t} Industries - Common Stock", cik=n) for n, t in enumerate(islice(tickers, stocks), 10))
    )
    market.add(
        *(DirectoryRow(t, f"{t} Strategy ETF", "P", fund=n) for n, t in enumerate(islice(tickers, etfs), 100_000))
    )
    return market


def _land(run: Run, names: tuple[str, ...], options: Options) -> None:
    for name in names:
        if step := TABLES[name].fetch(run, options):
            TABLES[name].land(run, step)


def _by_host(sandbox: Sandbox) -> str:
    counts = Counter(call.path.partition("/")[0] for call in sandbox.calls)
    return ", ".join(f"{host} {count:,}" for host, count in counts.most_common())


def _requests() -> Iterator[Result]:
    market = _market(STOCKS, ETFS)
    shift = {clock.SHIFT_SETTING: clock.shift_to(datetime.fromisoformat("2026-05-12T18:00"))}
    with Sandbox() as sandbox, scratch_run(sandbox.url, **KEYS, **shift) as run:
        market.serve(sandbox)
        serve_vendors(sandbox, market)
        _land(run, LISTED, Options(is_build=True, lookup_minutes=60))
        yield Result(
            "requests per listing in a build", len(sandbox.calls) / (STOCKS + ETFS), 2.05, method=_by_host(sandbox)
        )
        query = "SELECT count(figi || isin || (attributes ->> 'eodhd_code')) FROM universe.described_eras"
        (identified,) = run.conn.execute(query).fetchall()[0]
        yield Result("share of listings identified", identified / (STOCKS + ETFS), at_least=1, method=f"{identified:,}")

        os.environ[clock.SHIFT_SETTING] = clock.shift_to(datetime.fromisoformat("2026-05-13T18:00"))
        sandbox.calls.clear()
        market.add(
            *(DirectoryRow(f"NEW{letter}", f"New {letter} - Common Stock") for letter in ascii_uppercase[:ARRIVALS])
        )
        capture_directory(run, Options())
        _land(run, LISTED, Options())
        method = f"{ARRIVALS} arrivals, the median day of 2022: {_by_host(sandbox)}"
        yield Result("requests in a quiet day's update", len(sandbox.calls), at_most=48, method=method)


def _pace() -> Iterator[Result]:
    market, allowed = _market(2000, 0), CALLS_A_MINUTE[PACED_PLAN]
    paced = {"TICKERBOOK_PACING": "on", "FMP_PLAN": PACED_PLAN, "TICKERBOOK_DISABLED_SOURCES": "eodhd"}
    with Sandbox() as sandbox, scratch_run(sandbox.url, **KEYS, **paced) as run:
        market.serve(sandbox)
        fmp = serve_vendors(sandbox, market).fmp

        def slowly(call: Call) -> Reply:
            time.sleep(LATENCY)
            return fmp(call)

        sandbox.serve(FMP, slowly)
        TABLES["equity_universe"].fetch(run, Options(is_build=True, lookup_minutes=PACED_MINUTES))
        times = sorted(call.at for call in sandbox.calls_to(FMP))
    span = times[-1] - times[0]
    method = (
        f"{len(times):,} calls in {span:.0f} s at {LATENCY * 1000:.0f} ms each; {PACED_PLAN} allows {allowed} a minute"
    )
    yield Result("FMP's rate over the allowed", (len(times) - 1) / span * 60 / allowed, 1, 0.9, method)
    busiest = max(bisect_left(times, at + 60) - index for index, at in enumerate(times))
    yield Result("FMP's busiest minute over the allowed", busiest / allowed, at_most=1, method=f"{busiest} calls")
