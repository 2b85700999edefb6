"""A series over days, and a curve on a day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from operator import itemgetter
from typing import Any, NamedTuple, get_args

import psycopg

from tickerbook import clock
from tickerbook.choices import not_a_choice
from tickerbook.core.source import ALL_DAYS, Window
from tickerbook.errors import TickerbookError
from tickerbook.rates.reads.datasets import attributions, carriers, require_served
from tickerbook.rates.reads.missing import explain_unpublished, want_missing_days
from tickerbook.rates.rules import tenors
from tickerbook.rates.rules.calendars import Calendar
from tickerbook.rates.rules.rows import DETAIL_COLUMNS, Kind, Selection, Subject
from tickerbook.rates.tables.subjects import subject_named
from tickerbook.warehouse.connection import Connection, execute_noted, scalar

SERIES_COLUMNS = (
    *("business_date", "subject", "kind", "tenor", "maturity_date", "value", "unit", "convention", "dataset"),
    *("version", "published_at", "published_basis", "recorded_at", "is_preliminary", "index_base", *DETAIL_COLUMNS),
)
_CHOICE = "%(kind)s, %(dataset)s, %(as_of)s, %(published_as_of)s, %(side_by_side)s"


@dataclass(frozen=True)
class VersionChoice:
    """Which versions, from which datasets."""

    dataset: str | None = None
    as_of: datetime | None = None
    published_as_of: datetime | None = None
    side_by_side: bool = False
    all_versions: bool = False  # Also those that were revised away.
    files_wants: bool = True

    @property
    def is_of_now(self) -> bool:
        return not (self.as_of or self.published_as_of)

    @property
    def is_by_priority(self) -> bool:
        return not (self.dataset or self.side_by_side)


NEWEST = VersionChoice()


class Found(NamedTuple):
    description: list[psycopg.Column]
    rows: list[tuple[Any, ...]]
    notes: list[str]  # What the reader should know: a holiday, a second source, missing days.
    sources: list[str]  # The attribution of each dataset among the rows.

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.description]

    def column(self, name: str) -> list[Any]:
        position = self.columns.index(name)
        return [row[position] for row in self.rows]


def _one_series(
    conn: Connection, known: Subject, days: Window, tenor: str | None, kind: str | None, choice: VersionChoice
) -> Found:
    start, end = days
    if start and end and end < start:
        raise TickerbookError(f"The end, {end}, is before the start, {start}.")
    if tenor and known.type != "rate_curve":
        raise TickerbookError(f"{known.symbol} is not a curve, so it has no tenors.")
    tenor = tenors.tenor(tenor) if tenor else None
    found = _run(
        conn,
        f"""SELECT {", ".join(f"v.{column}" for column in SERIES_COLUMNS)}
            FROM rates.series(%(subject)s, %(start)s, %(end)s, %(tenor)s, {_CHOICE})"""
        + (
            """ s JOIN rates.versions v USING (series_id, business_date) WHERE v.version <= s.version
                ORDER BY v.business_date, v.kind, v.tenor_days, v.priority, v.version"""
            if choice.all_versions
            else " v ORDER BY v.business_date, v.kind, v.tenor_days, v.priority"
        ),
        known,
        kind,
        choice,
        {"start": start, "end": end, "tenor": tenor},
    )
    if choice.is_of_now:
        wanted = Selection(known.symbol, kind, tenor)
        found.notes.extend(explain_unpublished(conn, wanted, start, end, is_by_priority=choice.is_by_priority))
        found.notes.extend(
            want_missing_days(conn, known, choice.dataset, start, end, kind=kind, tenor=tenor, files=choice.files_wants)
        )
    return found


def series(
    conn: Connection,
    subjects: Sequence[str],
    days: Window = ALL_DAYS,
    tenor: str | None = None,
    kind: str | None = None,
    choice: VersionChoice = NEWEST,
) -> Found:
    """The subjects' values, by day and then in the order given. `tenor` applies to the curves among them."""
    known = list(dict.fromkeys(subject_named(conn, subject) for subject in subjects))
    if not known:
        raise TickerbookError("Name at least one subject.")
    has_curve = any(subject.type == "rate_curve" for subject in known)
    each = [
        _one_series(conn, one, days, None if has_curve and one.type != "rate_curve" else tenor, kind, choice)
        for one in known
    ]
    return Found(
        each[0].description,
        sorted((row for found in each for row in found.rows), key=itemgetter(SERIES_COLUMNS.index("business_date"))),
        [note for found in each for note in found.notes],
        list(dict.fromkeys(source for found in each for source in found.sources)),
    )


def curve(
    conn: Connection, subject: str, day: date | None = None, *, kind: str | None = None, choice: VersionChoice = NEWEST
) -> Found:
    """A curve on a day, else the last one of the ten days before. Without a day, the newest."""
    known = curve_named(conn, subject)
    found = _run(conn, f"SELECT * FROM rates.curve(%(subject)s, %(day)s, {_CHOICE})", known, kind, choice, {"day": day})
    shown: date | None = found.column("business_date")[0] if found.rows else None
    calendar = Calendar(known.calendar or "weekdays")
    if day and shown and shown < day:
        is_holiday = calendar.on_or_before(day) <= shown
        why = f"{day} is not a business day" if is_holiday else f"There is no curve for {day}"
        found.notes.insert(0, f"{why}: this is the last curve {'published' if is_holiday else 'stored'}, of {shown}.")
    if choice.is_of_now and (meant := shown or day):
        wanted = Selection(known.symbol, kind)
        found.notes.extend(explain_unpublished(conn, wanted, meant, meant, is_by_priority=choice.is_by_priority))
    if choice.is_of_now and shown != (day or date.max):
        start = calendar.on_or_before(day) if day else shown or calendar.shift(clock.today(), -2)
        found.notes.extend(
            want_missing_days(conn, known, choice.dataset, start, day, kind=kind, files=choice.files_wants)
        )
    return found


def curve_named(conn: Connection, subject: str) -> Subject:
    if (known := subject_named(conn, subject)).type != "rate_curve":
        raise TickerbookError(f"{known.symbol} is not a curve. Read it as a series.")
    return known


def _run(
    conn: Connection, query: str, subject: Subject, kind: str | None, choice: VersionChoice, params: dict[str, Any]
) -> Found:
    if kind and kind not in get_args(Kind):
        raise not_a_choice("kind", kind, get_args(Kind))
    require_served(conn, subject.symbol, choice.dataset)
    is_loaded = "SELECT true FROM rates.series_keys WHERE subject = %s AND dataset = %s LIMIT 1"
    if choice.dataset and not scalar(conn, is_loaded, [subject.symbol, choice.dataset]):
        query += " LIMIT 0"  # SQL knows only the datasets that have been loaded, and would take this one for a typo.
    cursor, notes = execute_noted(conn, query, {**vars(choice), **params, "subject": subject.symbol, "kind": kind})
    found = Found(cursor.description or [], cursor.fetchall(), notes, [])
    used = found.column("dataset")
    found.sources.extend(attributions(conn, set(used)))
    ranked = carriers(conn, subject.symbol)
    if ranked and choice.is_by_priority:
        first, licence = ranked[0]
        why = "its licence is set to off" if licence == "off" else "it does not have them"
        found.notes.extend(
            f"{used.count(other)} of the values come from {other}, not {first}: {why}."
            for other in sorted(set(used) - {first})
        )
    return found
