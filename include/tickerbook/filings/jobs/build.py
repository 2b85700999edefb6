"""Loading all filers from the SEC's zip, or some from its API, and applying a new release's mapping."""

import logging
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from itertools import groupby

from tickerbook import clock
from tickerbook.core.asking import Tally
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.issues import end_unread
from tickerbook.core.landing import Landing, landing
from tickerbook.core.receipts import RowCounts, changed_by, write_receipt
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, NoRoomError, ParamError, SourceError, UnreadError
from tickerbook.filings.jobs.answers import land_answers
from tickerbook.filings.jobs.asking import ask_filers
from tickerbook.filings.jobs.filer import LOCK, describe_faults, land_filer, on_its_own
from tickerbook.filings.jobs.zip_loading import BATCH, land_all_files, shard_landing, shard_of
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.filings.sources.facts_zip import PATH, FactsZip, zip_download
from tickerbook.filings.spec import FILERS, STATEMENTS
from tickerbook.filings.tables import awaited, filers
from tickerbook.filings.tables.progress import LoadProgress, advance, load_progress
from tickerbook.filings.tables.vocabulary import load_vocabulary
from tickerbook.vendors import sec
from tickerbook.warehouse.connection import held_lock

FRESH_ENOUGH = timedelta(days=7)  # A load of the zip this recent stands in for the month's.
MOST_UNLANDED = 0.1  # With a larger share, a build by name has not read its filers.
MOST_IN_A_MESSAGE = 20
MOST_FAULTS_TO_ASK = 500  # If more filers than this cannot land, it is the zip that is wrong.

log = logging.getLogger(__name__)


def build_monthly(run: Run) -> None:
    """The scheduled build: read again whatever has been loaded, since the SEC alters old facts now and then.

    It downloads the zip only for a user who has asked for the zip before.
    """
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
    """Finish a load of the zip that was cut short or, failing that, apply a new release's mapping."""
    if load_progress(run.conn).is_zip_unfinished:
        build_all(run)
        return
    try:
        applied = apply_new_rules(run)
    except NoRoomError as error:
        raise report_unread(run, [FILERS.name], str(error)) from None
    if not applied:
        raise LeftOutError("No build is unfinished.")
    end_unread(run.conn, FILERS.name, clock.now(), f"landed by {run.job}")


def build_all(run: Run) -> None:
    """Download the zip and land every filer in it. A run that is cut short leaves the next to go on."""
    _require_source(run)
    with held_lock(run.conn, f"{LOCK}.zip") as is_ours:
        if not is_ours:
            raise LeftOutError("Another run is loading the zip.")
        fetched = FetchResult(pulls={SOURCE: []})
        advance(run.conn, LoadProgress(zip_begun_at=fetched.began_at))
        try:
            sec.download_zip(run, PATH)
            faults = _land_zip(run)
            apply_new_rules(run)
        except SourceError as error:
            raise report_unread(run, [FILERS.name], f"{SOURCE}: {error}") from None
        if faults:
            fetched.degraded[SOURCE] = _describe(faults)
        with landing(run, LOCK) as work:
            awaited.settle_loaded(run.conn)
            # The zip is made each night, so it can be a day old.
            read_on = clock.new_york_day(fetched.began_at) - timedelta(days=1)
            advance(run.conn, LoadProgress(zip_loaded_at=clock.now(), read_on=read_on, all_read_at=fetched.began_at))
            work.file_receipt(FILERS.name, RowCounts(), fetched.model_copy(update={"degraded": {}}))
            work.file_receipt(STATEMENTS.name, RowCounts(), fetched)
        zip_download(run.settings).discard()
    _finish(run)


def build_named(run: Run, ciks: Sequence[str]) -> None:
    """Ask the SEC's API for some filers and land them. Those that fail are left for the next update to ask again."""
    _require_source(run)
    conn = run.conn
    fetched = FetchResult(pulls={SOURCE: []})
    tally = ask_filers(run, dict.fromkeys(ciks, ()), insists=True)
    vocabulary = load_vocabulary(conn)
    with landing(run, LOCK) as work:
        counts, faults = land_answers(conn, vocabulary, fetched.began_at)
        failed = _failures(ciks, tally) | {cik: faults[cik] for cik in ciks if cik in faults}
        held = filers.checksums(conn).keys()
        answered = set(tally.answered)
        landed = {cik for cik in ciks if cik in held and request_of(cik) in answered and cik not in failed}
        awaited.add_filers(conn, [cik for cik in ciks if cik in failed or (cik in held and cik not in landed)])

        # Only a run that has read nearly all that we hold makes the table fresh. A few filers say nothing of the
        # others.
        has_read_all = held <= set(ciks) and len(held - landed) < MOST_UNLANDED * len(held)
        if has_read_all and load_progress(conn).zip_begun_at is None:
            _record_whole_build(work, counts, fetched)
        else:
            work.file_changes({STATEMENTS.name: counts})
    _finish(run)
    _report_each(ciks, landed, failed)


