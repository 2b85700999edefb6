"""A curve on one day against another, and a series over time."""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from fastapi import APIRouter, Response

from tickerbook import clock
from tickerbook.console.access import Warehouse
from tickerbook.console.axes import Tick, day_axis, label_axis, value_axis
from tickerbook.console.charts import Chart, ChartPoint, Line
from tickerbook.console.forms import attempt, typed_day
from tickerbook.console.rendering import ShownRow, records, render
from tickerbook.core.source import Window
from tickerbook.rates.reads import values
from tickerbook.rates.rules import tenors
from tickerbook.warehouse.connection import Connection

router = APIRouter()
# Looking at a page must not set the next run to work.
LOOKING = values.VersionChoice(files_wants=False)
YEAR, QUARTER = timedelta(days=365), timedelta(days=91)
USUAL_TENOR = "10Y"


class Curves(NamedTuple):
    chosen: ShownRow  # The form's fields, with their defaults filled in.
    kinds: list[str]
    chart: Chart | None
    days: list[object]
    by_tenor: list[tuple[str, list[ShownRow | None]]]
    notes: list[str]
    sources: list[str]
    datasets: list[str]


class ShownSeries(NamedTuple):
    chosen: ShownRow
    kinds: list[str]
    chart: Chart | None
    revised: list[list[ShownRow]]
    notes: list[str]
    sources: list[str]
    datasets: list[str]


@router.get("/curves")
def curves(conn: Warehouse, subject: str = "UST_PAR", kind: str = "", day: str = "", against: str = "") -> Response:
    typed = {"subject": subject.upper(), "kind": kind, "day": day, "against": against}
    found, problem = attempt(lambda: _read_curves(conn, **typed))
    return render(
        "curves",
        status=400 if problem else 200,
        subjects={name: each for name, each in _subjects(conn).items() if each["type"] == "rate_curve"},
        chosen=found.chosen if found else typed,
        found=found,
        problem=problem,
    )


@router.get("/series")
def series(
    conn: Warehouse, subject: str = "SOFR", tenor: str = "", kind: str = "", start: str = "", end: str = ""
) -> Response:
    typed = {"subject": subject.upper(), "tenor": tenor, "kind": kind, "start": start, "end": end}
    subjects = _subjects(conn)
    found, problem = attempt(lambda: _read_series(conn, subjects, **typed))
    return render(
        "series",
        status=400 if problem else 200,
        subjects=subjects,
        chosen=found.chosen if found else typed,
        found=found,
        problem=problem,
    )


def _read_curves(conn: Connection, subject: str, kind: str, day: str, against: str) -> Curves:
    first_day = typed_day(day) or clock.today()
    days = (first_day, typed_day(against) or first_day - QUARTER)
    found = [values.curve(conn, subject, each, choice=LOOKING) for each in days]
    kinds, kind = _kinds((row for each in found for row in _rows(each)), kind)
    shown = [[row for row in _rows(each) if row["kind"] == kind] for each in found]
    by_tenor: dict[str, list[ShownRow | None]] = {}
    for side, rows in enumerate(shown):
        for row in rows:
            by_tenor.setdefault(_tenor(row), [None, None])[side] = row
    return Curves(
        chosen={"subject": subject, "kind": kind, "day": days[0], "against": days[1]},
        kinds=kinds,
        chart=_curve_chart(shown) if by_tenor else None,
        days=[rows[0]["business_date"] if rows else asked for rows, asked in zip(shown, days, strict=True)],
        by_tenor=sorted(by_tenor.items(), key=lambda item: next(filter(None, item[1]))["tenor_days"]),
        notes=list(dict.fromkeys(note for each in found for note in each.notes)),
        sources=list(dict.fromkeys(source for each in found for source in each.sources)),
        datasets=sorted({row["dataset"] for rows in shown for row in rows}),
    )


