"""EODHD's symbol changes."""

from collections.abc import Iterator, Sequence
from datetime import date

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS, Source, Window
from tickerbook.transport.messages import Answer
from tickerbook.universe.changes.reported import ReportedEvents
from tickerbook.universe.fields import day, rows_of, text
from tickerbook.universe.identity.evidence import EventLine
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.vendors import eodhd
from tickerbook.warehouse.pulls import Pull

FIRST_RENAME = date(2022, 7, 22)


def _request_renames(run: Run, window: Window) -> Iterator[Answer]:
    """The whole history, a year at a time, since nobody knows whether a long window is served whole."""
    run.settings.required_key("eodhd")
    end = window.end or clock.today()
    for year in range(FIRST_RENAME.year, end.year + 1):
        first, last = max(FIRST_RENAME, date(year, 1, 1)), min(end, date(year, 12, 31))
        if first <= last:
            yield eodhd.ask(run, "symbol-change-history", {"from": first, "to": last}, may_be_empty=True)


def _parse_renames(pulls: Sequence[Pull], _: Window) -> ReportedEvents:
    lines = []
    for pull in pulls:
        for row in [] if eodhd.is_empty(pull.body) else rows_of(pull.body, "old_symbol", "new_symbol", "effective"):
            old, new = (to_directory(text(row[field]), "eodhd") for field in ("old_symbol", "new_symbol"))
            if (on := day(row["effective"])) and old and new and old != new:
                name = text(row.get("company_name"))
                lines.append(EventLine("symbol_change", on, old, new, name, is_announced=on > pull.day))
    return ReportedEvents(lines, ALL_DAYS, is_stable=True)


RENAMES = Source("eodhd_symbol_changes", eodhd.NAME, _request_renames, _parse_renames)
