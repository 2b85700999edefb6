"""Landing the zip's members, in batches, in as many processes as there are cores."""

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

BATCH = 50
# Each process has its own shards of the filers, and a lock on the one that it is writing.
SHARDS = 48
MOST_PROCESSES = 16  # Each holds a connection.
BYTES_FOR_A_PROCESS = 100 << 20  # A process reads a smaller zip in less time than a helper takes to start.
LOG_EVERY = 20

log = logging.getLogger(__name__)


def shard_of(cik: str) -> int:
    return int(cik) % SHARDS


@contextmanager
def shard_landing(run: Run, shard: int) -> Iterator[Landing]:
    """Landings of different shards go on side by side, and none beside an update's or a retraction's."""
    disk.require_room(run.settings.home)
    with landing(run, f"{LOCK}.{shard}") as work:
        lock(run.conn, LOCK, shared=True)
        yield work


def members_due(run: Run, archive: FactsZip) -> list[FilerFile]:
    """The zip's directory has each member's checksum, so an unchanged or already loaded filer is never read."""
    landed = filers.checksums(run.conn)
    return [member for member in archive.members if landed.get(member.cik) != member.checksum]


def land_all_members(run: Run, archive: FactsZip) -> dict[str, str]:
    """Return, by CIK, why a member could not land. This process works too, and then does whatever a helper left."""
    due, last_logged = members_due(run, archive), time.monotonic()
    processes = min(_cores(), MOST_PROCESSES, 1 + sum(member.info.size for member in due) // BYTES_FOR_A_PROCESS)
    log.info("%d of the zip's %d filers are to be read (processes: %d)", len(due), len(archive.members), processes)

    def log_progress() -> None:
        nonlocal last_logged
        if time.monotonic() - last_logged > LOG_EVERY:
            last_logged = time.monotonic()
            log.info("%d of %d filers are left", len(members_due(run, archive)), len(archive.members))

    with ExitStack() as stack:
        helpers = []
        for number in range(1, processes):
            share = partial(_land_as_helper, range(number, SHARDS, processes))
            helpers.append(stack.enter_context(helper_process(run, share)))
        faults = land_members(run, archive, range(0, SHARDS, processes), log_progress)
        for helper in helpers:
            helper.wait()
    others = [shard for shard in range(SHARDS) if shard % processes]
    return faults | land_members(run, archive, others, log_progress)


def _land_as_helper(shards: Collection[int], run: Run, require_parent: Callable[[], None]) -> None:
    with zip_download(run.settings).path.open("rb") as file:
        land_members(run, FactsZip(file, run.settings.max_body_mb), shards, require_parent)


def land_members(
    run: Run, archive: FactsZip, shards: Collection[int], between_batches: Callable[[], None]
) -> dict[str, str]:
    vocabulary, faults = load_vocabulary(run.conn), dict[str, str]()
    due = sorted((each for each in members_due(run, archive) if shard_of(each.cik) in shards), key=_shard)
    for shard, grouped in groupby(due, _shard):
        members = list(grouped)
        for start in range(0, len(members), BATCH):
            with shard_landing(run, shard) as work:
                faults |= _land_batch(work, vocabulary, archive, members[start : start + BATCH])
            between_batches()
    return faults


def _shard(member: FilerFile) -> int:
    return shard_of(member.cik)


def _land_batch(
    work: Landing, vocabulary: Vocabulary, archive: FactsZip, members: Sequence[FilerFile]
) -> dict[str, str]:
    conn, counts, faults = work.run.conn, RowCounts(), dict[str, str]()
    with_retracted = filers.with_retracted_answers(conn)
    for member in members:
        request = request_of(member.cik)
        with on_its_own(conn, member.cik, faults):
            body, gzipped = archive.unpack(member)
            facts = read_plausible(conn, request, body)
            is_retracted = member.cik in with_retracted and pulls.retracted_twin(conn, SOURCE, request, body)
            if facts.filings and not is_retracted:
                pull_id = pulls.archive(conn, SOURCE, request, body, keep_forever=True, gzipped=gzipped)
                counts += land_filer(conn, vocabulary, member.cik, {pull_id: ReadAnswer(facts, member.checksum)})
            if facts.absurd:
                faults[member.cik] = min(facts.absurd.values())
                awaited.add_filers(conn, [member.cik])
    work.file_changes({STATEMENTS.name: counts}, is_logged=False)
    return faults


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
