"""Landing the zip, which has a file for each filer, in batches and in as many processes as there are cores."""

import logging
import os
import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby

from tickerbook import disk
from tickerbook.core.helper_processes import helper_process
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.filings.jobs.filer import LOCK, ReadAnswer, land_filer, on_its_own, read_plausible
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.filings.sources.facts_zip import FactsZip, FilerFile, zip_download
from tickerbook.filings.spec import STATEMENTS
from tickerbook.filings.tables import awaited, filers
from tickerbook.filings.tables.vocabulary import Vocabulary, load_vocabulary
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import lock

BATCH = 50  # Filers in one transaction.
# Each process has its own shards of the filers, and a lock on the one that it is writing.
SHARDS = 48
MOST_PROCESSES = 16  # Each holds a connection.
BYTES_FOR_A_PROCESS = 100 << 20  # A process reads a smaller zip in less time than a helper takes to start.
LOG_SECONDS = 20

log = logging.getLogger(__name__)


def shard_of(cik: str) -> int:
    return int(cik) % SHARDS


@contextmanager
def shard_landing(run: Run, shard: int) -> Iterator[Landing]:
    """A landing of one shard's filers. Those of different shards run side by side, but none beside an update's."""
    disk.require_room(run.settings.home)
    with landing(run, f"{LOCK}.{shard}") as work:
        lock(run.conn, LOCK, shared=True)
        yield work


def _files_due(run: Run, archive: FactsZip) -> list[FilerFile]:
    """The files that differ from what has landed. The zip's directory has their checksums, so none is unpacked."""
    landed = filers.checksums(run.conn)
    return [file for file in archive.files if landed.get(file.cik) != file.checksum]


def land_all_files(run: Run, archive: FactsZip) -> dict[str, str]:
    """Land every changed filer, and return by CIK why any could not land.

    Helpers take some of the shards. This process does the rest, and then whatever a helper has left.
    """
    due = _files_due(run, archive)
    last_logged = time.monotonic()
    processes = min(_cores(), MOST_PROCESSES, 1 + sum(file.info.size for file in due) // BYTES_FOR_A_PROCESS)
    log.info("%d of the zip's %d filers are to be read (processes: %d)", len(due), len(archive.files), processes)

    def log_progress() -> None:
        nonlocal last_logged
        if time.monotonic() - last_logged > LOG_SECONDS:
            last_logged = time.monotonic()
            log.info("%d of %d filers are left", len(_files_due(run, archive)), len(archive.files))

    with ExitStack() as stack:
        helpers = []
        for number in range(1, processes):
            share = partial(_land_as_helper, range(number, SHARDS, processes))
            helpers.append(stack.enter_context(helper_process(run, share)))
        faults = _land_shards(run, archive, range(0, SHARDS, processes), log_progress)
        for helper in helpers:
            helper.wait()
    others = [shard for shard in range(SHARDS) if shard % processes]
    return faults | _land_shards(run, archive, others, log_progress)


def _land_as_helper(shards: Collection[int], run: Run, require_parent: Callable[[], None]) -> None:
    with zip_download(run.settings).path.open("rb") as opened:
        _land_shards(run, FactsZip(opened, run.settings.max_body_mb), shards, require_parent)


def _land_shards(
    run: Run, archive: FactsZip, shards: Collection[int], between_batches: Callable[[], None]
) -> dict[str, str]:
    """Land the due files of some shards, a batch to a transaction, and return why any could not."""
    vocabulary = load_vocabulary(run.conn)
    faults: dict[str, str] = {}
    due = sorted((each for each in _files_due(run, archive) if shard_of(each.cik) in shards), key=_shard)
    for shard, grouped in groupby(due, _shard):
        files = list(grouped)
        for start in range(0, len(files), BATCH):
            with shard_landing(run, shard) as work:
                faults |= _land_batch(work, vocabulary, archive, files[start : start + BATCH])
            between_batches()
    return faults


def _shard(file: FilerFile) -> int:
    return shard_of(file.cik)


def _land_batch(work: Landing, vocabulary: Vocabulary, archive: FactsZip, files: Sequence[FilerFile]) -> dict[str, str]:
    """Archive and land each file. One that fails is undone alone, and one that equals a retracted answer is skipped."""
    conn = work.run.conn
    counts = RowCounts()
    faults: dict[str, str] = {}
    with_retracted = filers.with_retracted_answers(conn)
    for file in files:
        request = request_of(file.cik)
        with on_its_own(conn, file.cik, faults):
            body, gzipped = archive.unpack(file)
            facts = read_plausible(conn, request, body)
            is_retracted = file.cik in with_retracted and pulls.retracted_twin(conn, SOURCE, request, body)
            if facts.filings and not is_retracted:
                pull_id = pulls.archive(conn, SOURCE, request, body, keep_forever=True, gzipped=gzipped)
                counts += land_filer(conn, vocabulary, file.cik, {pull_id: ReadAnswer(facts, file.checksum)})
            if facts.absurd:
                faults[file.cik] = min(facts.absurd.values())
                awaited.add_filers(conn, [file.cik])
    work.file_changes({STATEMENTS.name: counts}, is_logged=False)
    return faults


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
