"""`factors`."""

from dataclasses import astuple, fields
from datetime import date
from typing import Annotated, Literal

import typer

from tickerbook.cli.options import day_option
from tickerbook.cli.output import Format, FormatOption, frame_cells, say, show
from tickerbook.factors.saved import CREDIT, Score, for_the_eye
from tickerbook.warehouse.reader import Frame

app = typer.Typer()


@app.command()
def factors(
    start: Annotated[date | None, day_option(help="Default: the first day that can be served without bias.")] = None,
    end: Annotated[date | None, day_option(help="Default: the last close that is loaded.")] = None,
    every: Annotated[Literal["day", "month"], typer.Option(help="A row for each.", case_sensitive=False)] = "day",
    compare: Annotated[
        bool, typer.Option("--compare", help="Fetch French's own factors, and show how close ours are.")
    ] = False,
    format: FormatOption = "table",
) -> None:
    """The market, SMB, HML and momentum, by Ken French's method."""
    from tickerbook.book import Book
    from tickerbook.factors import comparison, table

    with Book() as book:
        if compare:
            with book.start_run("factors") as run:
                compared = comparison.compare(book, run, start, end, every)
            _show_scores(compared.scores, format)
            notes = [*compared.notes, CREDIT]
        else:
            frame = table.read_factors(book, start, end, every)
            notes = frame.attrs["notes"]
            if format == "table":
                frame = _for_the_eye(frame[["day", *table.FACTORS]])
            show(list(frame.columns), frame_cells(frame), format)
    for note in notes:
        say(note, "yellow")


def _show_scores(scores: list[Score], format: Format) -> None:
    rows = [list(for_the_eye(score).values()) if format == "table" else astuple(score) for score in scores]
    show([field.name for field in fields(Score)], rows, format)


def _for_the_eye(frame: Frame) -> Frame:
    """The notes below the table give the reason of each null."""
    return frame.set_index("day").map("{:+.2%}".format, na_action="ignore").reset_index()