def _read_series(
    conn: Connection, subjects: dict[str, ShownRow], subject: str, tenor: str, kind: str, start: str, end: str
) -> ShownSeries:
    last = typed_day(end) or clock.today()
    first = typed_day(start) or last - YEAR
    tenor, notes = _choose_tenor(subjects.get(subject), tenor)
    found = values.series(
        conn, [subject], Window(first, last), tenor or None, choice=replace(LOOKING, all_versions=True)
    )
    kinds, kind = _kinds(_rows(found), kind)
    rows = [row for row in _rows(found) if row["kind"] == kind]
    days = [list(versions) for _, versions in groupby(rows, lambda row: row["business_date"])]
    return ShownSeries(
        chosen={"subject": subject, "tenor": tenor, "kind": kind, "start": first, "end": last},
        kinds=kinds,
        chart=_series_chart(days) if days else None,
        revised=[versions for versions in reversed(days) if len(versions) > 1],
        notes=[*notes, *found.notes],
        sources=found.sources,
        datasets=sorted({row["dataset"] for row in rows}),
    )


def _subjects(conn: Connection) -> dict[str, ShownRow]:
    query = """SELECT subject, name, type, ARRAY(
                   SELECT tenor FROM rates.series_keys k WHERE k.subject = s.subject AND tenor IS NOT NULL
                   GROUP BY tenor ORDER BY min(tenor_days), tenor) AS tenors
               FROM rates.subjects s ORDER BY subject"""
    return {row["subject"]: row for row in records(conn.execute(query))}


def _choose_tenor(subject: ShownRow | None, typed: str) -> tuple[str, list[str]]:
    """The nearest stored tenor, and a note if that is not the typed one. A form keeps its tenor for another curve."""
    if not subject or subject["type"] != "rate_curve":
        return "", []
    wanted = tenors.tenor(typed or USUAL_TENOR)
    if wanted in subject["tenors"] or not subject["tenors"]:
        return wanted, []
    nearest = min(subject["tenors"], key=lambda each: abs(tenors.tenor_days(each) - tenors.tenor_days(wanted)))
    return nearest, [f"No {subject['subject']} {wanted} is stored, so this is {nearest}."] if typed else []


def _rows(found: values.Found) -> list[ShownRow]:
    return [dict(zip(found.columns, row, strict=True)) for row in found.rows]


def _kinds(rows: Iterable[ShownRow], wanted: str) -> tuple[list[str], str]:
    kinds = sorted({row["kind"] for row in rows})
    return kinds, wanted if wanted in kinds else next(iter(kinds), "")


def _tenor(row: ShownRow) -> str:
    return str(row["tenor"] or row["maturity_date"])


def _curve_chart(curves: list[list[ShownRow]]) -> Chart:
    def place(row: ShownRow) -> float:
        return math.sqrt(row["tenor_days"])  # Gives the short end room.

    def point(row: ShownRow) -> ChartPoint:
        title = f"{_tenor(row)} on {row['business_date']}: {row['value']:f}"
        return ChartPoint(place(row), float(row["value"]), title, row["version"] > 1)

    rows = [row for curve in curves for row in curve]
    lines = [Line(str(curve[0]["business_date"]), [*map(point, sorted(curve, key=place))]) for curve in curves if curve]
    x = label_axis(Tick(place(row), _tenor(row)) for row in rows)
    return Chart(x, value_axis(float(row["value"]) for row in rows), lines)


def _series_chart(days: list[list[ShownRow]]) -> Chart:
    """The line breaks where values are missing for far longer than the series' usual step, or any holiday."""
    newest = [versions[-1] for versions in days]
    steps = [(later["business_date"] - earlier["business_date"]).days for earlier, later in pairwise(newest)]
    longest_step = max(10, 3 * median(steps or [0]))

    def point(versions: list[ShownRow], step: int) -> ChartPoint:
        day, title = versions[0]["business_date"], " revised to ".join(f"{row['value']:f}" for row in versions)
        value = float(versions[-1]["value"])
        return ChartPoint(
            day.toordinal(), value, f"{day}: {title}", len(versions) > 1, follows_break=step > longest_step
        )

    first = newest[0]
    label = " ".join(filter(None, [first["subject"], first["tenor"]])) + f", {first['unit']}"
    return Chart(
        day_axis(first["business_date"], newest[-1]["business_date"]),
        value_axis(float(row["value"]) for row in newest),
        [Line(label, [*map(point, days, [0, *steps])])],
    )
