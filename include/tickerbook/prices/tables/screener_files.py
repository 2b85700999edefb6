"""The files of Nasdaq's screener as they are stored: which holds each day, and their rows by ticker and month.

A file's *place* is its day and exchange. One ticker's rows of one month are packed into one value of bytes.
"""

from collections.abc import Collection, Mapping
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

import numpy as np

from tickerbook.prices.rules.bars import DAY_ZERO, copy_of, day_number
from tickerbook.prices.rules.screener_bars import FileGrid
from tickerbook.prices.rules.screener_days import FileDay, ScreenerFile
from tickerbook.prices.rules.screener_rows import EXCHANGES, SCREENER_ROW, TICKER_ROW, ScreenerRows
from tickerbook.prices.sources.screener import Tickers
from tickerbook.trading_days import is_trading_day
from tickerbook.warehouse.arrays import read_array
from tickerbook.warehouse.connection import Connection, scalar

_IS_NOT_RETRACTED = "pull_id NOT IN (TABLE ops.retracted_pulls)"
_FILE = np.dtype([("day", "M8[D]"), ("exchange", "i2"), ("pull_id", "i8"), ("source", "i2"), ("follows", "?")])
_FIELDS = list(SCREENER_ROW.names or ())


class ArchivedFile(NamedTuple):
    file: ScreenerFile
    pull_id: int
    source: int


def newest_day(conn: Connection, source: int | None = None) -> date | None:
    """The last day that has an unretracted file, from one source or from any."""
    query = f"SELECT max(day) FROM prices.screener_files WHERE source = coalesce(%s, source) AND {_IS_NOT_RETRACTED}"
    day: date | None = scalar(conn, query, [source])
    return day


def load_files(conn: Connection) -> FileGrid | None:
    """Load what is known of each day's unretracted files, without their rows. None where no file was ever stored."""
    first, last = conn.execute("SELECT min(day), max(day) FROM prices.screener_files").fetchone() or (None, None)
    if first is None or last is None:
        return None
    # It begins ten days early, so that even the first file has a trading day before it.
    calendar = (first + timedelta(days=offset) for offset in range(-10, (last - first).days + 1))
    days = np.array([day_number(day) for day in calendar if is_trading_day(day)])
    shape = (len(days), len(EXCHANGES))
    files = FileGrid(days, np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape, bool))
    query = f"SELECT day, exchange, pull_id, source, follows FROM prices.screener_files WHERE {_IS_NOT_RETRACTED}"
    stored = read_array(conn, query, {}, _FILE)
    day_numbers = (stored["day"] - np.datetime64(DAY_ZERO)).astype(int)
    places = (np.searchsorted(days, day_numbers), stored["exchange"])
    files.pull_ids[places] = stored["pull_id"]
    files.sources[places] = stored["source"]
    files.follows[places] = stored["follows"]
    return files


def held_places(conn: Connection, source: int | None = None) -> set[FileDay]:
    """The places that have a file, even a retracted one, from one source or from any."""
    query = "SELECT day, exchange FROM prices.screener_files WHERE source = coalesce(%s, source)"
    return set(map(FileDay._make, conn.execute(query, [source])))


def load_days(conn: Connection, first: date, last: date, tickers: Tickers) -> dict[FileDay, ScreenerFile]:
    """The stored files of a few days, as they were read."""
    rows = np.concatenate([_load_month(conn, month, tickers) for month in {first.replace(day=1), last.replace(day=1)}])
    query = (
        f"SELECT day, exchange, follows FROM prices.screener_files WHERE day BETWEEN %s AND %s AND {_IS_NOT_RETRACTED}"
    )
    files = {}
    for day, exchange, follows in conn.execute(query, [first, last]).fetchall():
        own = rows[(rows["day"] == day_number(day)) & (rows["exchange"] == exchange)]
        files[FileDay(day, exchange)] = ScreenerFile(own.take(np.argsort(own["ticker"])), follows=follows)
    return files


