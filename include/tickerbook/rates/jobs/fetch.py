"""Asking one dataset's publisher, and archiving what it answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from functools import partial

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS, Source, Window
from tickerbook.errors import KeyRejectedError, LeftOutError, SourceError, ThrottledError, TransientError
from tickerbook.rates.jobs.plan import why_left_out
from tickerbook.rates.jobs.verify import mismatched_days
from tickerbook.rates.rules.day_ranges import DayRange, bridged, by_years, merged
from tickerbook.rates.rules.holes import Hole, is_due
from tickerbook.rates.rules.plausibility import looks_slid
from tickerbook.rates.rules.polling import REREAD, REREAD_OLD_DAYS_EVERY, next_to_read_again, ranges_to_poll
from tickerbook.rates.rules.rows import Selection
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed
from tickerbook.rates.tables import readings, subjects, versions, wants
from tickerbook.rates.tables.held import held_days
from tickerbook.rates.tables.holes import find_holes
from tickerbook.rates.tables.readings import Reading
from tickerbook.transport.messages import Answer
from tickerbook.warehouse import pulls


class RatesFetch(FetchResult):
    readings: Sequence[Reading] = ()
    want_ids: tuple[int, ...] = ()
    is_poll: bool = True  # False for a window that the operator chose.


def fetch_dataset(
    run: Run, dataset: Dataset, window: Window = ALL_DAYS, *, insists: bool = False, accept_implausible: bool = False
) -> RatesFetch:
    """Fetch the window, or without one whatever the store lacks and the recent days again."""
    declaration, now, is_poll = dataset.declaration, clock.now(), window == ALL_DAYS
    history = declaration.history(now)
    wanted = wants.open_wants(run.conn, dataset.key) if is_poll else []
    if is_poll:
        newest = max(versions.newest_days(run.conn, dataset.key).values(), default=None)
        known = readings.known(run.conn, dataset.key)
        lacking = [
            *(want.days.within(history) for want in wanted),
            *_days_due_again(run, dataset, now, newest or history.last),
            *_old_days_to_read_again(run, dataset, now, newest or history.last),
        ]
        ranges = ranges_to_poll(declaration, now, newest, known, lacking)
    else:
        ranges = merged([DayRange(window.start or history.first, window.end or history.last).within(history)])
    pieces = [piece for days in ranges for piece in by_years(days, dataset.years_per_request)]
    asking = _Asking(dataset, pieces[::-1], needs_values=is_poll, is_waived=accept_implausible)
    source = Source(
        dataset.key,
        declaration.vendor,
        asking.request,
        parse=lambda pulls, _: pulls,  # Each answer is parsed as it arrives.
        may_stay_silent=bool(declaration.republishes),
        lacks=lambda _: asking.shortfall(),
    )
    whole = Window(ranges[0].first, ranges[-1].last) if ranges else window
    fetched = fetch(run, [declaration.table], [source], whole, insists=insists or not is_poll)
    pull_ids = fetched.pulls.get(dataset.key, [])
    made = [
        Reading(pull_ids[position], day_range, fetched.began_at, stated_at, accept_implausible)
        for position, day_range, stated_at in (asking.read if pull_ids else ())
    ]
    fetched.is_partial |= bool(pieces) and pieces[-1] in asking.unread
    # A want is declined where a fetch does not bring it, so only one that read all its days takes wants up.
    want_ids = () if asking.unread else tuple(want.want_id for want in wanted)
    return RatesFetch(**dict(fetched), readings=made, want_ids=want_ids, is_poll=is_poll and not fetched.is_partial)


@dataclass
class _Asking:
    """Asks for each range, the newest first. One that fails is left as a gap, which a later run asks for."""

    dataset: Dataset
    ranges: Sequence[DayRange]
    needs_values: bool
    is_waived: bool
    read: list[tuple[int, DayRange, datetime | None]] = field(default_factory=list)  # By position among the answers.
    unread: dict[DayRange, SourceError] = field(default_factory=dict)
    _answers: int = 0
    _values: int = 0

    def request(self, run: Run, _: Window) -> Iterator[Answer]:
        if reason := why_left_out(run, self.dataset.declaration):
            raise LeftOutError(reason)
        for position, day_range in enumerate(self.ranges):
            try:
                yield from self._ask(run, day_range)
            except SourceError as error:
                self.unread[day_range] = error
                if self._is_down(error):
                    self.unread |= dict.fromkeys(self.ranges[position:], error)
                    break
        if self.unread and not self._values:
            raise next(iter(self.unread.values()))
        if self.needs_values and self.ranges and not self._values:
            raise SourceError(f"no values at all for {DayRange(self.ranges[-1].first, self.ranges[0].last)}")

    def shortfall(self) -> str | None:
        if not self.unread:
            return None
        days = ", ".join(map(str, merged(self.unread)[-3:]))
        return f"no answer yet for {days}: {next(iter(self.unread.values()))}"

    def _ask(self, run: Run, day_range: DayRange) -> Iterator[Answer]:
        read, count = [], 0
        for answer in self.dataset.ask(run, day_range):
            read.append((self._answers, day_range, _last_modified(answer)))
            self._answers += 1
            yield answer
            pulls.refuse_retracted(run.conn, self.dataset.key, answer.request, answer.body)
            count += read_unstored(run, self.dataset, day_range, answer, is_waived=self.is_waived).rows_by_day.total()
        if count < (stored := versions.count_rows(run.conn, self.dataset.key, day_range)) / 2 and not self.is_waived:
            raise SourceError(f"{count} values for {day_range}, where {stored} are stored")
        self.read += read
        self._values += count

    def _is_down(self, error: SourceError) -> bool:
        """Whether the fault is the publisher's as a whole, so that asking on would only cost time."""
        is_slow = isinstance(error, TransientError) and error.status is None
        failures_allowed = (0 if is_slow else 1) if not self.read else (1 if is_slow else len(self.ranges))
        return isinstance(error, KeyRejectedError | ThrottledError) or len(self.unread) > failures_allowed


