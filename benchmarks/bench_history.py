"""Loading a year of the archives and two years of fails to deliver, and a night's landing after that."""

import csv
import gzip
import io
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.harness import SHARED, Result, scratch_run, seconds
from tests.universe.history.served import expand_recordings, serve_folder, serve_recorded_fails, serve_recorded_members
from tests.universe.pipelines import TABLES
from tickerbook.core.run import Run, start_run
from tickerbook.sandbox.market import DIRECTORY, SEC_FUNDS, SEC_TICKERS
from tickerbook.sandbox.server import Sandbox
from tickerbook.settings import Settings
from tickerbook.universe.changes import job as changes
from tickerbook.universe.listed.capture import capture_directory
from tickerbook.universe.options import Options
from tickerbook.universe.table_names import LISTED_TABLES

FAILS = "cnsfails20[12][90]*"  # Of 2019 and 2020.
LISTED = [table.partition(".")[2] for table in LISTED_TABLES]


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name, Sandbox() as sandbox:
        serve(sandbox, folder := expand_recordings(SHARED, Path(name)))
        with scratch_run(sandbox.url) as run:
            without = night(run)
        with scratch_run(sandbox.url) as run:
            parsing = min(seconds(lambda: parse_archives(sandbox.url, folder / "github.com")) for _ in range(2))
            yield from load(run, "A year of archives", "coverage", parsing, "git clone, cat-file and csv", at_most=5)
            land(run, "index_coverage", "issuers")
            parsing = min(seconds(lambda: parse_fails(folder / "fails")) for _ in range(2))
            yield from load(run, "Two years of fails", "cusips", parsing, "zipfile and csv", at_most=10)
            loaded = night(run)
    method = f"{loaded:.1f} s against {without:.1f} s; best of three"
    yield Result("A night's landings with all that, over those without", loaded / without, at_most=3, method=method)


def recorded(name: str) -> bytes:
    body = (SHARED / "recorded" / name).read_bytes()
    return gzip.decompress(body) if name.endswith(".gz") else body


def serve(sandbox: Sandbox, folder: Path) -> None:
    serve_folder(sandbox, "github.com/", folder / "github.com")
    serve_recorded_fails(sandbox, folder, FAILS)
    serve_recorded_members(sandbox, recorded)
    sandbox.serve(DIRECTORY, recorded("nasdaq/nasdaqtraded.2026-05-12.txt.gz"))
    for address in (SEC_TICKERS, SEC_FUNDS):
        sandbox.serve(address, recorded(f"sec/{address.rpartition('/')[2]}.gz"))


def land(run: Run, *tables: str) -> None:
    for table in tables:
        TABLES[table].land(run, TABLES[table].fetch(run, Options(is_build=True, lookup_minutes=0)))


def load(run: Run, what: str, table: str, parsing: float, parsed_with: str, at_most: float) -> Iterator[Result]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        loading, megabytes = apart.submit(load_apart, run.url, table).result()
    method = f"{loading:.1f} s to fetch and land, {parsing:.1f} s for {parsed_with}"
    yield Result(f"{what}, over parsing them", loading / parsing, at_most=at_most, method=method)
    yield Result(f"{what}, peak MB", megabytes, at_most=1024)


def load_apart(url: str, table: str) -> tuple[float, float]:
    with start_run("benchmark", Settings(), url) as run:
        took = seconds(lambda: land(run, table))
    return took, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))


def night(run: Run) -> float:
    """The four tasks of `listed_universe_update` that write. As in Airflow, each has a new process with cold caches."""

    def landings() -> float:
        capture_directory(run, options := Options(lookup_minutes=0))
        tasks = [partial(TABLES[table].land, fetched=TABLES[table].fetch(run, options)) for table in LISTED]
        tasks += [changes.land_unreported_changes, changes.open_universe_issues]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as apart:
            return sum(apart.submit(time_task, run.url, task).result() for task in tasks)

    land(run, *LISTED)
    return min(landings() for _ in range(3))


def time_task(url: str, task: Callable[[Run], object]) -> float:
    with start_run("benchmark", Settings(), url) as run:
        return seconds(lambda: task(run))


def parse_archives(url: str, served: Path) -> None:
    for repository in served.glob("*/*"):
        with tempfile.TemporaryDirectory() as clone:
            address = f"{url}/{repository.relative_to(served.parent)}"
            subprocess.run(["git", "clone", "--bare", "--quiet", address, clone], check=True)
            command = ["git", "-C", clone, "cat-file", "--batch", "--batch-all-objects", "--unordered"]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as git:
                while header := git.stdout.readline().split():
                    body = git.stdout.read(int(header[2]) + 1)
                    if header[1] == b"blob":
                        sum(1 for _ in csv.reader(io.StringIO(body.decode())))


def parse_fails(folder: Path) -> None:
    for path in folder.glob(FAILS):
        with zipfile.ZipFile(path) as archive:
            text = archive.read(archive.namelist()[0]).decode("latin-1")
        sum(1 for _ in csv.reader(io.StringIO(text), delimiter="|", quoting=csv.QUOTE_NONE))
