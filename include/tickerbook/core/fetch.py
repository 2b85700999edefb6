"""A fetch asks a table's sources and archives their answers. It decides nothing."""

import logging
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from tickerbook import clock
from tickerbook.core.issues import UNREAD, Issue, open_issues
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS, Parsed, Source, Window
from tickerbook.errors import KeyRejectedError, LeftOutError, SourceError, UnreadError
from tickerbook.warehouse import pulls

WHILE_UNREAD = (
    "The stored rows stay. A scheduled table is asked for again by its next run or its repair, and catches up. "
    "If it lasts, see: tickerbook doctor"
)

log = logging.getLogger(__name__)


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


def fetch(
    run: Run, tables: Sequence[str], sources: Iterable[Source[Window, Any]], window: Window = ALL_DAYS
) -> FetchResult:
    """Ask each source. If a required one fails, open `unread` on the tables and raise `UnreadError`."""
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
            cause = run.http.redact(str(error))
            log.warning("%s: failed: %s", source.name, cause)
            if source.is_required and not isinstance(error, KeyRejectedError):
                failures.append(f"{source.name}: {cause}")
            else:
                fetched.degraded[source.name] = cause
                fetched.is_partial |= source.is_required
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


def parse_fetched(run: Run, source: Source[Window, Parsed], fetched: FetchResult) -> Parsed:
    return source.parse([pulls.load(run.conn, pull_id) for pull_id in fetched.pulls[source.name]], fetched.window)


def _archive_answers(run: Run, source: Source[Window, Any], window: Window) -> list[int]:
    if run.settings.is_disabled(source.name):
        raise LeftOutError("switched off")
    log.info("%s: asking", source.name)
    started, archived = time.monotonic(), []
    for answer in source.request(run, window):
        pull_id = pulls.archive(
            run.conn, source.name, answer.request, answer.body, day=answer.day, keep_forever=source.keep_forever
        )
        archived.append(source.as_pull(answer, pull_id))
        if len(archived) % 25 == 0:
            log.info("%s: %d answers so far", source.name, len(archived))
    source.check(source.parse(archived, window))
    seconds, size = time.monotonic() - started, sum(len(pull.body) for pull in archived)
    log.info("%s: read in %.1f s (answers: %d, kB: %d)", source.name, seconds, len(archived), size >> 10)
    return [pull.pull_id for pull in archived]
