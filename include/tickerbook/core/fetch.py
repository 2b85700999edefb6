"""A fetch asks a table's sources and archives their answers. It decides nothing."""

import logging
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from tickerbook import clock
from tickerbook.core import silence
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
    run: Run,
    tables: Sequence[str],
    sources: Iterable[Source[Window, Any]],
    window: Window = ALL_DAYS,
    *,
    needs_all: bool = True,
    insists: bool = False,
) -> FetchResult:
    """Ask each source. If a required one fails, open `unread` on the tables and raise `UnreadError`.

    Without `needs_all`, that happens only where none has answered. `insists` asks a source that has stayed silent too.
    """
    fetched = FetchResult(window=window)
    pulls.prune(run.conn)  # Whatever fills the archive also empties it, whichever areas run.
    failures = []
    for source in sources:
        try:
            if source.may_stay_silent and not insists and (reason := silence.why_resting(run.conn, source.name)):
                raise LeftOutError(reason)
            _read(run, source, fetched)
        except LeftOutError as reason:
            fetched.left_out[source.name] = run.http.redact(str(reason))
            log.info("%s: left out (%s)", source.name, fetched.left_out[source.name])
        except SourceError as error:
            cause, is_key = run.http.redact(str(error)), isinstance(error, KeyRejectedError)
            log.warning("%s: failed: %s", source.name, cause)
            if source.may_stay_silent and not is_key and (why := silence.note_failure(run.conn, source.name, cause)):
                fetched.left_out[source.name] = why
                continue
            fetched.degraded[source.name] = cause
            fetched.is_partial |= source.is_required
            failures += [f"{source.name}: {cause}"] if source.is_required and not is_key else []
    if failures and (needs_all or not fetched.pulls):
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


def _read(run: Run, source: Source[Window, Any], fetched: FetchResult) -> None:
    if run.settings.is_disabled(source.name):
        raise LeftOutError("switched off")
    log.info("%s: asking", source.name)
    started, archived = time.monotonic(), []
    for answer in source.request(run, fetched.window):
        pull_id = pulls.archive(
            run.conn, source.name, answer.request, answer.body, day=answer.day, keep_forever=source.keep_forever
        )
        archived.append(source.as_pull(answer, pull_id))
        if len(archived) % 25 == 0:
            log.info("%s: %d answers so far", source.name, len(archived))
    if len(archived) == 1:  # Of many pages, most are the same in a right answer and a wrong one.
        pulls.refuse_retracted(run.conn, source.name, archived[0].request, archived[0].body)
    source.check(parsed := source.parse(archived, fetched.window))
    seconds, size = time.monotonic() - started, sum(len(pull.body) for pull in archived)
    log.info("%s: read in %.1f s (answers: %d, kB: %d)", source.name, seconds, len(archived), size >> 10)
    fetched.pulls[source.name] = [pull.pull_id for pull in archived]
    if source.may_stay_silent:
        silence.note_answer(run.conn, source.name)
    if missing := source.lacks(parsed):
        fetched.degraded[source.name] = run.http.redact(missing)
