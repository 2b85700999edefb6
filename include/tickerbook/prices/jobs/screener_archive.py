"""Reading the commits of the screener's archive that we lack, and storing each file under the day that it holds.

The archive is a git repository with a commit for each evening, which has a file for each exchange. The files carry no
date, so `Dating` finds each one's day by comparing it with its neighbours. A file's *place* is its day and exchange.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from tickerbook import clock, disk
from tickerbook.core.garbage import rare_collections
from tickerbook.core.landing import landing
from tickerbook.core.run import Run
from tickerbook.core.source import Window
from tickerbook.errors import SourceError
from tickerbook.prices.jobs.screener_countries import land_countries
from tickerbook.prices.rules.market_hours import last_finished_day
from tickerbook.prices.rules.screener_days import Dating, FileDay, ScreenerFile
from tickerbook.prices.sources.screener import (
    ARCHIVE,
    CLONE_MB,
    LIVE,
    Commit,
    Tickers,
    path_of,
    read_commits,
    read_file,
)
from tickerbook.prices.spec import LOCK
from tickerbook.prices.tables import screener_commits, screener_files
from tickerbook.prices.tables.screener_files import ArchivedFile
from tickerbook.vendors import github
from tickerbook.warehouse import pulls

DAYS_TO_DATE_BY = timedelta(days=10)  # A file is dated by those of the days before it.
# Commits can be a day late for weeks on end, which shows only where that begins. With no stored day to go by, reading
# starts this long before the first day that is wanted.
RUN_UP = timedelta(days=90)
# A late commit holds the day before, and the next one's bases show whether a file was from the middle of its day.
RUN_OUT = timedelta(days=5)

log = logging.getLogger(__name__)


class _Dated(NamedTuple):
    commit: Commit
    closed_on: date  # The last trading day that had closed when it was made.


def read_archive(run: Run, window: Window, *, insists: bool) -> None:
    """Store the window's days, a month at a time. Raise `SourceError` if the newest commit cannot be read.

    A commit that has left a place empty is read again for some days, and by each run that `insists`.
    """
    with github.cloned(run, run.settings.screener_archive, expected_mb=CLONE_MB) as clone, rare_collections():
        commits = [_Dated(each, _closed_on(each)) for each in read_commits(clone) if each.committed_at <= clock.now()]
        read = screener_commits.note_commits(run.conn, {each.commit.committed_at: each.closed_on for each in commits})
        held = screener_files.held_places(run.conn)
        reading = _Reading(run, clone, window)

        def is_due(dated: _Dated) -> bool:
            if not window.holds(dated.closed_on):
                return False
            if dated.commit.committed_at not in read:
                return True
            has_left_a_hole = any(FileDay(dated.closed_on, exchange) not in held for exchange in dated.commit.blobs)
            return has_left_a_hole and (insists or dated.closed_on > clock.today() - DAYS_TO_DATE_BY)

        for are_due, stretch in groupby(commits, is_due):
            if are_due:
                reading.read_stretch(list(stretch), commits)
        land_countries(run, clone, reading.tickers)
    if commits and (cause := reading.passed_over.get(commits[-1].commit.committed_at)):
        raise SourceError(f"the newest commit cannot be read: {cause}")


def _closed_on(commit: Commit) -> date:
    return last_finished_day(commit.committed_at.astimezone(clock.NEW_YORK))


class _Reading:
    """One run's reading of the archive's clone."""

    def __init__(self, run: Run, clone: github.Clone, window: Window) -> None:
        self._run = run
        self._clone = clone
        self._window = window
        self.tickers = Tickers()
        self.passed_over: dict[datetime, str] = {}  # By commit, why a file of it could not be read.

    def read_stretch(self, unread: Sequence[_Dated], commits: Sequence[_Dated]) -> None:
        """Date and store the files of `unread`, which are some of all the `commits` in a row.

        The commits before and after them are read too, where that is needed to date them.
        """
        first = unread[0].closed_on
        last = unread[-1].closed_on
        dating = self._dating_from(first)
        start = commits.index(unread[0])
        run_up = [] if dating.files else [each for each in commits[:start] if each.closed_on >= first - RUN_UP]
        run_out = [each for each in commits[start + len(unread) :] if each.closed_on <= last + RUN_OUT]
        to_read = [*run_up, *unread, *run_out]

        done: list[_Dated] = []  # The commits that are read, and whose files are not yet stored.
        stored_until = to_read[0].closed_on - timedelta(days=1)
        for count, (dated, files) in enumerate(self._files_of(to_read), 1):
            dating.add(dated.closed_on, files)
            if first <= dated.closed_on <= last:
                done.append(dated)
            # A month is stored once the commits that can still change its last days have been read.
            settled_until = (dated.closed_on - RUN_OUT).replace(day=1) - timedelta(days=1)
            if stored_until < settled_until < last:
                self._store(dating, done, settled_until)
                stored_until = settled_until
                done = [each for each in done if each.closed_on > settled_until]
                log.info("%s: %d of %d commits", ARCHIVE.name, count, len(to_read))
        # The newest commit is read again next time, when the next one can show what it was.
        if to_read[-1] is commits[-1] and dating.drop_if_from_mid_day(commits[-1].closed_on):
            done = [each for each in done if each is not commits[-1]]
        self._store(dating, done, last)

    def _dating_from(self, first_day: date) -> Dating:
        """A `Dating` that holds the stored files of the days until `first_day`."""
        dating = Dating(screener_files.load_days(self._run.conn, first_day - DAYS_TO_DATE_BY, first_day, self.tickers))
        # The archive's file of a day is taken later than the live one, and replaces it.
        for place in screener_files.held_places(self._run.conn, LIVE.origin.id):
            if place.day == first_day:
                dating.files.pop(place, None)
        return dating

    def _files_of(self, commits: Sequence[_Dated]) -> Iterator[tuple[_Dated, dict[int, ScreenerFile]]]:
        """Yield each commit with its files, by exchange.

        A file that cannot be read is passed over. The archive's first 25 commits are broken or partial.
        """
        blobs = [blob for each in commits for blob in each.commit.blobs.values()]
        with closing(self._clone.read(blobs)) as bodies:
            for dated in commits:
                files = {}
                for exchange, blob in dated.commit.blobs.items():
                    name = f"{self._clone.name}/{path_of(exchange)}@{blob}"
                    body = next(bodies)
                    try:
                        if isinstance(body, SourceError):
                            raise body
                        files[exchange] = ScreenerFile(read_file(body, exchange, self.tickers), name)
                    except SourceError as error:
                        log.warning("Passed over %s of %s: %s", path_of(exchange), dated.closed_on, error)
                        self.passed_over[dated.commit.committed_at] = f"{path_of(exchange)}: {error}"
                yield dated, files

    def _store(self, dating: Dating, done: Sequence[_Dated], last_day: date) -> None:
        """Land the changed files until `last_day`, and mark the commits that gave them as read.

        `dating` then keeps only the last files, by which the next ones are dated.
        """
        conn = self._run.conn
        files = dict[FileDay, ArchivedFile | None]()
        disk.require_room(self._run.settings.home)
        with landing(self._run, LOCK):
            for place in sorted(dating.changed):
                if not self._window.holds(place.day) or place.day > last_day:
                    continue
                files[place] = None  # A file that the dating has dropped leaves its place empty.
                if file := dating.files.get(place):
                    # The clone has the file itself, so its name is all that is archived.
                    body = file.name.encode()
                    pull_id = pulls.archive(conn, ARCHIVE.name, file.name, body, day=place.day, keep_forever=True)
                    files[place] = ArchivedFile(file, pull_id, ARCHIVE.origin.id)
            screener_files.replace_files(conn, files, self.tickers)
            screener_commits.mark_read(conn, [each.commit.committed_at for each in done if each.closed_on <= last_day])
        dating.files = {place: file for place, file in dating.files.items() if place.day >= last_day - DAYS_TO_DATE_BY}
        dating.changed = {place for place in dating.changed if place.day > last_day}
