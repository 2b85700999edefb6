"""A fetch asks a table's sources and archives their answers. It decides nothing."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from pydantic import BaseModel, Field

from tickerbook import clock
from tickerbook.core.issues import UNREAD, Issue, open_issues
from tickerbook.core.run import Run
from tickerbook.errors import KeyRejectedError, LeftOutError, SourceError, UnreadError
from tickerbook.transport.messages import Answer
from tickerbook.warehouse import pulls

WHILE_UNREAD = (
    "The stored rows stay. A scheduled table is asked for again by its next run or its repair, and catches up. "
    "If it lasts, see: tickerbook doctor"
)

log = logging.getLogger(__name__)


class Window(NamedTuple):
    """The days asked for, both ends included. An open end is None."""

    start: date | None = None
    end: date | None = None

    def holds(self, day: date) -> bool:
        return (self.start or day) <= day <= (self.end or day)


ALL_DAYS = Window()


class FetchResult(BaseModel):
    """What a fetch hands to its landing: references to pulls, and the state of each source."""

    began_at: datetime = Field(default_factory=clock.now)
    window: Window = ALL_DAYS
    pulls: dict[str, list[int]] = {}
    left_out: dict[str, str] = {}
    degraded: dict[str, str] = {}
    not_needed: list[str] = []  # Sources of detail for which there was no question.
    is_partial: bool = False  # It lacks some of what the table needs, though what it has can land.

    @property
    def is_complete(self) -> bool:
        """Whether the table is as fresh as this fetch. One with nothing to ask is, and one with no source is not."""
        return not self.is_partial and bool(self.pulls or not (self.left_out or self.degraded))


@dataclass(frozen=True)
class Source:
    """One thing that a vendor serves.

    `ask` yields each raw answer and checks it afterwards, so a bad one is archived too. It raises `SourceError` for
    an answer that is not whole and plausible, and `LeftOutError` where the source cannot be asked.
    """

    name: str
    ask: Callable[[Run, Window], Iterable[Answer]]
    is_essential: bool = True  # False where it only adds detail: its failure degrades the table, and stops nothing.
    keep_forever: bool = False


def fetch(run: Run, tables: Sequence[str], sources: Iterable[Source], window: Window = ALL_DAYS) -> FetchResult:
    """Ask each source. If an essential one fails, open `unread` on the tables and raise `UnreadError`."""
    fetched = FetchResult(window=window)
    pulls.prune(run.conn)  # Whatever fills the archive also empties it, whichever areas run.
    failures = []
    for source in sources:
        try:
            fetched.pulls[source.name] = _archive_answers(run, source, window)
        except LeftOutError as reason:
            fetched.left_out[source.name] = run.http.redact(str(reason))
            log.info("%s: left out (%s)", source.name, fetched.left_out[source.name])
        except SourceError as error:
            log.warning("%s: failed: %s", source.name, run.http.redact(str(error)))
            if source.is_essential and not isinstance(error, KeyRejectedError):
                failures.append(f"{source.name}: {run.http.redact(str(error))}")
            else:
                fetched.degraded[source.name] = run.http.redact(str(error))
                fetched.is_partial |= source.is_essential
    if failures:
        raise report_unread(run, tables, "; ".join(failures))
    return fetched


def report_unread(run: Run, tables: Sequence[str], detail: str) -> UnreadError:
    """Open `unread` on the tables, and return the error to raise."""
    detail = run.http.redact(detail)
    evidence = {"job": run.job, "run_id": run.run_id}
    open_issues(
        run.conn, [Issue(UNREAD, table, "error", detail, table, None, WHILE_UNREAD, evidence) for table in tables]
    )
    return UnreadError(f"{', '.join(tables)} unread. {detail}")


def _archive_answers(run: Run, source: Source, window: Window) -> list[int]:
    if run.settings.is_disabled(source.name):
        raise LeftOutError("switched off")
    log.info("%s: asking", source.name)
    started, pull_ids, size = time.monotonic(), [], 0
    for answer in source.ask(run, window):
        request, body = answer.request, answer.body
        pull_ids.append(
            pulls.archive(run.conn, source.name, request, body, day=answer.day, keep_forever=source.keep_forever)
        )
        size += len(body)
        if len(pull_ids) % 25 == 0:
            log.info("%s: %d answers so far", source.name, len(pull_ids))
    log.info(
        "%s: read in %.1f s (answers: %d, kB: %d)", source.name, time.monotonic() - started, len(pull_ids), size >> 10
    )
    return pull_ids
