"""The one loop that every thread pool, process and mapped task runs: claim a batch, ask Yahoo, land it."""

import logging
import time
from datetime import timedelta

from tickerbook import disk
from tickerbook.core.fetch import FetchResult, report_unread
from tickerbook.core.garbage import rare_collections
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.errors import NoRoomError, TickerbookError
from tickerbook.financials.jobs.asking import asker
from tickerbook.financials.jobs.batches import land_batch
from tickerbook.financials.rules.sweeps import Sweep, SweepTally
from tickerbook.financials.tables import queue, undecided
from tickerbook.progress import OnProgress

IDLE_SECONDS = 0.2

log = logging.getLogger(__name__)


class _SweepProgress:
    """The sweep's count as last read, plus this worker's answers since."""

    def __init__(self, tally: SweepTally, show: OnProgress) -> None:
        self._first = self._tally = tally
        self._answers = 0
        self._started = time.monotonic()
        self._show = show

    def count_answer(self) -> None:
        self._answers += 1
        self._show(self._tally.done + self._answers, self._tally.total)

    def update(self, tally: SweepTally) -> None:
        if tally.done > self._tally.done:
            each = (time.monotonic() - self._started) / (tally.done - self._first.done)
            log.info("%s. About %s left.", tally, timedelta(seconds=round(each * (tally.total - tally.done))))
        self._tally, self._answers = tally, 0
        self._show(tally.done, tally.total)


def work(run: Run, sweep: Sweep, on_progress: OnProgress = lambda *_: None) -> None:
    """Work until the sweep has no ticker left. A worker outstays the others' claims, in case their holders die."""
    progress = _SweepProgress(queue.tally(run.conn, sweep), on_progress)
    with queue.claims(run.conn, sweep) as claims, asker(run, sweep) as yahoo, rare_collections():
        pending = None
        while pending or not queue.is_finished(run.conn, sweep):
            batch = pending() if pending else None
            # The next batch is on the wire while this one lands.
            stopped_by = f"yahoo: {batch.refusal}" if batch and batch.refusal else _why_no_room(run)
            candidates = [] if stopped_by else claims.next_batch()
            pending = yahoo.start(candidates, progress.count_answer) if candidates else None
            if batch:
                land_batch(run, sweep, batch, claims)
            elif not pending:
                time.sleep(IDLE_SECONDS)
            progress.update(tally := queue.tally(run.conn, sweep))
            if stopped_by:
                detail = f"{stopped_by}. Stopped at {tally.done:,} of {tally.total:,}; the rest stay due."
                raise report_unread(run, sweep.tables, detail)


def _why_no_room(run: Run) -> str | None:
    try:
        disk.require_room(run.settings.home)
    except NoRoomError as error:
        return str(error)
    return None


def finish(run: Run, sweep: Sweep) -> SweepTally:
    """Close a sweep that its workers have ended. One with nothing due still leaves receipts, to show that it ran."""
    if not queue.is_finished(run.conn, sweep):
        raise TickerbookError("Tickers are still waiting. Clear the workers, or start a new run.")
    tally = queue.tally(run.conn, sweep)
    with landing(run, f"finance.{sweep.job}") as books:
        # A cleared task finds its sweep gone. That says nothing of what is due now, so it must close no outage.
        if queue.drop(run.conn, sweep.sweep_id) and not (tally.total or sweep.named):
            fetched = FetchResult(left_out={"yahoo": sweep.left_out} if sweep.left_out else {})
            if not undecided.summary(run.conn, sweep.job):  # A sweep of other tables may have decided them.
                fetched.not_needed.append("yahoo")
            for table in sweep.tables:
                books.file_receipt(table, RowCounts(), fetched)
    return tally
