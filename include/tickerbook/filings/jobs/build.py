"""Loading all filers from the SEC's zip, or some from its API, and applying a new release's mapping."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby

from tickerbook import clock
from tickerbook.core.collecting import collect
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.landing import landing
from tickerbook.core.receipts import Counts, changed_by
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, ParamError, SourceError, UnreadError
from tickerbook.filings.jobs.filer import LOCK, facts_files, land_filer
from tickerbook.filings.jobs.members import BATCH, land_all_members, shard_landing, shard_of
from tickerbook.filings.sources.company_facts import SOURCE, cik_of, request_of
from tickerbook.filings.sources.facts_zip import FactsZip, download_zip, zip_download
from tickerbook.filings.spec import FILERS, STATEMENTS
from tickerbook.filings.tables import awaited, filers
from tickerbook.filings.tables.progress import Progress, advance, load_progress
from tickerbook.filings.tables.vocabulary import load_vocabulary
from tickerbook.vendors import sec
from tickerbook.warehouse.connection import held_lock

FRESH_ENOUGH = timedelta(days=7)
SECONDS_FOR_NAMED = 4 * 3600
MOST_FAULTS_TO_ASK = 500  # With more, it is the zip that is wrong.

log = logging.getLogger(__name__)


def build_monthly(run: Run) -> None:
    """Read again whatever has been loaded. Nobody gets a download of this size without having asked for one."""
    progress = load_progress(run.conn)
    if progress.zip_begun_at is None:
        if not (held := sorted(filers.checksums(run.conn))):
            raise LeftOutError("No filings have been loaded. Trigger filings_build to load them.")
        build_named(run, held)
    elif progress.is_zip_unfinished or clock.now() - progress.zip_begun_at > FRESH_ENOUGH:
        build_all(run)
    else:
        raise LeftOutError("The zip was loaded within the last week.")


def catch_up(run: Run) -> None:
    """Finish a build that was cut short, and apply a new mapping."""
    if load_progress(run.conn).is_zip_unfinished:
        build_all(run)
    elif not apply_new_rules(run):
        raise LeftOutError("No build is unfinished.")


def build_all(run: Run) -> None:
    _require_source(run)
    with held_lock(run.conn, f"{LOCK}.zip") as is_ours:
        if not is_ours:
            raise LeftOutError("Another run is loading the zip.")
        fetched, download = FetchResult(pulls={SOURCE: []}), zip_download(run.settings)
        advance(run.conn, Progress(zip_begun_at=fetched.began_at))
        try:
            download_zip(run)
            faults = _land_zip(run)
        except SourceError as error:
            raise report_unread(run, [FILERS.name], f"{SOURCE}: {error}") from None
        apply_new_rules(run)
        if faults:
            fetched.degraded[SOURCE] = _describe(faults)
        with landing(run, LOCK) as work:
            awaited.add_filers(run.conn, faults)
            # The zip is made each night, so it can be a day old.
            advance(run.conn, Progress(None, clock.now(), clock.new_york_day(fetched.began_at) - timedelta(days=1)))
            work.file_receipt(FILERS.name, Counts(), fetched.model_copy(update={"degraded": {}}))
            work.file_receipt(STATEMENTS.name, Counts(), fetched)
        download.discard()
    _finish(run)


def build_named(run: Run, ciks: Sequence[str]) -> None:
    _require_source(run)
    fetched = FetchResult()
    absent = collect(
        run, facts_files(run.conn), list(map(request_of, ciks)), fetched, SECONDS_FOR_NAMED, insists=True
    ).empty
    unknown, vocabulary = {cik_of(request) or "" for request in absent}, load_vocabulary(run.conn)
    with landing(run, LOCK) as work:
        answered = filers.unlanded(run.conn).keys() & set(ciks)
        counts = sum((land_filer(run.conn, vocabulary, cik) for cik in sorted(answered)), Counts())
        awaited.add_filers(run.conn, set(ciks) - answered - unknown)
        held = filers.checksums(run.conn).keys()
        # A few filers say nothing of how fresh the others are.
        if held and held <= answered and load_progress(run.conn).zip_begun_at is None:
            advance(run.conn, Progress(read_on=clock.new_york_day(fetched.began_at)))
            work.file_receipt(STATEMENTS.name, counts, fetched)
        else:
            work.file_changes({STATEMENTS.name: counts})
    _finish(run)
    if SOURCE in fetched.degraded:
        raise UnreadError(f"{SOURCE}: {fetched.degraded[SOURCE]}. The others landed, and filings_update asks again.")
    if without := sorted(set(ciks) - held):
        raise ParamError(f"The SEC has no statements of CIK {', '.join(without[:10])}. Any others have landed.")


def apply_new_rules(run: Run) -> int:
    """Work out again, from the archive, each filer whose figures follow another mapping. Count those."""
    ciks = sorted(filers.under_old_rules(run.conn), key=shard_of)
    vocabulary = load_vocabulary(run.conn) if ciks else None
    for shard, grouped in groupby(ciks, shard_of):
        assert vocabulary
        own = list(grouped)
        for start in range(0, len(own), BATCH):
            with shard_landing(run, shard) as work:
                counts = (land_filer(run.conn, vocabulary, cik) for cik in own[start : start + BATCH])
                work.file_changes({STATEMENTS.name: sum(counts, Counts())}, is_logged=False)
        log.info("The new mapping has still to reach %d filers", len(filers.under_old_rules(run.conn)))
    return len(ciks)


def _require_source(run: Run) -> None:
    if run.settings.is_disabled(SOURCE):
        raise LeftOutError(f"{SOURCE} is switched off")
    sec.require_contact(run)


def _land_zip(run: Run) -> dict[str, str]:
    """A zip that is wrong is thrown away, so that the next run does not go on from it."""
    download = zip_download(run.settings)
    try:
        with download.path.open("rb") as file:
            archive = FactsZip(file, run.settings.max_body_mb)
            faults = land_all_members(run, archive)
        if len(faults) > MOST_FAULTS_TO_ASK or not filers.checksums(run.conn):
            raise SourceError(_describe(faults) if faults else "no member of the zip has any statement")
    except SourceError:
        download.discard()
        raise
    return faults


def _describe(faults: dict[str, str]) -> str:
    cik, cause = min(faults.items())
    return f"the zip's {request_of(cik)} did not land: {cause}" + f", and {len(faults) - 1:,} more" * (len(faults) > 1)


def _finish(run: Run) -> None:
    if counts := changed_by(run).get(STATEMENTS.name):
        log.info("%s: %s in all", STATEMENTS.name, counts)
        run.conn.execute(
            "ANALYZE filings.figures, filings.item_rows, filings.concepts, filings.splits, filings.report_rows"
        )
