"""Values that several commands take."""

from typing import Annotated, Any

import typer

from tickerbook import days
from tickerbook.sheets.dates import DateOrder

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]
DateOrderOption = Annotated[DateOrder | None, typer.Option(help="How to read a date in the file such as 01/02/22.")]


def day_option(*flags: str, help: str) -> Any:
    return typer.Option(*flags, help=help, parser=days.as_day, metavar="YYYY-MM-DD", show_default=False)


def moment_option(*flags: str, help: str) -> Any:
    return typer.Option(*flags, help=help, parser=days.as_moment, metavar="TIME", show_default=False)
