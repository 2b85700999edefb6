"""The one loop for many small requests: charts, quotes, files and filers.

The caller says which items are missing. The loop asks for each, stores the answers in batches, and records what came
of each in `ops.asks`. One item never stops the others: only a failure of the vendor as a whole ends a run.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice, takewhile
from math import inf
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Generic, NamedTuple, TypeVar

import psycopg

from tickerbook import disk
from tickerbook.core import asks
from tickerbook.core.asks import Ask, Result
from tickerbook.core.run import Run
from tickerbook.errors import AllowanceSpentError, KeyRejectedError, NoRoomError, SourceError, ThrottledError
from tickerbook.progress import OnProgress, Progress
from tickerbook.warehouse import pulls

Item = TypeVar("Item")
Parsed = TypeVar("Parsed")

MISSES_IN_A_ROW = 10  # After these, a canary shows whether the fault is the items' or the vendor's.
CANARIES = 3  # Of each kind: those that the caller knows to be sound, and those from further down the queue.
BATCH_SECONDS = 60
UNREADABLE = " (unreadable)"  # After the request of an archived answer that must never land.
# What one absurd answer can raise while it is read or stored, such as a number that overflows its column.
FAULTS_OF_AN_ITEM = (SourceError, ArithmeticError, ValueError, psycopg.DataError, psycopg.IntegrityError)

log = logging.getLogger(__name__)


class ItemReply(NamedTuple, Generic[Item, Parsed]):
    item: Item
    body: bytes = b""
    parsed: Parsed | None = None  # None where the vendor has nothing, or the request failed.
    error: Exception | None = None


@dataclass(frozen=True)
class Asking(Generic[Item, Parsed]):
    """How one source is asked, item by item. With threads, `ask` and `read` must not use the run's connection."""

    source: str
    ask: Callable[[Item], bytes]  # It raises `SourceError` for a failure, and gives no bytes for "no such item".
    read: Callable[[Item, bytes], Parsed | None]  # It refuses an answer that is not whole. None means an empty one.
    # It gets the replies that did not fail, inside a transaction. If it raises, it gets them again one by one.
    store: Callable[[Sequence[ItemReply[Item, Parsed]]], None]
    key: Callable[[Item], str] = str
    canaries: Callable[[], Sequence[Item]] = tuple  # Items that the vendor must have.
    threads: int = 1
    batch: int = 1


@dataclass
class Tally:
    """What came of a run, by the items' keys."""

    due: int = 0
    answered: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # Each with its cause.
    resting: list[Ask] = field(default_factory=list)  # Wanted, but not asked for, since they keep missing.
    stopped_by: str | None = None  # The failure of the vendor as a whole, or of the disk.

    @property
    def done(self) -> int:
        return len(self.answered) + len(self.empty) + len(self.failed)

    @property
    def left(self) -> int:
        return self.due - self.done

    @property
    def trouble(self) -> str | None:
        """Why some of what was wanted is still missing, apart from what the vendor does not have."""
        if self.stopped_by:
            return f"{self.stopped_by}. {self.left + len(self.failed):,} of {self.due:,} stay due"
        causes = self.failed | {ask.key: ask.cause or "" for ask in self.resting if ask.outcome == "failed"}
        if not causes:
            return None
        key, cause = next(iter(causes.items()))
        return f"{key}: {cause}" if len(causes) == 1 else f"{key}: {cause}, and {len(causes) - 1:,} more"


def ask_each(
    run: Run,
    asking: Asking[Item, Parsed],
    wanted: Sequence[Item],
    seconds: float = inf,
    *,
    insists: bool = False,
    on_progress: OnProgress = lambda done, due: None,
) -> Tally:
    """Ask for the items in order until the time is up. Those that missed last time go last.

    `insists` asks for those that are resting too, as when an operator has named them.
    """
    queue, resting = _in_turn(run, asking, wanted, insists=insists)
    loop = _Loop(run, asking, queue, Tally(len(queue), resting=resting), on_progress, Progress(asking.source))
    log.info("%s: %d are due", asking.source, len(queue))
    try:
        loop.work_through(deadline=time.monotonic() + seconds)
    except NoRoomError as error:
        loop.tally.stopped_by = str(error)
    if trouble := loop.tally.trouble:
        log.warning("%s: %s", asking.source, trouble)
    return loop.tally


