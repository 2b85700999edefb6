"""The directory as a public archive has copied it each morning: a CSV file with no footer and no flags."""

import csv
import re
from datetime import date, datetime, time
from functools import lru_cache

from tickerbook import clock
from tickerbook.errors import SourceError
from tickerbook.transport.messages import excerpt, parse_text
from tickerbook.universe.identity.evidence import Listing
from tickerbook.universe.listed.nasdaq_directory import Directory

PREFIX = "github.com/"  # Of a copy's request, in the archive of pulls.
LINES_REMEMBERED = 60_000  # Nearly every line is the same on the next day, and is then not read again.
_EXCHANGES = {"NYSE MKT": "NYSE American", "NYSE ARCA": "NYSE Arca", "BATS": "Cboe BZX", "IEXG": "IEX"}
# Whole cells, and then one whose quote is still open. A quote in the middle of a plain cell opens nothing.
_ENDS_INSIDE_QUOTES = re.compile(rb'(?:(?:"(?:[^"]|"")*+"|[^",][^,]*+)?,)*+"(?:[^"]|"")*+')
_TORONTO = ("TSX", "TSXV")  # Mixed in, on the same symbols.
_TEST_SYMBOL = re.compile(r"[A-Z]TEST(\..)?|Z[A-Z]ZZT|Z(BZX|EXIT|IEXT|XIET|VV|TST|VZZC|XYZ\.A)")
_TEST_NAME = re.compile(
    r"\btest (stock|symbol|security|issue)|symbology test|\btick pilot\b|\(listing market", re.IGNORECASE
)
_ETF = re.compile(r"\b(ETF|ETN|Fund|iShares|ProShares|QQQ|Portfolio|Index)s?\b|Shares .*\b\d(\.\d+)?X\b", re.IGNORECASE)
_NOT_AN_ETF = re.compile(r"Common|Ordinary|Closed End|Preferred|Notes|Warrant|Beneficial Interest|Deposit[ao]ry")


def is_copy(request: str) -> bool:
    return request.startswith(PREFIX)


def read_directory(body: bytes, day: date) -> Directory:
    """It is dated at its day's start, so that any directory which we saw ourselves that day outranks it."""
    header, *lines = rows_of(body) or [b""]
    if cells_of(header)[:3] != ["Symbol", "Name", "Exchange"]:
        raise SourceError(f"expected the columns Symbol, Name and Exchange, got {excerpt(body)}")
    if not body.endswith(b"\n"):
        raise SourceError("it ends in the middle of a row")
    listings = dict(filter(None, map(_listing, lines)))
    if not listings:
        raise SourceError("the directory lists nothing")
    return Directory(datetime.combine(day, time.min, clock.NEW_YORK), listings, is_partial=True)


def rows_of(body: bytes) -> list[bytes]:
    """A CSV file's rows, still unread. A line break inside a quoted cell ends no row, and becomes a space."""
    rows, begun = [], list[bytes]()
    for line in body.splitlines():
        has_odd_quotes = line.count(b'"') % 2 == 1
        if begun:
            begun.append(line.strip())
            if has_odd_quotes:
                rows.append(b" ".join(filter(None, begun)))
                begun = []
        elif has_odd_quotes and _ENDS_INSIDE_QUOTES.fullmatch(line):
            begun = [line.rstrip()]
        else:
            rows.append(line)
    if begun:
        raise SourceError(f"a quoted cell never ends: {excerpt(begun[0])}")
    return rows


def cells_of(line: bytes) -> list[str]:
    try:
        return next(csv.reader([parse_text(line)]), [])
    except csv.Error as error:
        raise SourceError(f"a line is no row of CSV: {error}") from None


@lru_cache(maxsize=LINES_REMEMBERED)
def _listing(line: bytes) -> tuple[str, Listing] | None:
    if not (cells := cells_of(line)):
        return None
    if len(cells) < 3:
        raise SourceError(f"a row has fewer than three cells: {excerpt(line)}")
    symbol, name, venue = cells[:3]
    if not symbol or venue in _TORONTO or _TEST_SYMBOL.fullmatch(symbol) or _TEST_NAME.search(name):
        return None
    exchange = "NASDAQ" if venue.startswith("NASDAQ") else _EXCHANGES.get(venue, venue)
    is_etf = exchange == "NASDAQ" and bool(
        name.endswith(" ETF") or (_ETF.search(name) and not _NOT_AN_ETF.search(name))
    )
    return symbol, Listing(name.strip(), exchange, is_etf)
