"""Values that several commands take."""

from datetime import date, datetime
from typing import Annotated, Any

import typer

from tickerbook import days
from tickerbook.sheets.dates import DateOrder

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]
DateOrderOption = Annotated[DateOrder | None, typer.Option(help="How to read a date in the file such as 01/02/22.")]


def day_option(*flags: str, help: str) -> Any:
    return typer.Option(*flags, help=help, parser=_day, metavar="YYYY-MM-DD", show_default=False)


def moment_option(*flags: str, help: str) -> Any:
    return typer.Option(*flags, help=help, parser=_moment, metavar="TIME", show_default=False)


def _day(text: str) -> date:
    return days.as_day(text)


def _moment(text: str) -> datetime:
    return days.as_moment(text)
