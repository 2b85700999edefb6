"""Getting filers' submissions, from the SEC's zip of them all or one by one, and archiving them for a landing."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial

from tickerbook import clock
from tickerbook.core.asking import Asking, ItemReply, Tally, ask_each
from tickerbook.core.collecting import last_answered
from tickerbook.core.run import Run
from tickerbook.errors import AbsentError, SourceError, ThrottledError
from tickerbook.trading_days import DAY
from tickerbook.transport.zips import LargeZip
from tickerbook.universe.issuers.daily_index import awaited_days
from tickerbook.universe.issuers.missing import Covered, answered_days
from tickerbook.universe.issuers.submissions import NAME, cik_in, cut_down, member_of, path_of, read_answer
from tickerbook.vendors import sec
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import held_lock

ZIP_NAME, ZIP_PATH = "sec_submissions_zip", "Archives/edgar/daily-index/bulkdata/submissions.zip"
ZIP_IS_MADE_BY = timedelta(hours=4)  # After midnight in New York, with the filings of the day before.
ZIP_SECONDS = 3600
SECONDS = 3 * 3600  # All filers with their pages take over an hour, and the rest is for waiting out throttles.
BATCH = 200
_MEMBER = re.compile(r"CIK\d{10}(-submissions-\d+)?\.json", re.ASCII)

log = logging.getLogger(__name__)


def ask_one_by_one(run: Run, ciks: Sequence[str], *, insists: bool) -> Tally:
    reader = _Reader(run, partial(_from_api, run), clock.today, answered_days(run.conn))
    return ask_each(run, reader.asking(), ciks, SECONDS, insists=insists)


def take_from_zip(run: Run, ciks: Sequence[str]) -> set[str]:
    """Return the filers that need no more asking. The API has all that the zip has, so no failure here is an outage."""
    if run.settings.is_disabled(ZIP_NAME):
        return set()
    with held_lock(run.conn, ZIP_NAME) as is_ours:
        if not is_ours:
            return set()
        download, made_for = sec.zip_download(run.settings, ZIP_PATH), _last_day_in_the_zip()
        try:
            sec.download_zip(run, ZIP_PATH)
            with download.path.open("rb") as file:
                wanted = set(ciks)
                archive = LargeZip(
                    file, lambda name: name[3:13] in wanted and _MEMBER.fullmatch(name), run.settings.max_body_mb
                )
                taken = _take_members(run, archive, ciks, made_for)
        except SourceError as error:
            log.warning("%s: %s. Its filers are asked for one by one", ZIP_NAME, error)
            taken = set()
        download.discard()  # A run that is killed leaves it, and the next goes on from there.
    return taken


def _last_day_in_the_zip() -> date:
    return clock.new_york_day(clock.now() - ZIP_IS_MADE_BY) - DAY


def _take_members(run: Run, archive: LargeZip, ciks: Sequence[str], made_for: date) -> set[str]:
    def read_file(name: str) -> bytes:
        """The zip is said by some to lack the older pages."""
        return archive.unpack(archive.members[name]).body if name in archive.members else _from_api(run, name)

    answered = answered_days(run.conn)
    held = [cik for cik in ciks if member_of(cik) in archive.members]
    with_news = [cik for cik in held if cik not in answered or answered[cik].last_day < made_for]
    log.info("%s: it has %d of the %d filers that are due", ZIP_NAME, len(held), len(ciks))
    reader = _Reader(run, read_file, lambda: made_for, answered)
    tally = ask_each(run, reader.asking(), with_news, ZIP_SECONDS, insists=True)
    filed_since = run.conn.execute("SELECT cik FROM universe.named_filers WHERE day > %s", [made_for])
    return {cik_in(path) for path in (*tally.answered, *tally.empty)} - {cik for (cik,) in filed_since}


def _from_api(run: Run, name: str) -> bytes:
    try:
        return sec.ask(run, f"submissions/{name}", sec.DATA).body
    except AbsentError:
        return b""


@dataclass
class _Reader:
    """An answer that lacks a page or a named filing counts as empty, so that it is asked for again. It lands too."""

    run: Run
    read_file: Callable[[str], bytes]  # By name. It gives no bytes where there is no such file.
    day: Callable[[], date]  # The answers' own.
    answered: dict[str, Covered]
    _retracted: set[str] = field(init=False)
    _awaited: dict[str, date] = field(init=False)

    def __post_init__(self) -> None:
        self._retracted = pulls.retracted_requests(self.run.conn, NAME)
        self._awaited = awaited_days(self.run.conn)

    def asking(self) -> Asking[str, bool]:
        def canaries() -> list[str]:
            return [cik_in(path) for path in last_answered(self.run.conn, NAME)]

        return Asking(NAME, self._ask, self._is_whole, self._archive, path_of, canaries, batch=BATCH)

    def _held_until(self, cik: str) -> date | None:
        """The day until which we have all of a filer's filings."""
        covered = self.answered.get(cik)
        return covered.last_day if covered and covered.first_day is None else None

    def _ask(self, cik: str) -> bytes:
        body = self.read_file(member_of(cik))
        try:
            return cut_down(body, self._read_page, since=self._held_until(cik))
        except ThrottledError:
            raise
        except SourceError:  # Reading it fails in the same way, and then the loop archives it as it came.
            return body

    def _read_page(self, name: str) -> bytes:
        try:
            return self.read_file(name)
        except ThrottledError:
            raise
        except SourceError as error:
            log.warning("%s: %s", name, error)
            return b""

    def _is_whole(self, cik: str, body: bytes) -> bool | None:
        answer = read_answer(path_of(cik), body)
        if path_of(cik) in self._retracted:
            pulls.refuse_retracted(self.run.conn, NAME, path_of(cik), body)
        lacks_a_page = (answer.complete_from or date.min) > (self._held_until(cik) or date.min)
        awaited_on = self._awaited.get(cik, date.min)
        lacks_a_filing = (answer.last_filed_on or date.min) < awaited_on <= self.day()
        return None if lacks_a_page or lacks_a_filing else True

    def _archive(self, replies: Sequence[ItemReply[str, bool]]) -> None:
        bodies = {path_of(reply.item): reply.body for reply in replies if reply.body}
        pulls.archive_many(self.run.conn, NAME, bodies, self.day())
