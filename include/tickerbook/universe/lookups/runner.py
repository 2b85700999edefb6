"""Asking vendors about many targets: side by side, each at its pace, within a run's budget."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date

from tickerbook.core import silence
from tickerbook.core.fetch import FetchResult
from tickerbook.core.receipts import has_landed
from tickerbook.core.run import Run
from tickerbook.errors import KeyRejectedError, LeftOutError, SourceError, ThrottledError
from tickerbook.universe.lookups.queue import keep, note_backlog
from tickerbook.universe.lookups.rules import Target
from tickerbook.universe.lookups.source import Lookup, Terms
from tickerbook.universe.options import Options
from tickerbook.universe.table_names import DELISTED_TABLES

# A few targets can fail for reasons of their own. This many failed calls in a row is an outage.
OUTAGE = 10
PAYMENT_REQUIRED = 402
# A first build must soon give usable catalogs, and the morning's update must land before the open.
FIRST_BUILD_MINUTES, BUILD_MINUTES, UPDATE_MINUTES = 2, 90, 15
LOG_EVERY_SECONDS = 60

log = logging.getLogger(__name__)


def _minutes(run: Run, table: str, options: Options) -> float:
    if options.lookup_minutes is not None:
        return options.lookup_minutes
    if not options.is_build or table in DELISTED_TABLES.values():
        return UPDATE_MINUTES
    return BUILD_MINUTES if has_landed(run.conn, table) else FIRST_BUILD_MINUTES


@dataclass
class _LookupProgress:
    lookup: Lookup
    waiting: int
    terms: Terms = field(default_factory=Terms)
    failed: int = 0
    failed_in_a_row: int = 0
    fault: SourceError | None = None
    left_out: str | None = None
    has_stopped: bool = False
    answered: int = 0
    logged_at: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        return f"{self.answered:,} looked up, {self.waiting:,} to go"


class LookupRunner:
    """One table's look-ups in one fetch. Each answer is kept as it arrives, so that a retry never pays twice."""

    def __init__(self, run: Run, table: str, day: date, options: Options) -> None:
        self._run, self._table, self._day = run, table, day
        self._began, self._seconds = time.monotonic(), _minutes(run, table, options) * 60
        self._calls, self._insists = options.lookup_calls, options.is_build
        self._progress: list[_LookupProgress] = []
        self._calls_left: dict[str, int | None] = {}
        self._lock = threading.Lock()  # The run has one connection.

    def ask(self, questions: Sequence[tuple[Lookup, Sequence[Target]]], share: float = 1) -> None:
        """Ask until `share` of the time is used. One vendor's sources go in turn, and targets in the order given."""
        deadline = self._began + self._seconds * share
        asked = [(self._begin(lookup, len(targets)), targets) for lookup, targets in questions]
        with ExitStack() as stack:
            pools: dict[str, ThreadPoolExecutor] = {}
            futures = []
            for progress, targets in (each for each in asked if not each[0].has_stopped):
                if targets:
                    log.info(
                        "%s: looking up %d, for at most %.0f s",
                        progress.lookup.name,
                        len(targets),
                        deadline - time.monotonic(),
                    )
                size, vendor = progress.terms.batch_size, progress.lookup.vendor
                if vendor not in pools:
                    pools[vendor] = ThreadPoolExecutor(progress.terms.threads)
                    stack.callback(pools[vendor].shutdown, cancel_futures=True)
                batches = [targets[start : start + size] for start in range(0, len(targets), size)]
                if (left := self._calls_left[vendor]) is not None:
                    batches = batches[:left]
                    self._calls_left[vendor] = left - len(batches)
                futures += [pools[vendor].submit(self._ask_batch, progress, batch, deadline) for batch in batches]
            for future in as_completed(futures):
                future.result()

    def report(self, fetched: FetchResult) -> None:
        """Put each source's state in the fetch's result, and record what is left for later runs."""
        for progress in self._progress:
            name = progress.lookup.name
            if progress.lookup.may_stay_silent:
                self._note_silence(progress)
            if progress.left_out:
                fetched.left_out[name] = progress.left_out
            elif progress.fault:
                fetched.degraded[name] = self._run.http.redact(
                    f"{progress.failed} unanswered; the last: {progress.fault}"
                )
            elif progress.answered:
                fetched.pulls[name] = []  # The landing finds them in the queue, with any that an earlier run left.
            elif not progress.waiting:
                fetched.not_needed.append(name)
            if progress.waiting or progress.answered:
                log.info("%s: %s", name, progress.left_out or progress)
        waiting = {each.lookup.name: each.waiting for each in self._progress if not each.left_out}
        note_backlog(self._run.conn, self._table, waiting)

    def _note_silence(self, progress: _LookupProgress) -> None:
        conn, name = self._run.conn, progress.lookup.name
        if progress.answered:
            silence.note_answer(conn, name)
        elif progress.fault:
            progress.left_out = silence.note_failure(conn, name, self._run.http.redact(str(progress.fault)))

    def _begin(self, lookup: Lookup, due: int) -> _LookupProgress:
        progress = _LookupProgress(lookup, due)
        self._progress.append(progress)
        try:
            if self._run.settings.is_disabled(lookup.name):
                raise LeftOutError("switched off")
            progress.terms = lookup.terms(self._run, due)
            if not self._insists and (reason := silence.why_resting(self._run.conn, lookup.name)):
                raise LeftOutError(reason)
        except LeftOutError as reason:
            progress.left_out, progress.has_stopped = str(reason), True
        else:
            left = self._calls_left.get(lookup.vendor, self._calls)
            limits = [limit for limit in (left, progress.terms.calls_left) if limit is not None]
            self._calls_left[lookup.vendor] = min(limits, default=None)
        return progress

    def _ask_batch(self, progress: _LookupProgress, batch: Sequence[Target], deadline: float) -> None:
        if progress.has_stopped or time.monotonic() >= deadline:
            return
        try:
            answers = list(progress.lookup.request(self._run, batch))
            with self._lock:
                keep(self._run.conn, self._table, progress.lookup, self._day, batch, answers)
                progress.waiting -= len(batch)
                progress.answered += len(batch)
                progress.failed_in_a_row = 0
                if time.monotonic() - progress.logged_at > LOG_EVERY_SECONDS:
                    log.info("%s: %s", progress.lookup.name, progress)
                    progress.logged_at = time.monotonic()
        except LeftOutError as reason:
            progress.left_out, progress.has_stopped = str(reason), True
        except SourceError as error:
            with self._lock:
                self._note_failure(progress, error, len(batch))

    def _note_failure(self, progress: _LookupProgress, error: SourceError, targets: int) -> None:
        progress.fault = error
        progress.failed += targets
        progress.failed_in_a_row += 1 if targets == 1 else OUTAGE // 2
        is_final = isinstance(error, KeyRejectedError | ThrottledError) or error.status == PAYMENT_REQUIRED
        progress.has_stopped |= is_final or progress.failed_in_a_row >= OUTAGE
