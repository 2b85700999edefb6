"""Loading all filers from the SEC's zip, or some from its API, and applying a new release's mapping."""

import logging
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from itertools import groupby

from tickerbook import clock
from tickerbook.core.asking import Tally
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.issues import end_unread
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts, changed_by, write_receipt
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, NoRoomError, ParamError, SourceError, UnreadError
from tickerbook.filings.jobs.answers import land_answers
from tickerbook.filings.jobs.asking import ask_filers
from tickerbook.filings.jobs.filer import LOCK, describe_faults, land_filer, on_its_own
from tickerbook.filings.jobs.zip_loading import BATCH, land_all_members, shard_landing, shard_of
from tickerbook.filings.sources.company_facts import SOURCE, request_of
from tickerbook.filings.sources.facts_zip import PATH, FactsZip, zip_download
from tickerbook.filings.spec import FILERS, STATEMENTS
from tickerbook.filings.tables import awaited, filers
from tickerbook.filings.tables.progress import LoadProgress, advance, load_progress
from tickerbook.filings.tables.vocabulary import load_vocabulary
from tickerbook.vendors import sec
from tickerbook.warehouse.connection import held_lock

FRESH_ENOUGH = timedelta(days=7)
MOST_UNLANDED = 0.1  # With a larger share, a build by name has not read its filers.
MOST_IN_A_MESSAGE = 20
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
        return
    try:
        applied = apply_new_rules(run)
    except NoRoomError as error:
        raise report_unread(run, [FILERS.name], str(error)) from None
    if not applied:
        raise LeftOutError("No build is unfinished.")
    end_unread(run.conn, FILERS.name, clock.now(), f"landed by {run.job}")


def build_all(run: Run) -> None:
    _require_source(run)
    with held_lock(run.conn, f"{LOCK}.zip") as is_ours:
        if not is_ours:
            raise LeftOutError("Another run is loading the zip.")
        fetched, download = FetchResult(pulls={SOURCE: []}), zip_download(run.settings)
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
        download.discard()
    _finish(run)


def build_named(run: Run, ciks: Sequence[str]) -> None:
    """Log what came of each filer, and fail unless all have landed."""
    _require_source(run)
    conn, fetched = run.conn, FetchResult(pulls={SOURCE: []})
    tally = ask_filers(run, dict.fromkeys(ciks, ()), insists=True)
    vocabulary = load_vocabulary(conn)
    with landing(run, LOCK) as work:
        counts, faults = land_answers(conn, vocabulary, fetched.began_at)
        failed = _failures(ciks, tally) | {cik: faults[cik] for cik in ciks if cik in faults}
        held = filers.checksums(conn).keys()
        answered = set(tally.answered)
        landed = {cik for cik in ciks if cik in held and request_of(cik) in answered and cik not in failed}
        awaited.add_filers(conn, [cik for cik in ciks if cik in failed or (cik in held and cik not in landed)])
        # A few filers say nothing of how fresh the others are.
        has_read_all = held <= set(ciks) and len(held - landed) < MOST_UNLANDED * len(held)
        if has_read_all and load_progress(conn).zip_begun_at is None:
            advance(conn, LoadProgress(read_on=clock.new_york_day(fetched.began_at), all_read_at=fetched.began_at))
            work.file_receipt(FILERS.name, RowCounts(), fetched)
            # The landing's own receipt would end an outage of the index, which this run has not asked for.
            write_receipt(run, STATEMENTS.name, counts, fetched, clock.now() - fetched.began_at)
        else:
            work.file_changes({STATEMENTS.name: counts})
    _finish(run)
    _report_each(ciks, landed, failed)


def _failures(ciks: Sequence[str], tally: Tally) -> dict[str, str]:
    """By CIK, why the SEC gave no answer."""
    replied, not_asked = {*tally.answered, *tally.empty}, f"not asked, since {tally.stopped_by or 'the time was up'}"
    return {cik: tally.failed.get(request_of(cik), not_asked) for cik in ciks if request_of(cik) not in replied}


def _report_each(ciks: Sequence[str], landed: Collection[str], failed: Mapping[str, str]) -> None:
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
    """Work out again, from the archive, each filer whose figures follow another mapping. Count those."""
    ciks = sorted(filers.under_old_rules(run.conn), key=shard_of)
    vocabulary = load_vocabulary(run.conn) if ciks else None
    faults: dict[str, str] = {}
    for shard, grouped in groupby(ciks, shard_of):
        assert vocabulary
        own = list(grouped)
        for start in range(0, len(own), BATCH):
            with shard_landing(run, shard) as work:
                counts = RowCounts()
                for cik in own[start : start + BATCH]:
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
    """A zip that is wrong is thrown away, so that the next run does not go on from it."""
    download = zip_download(run.settings)
    try:
        with download.path.open("rb") as file:
            archive = FactsZip(file, run.settings.max_body_mb)
            faults = land_all_members(run, archive)
        if len(faults) > MOST_FAULTS_TO_ASK or not filers.checksums(run.conn):
            raise SourceError(_describe(faults) if faults else "no member of the zip has any statement")
    except NoRoomError:  # The zip is sound, and the next run goes on with it.
        raise
    except SourceError:
        download.discard()
        raise
    return faults


def _describe(faults: dict[str, str]) -> str:
    return f"the zip's {describe_faults(faults)}"


def _finish(run: Run) -> None:
    if counts := changed_by(run).get(STATEMENTS.name):
        log.info("%s: %s in all", STATEMENTS.name, counts)
        run.conn.execute(
            "ANALYZE filings.figures, filings.item_rows, filings.concepts, filings.splits, filings.report_rows"
        )
