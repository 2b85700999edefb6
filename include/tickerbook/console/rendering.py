"""Pages from templates. Everything is escaped, and the browser may load nothing but our own files."""

import base64
import hashlib
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

import jinja2
import psycopg
from fastapi.responses import HTMLResponse

from tickerbook import clock
from tickerbook.local import sample

ShownRow = dict[str, Any]

# The stylesheet is behind the login too, so the page that asks for a login carries its own style.
_BARE_STYLE = ":root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; padding: 8px 20px; }"
_BARE_STYLE_HASH = base64.b64encode(hashlib.sha256(_BARE_STYLE.encode()).digest()).decode()
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'self' 'sha256-{_BARE_STYLE_HASH}'; script-src 'self'; form-action 'self'; "
        "frame-ancestors 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def shown(value: Any) -> Any:
    """What a template prints for a value: nothing for None, New York's time, and a decimal with no exponent."""
    match value:
        case None:
            return ""
        case datetime():
            return clock.new_york_time(value)
        case Decimal():
            return f"{value:f}"
    return value


def figure(value: float | None) -> str:
    """A number with no exponent, and without the stray digits that dividing by a split leaves."""
    if value is None:
        return ""
    whole, _, fraction = f"{Decimal(f'{round(value, 6):.15g}'):,f}".partition(".")
    return f"{whole}.{fraction:0<2}" if fraction else whole


def dollars(amount: float) -> str:
    """A price or a dividend with its cents, and with any further digits that it has: 1.125 is not 1.12."""
    text = figure(amount)
    return text if "." in text else f"{text}.00"


def basis_points(change_in_percent: Decimal) -> str:
    """A rate's change, with its sign and as many digits as the rates have."""
    return f"{change_in_percent.scaleb(2):+f}"


def credited(source: str) -> str:
    """A source's name as a page gives it. The sample's figures come from no vendor, so none is credited with them."""
    return f"a stand-in for {source}" if sample.is_entered() else source


def last_day_in(first_day_out: date | None) -> date | None:
    """The warehouse ends a range of days with the first day after it, which a reader would take for its last day."""
    return first_day_out - timedelta(days=1) if first_day_out else None


def query(chosen: Mapping[str, object], **changes: object) -> str:
    """The query string of a page's choices, with some changed. Empty ones are left out."""
    return urlencode({name: value for name, value in {**chosen, **changes}.items() if value})


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("tickerbook.console"),
    autoescape=True,
    finalize=shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    shown=shown,
    figure=figure,
    dollars=dollars,
    basis_points=basis_points,
    credited=credited,
    last_day_in=last_day_in,
    query=query,
)
_templates.globals.update(is_sample=sample.is_entered, today=clock.today, now=clock.now, bare_style=_BARE_STYLE)


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status, HEADERS)


def records(cursor: psycopg.Cursor[Any]) -> list[ShownRow]:
    names = [column.name for column in cursor.description or []]
    return [dict(zip(names, row, strict=True)) for row in cursor]
