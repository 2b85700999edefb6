"""Reading the SEC's fails-to-deliver files, and summing up their rows for each CUSIP and symbol.

A file covers a *period* of half a month. It has a row, or *sighting*, for each settlement day and CUSIP with an open
failed delivery: `20200403|75513E101|RTX|2327363|RAYTHEON TECHNOLOGIES CORP (DE|86.01`.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup

from tickerbook.errors import SourceError
from tickerbook.transport.messages import excerpt

PAGE = "data-research/sec-markets-data/fails-deliver-data"
MAX_TEXT_MB = 64  # A period's file unpacks to between 3 and 6 MB.
SECOND_PERIOD_START = 15  # A month's file `a` ends on the 14th, and its file `b` starts on the 15th.
CUSIP_LENGTH = 9
_FILE_NAME = re.compile(r"cnsfails(20\d\d)(0[1-9]|1[0-2])([ab])(?:_\d+)?\.zip$", re.IGNORECASE)
_HEADER = "SETTLEMENT DATE|CUSIP|SYMBOL|QUANTITY (FAILS)|DESCRIPTION|PRICE"
_COLUMN_COUNT = len(_HEADER.split("|"))
_DESCRIPTION_AT = _HEADER.split("|").index("DESCRIPTION")
_DAY_LENGTH = len("20200403")
_TRAILER_LINES = 2  # The count of the rows, and then the sum of their shares.
_TRAILER = re.compile(r"Trailer record count (\d+)")
# Around a change of CUSIP, the old one may stand under GRPNXXXX and the new under GRPNZZZZ, sometimes cut short.
_MARKED = re.compile(r"([A-Z]+?)(?:XXXX|ZZZZ?)")
_SYMBOL = re.compile(r"[A-Z]{1,9}")
_NO_PRICE = (".", "", "0.01")  # A new CUSIP can show a price of one cent on its first day.

CusipAndSymbol = tuple[str, str]


class FailsFile(NamedTuple):
    lines: list[str]  # Its rows, without the header and the trailer.
    days: list[date]  # The settlement days that they are of, in no order.

    def rows(self) -> Iterator[list[str]]:
        """The cells of each line, in the header's order. A line that has too few is left out."""
        for line in self.lines:
            cells = line.split("|")
            if len(cells) > _COLUMN_COUNT:  # The SEC does not quote a description that has a `|` of its own.
                cells[_DESCRIPTION_AT:-1] = ["|".join(cells[_DESCRIPTION_AT:-1])]
            if len(cells) == _COLUMN_COUNT:
                yield cells


@dataclass(slots=True)
class Sightings:
    """A summary of all rows of one CUSIP under one symbol. Days are as the files write them, such as 20200403."""

    first_day: str
    first_name: str
    last_name: str  # Its description on `fresh_day`.
    # The last day on which its price had moved. A dead symbol lingers: UTX became RTX on 2020-04-03, and is in the
    # files until 04-08 with its price frozen.
    fresh_day: str
    first_price: str = ""
    last_price: str = ""


def period_of(address: str) -> date | None:
    """The first day of the period that a file's name stands for, or None if it is no fails-to-deliver file's name.

    Only the zip's own name counts. The text file inside can have any name, even another period's.
    """
    named = _FILE_NAME.search(address)
    if named is None:
        return None
    year, month, half = named.groups()
    return date(int(year), int(month), 1 if half.lower() == "a" else SECOND_PERIOD_START)


def read_links(page: bytes) -> dict[date, str]:
    """The path of each period's file, from the SEC's page of links. The files lie in four folders, by no rule."""
    links: dict[date, str] = {}
    for anchor in BeautifulSoup(page, "html.parser").find_all("a", href=True):
        address = urlsplit(urljoin(f"https://www.sec.gov/{PAGE}", str(anchor["href"]).strip()))
        if address.netloc == "www.sec.gov" and (period := period_of(address.path)):
            links.setdefault(period, address.path.lstrip("/"))
    if not links:
        raise SourceError("the SEC's page links to no fails-to-deliver file")
    return links


def read_file(body: bytes, period: date) -> FailsFile:
    """Unpack a period's zip. Raise `SourceError` unless it has the known columns, is whole, and is of that month."""
    text = _unzipped(body).decode("latin-1").replace("\0", "")
    header, *lines = text.replace("\r\n", "\n").strip().split("\n")
    if header.strip().upper() != _HEADER:
        raise SourceError(f"expected the columns {_HEADER}, got {header[:80]!r}")
    rows = lines[:-_TRAILER_LINES]
    stated_count = _TRAILER.fullmatch(lines[-_TRAILER_LINES].strip()) if rows else None
    if not stated_count or int(stated_count[1]) != len(rows):
        raise SourceError("its trailer is missing or counts other rows, so it is not whole")
    try:
        days = [date.fromisoformat(day) for day in {row[:_DAY_LENGTH] for row in rows}]
    except ValueError:
        raise SourceError("a row does not begin with a day") from None
    if any(day.replace(day=1) != period.replace(day=1) for day in days):
        raise SourceError(f"its days, {min(days)} to {max(days)}, are not of {period:%Y-%m}")
    return FailsFile(rows, days)


class SightingsCollector:
    """Sums up the rows of many files, which must be added oldest first, for each CUSIP and symbol."""

    def __init__(self) -> None:
        self._found: dict[CusipAndSymbol, Sightings] = {}

    def add(self, file: FailsFile) -> None:
        """Take in a file's rows. After its first row, a CUSIP and symbol's summary changes only with a new price."""
        found = self._found
        for day, cusip, symbol, _, name, price in file.rows():
            seen = found.get((cusip, symbol))
            if seen is None:
                seen = found[cusip, symbol] = Sightings(first_day=day, first_name=name, last_name=name, fresh_day=day)
            if price != seen.last_price and price not in _NO_PRICE:
                seen.fresh_day = day
                seen.last_name = name
                seen.last_price = price
                if not seen.first_price:
                    seen.first_price = price

    def sightings(self) -> dict[CusipAndSymbol, Sightings]:
        """The summaries, less those of marked symbols such as GRPNXXXX and of junk such as H107REORGPYMNT."""
        return {
            (cusip, symbol): seen
            for (cusip, symbol), seen in self._found.items()
            if len(cusip) == CUSIP_LENGTH and _SYMBOL.fullmatch(symbol) and not _MARKED.fullmatch(symbol)
        }

    def marks(self) -> set[CusipAndSymbol]:
        """Each CUSIP that stood under a marked symbol, which shows a change of CUSIP, with the symbol less its mark."""
        return {(cusip, marked[1]) for cusip, symbol in self._found if (marked := _MARKED.fullmatch(symbol))}


def _unzipped(body: bytes) -> bytes:
    """The largest file in a zip. Its name is no help in finding it."""
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            largest = max(archive.infolist(), key=lambda entry: entry.file_size)
            if largest.file_size > MAX_TEXT_MB * 2**20:
                raise SourceError(f"it unpacks to more than {MAX_TEXT_MB} MB")
            return archive.read(largest)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError):
        raise SourceError(f"expected a zip file, got {excerpt(body)}") from None
