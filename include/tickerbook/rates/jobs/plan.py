"""Which datasets a run takes up."""

import logging
from collections.abc import Sequence
from datetime import datetime

from tickerbook import clock
from tickerbook.core import silence
from tickerbook.core.health import table_health
from tickerbook.core.issues import Issue, outages, reconcile_issues
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS, Window
from tickerbook.errors import ParamError
from tickerbook.rates.rules.declaration import DatasetDeclaration
from tickerbook.rates.rules.polling import LATE_POLL_INTERVAL, REREAD, is_poll_due, is_retry_due
from tickerbook.rates.sources.registry import all_datasets, datasets_named, registry
from tickerbook.rates.tables import datasets, subjects, versions, wants

BROKEN_PUBLISHER = "broken_publisher"


def plan(run: Run, names: Sequence[str] = (), window: Window = ALL_DAYS) -> list[str]:
    """The datasets named, or all for a window of days, or else those that are due."""
    if window.start and window.end and window.end < window.start:
        raise ParamError(f"The end, {window.end}, is before the start, {window.start}.")
    chosen = datasets_named(names) or all_datasets()
    _report_broken_publishers(run)
    for want in wants.open_wants(run.conn):
        if reason := _why_unfetchable(run, want):
            wants.mark(run.conn, want, "declined", reason)
    is_forced = bool(names) or window != ALL_DAYS
    due = [dataset.key for dataset in chosen if is_forced or _is_due(run, dataset.declaration, clock.now())]
    logging.getLogger(__name__).info("Due: %s", ", ".join(due) or "no dataset")
    return due


def why_left_out(run: Run, declaration: DatasetDeclaration) -> str | None:
    if run.settings.is_disabled(declaration.key):
        return "switched off"
    return "its licence is set to off" if datasets.state_of(run.conn, declaration).licence == "off" else None


def _is_due(run: Run, declaration: DatasetDeclaration, now: datetime) -> bool:
    conn, key = run.conn, declaration.key
    state = table_health(conn, declaration.table).state
    if why_left_out(run, declaration):
        return state != "no source"  # Once, so that a receipt says why.
    if silence.why_resting(conn, key):
        return False
    if failures := outages(conn, declaration.table):
        if is_retry_due(failures[0].opened_at, failures[0].last_seen_at, now):
            return True
        if state == "unread":
            return False
    if state == "no source" or subjects.missed_identifiers(conn, key, is_retry_due=True):
        return True
    if any(not want.tried_at or now - want.tried_at >= LATE_POLL_INTERVAL for want in wants.open_wants(conn, key)):
        return True
    polled_at = datasets.state_of(conn, declaration).polled_at
    newest = versions.newest_complete_days(conn, declaration)
    return is_poll_due(subjects.timetable_of(conn, declaration), polled_at, newest, now)


def _why_unfetchable(run: Run, want: wants.Want) -> str | None:
    dataset = registry().datasets.get(want.dataset or "")
    if dataset is None:
        return f"no installed dataset carries {want.subject}"
    declaration = dataset.declaration
    history = declaration.history(clock.now())
    if reason := why_left_out(run, declaration):
        return f"{dataset.key} is left out: {reason}"
    if want.days.within(history).is_empty:
        return f"{dataset.key} has only {history}"
    if declaration.gap_recovery != "backfill" and want.days.last < history.last - REREAD:
        return f"{dataset.key} cannot be asked for past days"
    return None


def _report_broken_publishers(run: Run) -> None:
    issues = [Issue(BROKEN_PUBLISHER, name, "error", reason) for name, reason in registry().broken.items()]
    reconcile_issues(run.conn, BROKEN_PUBLISHER, issues, "it loads, or is no longer installed")
