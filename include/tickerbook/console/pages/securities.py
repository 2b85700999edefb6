"""Finding a security, and its eras, memberships and statements."""

from datetime import date, timedelta
from typing import Any, Literal

from fastapi import APIRouter, Response

from tickerbook import clock
from tickerbook.console.access import Warehouse
from tickerbook.console.charts import Axis, Chart, Line, Point, day_axis, label_axis, value_axis
from tickerbook.console.rendering import figure, records, render
from tickerbook.financials.reads.statements import Company, Statement, read_statement
from tickerbook.financials.rules.figures import Frequency
from tickerbook.universe.members.reads import MEMBERSHIPS
from tickerbook.universe.reads.coverage import as_last_observed, last_observed
from tickerbook.universe.reads.history import find_security, history, is_in_directory, other_holders
from tickerbook.universe.reads.search import search

router = APIRouter()
STATEMENTS = {"income_stmt": "Income statement", "cash_flow": "Cash flow", "balance_sheet": "Balance sheet"}
HEADLINE_ITEMS = ("TotalRevenue", "OperatingCashFlow", "TotalAssets")


@router.get("/securities")
def securities(conn: Warehouse, q: str = "") -> Response:
    matches = records(search(conn, q)) if q.strip() else None
    observed = last_observed(conn)
    return render("securities", q=q, matches=matches, observed=observed and as_last_observed(observed))


@router.get("/security")
def security(
    conn: Warehouse,
    id: int,
    table: Literal["income_stmt", "cash_flow", "balance_sheet"] = "income_stmt",
    frequency: Frequency = "annual",
    item: str = "",
) -> Response:
    security_id = find_security(conn, id)
    life, others = records(history(conn, security_id)), records(other_holders(conn, security_id))
    statement = read_statement(conn, Company(security_id=security_id), table, frequency)
    dated = [span for span in (*life, *others) if span["valid_from"]]
    observed = last_observed(conn) if is_in_directory(conn, security_id) else None
    return render(
        "security",
        security_id=security_id,
        retired_id=id if id != security_id else None,
        life=life,
        others=others,
        observed=observed and as_last_observed(observed),
        timeline=_timeline(dated, observed or clock.today()) if dated else None,
        memberships=records(conn.execute(MEMBERSHIPS, [security_id])),
        statements=STATEMENTS,
        chosen={"id": security_id, "table": table, "frequency": frequency},
        statement=statement,
        chart=_bars(statement, item) if statement.lines else None,
    )


def _timeline(spans: list[dict[str, Any]], observed: date) -> tuple[Axis, list[str], list[dict[str, Any]]]:
    """A lane for each ticker, and a bar for each span in it. One that has not ended reaches the observed day."""
    end = max(observed, *(span["valid_to"] or span["valid_from"] for span in spans)) + timedelta(days=1)
    axis = day_axis(min(span["valid_from"] for span in spans), end, start=80)

    def at(day: date | None) -> float:
        return axis.at((day or end).toordinal())

    bars = [
        {**span, "x": at(span["valid_from"]), "width": at(span["valid_to"]) - at(span["valid_from"])} for span in spans
    ]
    return axis, list(dict.fromkeys(span["ticker"] for span in spans)), bars


def _bars(statement: Statement, item: str) -> Chart:
    line = min(statement.lines, key=lambda line: (line.item != item, line.item not in HEADLINE_ITEMS))
    periods = sorted(line.values)
    points = [Point(place, line.values[day], f"{day}: {figure(line.values[day])}") for place, day in enumerate(periods)]
    x = label_axis(((place, str(day)) for place, day in enumerate(periods)), margin=0.6)
    return Chart(x, value_axis([0, *line.values.values()]), [Line(f"{line.item}, {line.currency or ''}", points)])
