"""Pages from templates. Everything is escaped, and the browser may load nothing but our own two files."""

from datetime import datetime
from decimal import Decimal
from typing import Any

import jinja2
import psycopg
from fastapi.responses import HTMLResponse

from tickerbook.clock import new_york_time

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; form-action 'self'; frame-ancestors 'self'; "
        "base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def shown(value: Any) -> Any:
    match value:
        case None:
            return ""
        case datetime():
            return new_york_time(value)
        case Decimal():
            return f"{value:f}"
    return value


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value.is_integer() else f"{value:,}"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("tickerbook.console"),
    autoescape=True,
    finalize=shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["figure"] = figure


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status, HEADERS)


def records(cursor: psycopg.Cursor[Any]) -> list[dict[str, Any]]:
    names = [column.name for column in cursor.description or []]
    return [dict(zip(names, row, strict=True)) for row in cursor]
