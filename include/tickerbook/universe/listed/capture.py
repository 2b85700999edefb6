"""Capturing what is listed today, for the next landing: Nasdaq's directory or, on request, FMP's screener."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from tickerbook import clock
from tickerbook.core.fetch import fetch, parse_fetched, report_unread
from tickerbook.core.run import Run
from tickerbook.errors import ParamError, SourceError, TickerbookError
from tickerbook.universe.listed import captures, fmp_listed, nasdaq_directory
from tickerbook.universe.listed.nasdaq_directory import Directory
from tickerbook.universe.listed.sizes import size_of
from tickerbook.universe.options import Options, check_loss
from tickerbook.universe.table_names import LISTED_TABLES
from tickerbook.warehouse.connection import scalar

# Nasdaq does not state the footer's time zone. Were it UTC, a file would seem to come from five hours ahead.
FURTHEST_AHEAD = timedelta(hours=6)


def capture_directory(run: Run, options: Options) -> None:
    """Raise `UnreadError` unless the list is whole and plausible."""
    if (options.listing_source or run.settings.listing_source) == "fmp":
        source = fmp_listed.LISTED.checked_by(partial(_check_screener, run, options))
    else:
        source = nasdaq_directory.LISTED.checked_by(partial(_check_directory, run, options))
    fetched = fetch(run, LISTED_TABLES, [source])
    if reason := fetched.left_out.get(source.name):
        error = ParamError if options.listing_source else TickerbookError
        raise error(f"The listed catalogs are to be made from {source.name}, which cannot be asked: {reason}")
    if reason := fetched.degraded.get(source.name):
        raise report_unread(run, LISTED_TABLES, f"{source.name}: {reason}")
    (pull_id,) = fetched.pulls[source.name]
    directory = parse_fetched(run, source, fetched)
    # Nothing older than the newest directory ever lands, so no directory may count as of a time still to come.
    directory = replace(directory, created_at=min(directory.created_at, clock.now()))
    captures.accept(run.conn, pull_id, directory, fetched.began_at, is_pending=True)


def _check_directory(run: Run, options: Options, directory: Directory) -> None:
    day = directory.created_at.date()
    if day > clock.today() and directory.created_at > clock.now() + FURTHEST_AHEAD:
        raise SourceError(f"the directory is dated {day}, which has not come yet. If it has, set this machine's clock")
    if not options.accept_shrink:
        way_out = "trigger a new run with the param accept_shrink"
        captures.check_plausible(run.conn, directory, min(day, clock.today()), way_out)


def _check_screener(run: Run, options: Options, screened: Directory) -> None:
    before = scalar(
        run.conn,
        "SELECT rows_by_exchange FROM universe.standing_captures WHERE source = %s ORDER BY pull_id DESC LIMIT 1",
        [fmp_listed.LISTED.name],
    )
    counts = size_of(screened.listings).rows
    for exchange, count in (before or {}).items():
        check_loss(options, count, counts.get(exchange, 0), f"rows of {exchange}")
