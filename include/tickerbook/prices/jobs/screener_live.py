"""Nasdaq's own screener, for a day's closes that neither the evening's quotes nor the archive have given."""

from datetime import date

import numpy as np

from tickerbook import clock
from tickerbook.core.landing import landing
from tickerbook.core.run import Run
from tickerbook.prices.jobs.screener_archive import DAYS_THAT_DATE
from tickerbook.prices.rules.market_hours import is_trading, last_finished_day
from tickerbook.prices.rules.screener_days import Dating, FileDay, ScreenerFile
from tickerbook.prices.rules.screener_rows import EXCHANGES, TICKER_ROW
from tickerbook.prices.sources.screener import ARCHIVE, LIVE, Tickers, ask_live, read_file
from tickerbook.prices.spec import LOCK
from tickerbook.prices.tables import screener_commits, screener_files
from tickerbook.prices.tables.followed import TOLERATED, followed_securities, missing_closes
from tickerbook.prices.tables.screener_files import ArchivedFile
from tickerbook.trading_days import trading_day_before
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import Connection


def is_live_needed(conn: Connection) -> bool:
    """Whether the archive has stopped, or the stocks lack the last close. While the market is open it has no closes."""
    now = clock.now().astimezone(clock.NEW_YORK)
    day = last_finished_day(now)
    if is_trading(now) or screener_files.newest_day(conn) == day:
        return False
    # The archive's commit comes at 20:00, after our evening's run, so only the day before's can be expected.
    archived_until = screener_files.newest_day(conn, ARCHIVE.origin.id) or date.min
    if screener_commits.chosen_since(conn) and archived_until < trading_day_before(day):
        return True
    stocks = [each for each in followed_securities(conn) if each.valid_to is None and not each.is_etf]
    return len(missing_closes(conn, stocks, [day])) > TOLERATED * len(stocks)


def read_live(run: Run) -> None:
    """Its files are dated by their contents, since early in the evening it can still hold the day before."""
    conn, tickers, day = run.conn, Tickers(), last_finished_day(clock.now().astimezone(clock.NEW_YORK))
    bodies = {exchange: ask_live(run, exchange) for exchange in range(len(EXCHANGES))}
    for exchange, body in bodies.items():
        pulls.refuse_retracted(conn, LIVE.name, EXCHANGES[exchange], body)
    commit = {exchange: ScreenerFile(read_file(body, exchange, tickers)) for exchange, body in bodies.items()}
    with landing(run, LOCK):
        stored = screener_files.load_days(conn, day - DAYS_THAT_DATE, day, tickers)
        dating = Dating(_stand_ins(conn, day, tickers) | stored)
        dating.add(day, commit)
        dating.drop_if_from_mid_day(day)
        files: dict[FileDay, ArchivedFile | None] = {}
        for place in sorted(dating.changed):
            files[place] = None
            if file := dating.files.get(place):
                request, body = EXCHANGES[place.exchange], bodies[place.exchange]
                pull_id = pulls.archive(conn, LIVE.name, request, body, day=place.day)
                files[place] = ArchivedFile(file, pull_id, LIVE.origin.id)
        screener_files.replace_files(conn, files, tickers)


def _stand_ins(conn: Connection, day: date, tickers: Tickers) -> dict[FileDay, ScreenerFile]:
    """Files made of the stored bars of the two days before, to date by where the screener's own are missing."""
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
