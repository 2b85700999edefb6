"""Reading the companies' countries from the screener's archive. They seldom change, so one file a month is enough."""

import logging
from contextlib import closing

from tickerbook.core.landing import landing
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.prices.rules.screener_rows import EXCHANGES
from tickerbook.prices.sources.screener import ARCHIVE, Tickers, path_of, read_countries
from tickerbook.prices.spec import LOCK
from tickerbook.prices.tables import screener_countries
from tickerbook.vendors import github

log = logging.getLogger(__name__)


def land_countries(run: Run, clone: github.Clone, tickers: Tickers) -> None:
    """Read the stored months that lack their countries. The clone has their files, so nobody is asked."""
    with landing(run, LOCK):
        due = screener_countries.files_due(run.conn, ARCHIVE.origin.id)
        if not due:
            return
        newest = [screener_countries.newest_countries(run.conn, exchange) for exchange in range(len(EXCHANGES))]
        # An archive whose history has been rewritten no longer has the files of some stored days.
        held = clone.held_objects()
        with closing(clone.read([file.blob for file in due if file.blob in held])) as bodies:
            for file in due:
                countries = newest[file.exchange]  # A file that cannot be read changes no country.
                try:
                    body = next(bodies) if file.blob in held else SourceError("the archive no longer has it")
                    if isinstance(body, SourceError):
                        raise body
                    countries = read_countries(body, tickers)
                except SourceError as error:
                    log.warning("Passed over the countries in %s of %s: %s", path_of(file.exchange), file.day, error)
                screener_countries.add_file(run.conn, file, newest[file.exchange], countries)
                newest[file.exchange] = countries
