"""Loading the SEC's zip of submissions: a million members, of which we need those of 13,000 filers.

No part of the real zip is recorded. Its filers here are copies of the recorded answers, and the others are tiny.
"""

import gzip
import json
import lzma
import multiprocessing
import tempfile
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from pathlib import Path

import orjson

from benchmarks.bench_filings import cpu_seconds, server_cpu_seconds
from benchmarks.harness import SHARED, Result, peak_mb, scratch_run
from tickerbook.core.run import start_run
from tickerbook.sandbox.server import Sandbox
from tickerbook.sandbox.submissions import SUBMISSIONS_ZIP
from tickerbook.settings import Settings
from tickerbook.universe.issuers.job import fetch_issuers, land_issuers
from tickerbook.universe.options import Options
from tickerbook.warehouse.connection import scalar

NEEDED, MEMBERS = 13_000, 990_000
FOLDERS = ("submissions", "delistings/submissions", "sec-filings/submissions")


def measure() -> Iterator[Result]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox() as sandbox,
        scratch_run(sandbox.url) as run,
        ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1) as apart,
    ):
        parsing = apart.submit(write_zip_and_parse, path := Path(folder, "submissions.zip")).result()
        sandbox.serve(SUBMISSIONS_ZIP, path.read_bytes())
        run.conn.execute(
            """INSERT INTO universe.sightings SELECT 'sec_tickers', 'T' || cik, '2024-01-02',
               jsonb_build_array(jsonb_build_array(lpad(cik::text, 10, '0'), '')) FROM generate_series(1, %s) cik""",
            [NEEDED],
        )
        server = server_cpu_seconds(run)
        own, megabytes = apart.submit(load_apart, run.url, str(run.settings.home), sandbox.url).result()
        time.sleep(1)  # Until the server has reaped the load's connection, and counts its time.
        server = server_cpu_seconds(run) - server
        loaded = scalar(run.conn, "SELECT count(*) FROM universe.filing_coverage WHERE first_day IS NULL")
        yield Result("Filers loaded whole", loaded, at_least=NEEDED, method=f"In {len(sandbox.calls)} request")
        method = f"{own:.1f} s in Python and {server:.1f} s in PostgreSQL, {parsing:.1f} s for zipfile and orjson"
        yield Result("CPU to load them, over parsing their members", (own + server) / parsing, at_most=3, method=method)
        yield Result("Peak MB", megabytes, at_most=500)
        filings = scalar(run.conn, "SELECT count(*) FROM universe.issuer_filing_rows")
        size = scalar(run.conn, "SELECT pg_database_size(current_database())")
        yield Result("The warehouse, in MB", size / 2**20, method=f"With {filings:,} filings")


def recorded_answers() -> Iterator[tuple[dict, list[dict]]]:
    """Each filer's answer and the pages that are recorded. It names no other page."""
    for folder in FOLDERS:
        files = {path.name.partition(".json")[0]: path for path in (SHARED / "recorded" / folder).glob("CIK*")}
        read = {name: json.load((lzma if path.suffix == ".xz" else gzip).open(path)) for name, path in files.items()}
        for name in sorted(name for name in read if "-" not in name):
            named = read[name]["filings"]["files"]
            named[:] = [page for page in named if page["name"].removesuffix(".json") in read]
            # JPMorgan's year of 20,000 prospectuses is one filer's in thousands, and would flatter the ratio.
            if len(read[name]["filings"]["recent"]["form"]) < 10_000:
                yield read[name], [read[page["name"].removesuffix(".json")] for page in named]


def write_zip_and_parse(path: Path) -> float:
    """Return the CPU seconds that parsing the needed members takes, once the zip is open."""
    recorded = [(answer, [orjson.dumps(page) for page in pages]) for answer, pages in recorded_answers()]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for cik, (answer, pages) in zip(range(1, NEEDED + 1), cycle(recorded)):
            answer["cik"] = str(cik)
            for number, (named, page) in enumerate(zip(answer["filings"]["files"], pages, strict=True), 1):
                named["name"] = f"CIK{cik:010d}-submissions-{number:03d}.json"
                archive.writestr(named["name"], page)
            archive.writestr(f"CIK{cik:010d}.json", orjson.dumps(answer))
        needed = archive.infolist()[:]
        for cik in range(NEEDED + 1, NEEDED + 1 + MEMBERS - len(needed)):
            archive.writestr(f"CIK{cik:010d}.json", b"{}", zipfile.ZIP_STORED)
    with zipfile.ZipFile(path) as archive:

        def parse() -> None:
            for member in needed:
                orjson.loads(archive.read(member.filename))

        return cpu_seconds(parse)


def load_apart(url: str, home: str, sources_url: str) -> tuple[float, float]:
    settings = Settings(home=Path(home), sources_url=sources_url, pacing="off", contact="Benchmarks bench@example.com")
    with start_run("benchmark", settings, url) as run:
        own = cpu_seconds(lambda: land_issuers(run, fetch_issuers(run, Options())))
    return own, peak_mb()
