"""`import-prices`."""

from collections import Counter
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tickerbook.cli.options import DateOrderOption, day_option
from tickerbook.cli.output import progress, say
from tickerbook.cli.prices import MOST_NAMED, Accept, say_each
from tickerbook.cli.warehouse import command_run
from tickerbook.errors import TickerbookError

if TYPE_CHECKING:
    from tickerbook.prices.jobs.importing import PriceImportReport

app = typer.Typer()


@app.command()
def import_prices(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="CSV files, workbooks or Parquet files of daily bars, or their folders."),
    ],
    adjusted: Annotated[
        Literal["no", "splits"] | None,
        typer.Option(help="no: the prices are as traded. splits: adjusted for splits.", case_sensitive=False),
    ] = None,
    ticker: Annotated[str | None, typer.Option(help="The ticker of a file that names none.")] = None,
    tickers_on: Annotated[
        date | None,
        day_option(help="The file has this day's tickers for all its rows. Else each row has its own day's."),
    ] = None,
    ticker_column: Annotated[str | None, typer.Option(metavar="HEADING", help="The column of tickers.")] = None,
    date_column: Annotated[str | None, typer.Option(metavar="HEADING", help="The column of days.")] = None,
    date_order: DateOrderOption = None,
    accept_implausible: Accept = False,
) -> None:
    """Load your own bars, such as those of companies that have died. They outrank the vendors'."""
    from tickerbook.prices.jobs import importing

    if adjusted is None:
        raise TickerbookError(
            "Say whether the prices are adjusted: --adjusted no, or --adjusted splits. "
            "Yahoo's Close is adjusted for splits."
        )
    options = importing.PriceImportOptions(
        adjusted, ticker, tickers_on, date_order, accept_implausible, date_column, ticker_column
    )
    with command_run("import-prices") as run, progress("Importing") as on_progress:
        report = importing.import_prices(run, paths, options, on_progress)
    if report.files == 1 and report.refused_files:
        raise TickerbookError(*report.refused_files.values())
    _say_report(report)
    refused = {"files": len(report.refused_files), "securities": len(report.refused)}
    if counts := " and ".join(f"{count:,} {name}" for name, count in refused.items() if count):
        raise TickerbookError(f"{counts} were not imported." + (" The others have landed." if report.bars else ""))
    if not report.bars:
        raise TickerbookError("No row was imported.")


def _say_report(report: "PriceImportReport") -> None:
    are_several = report.files > 1
    for columns, count in report.columns.most_common(MOST_NAMED):
        say(f"Read in {count:,} of the files: {columns}." if are_several else f"Read {columns}.")
    files = f", from {len(report.files_landed):,} of {report.files:,} files" if are_several else ""
    say(f"Imported {report.bars:,} bars of {len(report.securities):,} securities{files}.")
    if report.undid_dividends:
        say(f"Undid the adjustment for dividends of {_some(report.undid_dividends)}.")
    if report.lacks_volumes:
        say(f"Left out volumes that may be adjusted for splits, of {_some(report.lacks_volumes)}.", "yellow")
    if report.lacks_dividends:
        which = "Some files have" if are_several else "The file has"
        say(f"{which} no dividends, so total returns are null on the days that no vendor has.")
    _say_skipped(report.skipped)
    if report.passed_over:
        say(
            f"Passed over files that are no tables of prices: {_some([path.name for path in report.passed_over])}.",
            "yellow",
        )
    say_each("Corrected", report.corrected)
    say_each("Left out", report.left_out)
    say_each("Accepted", report.accepted)
    say_each("In doubt", report.doubted)
    # Each refusal is named, however many there are, so that the user knows just what is left to do.
    for path, cause in report.refused_files.items():
        say(f"Not imported: {cause.replace(path.name, str(path), 1)}", "yellow")
    for name, cause in report.refused.items():
        say(f"Not imported: {name}: {cause}.", "yellow")


def _say_skipped(skipped: Counter[tuple[str, str]]) -> None:
    for reason in sorted({reason for reason, _ in skipped}):
        own = {ticker: count for (why, ticker), count in skipped.most_common() if why == reason}
        may_be_renamed = reason in ("vacant", "before coverage", "not observed")
        hint = " If the file has one day's tickers throughout, pass --tickers-on." if may_be_renamed else ""
        say(f"Skipped {sum(own.values()):,} rows ({reason}) of {_some(list(own))}.{hint}", "yellow")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
