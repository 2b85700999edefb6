"""A landing: one transaction that writes a job's result under a lock, with a receipt for each table."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Generic, NamedTuple

from tickerbook import clock
from tickerbook.core import receipts
from tickerbook.core.fetch import FetchResult
from tickerbook.core.garbage import MANY_OBJECTS, rare_collections
from tickerbook.core.issues import DEGRADED, Issue, end_issues, end_unread, open_issues
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.core.source import Parsed, Source, Window
from tickerbook.errors import PrunedError
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import lock

WHILE_DEGRADED = "The table lands without it, and each run asks it again. If it lasts, see: tickerbook doctor"

log = logging.getLogger(__name__)


class Read(NamedTuple, Generic[Parsed]):
    """One source's answer. A landing keeps its pulls for good if it changes anything, so that it can be replayed."""

    source: str
    day: date
    parsed: Parsed
    pull_ids: Sequence[int]


@dataclass(frozen=True)
class Landing:
    run: Run
    _started: float = field(default_factory=time.monotonic)

    def answers(
        self, table: str, sources: Iterable[Source[Window, Parsed]], fetched: FetchResult
    ) -> Iterator[Read[Parsed]]:
        """What the fetch read, less what is retracted, and each source of which a later fetch has already landed."""
        for source in sources:
            if source.name in fetched.pulls and not self.is_overtaken(table, source.name, fetched):
                yield from self._read(source, fetched.pulls[source.name], fetched.window)

    def standing_answers(self, source: Source[Window, Parsed], tables: Sequence[str]) -> Iterator[Read[Parsed]]:
        """All that landed from a source and is not retracted, oldest first. A pruned answer had changed nothing."""
        for answer in receipts.landed_answers(self.run.conn, source.name, tables):
            with suppress(PrunedError):
                yield from self._read(source, answer.pull_ids, answer.window)

    def _read(self, source: Source[Window, Parsed], pull_ids: Sequence[int], window: Window) -> Iterator[Read[Parsed]]:
        if not pulls.any_retracted(self.run.conn, pull_ids):
            read = [pulls.load(self.run.conn, pull_id) for pull_id in pull_ids]
            yield Read(source.name, read[0].day if read else clock.today(), source.parse(read, window), pull_ids)

    def is_overtaken(self, table: str, source: str, fetched: FetchResult) -> bool:
        read_at = receipts.last_read_at(self.run.conn, table, source)
        return read_at is not None and read_at > fetched.began_at

    def file_receipt(self, table: str, counts: RowCounts, fetched: FetchResult | None = None) -> None:
        """Record what landed. A landing that asked no source makes no table fresher, and ends no outage."""
        receipts.write_receipt(self.run, table, counts, fetched, self._duration)
        log.info("%s: %s", table, counts)
        if fetched:
            self._settle_outages(table, fetched)

    def file_changes(self, counts: Mapping[str, RowCounts], *, is_logged: bool = True) -> None:
        """Receipts for those tables that have changed, though no source was asked for them."""
        for table, count in counts.items():
            if count and is_logged:
                self.file_receipt(table, count)
            elif count:  # One of hundreds of batches.
                receipts.write_receipt(self.run, table, count, None, self._duration)

    @property
    def _duration(self) -> timedelta:
        return timedelta(seconds=time.monotonic() - self._started)

    def _settle_outages(self, table: str, fetched: FetchResult) -> None:
        conn = self.run.conn
        end_unread(conn, table, fetched.began_at, f"landed by {self.run.job}")
        if (newest := receipts.newest_fetch(conn, table)) and newest.fetch_began_at > fetched.began_at:
            return  # A later fetch knows better which sources answer.
        recovered = {*fetched.pulls, *fetched.left_out, *fetched.not_needed} - fetched.degraded.keys()
        end_issues(conn, DEGRADED, [f"{table}:{source}" for source in recovered], "the source no longer fails")
        open_issues(
            conn,
            [
                Issue(DEGRADED, f"{table}:{source}", "warning", f"{source}: {reason}", table, action=WHILE_DEGRADED)
                for source, reason in fetched.degraded.items()
            ],
        )


@contextmanager
def landing(run: Run, lock_name: str) -> Iterator[Landing]:
    """Everything written through `run.conn` inside the block lands together, or not at all."""
    with run.conn.transaction(), rare_collections(MANY_OBJECTS):
        lock(run.conn, lock_name)
        yield Landing(run)
