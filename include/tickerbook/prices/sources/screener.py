"""Nasdaq's stock screener: a public archive that has each evening's since 2021, and the live one in the same format."""

import re
from collections import defaultdict
from datetime import datetime
from functools import cache
from math import nan
from typing import NamedTuple

import msgspec
import numpy as np

from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.prices.rules.bars import Floats, Origin, Rank
from tickerbook.prices.rules.screener_rows import EXCHANGES, TICKER_ROW, ScreenerRows
from tickerbook.prices.sources.columns import MOST_SHARES
from tickerbook.prices.sources.source import PriceSource
from tickerbook.transport.messages import excerpt
from tickerbook.universe.reads.holders import spelt_as_ours
from tickerbook.vendors import github, nasdaq

CLONE_MB = 500  # The disk that a clone of the archive is expected to take.
HIGHEST_PRICE = 1e8  # A row with a higher one is junk.
_NUMBER = re.compile(r"-?\d*\.?\d+")


class _ScreenerRow(msgspec.Struct, gc=False):
    symbol: str
    lastsale: str | None = None
    netchange: str | None = None
    volume: str | None = None
    market_cap: str | None = msgspec.field(default=None, name="marketCap")


class _Data(msgspec.Struct):
    rows: list[_ScreenerRow]


class _ScreenerBody(msgspec.Struct):
    data: _Data


class _Domicile(msgspec.Struct, gc=False):
    symbol: str
    country: str | None = None


# The archive keeps only the rows of the live screener's answer.
_decode = msgspec.json.Decoder(list[_ScreenerRow] | _ScreenerBody).decode


class Commit(NamedTuple):
    committed_at: datetime
    blobs: dict[int, str]  # By exchange, git's ids of the files that it changed.


class Tickers:
    """A number for each ticker, so that rows can be matched in arrays."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.number = cache(self._add)
        self.number_of_symbol = cache(lambda symbol: self.number(spelt_as_ours(symbol, "nasdaq_screener")))

    def _add(self, ticker: str) -> int:
        self.names.append(ticker)
        return len(self.names) - 1


def path_of(exchange: int) -> str:
    """Where the archive keeps an exchange's file."""
    return f"{EXCHANGES[exchange]}/{EXCHANGES[exchange]}_full_tickers.json"


def read_commits(clone: github.Clone) -> list[Commit]:
    """The archive's commits that changed any exchange's file, oldest first."""
    blobs = defaultdict[datetime, dict[int, str]](dict)
    for exchange in range(len(EXCHANGES)):
        for version in clone.versions(path_of(exchange)):
            blobs[version.committed_at][exchange] = version.blob
    if not blobs:
        raise SourceError(f"github.com/{clone.name} has no file {path_of(0)}")
    return [Commit(committed_at, changed) for committed_at, changed in sorted(blobs.items())]


def ask_live(run: Run, exchange: int) -> bytes:
    query = {"tableonly": "true", "download": "true", "exchange": EXCHANGES[exchange]}
    return nasdaq.ask_web_site(run, "screener/stocks", query).body


def read_file(body: bytes, exchange: int, tickers: Tickers) -> ScreenerRows:
    """The rows that have a price, one for each ticker, in order of the tickers' numbers. Their day is not set."""
    try:
        decoded = _decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise SourceError(f"expected the screener's rows, got {excerpt(body)[:80]}") from None
    given = decoded if isinstance(decoded, list) else decoded.data.rows
    closes = _numbers([(row.lastsale or "nan").lstrip("$") for row in given])
    volumes = _numbers([row.volume or "nan" for row in given])
    market_values = _numbers([row.market_cap or "nan" for row in given])
    rows = np.zeros(len(given), TICKER_ROW)
    rows["ticker"] = np.fromiter(map(tickers.number_of_symbol, [row.symbol for row in given]), int, len(given))
    rows["exchange"] = exchange
    rows["close"] = closes
    rows["base"] = np.round(closes - _numbers([row.netchange or "nan" for row in given]), 4)
    rows["volume"] = np.where((volumes >= 0) & (volumes < MOST_SHARES), volumes, 0)
    is_priced = (closes > 0) & (closes < HIGHEST_PRICE)
    shares = market_values[is_priced] / closes[is_priced]
    rows = rows.compress(is_priced)
    rows["shares"] = np.where((shares > 0) & (shares < MOST_SHARES), shares, nan)
    if not len(rows):
        raise SourceError("none of its rows has a price")
    _, first_of_each_ticker = np.unique(rows["ticker"], return_index=True)
    return rows.take(first_of_each_ticker)


def read_countries(body: bytes, tickers: Tickers) -> dict[str, str]:
    """The country of each ticker that has one in an archived file."""
    try:
        rows = msgspec.json.decode(body, type=list[_Domicile])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise SourceError(f"expected the screener's rows, got {excerpt(body)[:80]}") from None
    names = tickers.names
    number_of = tickers.number_of_symbol
    return {names[number_of(row.symbol)]: row.country for row in rows if row.country and "\0" not in row.country}


def _numbers(texts: list[str]) -> Floats:
    """Read texts as numbers, with NaN for one such as `NA`. The quick way is tried first, and fails on those."""
    try:
        return np.fromiter(msgspec.convert(texts, list[float], strict=False), float, len(texts))
    except msgspec.ValidationError:
        return np.array([float(text) if _NUMBER.fullmatch(text) else nan for text in texts])


def _probe_archive(run: Run) -> str:
    if not run.conn.execute("SELECT FROM prices.screener_choice").rowcount:
        raise LeftOutError("not used yet: prices_build loads it")
    github.probe(run, run.settings.screener_archive)
    return "it answers"


ARCHIVE = PriceSource(
    "archive_screener", Origin(id=6, rank=Rank.SCREENER), nasdaq.NAME, "Nasdaq's screener", probe=_probe_archive
)
# The doctor asks the same address as `nasdaq_screener`, which gives the catalogs their sectors.
LIVE = PriceSource("nasdaq_closes", Origin(id=7, rank=Rank.SCREENER), nasdaq.NAME, "Nasdaq's screener")
