"""Loading the SEC's zip of company facts, and reading one item for all filers."""

import importlib.util
import io
import multiprocessing
import resource
import sys
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import orjson
import psutil

from benchmarks.harness import SHARED, Result, scratch_run, seconds
from tests.filings.recordings import as_filer, recorded_filers
from tickerbook.core.run import Run, start_run
from tickerbook.filings.jobs.build import build_all
from tickerbook.sandbox.filings import ZIP, zipped
from tickerbook.sandbox.server import Sandbox
from tickerbook.settings import Settings
from tickerbook.warehouse.connection import connect, scalar

COPIES, GENERATED = 10, 10_000


def measure() -> Iterator[Result]:
    filers = recorded_filers(SHARED)
    many = {
        cik + n * 10**7: as_filer(body, cik, cik + n * 10**7) for cik, body in filers.items() for n in range(COPIES)
    }
    packed = zipped(many)
    with Sandbox() as sandbox:
        sandbox.serve(ZIP, packed)
        with (
            scratch_run(sandbox.url) as run,
            ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as apart,
        ):
            parsing = min(cpu_seconds(lambda: parse(packed)) for _ in range(2))
            server = server_cpu_seconds(run)
            wall, own, megabytes = apart.submit(load_apart, run.url).result()
            time.sleep(1)  # Until the server has reaped the load's connections, and counts their time.
            server = server_cpu_seconds(run) - server
            method = f"{own:.1f} s in Python and {server:.1f} s in PostgreSQL, {parsing:.1f} s for zipfile and orjson"
            yield Result(
                f"CPU to load {len(many)} filers, over parsing", (own + server) / parsing, at_most=4, method=method
            )
            yield Result("The largest process, peak MB", megabytes, at_most=500)
            yield from against_edgartools(filers, wall / COPIES, (own + server) / COPIES)
            yield from sizes(run)
            yield from one_item(run)


def cpu_seconds(work) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def parse(packed: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        for name in archive.namelist():
            orjson.loads(archive.read(name))


def server_cpu_seconds(run: Run) -> float:
    server = psutil.Process(run.conn.info.backend_pid).parent()
    return sum(sum(each.cpu_times()[:4]) for each in (server, *server.children()))


def load_apart(url: str) -> tuple[float, float, float]:
    def usage():
        return [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]

    before = sum(each.ru_utime + each.ru_stime for each in usage())
    with start_run("benchmark", Settings(), url) as run:
        wall = seconds(lambda: build_all(run))
    peak = max(each.ru_maxrss for each in usage()) / (1 << (20 if sys.platform == "darwin" else 10))
    return wall, sum(each.ru_utime + each.ru_stime for each in usage()) - before, peak


def against_edgartools(filers: dict[int, bytes], wall: float, cpu: float) -> Iterator[Result]:
    if importlib.util.find_spec("edgar") is None:
        print("      edgartools is not installed, so the load is not compared with it.")
        return
    from edgar.entity.parser import EntityFactsParser

    def standardise() -> None:
        for body in filers.values():
            facts = EntityFactsParser.parse_company_facts(orjson.loads(body))
            for statement in (facts.income_statement, facts.balance_sheet, facts.cash_flow_statement):
                statement(periods=20, annual=True)
                statement(periods=80, annual=False)

    theirs = cpu_seconds(standardise)
    method = (
        f"For the {len(filers)} filers, {theirs:.1f} s of CPU against our {cpu:.1f} s, in {wall:.1f} s by the clock"
    )
    yield Result("The load's speed, over edgartools standardising", theirs / cpu, at_least=5, method=method)


def sizes(run: Run) -> Iterator[Result]:
    versions = scalar(run.conn, "SELECT count(*) FROM filings.figures")
    query = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
               WHERE relkind = 'r' AND relnamespace = 'filings'::regnamespace"""
    archive = scalar(run.conn, "SELECT pg_total_relation_size('ops.bodies')") / versions
    method = f"The whole schema with its indexes, over {versions:,} versions. The archived answers add {archive:.0f}"
    yield Result("Bytes a version", float(scalar(run.conn, query)) / versions, at_most=110, method=method)


def one_item(run: Run) -> Iterator[Result]:
    """Copies of the loaded filers, each with its last three years, make up the number."""
    run.conn.execute(
        """CREATE TEMPORARY TABLE copies AS
           SELECT cik AS was, lpad((9e9 + row_number() OVER ())::text, 10, '0') AS cik, last_filed_on
           FROM filings.filers, generate_series(1, %(all)s / (SELECT count(*) FROM filings.filers) + 1)
           LIMIT %(all)s - (SELECT count(*) FROM filings.filers)""".replace("%(all)s", str(GENERATED))
    )
    run.conn.execute(
        """INSERT INTO filings.figures
           SELECT accession, value, period_end, filed_on, replaced_on, days, item_id, concept_id, version, revision,
                  is_annual, is_recast, method, currency, c.cik
           FROM copies c, LATERAL (SELECT * FROM filings.figures WHERE cik = was AND period_end > last_filed_on - 1100
                                   OFFSET 0) own;
           INSERT INTO filings.splits
           SELECT c.cik, filed_on, known_on, ratio FROM copies c JOIN filings.splits s ON s.cik = was"""
    )
    run.conn.execute("VACUUM ANALYZE")
    with connect(run.url) as conn:
        for item in ("revenue", "eps_diluted"):
            item_id = scalar(conn, "SELECT item_id FROM filings.item_rows WHERE item = %s", [item])
            scan = best_of_three(conn, f"SELECT * FROM filings.figures WHERE item_id = {item_id}")
            read = best_of_three(conn, f"SELECT * FROM filings.statements_on('2026-01-15') WHERE item = '{item}'")
            method = f"{read:.2f} s against {scan:.2f} s to send every column; best of three"
            yield Result(f"{item} of {GENERATED:,} filers on a day, over a scan", read / scan, at_most=5, method=method)


def best_of_three(conn, query: str) -> float:
    return min(seconds(lambda: conn.execute(query, prepare=False)) for _ in range(3))
