"""Asking Yahoo about a batch, and deciding how much of what came back can be believed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from multiprocessing.pool import ThreadPool

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.financials.rules.sweeps import Sweep
from tickerbook.financials.rules.tickers import Candidate
from tickerbook.financials.rules.trust import needs_canary
from tickerbook.financials.sources.stockdex_seam import known_metrics
from tickerbook.financials.sources.yahoo import HEADLINE_TYPES, UnreadableError, Yahoo, statement_types
from tickerbook.financials.tables import verdicts
from tickerbook.financials.tables.fetches import Fetch
from tickerbook.vendors.yahoo import is_refusal

LIVE_TICKERS = ("AAPL", "MSFT")
SILENCE = f"even {' and '.join(LIVE_TICKERS)} come back empty, so no empty answer can be believed"
FAILURES_IN_A_ROW = 5
# A thread books its turn ahead, and a slowdown reaches only later bookings. So few threads may wait.
SECONDS_BOOKED_AHEAD = 6


@dataclass
class Batch:
    candidates: list[Candidate]
    began_at: datetime = field(default_factory=clock.now)
    fetches: list[Fetch] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # By ticker, while Yahoo answered for others.
    unreadable: dict[str, bytes] = field(default_factory=dict)  # The bodies of those that failed to parse.
    refusal: str | None = None  # Why the run must stop. Tickers with no fetch and no failure stay queued.
    disbelieved: list[str] = field(default_factory=list)  # Empty answers that landed before a silence was noticed.


class Asker:
    def __init__(self, run: Run, sweep: Sweep, yahoo: Yahoo, pool: ThreadPool) -> None:
        self._conn = run.conn
        self._yahoo = yahoo
        self._pool = pool
        self._types = HEADLINE_TYPES if sweep.job == "check" else statement_types(sweep.scope)
        self._unwanted = {name for name, metric in known_metrics().items() if not sweep.scope.covers(metric)}
        self._canaries = list(LIVE_TICKERS)
        self._last_empty: list[str] = []

    def start(self, candidates: list[Candidate], on_answer: Callable[[], None]) -> Callable[[], Batch]:
        """Start asking in the background, and return the function that waits for the batch."""
        batch = Batch(candidates)
        outcomes = self._pool.imap(self._ask, [candidate.ticker for candidate in candidates])
        return lambda: self._collect(batch, outcomes, on_answer)

    def _ask(self, ticker: str) -> Fetch | SourceError:
        if self._yahoo.session.closed.is_set():
            return SourceError("not asked")
        try:
            figures, body = self._yahoo.ask(ticker, self._types)
        except SourceError as error:
            return error
        if self._unwanted:
            figures = {key: figure for key, figure in figures.items() if key[0] not in self._unwanted}
        return Fetch(ticker, clock.now(), figures, body)

    def _collect(self, batch: Batch, outcomes: Iterator[Fetch | SourceError], on_answer: Callable[[], None]) -> Batch:
        streak: list[SourceError] = []
        for candidate, outcome in zip(batch.candidates, outcomes, strict=True):
            if isinstance(outcome, UnreadableError):
                batch.unreadable[candidate.ticker] = outcome.body
            if isinstance(outcome, Fetch):
                batch.fetches.append(outcome)
                streak.clear()
            elif not batch.refusal:
                batch.failures[candidate.ticker] = str(outcome)
                streak.append(outcome)
                if len(streak) == FAILURES_IN_A_ROW:
                    self._stop_if(batch, str(outcome) if all(map(is_refusal, streak)) else self._canary_fault())
                    streak.clear()
            if not batch.refusal:
                on_answer()
        answers = {fetch.ticker: fetch.figures for fetch in batch.fetches}
        is_doubted = needs_canary(answers, verdicts.active_among(self._conn, list(answers)))
        if not batch.refusal and (is_doubted or batch.failures):
            self._stop_if(batch, self._canary_fault())
        if batch.refusal:
            batch.failures.clear()
            batch.fetches = [fetch for fetch in batch.fetches if fetch.figures or not is_doubted]
            # It may have begun among the last batch's last answers, too few to have been doubted.
            batch.disbelieved = self._last_empty if batch.refusal == SILENCE else []
        elif live := [ticker for ticker, figures in answers.items() if figures]:
            self._canaries = [live[-1], *LIVE_TICKERS]
        self._last_empty = [] if is_doubted else [ticker for ticker, figures in answers.items() if not figures]
        return batch

    def _stop_if(self, batch: Batch, refusal: str | None) -> None:
        if refusal:
            batch.refusal = refusal
            self._yahoo.session.closed.set()

    def _canary_fault(self) -> str | None:
        """Put the batch's question to tickers that are known to be live. None if one of them has figures."""
        types = list(dict.fromkeys([*HEADLINE_TYPES, *self._types]))
        for ticker in self._known_live():
            try:
                if self._yahoo.ask(ticker, types).figures:
                    self._canaries = [ticker, *LIVE_TICKERS]
                    return None
            except SourceError as error:
                return str(error)
        return SILENCE

    def _known_live(self) -> Iterator[str]:
        yield from dict.fromkeys(self._canaries)
        if (stored := verdicts.last_found_active(self._conn)) and stored not in self._canaries:
            yield stored


@contextmanager
def asker(run: Run, sweep: Sweep) -> Iterator[Asker]:
    threads = sweep.limits.threads
    if run.settings.pacing == "on":
        threads = min(threads, math.ceil(run.settings.yahoo_requests_per_second * SECONDS_BOOKED_AHEAD))
    yahoo = Yahoo(run.http, run.settings)
    # Unlike an executor's, this pool's threads do not hold up Ctrl-C while they wait for their turn.
    with ThreadPool(threads) as pool:
        try:
            yield Asker(run, sweep, yahoo, pool)
        finally:
            yahoo.session.closed.set()
