"""A curve on one day against another, and a series over time."""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from itertools import groupby
from typing import Any

from fastapi import APIRouter, Response

from tickerbook import clock
from tickerbook.console.access import Warehouse
from tickerbook.console.charts import Chart, Line, Point, day_axis, label_axis, value_axis
from tickerbook.console.rendering import records, render
from tickerbook.core.source import Window
from tickerbook.days import as_day
from tickerbook.rates.reads import values
from tickerbook.warehouse.connection import Connection

router = APIRouter()
# Looking at a page must not set the next run to work.
LOOKING = values.Choice(files_wants=False)
YEAR = timedelta(days=365)

Row = dict[str, Any]


@router.get("/curves")
def curves(conn: Warehouse, subject: str = "UST_PAR", kind: str = "", day: str = "", against: str = "") -> Response:
    first_day = as_day(day) if day else clock.today()
    days = (first_day, as_day(against) if against else first_day - timedelta(days=91))
    found = [values.curve(conn, subject, each, choice=LOOKING) for each in days]
    kinds, kind = _kinds((row for each in found for row in _rows(each)), kind)
    shown = [[row for row in _rows(each) if row["kind"] == kind] for each in found]
    by_tenor: dict[str, list[Row | None]] = {}
    for side, rows in enumerate(shown):
        for row in rows:
            by_tenor.setdefault(_tenor(row), [None, None])[side] = row
    return render(
        "curves",
        subjects=_subjects(conn, only_curves=True),
        chosen={"subject": subject.upper(), "kind": kind, "day": days[0], "against": days[1]},
        kinds=kinds,
        chart=_curve_chart(shown) if by_tenor else None,
        days=[rows[0]["business_date"] if rows else asked for rows, asked in zip(shown, days, strict=True)],
        by_tenor=sorted(by_tenor.items(), key=lambda item: next(filter(None, item[1]))["tenor_days"]),
        notes=dict.fromkeys(note for each in found for note in each.notes),
        sources=dict.fromkeys(source for each in found for source in each.sources),
    )


@router.get("/series")
def series(
    conn: Warehouse, subject: str = "SOFR", tenor: str = "", kind: str = "", start: str = "", end: str = ""
) -> Response:
    last = as_day(end) if end else clock.today()
    first = as_day(start) if start else last - YEAR
    subjects = _subjects(conn, only_curves=False)
    is_curve = any(each["subject"] == subject.upper() and each["type"] == "rate_curve" for each in subjects)
    tenor = (tenor or "10Y") if is_curve else ""
    found = values.series(
        conn, [subject], Window(first, last), tenor or None, choice=replace(LOOKING, all_versions=True)
    )
    kinds, kind = _kinds(_rows(found), kind)
    rows = [row for row in _rows(found) if row["kind"] == kind]
    days = [list(versions) for _, versions in groupby(rows, lambda row: row["business_date"])]
    return render(
        "series",
        subjects=subjects,
        chosen={"subject": subject.upper(), "tenor": tenor, "kind": kind, "start": first, "end": last},
        kinds=kinds,
        chart=_series_chart(days) if days else None,
        revised=[versions for versions in reversed(days) if len(versions) > 1],
        notes=found.notes,
        sources=found.sources,
    )


def _subjects(conn: Connection, *, only_curves: bool) -> list[Row]:
    query = "SELECT subject, name, type FROM rates.subjects WHERE NOT %s OR type = 'rate_curve' ORDER BY 1"
    return records(conn.execute(query, [only_curves]))


def _rows(found: values.Found) -> list[Row]:
    return [dict(zip(found.columns, row, strict=True)) for row in found.rows]


def _kinds(rows: Iterable[Row], wanted: str) -> tuple[list[str], str]:
    kinds = sorted({row["kind"] for row in rows})
    return kinds, wanted if wanted in kinds else next(iter(kinds), "")


def _tenor(row: Row) -> str:
    return str(row["tenor"] or row["maturity_date"])


def _curve_chart(curves: list[list[Row]]) -> Chart:
    def place(row: Row) -> float:
        return math.sqrt(row["tenor_days"])  # Gives the short end room.

    def point(row: Row) -> Point:
        return Point(place(row), float(row["value"]), f"{_tenor(row)}: {row['value']}", row["version"] > 1)

    rows = [row for curve in curves for row in curve]
    lines = [Line(str(curve[0]["business_date"]), [*map(point, sorted(curve, key=place))]) for curve in curves if curve]
    x = label_axis((place(row), _tenor(row)) for row in rows)
    return Chart(x, value_axis(float(row["value"]) for row in rows), lines)


def _series_chart(days: list[list[Row]]) -> Chart:
    def point(versions: list[Row]) -> Point:
        day, title = versions[0]["business_date"], " revised to ".join(str(row["value"]) for row in versions)
        return Point(day.toordinal(), float(versions[-1]["value"]), f"{day}: {title}", len(versions) > 1)

    first, points = days[0][0], [*map(point, days)]
    x = day_axis(first["business_date"], days[-1][0]["business_date"])
    label = " ".join(filter(None, [first["subject"], first["tenor"]])) + f", {first['unit']}"
    return Chart(x, value_axis(point.y for point in points), [Line(label, points)])
