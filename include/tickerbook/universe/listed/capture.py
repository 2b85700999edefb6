"""Capturing what is listed today, for the next landing: Nasdaq's directory or, on request, FMP's screener."""

from datetime import timedelta
from functools import partial

from tickerbook import clock
from tickerbook.core.fetch import fetch, parse_fetched, report_unread
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS
from tickerbook.errors import ParamError, SourceError, TickerbookError
from tickerbook.universe.listed import captures, fmp_listed, nasdaq_directory
from tickerbook.universe.listed.nasdaq_directory import Directory
from tickerbook.universe.listed.shrinkage import count_by_exchange
from tickerbook.universe.options import Options, check_loss
from tickerbook.universe.table_names import LISTED_TABLES
from tickerbook.warehouse.connection import scalar
from tickerbook.warehouse.pulls import Pull

# Nothing older than the newest directory ever lands, so one with a garbled date would stop the catalogs.
FURTHEST_AHEAD = timedelta(days=7)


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
    captures.accept(run.conn, pull_id, parse_fetched(run, source, fetched), fetched.began_at, is_pending=True)


def parse_capture(capture: Pull) -> Directory:
    source = fmp_listed.LISTED if capture.source == fmp_listed.LISTED.name else nasdaq_directory.LISTED
    return source.parse([capture], ALL_DAYS)


def _check_directory(run: Run, options: Options, directory: Directory) -> None:
    if directory.created_at > clock.now() + FURTHEST_AHEAD:
        raise SourceError(f"the directory is dated {directory.created_at:%Y-%m-%d}")
    if not options.accept_shrink:
        captures.check_plausible(run.conn, directory, "run again with the param accept_shrink")


def _check_screener(run: Run, options: Options, screened: Directory) -> None:
    before = scalar(
        run.conn,
        """SELECT rows_by_exchange FROM universe.captures JOIN ops.pulls USING (pull_id)
           WHERE source = %s ORDER BY pull_id DESC LIMIT 1""",
        [fmp_listed.LISTED.name],
    )
    counts = count_by_exchange(screened.listings)
    for exchange, count in (before or {}).items():
        check_loss(options, count, counts[exchange], f"rows of {exchange}")
