"""Nasdaq's own screener, for a day's closes that neither the evening's quotes nor the archive have given."""

from datetime import date

import numpy as np

from tickerbook import clock
from tickerbook.core.landing import landing
from tickerbook.core.run import Run
from tickerbook.prices.jobs.screener_archive import DAYS_TO_DATE_BY
from tickerbook.prices.rules.market_hours import is_trading, last_finished_day
from tickerbook.prices.rules.screener_days import Dating, FileDay, ScreenerFile
from tickerbook.prices.rules.screener_rows import EXCHANGES, TICKER_ROW
from tickerbook.prices.sources.screener import ARCHIVE, LIVE, Tickers, ask_live, read_file
from tickerbook.prices.spec import LOCK
from tickerbook.prices.tables import screener_commits, screener_files
from tickerbook.prices.tables.followed import SHARE_THAT_MAY_LACK_A_CLOSE, followed_securities, missing_closes
from tickerbook.prices.tables.screener_files import ArchivedFile
from tickerbook.trading_days import trading_day_before
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection


def is_live_needed(conn: Connection) -> bool:
    """Whether to ask the live screener, since the archive has stopped or many stocks lack the last close.

    It is never asked while the market is open, when it has no closes.
    """
    now = clock.now().astimezone(clock.NEW_YORK)
    day = last_finished_day(now)
    if is_trading(now) or screener_files.newest_day(conn) == day:
        return False
    # The archive's commit comes at 20:00, after our evening's run, so only the day before's can be expected.
    archived_until = screener_files.newest_day(conn, ARCHIVE.origin.id) or date.min
    if screener_commits.chosen_since(conn) and archived_until < trading_day_before(day):
        return True
    stocks = [each for each in followed_securities(conn) if each.valid_to is None and not each.is_etf]
    return len(missing_closes(conn, stocks, [day])) > SHARE_THAT_MAY_LACK_A_CLOSE * len(stocks)


def read_live(run: Run) -> None:
    """Ask the live screener for each exchange, and store its files under the day that they hold.

    They are dated by their contents, since early in the evening the screener can still hold the day before.
    """
    conn = run.conn
    tickers = Tickers()
    day = last_finished_day(clock.now().astimezone(clock.NEW_YORK))
    bodies = {exchange: ask_live(run, exchange) for exchange in range(len(EXCHANGES))}
    for exchange, body in bodies.items():
        pulls.refuse_retracted(conn, LIVE.name, EXCHANGES[exchange], body)
    commit = {exchange: ScreenerFile(read_file(body, exchange, tickers)) for exchange, body in bodies.items()}
    with landing(run, LOCK):
        stored = screener_files.load_days(conn, day - DAYS_TO_DATE_BY, day, tickers)
        dating = Dating(_files_from_stored_bars(conn, day, tickers) | stored)
        dating.add(day, commit)
        dating.drop_if_from_mid_day(day)
        files: dict[FileDay, ArchivedFile | None] = {}
        for place in sorted(dating.changed):
            files[place] = None  # A file that the dating has dropped leaves its place empty.
            if file := dating.files.get(place):
                request = EXCHANGES[place.exchange]
                body = bodies[place.exchange]
                pull_id = pulls.archive(conn, LIVE.name, request, body, day=place.day)
                files[place] = ArchivedFile(file, pull_id, LIVE.origin.id)
        screener_files.replace_files(conn, files, tickers)


def _files_from_stored_bars(conn: Connection, day: date, tickers: Tickers) -> dict[FileDay, ScreenerFile]:
    """Make files of the stored bars of the two days before, to date a new file by where we lack the screener's own."""
    query = """SELECT DISTINCT ON (e.ticker) e.ticker, close, base, volume FROM prices.bars
               JOIN prices.series_owners o USING (series_id) JOIN universe.eras e USING (security_id)
               WHERE day = %s AND e.is_active AND o.series_id = ANY(ARRAY(SELECT series_id FROM prices.series))"""
    files: dict[FileDay, ScreenerFile] = {}
    for earlier in (trading_day_before(day), trading_day_before(trading_day_before(day))):
        if found := conn.execute(query, [earlier]).fetchall():
            rows = np.zeros(len(found), TICKER_ROW)
            rows[["ticker", "close", "base", "volume"]] = [(tickers.number(ticker), *rest) for ticker, *rest in found]
            file = ScreenerFile(rows[np.argsort(rows["ticker"])])
            files |= {FileDay(earlier, exchange): file for exchange in range(len(EXCHANGES))}
    return files