def _record_whole_build(work: Landing, counts: RowCounts, fetched: FetchResult) -> None:
    advance(work.run.conn, LoadProgress(read_on=clock.new_york_day(fetched.began_at), all_read_at=fetched.began_at))
    work.file_receipt(FILERS.name, RowCounts(), fetched)
    # The landing's own receipt would end an outage of EDGAR's index, which this run has not asked for.
    write_receipt(work.run, STATEMENTS.name, counts, fetched, clock.now() - fetched.began_at)


def _failures(ciks: Sequence[str], tally: Tally) -> dict[str, str]:
    """For each filer that got no answer, why not."""
    replied = {*tally.answered, *tally.empty}
    not_asked = f"not asked, since {tally.stopped_by or 'the time was up'}"
    return {cik: tally.failed.get(request_of(cik), not_asked) for cik in ciks if request_of(cik) not in replied}


def _report_each(ciks: Sequence[str], landed: Collection[str], failed: Mapping[str, str]) -> None:
    """Log what came of each named filer, and fail the task unless all have landed."""
    problems = []
    for cik in ciks:
        if cik in landed:
            log.info("CIK %s has landed", cik)
            continue
        problems.append(f"CIK {cik}: {failed[cik]}" if cik in failed else f"The SEC has no statements of CIK {cik}")
        log.warning("%s", problems[-1])
    summary = ". ".join([f"{len(landed):,} of {len(ciks):,} filers landed", *problems[:MOST_IN_A_MESSAGE]])
    if failed:
        raise UnreadError(f"{summary}. filings_update asks again for those that failed.")
    if problems:
        raise ParamError(f"{summary}.")


def apply_new_rules(run: Run) -> int:
    """Work out again, from the archive, each filer whose figures follow an older mapping.

    Return how many there were.
    """
    ciks = sorted(filers.under_old_rules(run.conn), key=shard_of)
    if not ciks:
        return 0
    vocabulary = load_vocabulary(run.conn)
    faults: dict[str, str] = {}
    for shard, grouped in groupby(ciks, shard_of):
        of_the_shard = list(grouped)
        for start in range(0, len(of_the_shard), BATCH):
            with shard_landing(run, shard) as work:
                counts = RowCounts()
                for cik in of_the_shard[start : start + BATCH]:
                    with on_its_own(run.conn, cik, faults):
                        counts += land_filer(run.conn, vocabulary, cik)
                work.file_changes({STATEMENTS.name: counts}, is_logged=False)
        log.info("The new mapping has still to reach %d filers", len(filers.under_old_rules(run.conn)))
    if faults:
        log.warning("%s", describe_faults(faults))
    return len(ciks)


def _require_source(run: Run) -> None:
    if run.settings.is_disabled(SOURCE):
        raise LeftOutError(f"{SOURCE} is switched off")
    sec.require_contact(run)


def _land_zip(run: Run) -> dict[str, str]:
    """Land the downloaded zip, and return why any filer could not.

    A zip that is wrong as a whole is thrown away, so that the next run does not go on from it.
    """
    download = zip_download(run.settings)
    try:
        with download.path.open("rb") as file:
            archive = FactsZip(file, run.settings.max_body_mb)
            faults = land_all_files(run, archive)
        if len(faults) > MOST_FAULTS_TO_ASK or not filers.checksums(run.conn):
            raise SourceError(_describe(faults) if faults else "no file of the zip has any statement")
    except NoRoomError:  # The zip is sound, and the next run goes on with it.
        raise
    except SourceError:
        download.discard()
        raise
    return faults


def _describe(faults: dict[str, str]) -> str:
    return f"the zip's {describe_faults(faults)}"


def _finish(run: Run) -> None:
    """Log the run's totals and, after any change, refresh the statistics by which PostgreSQL plans the reads."""
    if counts := changed_by(run).get(STATEMENTS.name):
        log.info("%s: %s in all", STATEMENTS.name, counts)
        run.conn.execute(
            "ANALYZE filings.figures, filings.item_rows, filings.concepts, filings.splits, filings.report_rows"
        )
