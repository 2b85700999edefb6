"""Reads by ticker beside the same reads by id, on the recorded market of 2022."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np

import tickerbook
from benchmarks.harness import SHARED, Result, scratch_run, seconds
from tickerbook.book import Book
from tickerbook.core.run import Run
from tickerbook.prices.jobs.screener import build_screener
from tickerbook.prices.reads.bars import notes_on
from tickerbook.sandbox.screener import ARCHIVE, serve_archive
from tickerbook.sandbox.server import Sandbox
from tickerbook.universe.history.importing import import_history
from tickerbook.universe.reads.history import find_securities
from tickerbook.warehouse.reader import Frame, as_frame

DAY = date(2022, 12, 30)
OFF = {"TICKERBOOK_DISABLED_SOURCES": "nasdaq_closes"}


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name, Sandbox() as sandbox, scratch_run(sandbox.url, **OFF) as run:
        directories, screener = Path(name, "directories"), Path(name, "screener")
        for tool, folder in (("replay_archive.py", directories), ("screener_expand.py", screener)):
            subprocess.run([sys.executable, SHARED / "tools" / tool, folder], check=True, capture_output=True)
        serve_archive(sandbox, screener / ARCHIVE)
        import_history(run, directories)
        build_screener(run)
        run.conn.execute("VACUUM ANALYZE")
        yield from reads(run)


def reads(run: Run) -> Iterator[Result]:
    query = "SELECT ticker FROM universe.listed_on(%s) WHERE kind = 'common' ORDER BY md5(ticker)"
    stocks = [ticker for (ticker,) in run.conn.execute(query, [DAY])]
    with tickerbook.connect(run.url) as book, warnings.catch_warnings(action="ignore"):
        yield by_ticker_over_by_id(book, stocks[:300], None)
        yield by_ticker_over_by_id(book, stocks[:300], DAY)
        yield by_ticker_over_by_id(book, stocks[:4499], None)
        yield arrays_over_rows(book, find_securities(book.conn, stocks[:4499]))
    finding = seconds(lambda: find_securities(run.conn, stocks[:4499]))
    yield Result("Seconds to find 4,499 tickers, as load-prices does before it asks", finding)


def by_ticker_over_by_id(book: Book, tickers: list[str], on: date | None) -> Result:
    ids = find_securities(book.conn, tickers, on)
    by_ticker, by_id = [], []
    for _ in range(3):
        by_ticker.append(seconds(lambda: book.wide_prices(tickers, on=on)))
        by_id.append(seconds(lambda: book.wide_prices(ids, on=on)))
    name = f"wide_prices of {len(tickers):,} tickers{' on a day' if on else ''}, over their ids"
    method = f"{min(by_ticker):.2f} s against {min(by_id):.2f} s; best of three"
    return Result(name, min(by_ticker) / min(by_id), at_most=1.2, method=method)


def arrays_over_rows(book: Book, ids: list[int]) -> Result:
    """Both sides work out the same notes, and give the same frame."""

    def through_rows() -> Frame:
        query = "SELECT day, security_id, close::float8 FROM prices.daily WHERE security_id = ANY(%s)"
        notes_on(book.conn, ids, None, None, is_adjusted=False)
        rows = as_frame(book.conn.execute(query, [ids], prepare=False))
        return rows.pivot(index="day", columns="security_id", values="close").reindex(columns=ids)

    if not np.array_equal(through_rows(), book.wide_prices(ids, "close"), equal_nan=True):
        sys.exit("The two ways give different closes.")
    rows = min(seconds(through_rows) for _ in range(3))
    arrays = min(seconds(lambda: book.wide_prices(ids, "close")) for _ in range(3))
    method = f"{arrays:.2f} s against {rows:.2f} s; best of three"
    return Result("wide_prices of their closes, over fetching those as rows", arrays / rows, at_most=1, method=method)