def replace_files(conn: Connection, files: Mapping[FileDay, ArchivedFile | None], tickers: Tickers) -> None:
    """Store each file in its place, or with None empty that place. Note the days that have changed."""
    for month, grouped in groupby(sorted(files), lambda place: place.day.replace(day=1)):
        places = list(grouped)
        stored = _load_month(conn, month, tickers)
        is_replaced = np.isin(_place_numbers(stored), [_place_number(place) for place in places])
        added = [_dated(archived.file.rows, place.day) for place in places if (archived := files[place])]
        _write_month(conn, month, np.concatenate([stored[~is_replaced], *added]), tickers)
    _note_news(conn, [place.day for place in files])
    conn.cursor().executemany("DELETE FROM prices.screener_files WHERE (day, exchange) = (%s, %s)", list(files))
    conn.cursor().executemany(
        "INSERT INTO prices.screener_files VALUES (%s, %s, %s, %s, %s)",
        [(*place, each.pull_id, each.source, each.file.follows) for place, each in files.items() if each],
    )


def note_retracted(conn: Connection, pull_ids: Collection[int]) -> None:
    """Note that the days of these files have changed, since the files were retracted or restored."""
    query = "SELECT day FROM prices.screener_files WHERE pull_id = ANY(%s)"
    _note_news(conn, [day for (day,) in conn.execute(query, [list(pull_ids)])])


def _place_number(place: FileDay) -> int:
    """One number for a day and an exchange, which sorts by both."""
    return day_number(place.day) * len(EXCHANGES) + place.exchange


def _place_numbers(rows: ScreenerRows) -> ScreenerRows:
    """The `_place_number` of each row."""
    numbers: ScreenerRows = rows["day"].astype(int) * len(EXCHANGES) + rows["exchange"]
    return numbers


def _dated(rows: ScreenerRows, day: date) -> ScreenerRows:
    """A copy of a file's rows, with their day set."""
    dated = copy_of(rows)
    dated["day"] = day_number(day)
    return dated


def _load_month(conn: Connection, month: date, tickers: Tickers) -> ScreenerRows:
    """Unpack all the stored rows of a month, each with its ticker's number."""
    stored = conn.execute("SELECT ticker, rows FROM prices.screener_rows WHERE month = %s", [month], binary=True)
    packed: dict[str, bytes] = dict(stored.fetchall())
    counts = [len(each) // SCREENER_ROW.itemsize for each in packed.values()]
    rows = np.empty(sum(counts), TICKER_ROW)
    rows[_FIELDS] = np.frombuffer(b"".join(packed.values()), SCREENER_ROW)
    rows["ticker"] = np.repeat([tickers.number(ticker) for ticker in packed], counts)
    return rows


def _write_month(conn: Connection, month: date, rows: ScreenerRows, tickers: Tickers) -> None:
    """Replace a month's stored rows with these, packed by ticker and in order of their days."""
    ticker_then_place = (rows["ticker"].astype(int) << 32) | _place_numbers(rows)
    rows = rows.take(np.argsort(ticker_then_place, kind="stable"))
    numbers, starts, counts = np.unique(rows["ticker"], return_index=True, return_counts=True)
    # The rows' bytes, each without its ticker.
    packed = rows.view(np.uint8).reshape(-1, TICKER_ROW.itemsize)[:, : SCREENER_ROW.itemsize].tobytes()
    conn.execute("DELETE FROM prices.screener_rows WHERE month = %s", [month])
    with conn.cursor().copy("COPY prices.screener_rows (month, ticker, rows) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["date", "text", "bytea"])
        for number, start, count in zip(numbers.tolist(), starts.tolist(), counts.tolist(), strict=True):
            copy.write_row(
                (
                    month,
                    tickers.names[number],
                    packed[start * SCREENER_ROW.itemsize : (start + count) * SCREENER_ROW.itemsize],
                )
            )


def _note_news(conn: Connection, days: list[date]) -> None:
    """Record days whose files have changed, so that the securities listed on them get their bars worked out again."""
    conn.execute("INSERT INTO prices.screener_news SELECT unnest(%s::date[]) ON CONFLICT DO NOTHING", [days])
