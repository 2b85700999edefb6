"""Landing one dataset's pulls."""

from collections.abc import Sequence
from datetime import date, datetime

from tickerbook import clock
from tickerbook.core.issues import Issue, open_issues
from tickerbook.core.landing import landing
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run
from tickerbook.rates.jobs.fetch import RatesFetch
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.news import News, news_of
from tickerbook.rates.rules.polling import covered_by
from tickerbook.rates.rules.publication import Arrival
from tickerbook.rates.rules.rows import Subject
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed
from tickerbook.rates.tables import datasets, held, readings, subjects, versions, wants
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection


def land_dataset(run: Run, dataset: Dataset, fetched: RatesFetch) -> RowCounts:
    """Land the fetch's pulls, after any rows that were held back for a subject which now resolves."""
    declaration = dataset.declaration
    with landing(run, declaration.table) as landed:
        datasets.register(run.conn, declaration)
        counts = _Lander(run.conn, dataset, fetched).land() if fetched.readings else RowCounts()
        landed.file_receipt(declaration.table, counts, fetched)
    return counts


class _Lander:
    def __init__(self, conn: Connection, dataset: Dataset, fetched: RatesFetch) -> None:
        self._conn, self._dataset, self._fetched = conn, dataset, fetched
        self._timetable = subjects.timetable_of(conn, dataset.declaration)
        self._wants = [want for want in wants.open_wants(conn, dataset.key) if want.want_id in fetched.want_ids]
        self._backing_off = set(subjects.missed_identifiers(conn, dataset.key, is_retry_due=False))
        self._missed: set[str] = set()
        self._answered_at = fetched.began_at
        self._releases: list[datetime] = []

    def land(self) -> RowCounts:
        conn, key, fetched = self._conn, self._dataset.key, self._fetched
        newest_before = versions.newest_days(conn, key)
        retried = subjects.missed_identifiers(conn, key, is_retry_due=True)
        resolved = [identifier for identifier in retried if self._find_subject(identifier)]
        # The pulls of an overtaken fetch still land: they may hold days that no later fetch asked for.
        counts = sum(map(self._land_pull, [*readings.holding(conn, key, resolved), *fetched.readings]), RowCounts())
        held.report_held(conn, self._dataset.declaration)
        subjects.forget_misses(conn, key, resolved)
        subjects.note_misses(conn, self._dataset.declaration, sorted(self._missed))
        has_news = fetched.is_poll and self._releases and versions.newest_days(conn, key) != newest_before
        delay = clock.now() - max(self._releases) if has_news else None
        datasets.note_answer(conn, key, self._answered_at, fetched.began_at if fetched.is_poll else None, delay)
        for want in self._wants:
            self._settle(want)
        return counts

    def _land_pull(self, reading: readings.Reading) -> RowCounts:
        conn, dataset, asked = self._conn, self._dataset, reading.asked
        if pulls.any_retracted(conn, [reading.pull_id]):
            return RowCounts()
        pull = pulls.load(conn, reading.pull_id)
        feed = Feed(dataset.declaration, asked, self._find_subject, pull.request)
        rows = dataset.rows(feed, pull.body)
        stored = versions.Stored.beside(conn, dataset, asked, rows)
        news = news_of(dataset.declaration, rows, stored.present, asked, is_waived=reading.is_waived)
        if overtaken := readings.covered(conn, dataset.key, since=reading.fetch_began_at):
            news = _only_additions(news, stored, overtaken)
        else:
            only = None if dataset.is_whole(asked) else {row.series for row in rows}
            held.replace_held(conn, dataset.key, asked, only, news.held)
        looks = readings.looks_before(conn, dataset.key, reading.fetch_began_at)
        arrival = Arrival(pull.fetched_at, reading.stated_at, looks)
        writer = versions.VersionWriter(conn, self._timetable, pull.pull_id, arrival, self._wants)
        counts = writer.write(news.rows, stored) + versions.withdraw(conn, stored, news.withdrawn)
        readings.save(conn, dataset.key, reading, covered_by(feed.rows_by_day, asked), feed.held_subjects)
        readings.save_blank_days(conn, dataset.key, feed.blank_days)
        if counts or feed.held_subjects:
            pulls.keep(conn, pull.pull_id)
        open_issues(conn, [self._unknown_column(name, pull) for name in sorted(feed.unknown_columns)])
        self._answered_at = max(self._answered_at, pull.fetched_at)
        if writer.newest_release:
            self._releases.append(writer.newest_release)
        return counts

    def _find_subject(self, identifier: str) -> Subject | None:
        if identifier in self._backing_off or identifier in self._missed:
            return None
        subject = subjects.find_subject(self._conn, identifier)
        if subject is None:
            self._missed.add(identifier)
        return subject

    def _unknown_column(self, name: str, pull: pulls.Pull) -> Issue:
        declaration = self._dataset.declaration
        return Issue(
            "unknown_column",
            f"{declaration.key}:{name}",
            "warning",
            f"{declaration.vendor} sent {name!r}, which {declaration.key} cannot place. The rest landed.",
            declaration.table,
            action="Teach the publisher's module the column, then run rates_update with a start.",
            evidence={"pull_id": pull.pull_id},
        )

    def _settle(self, want: wants.Want) -> None:
        declaration = self._dataset.declaration
        if wants.is_answered(self._conn, want):
            wants.mark(self._conn, want, "answered")
        elif want.last_day:
            wants.mark(self._conn, want, "declined", f"{declaration.vendor} has no {want.selection} for these days")
        elif clock.now() - want.last_asked_at > declaration.cadence:
            wants.mark(self._conn, want, "withdrawn", "nobody has asked again")
        else:
            wants.mark(self._conn, want, "open")


def _only_additions(news: News, stored: versions.Stored, overtaken: Sequence[DayRange]) -> News:
    """For the days that a later fetch has answered, an older one may only add what was never stored."""

    def is_open(day: date) -> bool:
        return not any(day_range.holds(day) for day_range in overtaken)

    rows = [
        row for row in news.rows if is_open(row.business_date) or (row.series, row.business_date) not in stored.newest
    ]
    return News(rows, [(series, day) for series, day in news.withdrawn if is_open(day)], [])
