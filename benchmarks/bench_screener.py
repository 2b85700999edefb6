"""The screener's archive at its real size, beside only reading it, and a night's step after one year and after five."""

import multiprocessing
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import date, datetime, time
from pathlib import Path
from unittest import mock

import orjson
import psutil

from benchmarks.harness import SHARED, Result, scratch_run
from tickerbook import clock
from tickerbook.core.run import Run, start_run
from tickerbook.prices.jobs.screener import build_screener, update_screener
from tickerbook.prices.rules.screener_rows import EXCHANGES
from tickerbook.prices.sources.screener import path_of
from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.sandbox.screener import ARCHIVE, serve_archive
from tickerbook.sandbox.server import Sandbox
from tickerbook.sandbox.story import trading_days
from tickerbook.settings import Settings
from tickerbook.universe.history.importing import import_history
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.vendors.github import cloned
from tickerbook.warehouse.connection import scalar

SPAWN = multiprocessing.get_context("spawn")
FIRST_DAY, YEARS = date(2021, 2, 1), 5  # 2022's files, five times over, have the real archive's 10.5 million rows.


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder, Sandbox() as sandbox:
        subprocess.run([sys.executable, SHARED / "tools/screener_expand.py", folder], check=True, capture_output=True)
        repository = Path(folder, ARCHIVE)
        commits = repeat_the_year(repository)
        days = trading_days(FIRST_DAY, date(2030, 1, 1))[: len(commits)]
        serve_archive(sandbox, repository)
        with warehouse(sandbox, repository, commits, days) as run:
            build, peak_mb = apart(run, build_screener, days[-2])
            night_of_five, _ = apart(run, update_screener, days[-1])
            bars = scalar(run.conn, "SELECT count(*) FROM prices.daily")
        reading, rows = read_only(repository, commits[:-1])
        a_year = days[: len(days) // YEARS]
        with warehouse(sandbox, repository, commits, a_year) as run:
            apart(run, build_screener, a_year[-2])
            night_of_one, _ = apart(run, update_screener, a_year[-1])
    method = f"{build:.0f} s, git's and PostgreSQL's included, against {reading:.0f} s for {rows:,} rows"
    yield Result(
        "The screener's load, over reading it with git and orjson", build / reading, at_most=2.5, method=method
    )
    yield Result("Its peak memory, in MB", peak_mb, at_most=1024, method=f"It lands {bars:,} bars")
    method = f"{night_of_five:.1f} s of CPU against {night_of_one:.1f} s"
    yield Result("A night's step after five years, over one", night_of_five / night_of_one, at_most=1.3, method=method)


def git(repository: Path, *arguments: str, given: bytes = b"") -> bytes:
    return subprocess.run(["git", "-C", repository, *arguments], input=given, check=True, capture_output=True).stdout


def repeat_the_year(repository: Path) -> list[list[str]]:
    """Make the branch 2022's commits again and again, each on the next trading day. Return each one's three blobs."""
    names = git(repository, "log", "--reverse", "--format=%H", "--since=2022-01-02", "main").decode().split()
    paths = [path_of(exchange) for exchange in range(len(EXCHANGES))]
    year = [git(repository, "rev-parse", *(f"{name}:{path}" for path in paths)).decode().split() for name in names]
    script = "reset refs/heads/main\n"
    for day, blobs in zip(trading_days(FIRST_DAY, date(2030, 1, 1)), year * YEARS, strict=False):
        made_at = datetime.combine(day, time(20), clock.NEW_YORK).timestamp()
        script += f"commit refs/heads/main\ncommitter Archive <archive@example.com> {made_at:.0f} +0000\ndata 0\n"
        script += "".join(f"M 100644 {blob} {path}\n" for blob, path in zip(blobs, paths, strict=True))
    git(repository, "fast-import", "--quiet", "--force", given=script.encode())
    git(repository, "update-server-info")
    return year * YEARS


@contextmanager
def warehouse(sandbox: Sandbox, repository: Path, commits: list[list[str]], days: list[date]) -> Iterator[Run]:
    """One in which each of the year's symbols is listed throughout, and the archive is already cloned."""
    blobs = [blob for own in commits[: len(commits) // YEARS : 10] for blob in own]
    symbols = {row["symbol"] for blob in blobs for row in orjson.loads(git(repository, "cat-file", "blob", blob))}
    tickers = sorted({to_directory(symbol, "nasdaq_screener") for symbol in symbols})
    market = Market()
    market.add(*(DirectoryRow(each, f"{re.sub('[^A-Z]', 'x', each)} Inc. - Common Stock") for each in tickers))
    disabled = {"TICKERBOOK_DISABLED_SOURCES": "nasdaq_closes"}
    with tempfile.TemporaryDirectory() as directories, scratch_run(sandbox.url, **disabled) as run:
        for day in (days[0], days[-1]):
            market.archive(Path(directories), day)
        import_history(run, Path(directories))
        with cloned(run, run.settings.screener_archive):
            pass
        yield run


def apart(run: Run, job: Callable[[Run], None], last_day: date) -> tuple[float, float]:
    """Run a job in a process of its own, late on a day. Return its CPU with the server's, and its peak memory in MB."""
    shift = clock.shift_to(datetime.combine(last_day, time(23), clock.NEW_YORK))
    server = psutil.Process(scalar(run.conn, "SELECT pg_backend_pid()")).parent()
    with mock.patch.dict("os.environ", {clock.SHIFT_SETTING: shift}), ProcessPoolExecutor(1, SPAWN) as pool:
        before = server_cpu(server)
        own, peak_mb = pool.submit(timed, job, run.url).result()
    return own + server_cpu(server) - before, peak_mb


def server_cpu(server: psutil.Process) -> float:
    """That of its processes which have ended is counted among its children's."""
    return sum(sum(process.cpu_times()[:4]) for process in [server, *server.children()])


def own_cpu() -> float:
    return sum(psutil.Process().cpu_times()[:4])


def timed(job: Callable[[Run], None], url: str) -> tuple[float, float]:
    before = own_cpu()
    with start_run("benchmark", Settings(), url) as run:
        job(run)
    return own_cpu() - before, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def read_only(repository: Path, commits: list[list[str]]) -> tuple[float, int]:
    before, rows = own_cpu(), 0
    command = ["git", "-C", repository, "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        for blob in (blob for blobs in commits for blob in blobs):
            reader.stdin.write(f"{blob}\n".encode())
            reader.stdin.flush()
            size = int(reader.stdout.readline().split()[2])
            rows += len(orjson.loads(reader.stdout.read(size + 1)))
    return own_cpu() - before, rows