def _in_turn(
    run: Run, asking: Asking[Item, Parsed], wanted: Sequence[Item], *, insists: bool
) -> tuple[list[Item], list[Ask]]:
    """The items to ask for, in order, and the last asks of those that rest."""
    last_asks = asks.last_asks(run.conn, asking.source)
    sound, missed, resting = list[Item](), list[tuple[datetime, Item]](), list[Ask]()
    for item in wanted:
        last = last_asks.get(asking.key(item))
        if last is None or last.outcome == "answered":
            sound.append(item)
        elif last.is_resting and not insists:
            resting.append(last)
        else:
            missed.append((last.asked_at, item))
    missed.sort(key=lambda pair: pair[0])
    return sound + [item for _, item in missed], resting


@dataclass
class _Loop(Generic[Item, Parsed]):
    run: Run
    asking: Asking[Item, Parsed]
    queue: list[Item]
    tally: Tally
    on_progress: OnProgress
    logged: Progress
    _batch: list[ItemReply[Item, Parsed]] = field(default_factory=list)
    # The latest misses in a row, which may yet prove to be the vendor's outage and not the items' own.
    _misses: list[ItemReply[Item, Parsed]] = field(default_factory=list)
    _last_answered: list[Item] = field(default_factory=list)  # At most one.
    _stored_at: float = field(default_factory=time.monotonic)

    def work_through(self, deadline: float) -> None:
        if not self.queue:
            return
        disk.require_room(self.run.settings.home)
        with closing(self._replies(deadline)) as replies:
            for asked, reply in enumerate(replies, 1):
                self._take(reply, asked)
                if self.tally.stopped_by:
                    break
                if len(self._batch) >= self.asking.batch or time.monotonic() - self._stored_at > BATCH_SECONDS:
                    self._store_batch()
                    disk.require_room(self.run.settings.home)
        # A short queue never has ten misses in a row, and its vendor can be down all the same.
        has_failures = any(miss.error for miss in self._misses)
        if has_failures and not self._last_answered and self.asking.canaries():
            self._judge_misses(not_yet_asked=[])
        self._batch += self._misses
        self._store_batch()

    def _replies(self, deadline: float) -> Generator[ItemReply[Item, Parsed], None, None]:
        """In the queue's order. Only a few are asked ahead, so that memory is bounded and a stop wastes little."""
        waiting = takewhile(lambda _: time.monotonic() < deadline, self.queue)
        if self.asking.threads == 1:
            yield from map(self._ask, waiting)
            return
        ahead, under_way = max(self.asking.batch, self.asking.threads), deque[AsyncResult[ItemReply[Item, Parsed]]]()
        # Unlike an executor's, this pool's threads do not hold up Ctrl-C while they wait out a throttle.
        with ThreadPool(self.asking.threads) as pool:
            while True:
                under_way += (pool.apply_async(self._ask, [item]) for item in islice(waiting, ahead - len(under_way)))
                if not under_way:
                    return
                yield under_way.popleft().get()

    def _ask(self, item: Item) -> ItemReply[Item, Parsed]:
        body = b""
        try:
            body = self.asking.ask(item)
            return ItemReply(item, body, self.asking.read(item, body) if body else None)
        except FAULTS_OF_AN_ITEM as error:
            return ItemReply(item, body, error=error)

    def _take(self, reply: ItemReply[Item, Parsed], asked: int) -> None:
        """Add a reply to the batch, unless it is a miss that may yet prove to be the vendor's."""
        if reply.parsed is not None:
            self._batch += [*self._misses, reply]
            self._misses, self._last_answered = [], [reply.item]
            return
        self._misses.append(reply)
        if isinstance(reply.error, KeyRejectedError | AllowanceSpentError):
            self._stop(self._cause(reply.error))
        elif isinstance(reply.error, ThrottledError) or len(self._misses) == MISSES_IN_A_ROW:
            self._judge_misses(not_yet_asked=self.queue[asked:])

    def _judge_misses(self, not_yet_asked: Sequence[Item]) -> None:
        if fault := self._vendors_fault(not_yet_asked):
            self._stop(fault)
        else:
            self._batch += self._misses
            self._misses = []

    def _vendors_fault(self, not_yet_asked: Sequence[Item]) -> str | None:
        """Ask the canaries. None if one of them shows that the vendor still answers."""
        known = [*self._last_answered, *self.asking.canaries()][:CANARIES]
        errors = [miss.error for miss in self._misses if miss.error]
        # With nothing known to exist, "no such item" is all that a sound vendor may have to say.
        if not known and len(errors) < len(self._misses):
            return None
        for canary in [*known, *_spread(not_yet_asked)]:
            reply = self._ask(canary)
            if reply.parsed is not None:
                self._last_answered = [canary]
                return None
            if reply.error is None and not known:
                return None
            if isinstance(reply.error, ThrottledError):  # The client has already waited it out for as long as it may.
                return self._cause(reply.error)
        return self._cause(errors[-1]) if errors else "its answers are empty, even for what it must have"

    def _stop(self, fault: str) -> None:
        self.tally.stopped_by = fault
        for miss in self._misses:
            self._fail(miss, self._cause(miss.error) if miss.error else fault, is_vendors_fault=True)
        self._misses = []

    def _store_batch(self) -> None:
        batch, self._batch = self._batch, []
        for reply in batch:
            if reply.error:
                self._fail(reply, self._cause(reply.error))
        if sound := [reply for reply in batch if reply.error is None]:
            self._store(sound)
        self._stored_at = time.monotonic()
        if batch:
            self.on_progress(self.tally.done, self.tally.due)
            self.logged.show(self.tally.done, self.tally.due)

    def _store(self, replies: Sequence[ItemReply[Item, Parsed]]) -> None:
        results = [
            Result(self.asking.key(reply.item), "empty" if reply.parsed is None else "answered") for reply in replies
        ]
        try:
            with self.run.conn.transaction():
                self.asking.store(replies)
                asks.record(self.run.conn, self.asking.source, results)
        except FAULTS_OF_AN_ITEM as error:
            if len(replies) == 1:
                self._fail(replies[0], self._cause(error))
                return
            for reply in replies:
                self._store([reply])
        else:
            self.tally.answered += [result.key for result in results if result.outcome == "answered"]
            self.tally.empty += [result.key for result in results if result.outcome == "empty"]

    def _fail(self, reply: ItemReply[Item, Parsed], cause: str, *, is_vendors_fault: bool = False) -> None:
        key = self.asking.key(reply.item)
        if reply.body:  # It shows what the vendor now sends.
            pulls.archive(self.run.conn, self.asking.source, key + UNREADABLE, reply.body)
        asks.record(self.run.conn, self.asking.source, [Result(key, "failed", cause, is_vendors_fault)])
        self.tally.failed[key] = cause

    def _cause(self, error: Exception) -> str:
        said = str(error) if isinstance(error, SourceError) else f"its answer cannot be stored: {error}"
        return self.run.http.redact(said.partition("\n")[0].replace("\0", ""))


def _spread(items: Sequence[Item]) -> Iterator[Item]:
    """A few from the end, the middle and so on, since items that fail for one reason often stand together."""
    step = max(1, len(items) // CANARIES)
    return islice(reversed(items), 0, step * CANARIES, step)
