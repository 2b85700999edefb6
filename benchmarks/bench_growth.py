"""How much the warehouse grows in a year."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path

from benchmarks.bench_yahoo import yahoo
from benchmarks.harness import SHARED, Result, scratch_run
from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Window
from tickerbook.financials.jobs.planning import plan_load
from tickerbook.financials.jobs.processes import run_sweep
from tickerbook.financials.rules.figures import Scope
from tickerbook.financials.rules.sweeps import LOAD_LIMITS
from tickerbook.rates.jobs.fetch import fetch_dataset
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.sources.registry import all_datasets
from tickerbook.sandbox.rates import serve_sample
from tickerbook.sandbox.server import Sandbox
from tickerbook.universe.history.importing import import_history
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import scalar

YEAR = 2022


def measure() -> Iterator[Result]:
    yield from universe()
    yield rates()
    yield statements()


def universe() -> Iterator[Result]:
    """The days before the year are imported first, so that only its own changes count."""
    with tempfile.TemporaryDirectory() as folder, scratch_run() as run:
        recorded, archive = Path(folder, "recorded"), Path(folder, "archive")
        subprocess.run([sys.executable, SHARED / "tools/replay_archive.py", recorded], check=True, capture_output=True)
        archive.mkdir()
        sizes = []
        for year in (YEAR - 1, YEAR):
            for day in recorded.glob(f"{year}-*"):
                day.rename(archive / day.name)
            import_history(run, archive)
            sizes.append(megabytes(run, "^universe"))
        listed = scalar(run.conn, "SELECT count(*) FROM universe.eras WHERE is_active")
        method = f"From {sizes[0]:.1f} MB, importing {YEAR}'s real directories and SEC files; {listed:,} listings."
        yield Result("universe tables: MB a year", sizes[1] - sizes[0], method=method)

        # A live fetch compresses less hard than the archive's files were.
        newest = scalar(run.conn, "SELECT max(pull_id) FROM ops.pulls WHERE is_kept_forever")
        before = megabytes(run, "^ops")
        for number in range(20):
            pulls.archive(run.conn, "benchmark", "", b"%s%d" % (pulls.load(run.conn, newest).body, number))
        each = (megabytes(run, "^ops") - before) / 20
        yield Result("directories: MB a year", each * 2 * 261, method=f"{each:.3f} MB each, two every weekday.")


def rates() -> Result:
    with Sandbox() as sandbox, scratch_run(sandbox.url) as run:
        serve_sample(sandbox)
        os.environ[clock.SHIFT_SETTING] = clock.shift_to(datetime(YEAR + 1, 1, 5, tzinfo=clock.NEW_YORK))
        before = megabytes(run, "^(rates|ops)")
        for dataset in all_datasets():
            if step := fetch_dataset(run, dataset, Window(date(YEAR, 1, 1), date(YEAR, 12, 31))):
                land_dataset(run, dataset, step)
        values = scalar(run.conn, "SELECT count(*) FROM rates.points")
        method = f"{values:,} values of the sandbox's {YEAR}, with their answers, fetched as one window."
        return Result("rates: MB a year", megabytes(run, "^(rates|ops)") - before, method=method)


def statements() -> Result:
    """A year brings each company one annual and four quarterly reports."""
    with yahoo(0) as server, scratch_run(server.url) as run:
        before = megabytes(run, "^finance")
        run_sweep(run, plan_load(run, LOAD_LIMITS, Scope(), [f"T{number}" for number in range(1000)]))
        each = (megabytes(run, "^finance") - before) / scalar(run.conn, "SELECT count(*) FROM finance.figures")
        figures = scalar(
            run.conn,
            """SELECT count(*) / count(DISTINCT fetch_id) FROM finance.figures
               WHERE report_date > (SELECT max(report_date) - 360 FROM finance.figures)""",
        )
    method = f"{figures} figures in the last year of AAPL's recording, at {each * 1e6:.0f} bytes each."
    return Result("statements: MB a year for 1,000 companies", each * figures * 1000, method=method)


def megabytes(run: Run, schemas: str) -> float:
    """With indexes, and with the dead rows that a plain vacuum leaves room for."""
    run.conn.execute("VACUUM")
    query = """SELECT sum(pg_total_relation_size(oid))::float8 / 1e6 FROM pg_class
               WHERE relkind = 'r' AND relnamespace::regnamespace::text ~ %s"""
    return float(scalar(run.conn, query, [schemas]))
