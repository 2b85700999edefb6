"""`panel`."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tickerbook.cli.options import day_option
from tickerbook.cli.output import FormatOption, frame_cells, say, show
from tickerbook.cli.warehouse import connected
from tickerbook.errors import TickerbookError
from tickerbook.panel.frames import DEFAULT_ASSUMED_LOSS, MAX_AGE
from tickerbook.warehouse.reader import Frame

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()

Every = Literal["day", "week", "month", "quarter", "year"]


@app.command()
def panel(
    universe: Annotated[
        str,
        typer.Argument(
            help="An index such as sp500; listed for all stocks; operating for those without SPACs; "
            "or tickers and ids with commas between, as in AAPL,MSFT. One ticker takes a comma after it."
        ),
    ],
    fields: Annotated[
        list[str] | None,
        typer.Option(
            help="With commas between: name, sector, close, market_value, equity, net_income_ttm, revenue_quarterly, "
            "return_12m, forward_return_1m, days_since_earnings, rate_sofr and the like."
        ),
    ] = None,
    on: Annotated[list[date] | None, day_option("--on", help="A day. Repeatable.")] = None,
    start: Annotated[date | None, day_option(help="The first day of a range.")] = None,
    end: Annotated[date | None, day_option(help="Its last day. Default: the last close.")] = None,
    every: Annotated[
        Every | None,
        typer.Option(help="Take the range's last trading day of each. Default: month.", case_sensitive=False),
    ] = None,
    max_age: Annotated[int, typer.Option(help="Use a figure until this many days after its period's end.")] = MAX_AGE,
    any_currency: Annotated[bool, typer.Option("--any-currency", help="Also figures that are not in dollars.")] = False,
    assumed_loss: Annotated[
        float, typer.Option(help="What holders lose after a failure with no later price, as a fraction.")
    ] = DEFAULT_ASSUMED_LOSS,
    tickers_on: Annotated[date | None, day_option(help="The tickers mean their holders on this day.")] = None,
    missing: Annotated[bool, typer.Option("--missing", help="Count the missing values instead.")] = False,
    format: FormatOption = "table",
) -> None:
    """A row for each day and security, with what was known at that day's close, forward returns aside."""
    import pandas as pd

    from tickerbook.panel.calendar import period_ends
    from tickerbook.panel.fields import read_fields
    from tickerbook.panel.request import PanelOptions
    from tickerbook.panel.table import read_panel

    if bool(on) == bool(start) or (on and (end or every)):
        raise TickerbookError("Give the days with --on, or a range with --start, --end and --every.")
    if missing and not fields:
        raise TickerbookError("--missing counts the missing values of the --fields, so name some.")
    days = period_ends(start, end, every or "month") if start else on or []
    with connected() as conn:
        frame = read_panel(
            conn, days, universe, fields or (), PanelOptions(max_age, any_currency, assumed_loss, tickers_on)
        )
    notes = frame.attrs["notes"]
    if missing:
        frame = pd.DataFrame(frame.attrs["missing"], columns=["day", "field", "rows", "missing", "dead", "no_id"])
    elif format == "table":
        frame = _for_the_eye(frame, [field.name for field in read_fields(fields)])
    show(list(frame.columns), frame_cells(frame), format)
    for note in notes:
        say(note, "yellow")


def _for_the_eye(frame: Frame, fields: list[str]) -> Frame:
    """A reason stands in its value's place, and a currency or the basis of an estimate beside it."""
    shown = frame[list(dict.fromkeys(["day", "security_id", "ticker", *fields]))].copy()
    for name in (name for name in fields if f"{name}_reason" in frame):
        text = _as_text(frame[name], name)
        if f"{name}_currency" in frame:
            text += " " + frame[f"{name}_currency"]
        if f"{name}_basis" in frame:
            text += (" (" + frame[f"{name}_basis"].astype("string") + ")").fillna("")
        shown[name] = text.where(frame[name].notna(), "(" + frame[f"{name}_reason"].astype("string") + ")")
    return shown


def _as_text(values: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
    if values.dtype.kind in "Mb":
        return values.astype("string")
    if "return" in name or name.startswith(("momentum", "dividend_yield")):
        spec = "{:+.2%}"
    elif name.startswith("days_") or values.abs().max() >= 1e6:
        spec = "{:,.0f}"
    else:
        spec = "{:,.2f}"
    return values.map(spec.format).astype("string")
