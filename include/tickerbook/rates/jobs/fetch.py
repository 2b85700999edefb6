"""Asking one dataset's publisher, and archiving what it answers."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from functools import partial

from tickerbook import clock
from tickerbook.core.fetch import FetchResult, fetch
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS, Source, Window
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.rates.jobs.plan import why_left_out
from tickerbook.rates.rules.holes import is_due
from tickerbook.rates.rules.polling import REREAD, spans_to_poll
from tickerbook.rates.rules.spans import Span, bridged, by_years, merged
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed
from tickerbook.rates.tables import readings, subjects, versions, wants
from tickerbook.rates.tables.holes import find_holes
from tickerbook.rates.tables.readings import Reading
from tickerbook.transport.messages import Answer


class RatesFetch(FetchResult):
    readings: tuple[Reading, ...] = ()
    want_ids: tuple[int, ...] = ()
    is_poll: bool = True  # False for a window that the operator chose.


def fetch_dataset(run: Run, dataset: Dataset, window: Window = ALL_DAYS) -> RatesFetch:
    """Fetch the window, or without one whatever the store lacks and the recent days again."""
    declaration, now, is_poll = dataset.declaration, clock.now(), window == ALL_DAYS
    history = declaration.history(now)
    wanted = wants.open_wants(run.conn, dataset.key) if is_poll else []
    if is_poll:
        newest = max(versions.newest_days(run.conn, dataset.key).values(), default=None)
        known = readings.known(run.conn, dataset.key)
        lacking = [
            *(want.days.within(history) for want in wanted),
            *_holes_due(run, dataset, now, newest or history.last),
        ]
        spans = spans_to_poll(declaration, now, newest, known, lacking)
    else:
        spans = merged([Span(window.start or history.first, window.end or history.last).within(history)])
    asked: list[tuple[Span, datetime | None]] = []

    def request(run: Run, _: Window) -> Iterator[Answer]:
        if reason := why_left_out(run, declaration):
            raise LeftOutError(reason)
        total = 0
        for span in (piece for days in spans for piece in by_years(days, dataset.years_per_request)):
            count = 0
            for url in dataset.urls(*span):
                answer = run.http.get(dataset.vendor, url)
                asked.append((span, _last_modified(answer)))
                yield answer
                count += dry_run(run, dataset, span, answer.body).rows_by_day.total()
            if count < (stored := versions.count_rows(run.conn, dataset.key, span)) / 2:
                raise SourceError(f"{count} values for {span}, where {stored} are stored")
            total += count
        if is_poll and spans and not total:
            raise SourceError(f"no values at all for {Span(spans[0].first, spans[-1].last)}")

    whole = Window(spans[0].first, spans[-1].last) if spans else window
    # Each answer is parsed as it arrives, so that a bad one spares the publisher the remaining requests.
    source = Source(dataset.key, declaration.vendor, request, parse=lambda pulls, _: pulls)
    fetched = fetch(run, [declaration.table], [source], whole)
    made = tuple(
        Reading(pull_id, span, fetched.began_at, stated_at)
        for pull_id, (span, stated_at) in zip(fetched.pulls.get(dataset.key, []), asked, strict=False)
    )
    return RatesFetch(**dict(fetched), readings=made, want_ids=tuple(want.want_id for want in wanted), is_poll=is_poll)


def _holes_due(run: Run, dataset: Dataset, now: datetime, newest: date) -> list[Span]:
    history, asks = dataset.declaration.history(now), readings.asks(run.conn, dataset.key)
    # The days that every poll reads again need no request of their own.
    older = [hole for hole in find_holes(run.conn, dataset.declaration) if hole.days.first < newest - REREAD]
    return bridged((hole.days for hole in older if is_due(hole, asks, now)), history, dataset.years_per_request)


def dry_run(run: Run, dataset: Dataset, span: Span, body: bytes) -> Feed:
    """Read an answer as a landing would, and write nothing."""
    feed = Feed(dataset.declaration, span, partial(subjects.find_subject, run.conn))
    feed.record(dataset.rows(feed, body))
    return feed


def _last_modified(answer: Answer) -> datetime | None:
    try:
        stated = parsedate_to_datetime(answer.headers.get("last-modified", ""))
    except ValueError:
        return None
    return stated if stated.tzinfo else stated.replace(tzinfo=UTC)
