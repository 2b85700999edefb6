"""A curve over days, with its tenors across."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

from tickerbook.core.source import Window
from tickerbook.errors import TickerbookError
from tickerbook.rates.reads import values
from tickerbook.rates.rules.tenors import tenor_days
from tickerbook.warehouse.connection import Connection


class CurveHistory(NamedTuple):
    tenors: list[str]  # The shortest first, and then any points that have a maturity date in place of a tenor.
    values: dict[date, list[Decimal | None]]  # By business date, oldest first: a value for each tenor.
    notes: list[str]
    sources: list[str]


def curve_history(
    conn: Connection, subject: str, days: Window, kind: str | None, choice: values.VersionChoice
) -> CurveHistory:
    known = values.curve_named(conn, subject)
    found = values.series(conn, [subject], days, kind=kind, choice=choice)
    if len(kinds := sorted(set(found.column("kind")))) > 1:
        raise TickerbookError(f"{known.symbol} has the kinds {' and '.join(kinds)}. Name one as the kind.")
    points: dict[date, dict[str, Decimal]] = {}
    for day, tenor, maturity, value in zip(
        *map(found.column, ("business_date", "tenor", "maturity_date", "value")), strict=True
    ):
        if (term := tenor or str(maturity)) in points.setdefault(day, {}):
            raise TickerbookError(f"{known.symbol} {term} has two conventions on {day}. Name one dataset.")
        points[day][term] = value
    terms = sorted(set(found.column("tenor")) - {None}, key=lambda tenor: (tenor_days(tenor), tenor))
    terms += sorted(map(str, set(found.column("maturity_date")) - {None}))
    by_day = {day: [of_day.get(term) for term in terms] for day, of_day in points.items()}
    return CurveHistory(terms, by_day, found.notes, found.sources)
