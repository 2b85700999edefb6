"""When to ask a publisher, and for which days."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, timedelta

from tickerbook.rates.rules.calendars import DAY, Calendar
from tickerbook.rates.rules.day_ranges import DayRange, by_years, gaps, merged
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.timetable import Timetable

REREAD = timedelta(days=10)
# Older days are seldom revised, and no publisher says when they are. So each is read again this often.
REREAD_OLD_DAYS_EVERY = timedelta(days=90)
LONGEST_CLOSURE = timedelta(days=7)
# A little under an hour, so that an hourly schedule does not miss it by seconds.
LATE_POLL_INTERVAL = timedelta(minutes=55)
LONGEST_WAIT, SLACK = timedelta(hours=6), timedelta(minutes=5)
SUBJECT_BACKOFF = tuple(timedelta(minutes=minutes) for minutes in (5, 15, 60))


def is_poll_due(timetable: Timetable, polled_at: datetime | None, newest: Mapping[str, date], now: datetime) -> bool:
    """After each scheduled release and correction, and hourly while a value is late."""
    if polled_at is None or polled_at < timetable.last_release(now):
        return True
    return bool(timetable.overdue(newest, now)) and now - polled_at >= LATE_POLL_INTERVAL


def is_retry_due(first_failed_at: datetime, last_failed_at: datetime, now: datetime) -> bool:
    """Each wait is as long as the outage had lasted, so the waits double, up to a limit."""
    return now - last_failed_at >= min(last_failed_at - first_failed_at, LONGEST_WAIT) - SLACK


def ranges_to_poll(
    declaration: DatasetDeclaration,
    now: datetime,
    newest: date | None,
    known: Sequence[DayRange],
    wanted: Sequence[DayRange],
) -> list[DayRange]:
    """The days since the newest stored value and ten before it, the history not yet `known`, and the `wanted` days."""
    history = declaration.history(now)
    if declaration.gap_recovery != "backfill":
        return merged([DayRange(history.last - REREAD, history.last).within(history)])
    recent = DayRange(min(newest or history.last, history.last) - REREAD, history.last)
    # Some publishers answer a range without values with an error page, so each range is wide enough to hold some.
    older = [day_range.widened(LONGEST_CLOSURE) for day_range in (*unread_ranges(declaration, history, known), *wanted)]
    return merged(day_range.within(history) for day_range in (recent, *older))


def next_to_read_again(answered: Sequence[DayRange], asked_lately: Sequence[DayRange], years: int) -> list[DayRange]:
    """The newest of the answered days that have not been asked for lately, as many as one request holds."""
    stale = [gap for day_range in answered for gap in gaps(day_range, asked_lately)]
    return list(by_years(stale[-1], years))[-1:] if stale else []


def unread_ranges(declaration: DatasetDeclaration, whole: DayRange, known: Sequence[DayRange]) -> list[DayRange]:
    calendar = Calendar(declaration.calendar)
    return [gap for gap in gaps(whole, known) if calendar.shift(gap.first - DAY, 1) <= gap.last]


def covered_by(days: Collection[date], asked: DayRange) -> DayRange | None:
    """The days that an answer speaks for. Where it stops short, the rest is asked for again."""
    return DayRange(min(days), max(days)).widened(LONGEST_CLOSURE).within(asked) if days else None


def subject_backoff(misses: int) -> timedelta:
    return SUBJECT_BACKOFF[min(misses, len(SUBJECT_BACKOFF)) - 1]