def _days_due_again(run: Run, dataset: Dataset, now: datetime, newest: date) -> list[DayRange]:
    """The holes, the held values and the mismatches that are due to be asked about again."""
    conn, declaration = run.conn, dataset.declaration
    doubted = held_days(conn, dataset.key) + mismatched_days(conn, declaration)
    holes = find_holes(conn, declaration) + [Hole(Selection(""), DayRange(day, day), since) for day, since in doubted]
    # The days that every poll reads again need no request of their own.
    older, asks = [hole for hole in holes if hole.days.first < newest - REREAD], readings.asks(conn, dataset.key)
    due = (hole.days for hole in older if is_due(hole, asks, now))
    return bridged(due, declaration.history(now), dataset.years_per_request)


def _old_days_to_read_again(run: Run, dataset: Dataset, now: datetime, newest: date) -> list[DayRange]:
    """Each poll takes one piece of the history, so that a late revision is seen without a burst of requests."""
    old_days = DayRange(date.min, newest - REREAD)
    answered = merged(day_range.within(old_days) for day_range in readings.covered(run.conn, dataset.key))
    asks = readings.asks(run.conn, dataset.key)
    asked_lately = [day_range for ask in asks if now - ask.at < REREAD_OLD_DAYS_EVERY for day_range in ask.ranges]
    return next_to_read_again(answered, asked_lately, dataset.years_per_request)


def read_unstored(run: Run, dataset: Dataset, day_range: DayRange, answer: Answer, *, is_waived: bool = False) -> Feed:
    """Read an answer as a landing would, and write nothing."""
    feed = Feed(dataset.declaration, day_range, partial(subjects.find_subject, run.conn), answer.request)
    rows = dataset.rows(feed, answer.body)
    if dataset.is_whole(day_range) and not is_waived and any(row.series.tenor for row in rows):
        present = versions.Stored.beside(run.conn, dataset, day_range, rows).present
        if why := looks_slid(dataset.declaration, rows, present):
            raise SourceError(
                f"its columns seem to have slid: {why}. If it is right, pass the param accept_implausible"
            )
    return feed


def _last_modified(answer: Answer) -> datetime | None:
    try:
        stated = parsedate_to_datetime(answer.headers.get("last-modified", ""))
    except ValueError:
        return None
    return stated if stated.tzinfo else stated.replace(tzinfo=UTC)
