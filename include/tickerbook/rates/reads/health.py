"""The rates lines of `tickerbook status`."""

from dataclasses import replace
from datetime import date, timedelta

from tickerbook import clock
from tickerbook.clock import new_york_time
from tickerbook.core.health import Health, has_not_run, table_health
from tickerbook.core.spec import TableSpec
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.holes import denials
from tickerbook.rates.rules.polling import LONGEST_CLOSURE, unread_ranges
from tickerbook.rates.rules.rows import Selection
from tickerbook.rates.sources.registry import all_datasets
from tickerbook.rates.tables import datasets, readings, subjects, versions
from tickerbook.rates.tables.held import held_days
from tickerbook.rates.tables.holes import find_holes
from tickerbook.warehouse.connection import Connection


def health(conn: Connection, table: TableSpec) -> list[Health]:
    lines = [_dataset_health(conn, dataset.declaration) for dataset in all_datasets()]
    whole = table_health(conn, table.name)
    return [whole, *lines] if whole.state == "unread" else lines


def _dataset_health(conn: Connection, declaration: DatasetDeclaration) -> Health:
    """A stale feed is quiet if its publisher has answered since the value fell due, and dead if it has not."""
    line, state = table_health(conn, declaration.table), datasets.state_of(conn, declaration)
    if state.licence == "off":
        return replace(line, state="no source", note="its licence is set to off")
    if line.state == "no source" or state.answered_at is None:
        return line
    timetable, newest = subjects.timetable_of(conn, declaration), versions.newest_complete_days(conn, declaration)
    notes = [line.note, f"answered {new_york_time(state.answered_at)}"]
    if state.feed_delay is not None:
        notes.append(f"feed delay {_duration(state.feed_delay)}")
    if days := held_days(conn, declaration.key):
        notes.append(f"implausible values of {len(days):,} days are held: see tickerbook issues")
    if covered := readings.covered(conn, declaration.key):
        holes = unread_ranges(declaration, DayRange(covered[0].first, covered[-1].last), covered)
        notes.extend(f"nothing for {hole}" for hole in holes[:3])
        notes.extend(_unconfirmed_holes(conn, declaration, holes)[:3])
    line = replace(line, note="; ".join(filter(None, notes)))
    if not (overdue := timetable.overdue(newest, clock.now() - declaration.grace)):
        return line
    subject, day = next(iter(overdue.items()))
    due = timetable.due_at(subject, day)
    lacking = f"{subject} for {day}" + (f" and {len(overdue) - 1} more" if len(overdue) > 1 else "")
    if line.state == "unread":
        return line.noting(f"dead: no answer with {lacking}")
    if state.polled_at and due and state.polled_at >= due:
        return line.turned_stale(f"quiet: the publisher answers, but without {lacking}. Each run asks again")
    return line.turned_stale(f"dead: no answer with {lacking}: {has_not_run('rates_update')}")


def _unconfirmed_holes(conn: Connection, declaration: DatasetDeclaration, reported: list[DayRange]) -> list[str]:
    """The long holes that the publisher has not yet denied twice."""
    asks = readings.asks(conn, declaration.key)
    newest = max(versions.newest_days(conn, declaration.key).values(), default=date.min)
    lacking: dict[DayRange, list[Selection]] = {}
    for hole in find_holes(conn, declaration, at_least=LONGEST_CLOSURE):
        days = hole.days.within(DayRange(date.min, newest))
        is_reported = any(days.within(day_range.widened(2 * LONGEST_CLOSURE)) == days for day_range in reported)
        if not (days.is_empty or is_reported) and len(denials(hole, asks)) < 2:
            lacking.setdefault(days, []).append(hole.series)
    return [
        f"to ask again: {first}{f' and {len(others)} more' if others else ''} for {days}"
        for days, (first, *others) in lacking.items()
    ]


def _duration(delay: timedelta) -> str:
    minutes = int(delay.total_seconds() // 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes // 60} h"
