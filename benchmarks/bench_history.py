"""Loading a year of the archives and two years of fails to deliver, and a night's landing after that."""

import csv
import gzip
import io
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks.harness import SHARED, Result, scratch_run, seconds
from tests.universe.history.served import expand_recordings, serve_folder, serve_recorded_fails, serve_recorded_members
from tests.universe.nights import decided_rows
from tests.universe.pipelines import TABLES
from tickerbook import clock
from tickerbook.core.landing import landing
from tickerbook.core.run import Run, start_run
from tickerbook.sandbox.market import DIRECTORY, SEC_FUNDS, SEC_TICKERS
from tickerbook.sandbox.server import Sandbox
from tickerbook.settings import Settings
from tickerbook.universe.changes import job as changes
from tickerbook.universe.history.importing import import_history
from tickerbook.universe.listed.capture import capture_directory
from tickerbook.universe.listed.tables import decide_again
from tickerbook.universe.options import Options
from tickerbook.universe.table_names import LISTED_LOCK, LISTED_TABLES

FAILS = "cnsfails20[12][90]*"  # Of 2019 and 2020.
EVE, NIGHTS = "2022-06-07", ("2022-06-08", "2022-06-09", "2022-06-10")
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
    yield Result("A night's landings with all that, over those without", loaded / without, at_most=1.5, method=method)
    yield from nights_of_2022()


def nights_of_2022() -> Iterator[Result]:
    """Nights with real news, which the repeated directory above lacks. In the second, FB becomes META."""
    with tempfile.TemporaryDirectory() as name, Sandbox() as sandbox:
        serve(sandbox, expand_recordings(SHARED, Path(name)))
        archive, to_come = Path(name, "2022"), Path(name, "to come")
        subprocess.run([sys.executable, SHARED / "tools/replay_archive.py", archive], check=True, capture_output=True)
        to_come.mkdir()
        for folder in [folder for folder in archive.iterdir() if folder.name >= EVE]:
            folder.rename(to_come / folder.name)
        with scratch_run(sandbox.url) as run:
            with evening_of(sandbox, to_come / EVE):
                land(run, *LISTED)
            without = sum(recorded_night(run, sandbox, to_come / day) for day in NIGHTS)
        with scratch_run(sandbox.url) as run:
            with evening_of(sandbox, to_come / EVE):
                import_history(run, archive)
                land(run, "index_coverage", "issuers", "cusips", *LISTED)
            loaded = sum(recorded_night(run, sandbox, to_come / day) for day in NIGHTS)
            by_news = decided_rows(run.conn)
            with evening_of(sandbox, to_come / NIGHTS[-1]), landing(run, LISTED_LOCK):
                deciding = seconds(lambda: decide_again(run.conn))
            whole = decided_rows(run.conn)
    method = f"{loaded:.1f} s against {without:.1f} s for {len(NIGHTS)} nights"
    yield Result("Nights of June 2022 with history, over those without", loaded / without, at_most=1.5, method=method)
    differing = (by_news - whole).total() + (whole - by_news).total()
    method = f"Of {whole.total():,}. It takes {deciding:.1f} s"
    yield Result("Rows that a whole decision then changes", differing, at_most=0, method=method)


@contextmanager
def evening_of(sandbox: Sandbox, folder: Path) -> Iterator[None]:
    """Set the clock to a recorded day's evening, and serve that day's files."""
    for address in (DIRECTORY, SEC_TICKERS, SEC_FUNDS):
        if (file := folder / f"{address.rpartition('/')[2]}.gz").exists():
            sandbox.serve(address, gzip.decompress(file.read_bytes()))
    evening = datetime.fromisoformat(f"{folder.name}T18:00")
    with mock.patch.dict(os.environ, {clock.SHIFT_SETTING: clock.shift_to(evening)}):
        yield


def recorded_night(run: Run, sandbox: Sandbox, folder: Path) -> float:
    with evening_of(sandbox, folder):
        return landings(run)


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
    land(run, *LISTED)
    return min(landings(run) for _ in range(3))


def landings(run: Run) -> float:
    """The four tasks of `listed_universe_update` that write. As in Airflow, each has a new process with cold caches."""
    capture_directory(run, options := Options(lookup_minutes=0))
    tasks = [partial(TABLES[table].land, fetched=TABLES[table].fetch(run, options)) for table in LISTED]
    tasks += [changes.land_unreported_changes, changes.open_universe_issues]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as apart:
        return sum(apart.submit(time_task, run.url, task).result() for task in tasks)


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
