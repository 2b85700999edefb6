"""Reading the files: a row for each settlement day and CUSIP with an open failed delivery."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup

from tickerbook.errors import SourceError
from tickerbook.transport.messages import excerpt

PAGE = "data-research/sec-markets-data/fails-deliver-data"
MAX_TEXT_MB = 64  # A half month is 3 to 6.
_NAME = re.compile(r"cnsfails(20\d\d)(0[1-9]|1[0-2])([ab])(?:_\d+)?\.zip$", re.IGNORECASE)
_HEADER = "SETTLEMENT DATE|CUSIP|SYMBOL|QUANTITY (FAILS)|DESCRIPTION|PRICE"
_TRAILER = re.compile(r"Trailer record count (\d+)")
# Around a change of CUSIP, the old one may stand under GRPNXXXX and the new under GRPNZZZZ, sometimes cut short.
_MARKED = re.compile(r"([A-Z]+?)(?:XXXX|ZZZZ?)")
_SYMBOL = re.compile(r"[A-Z]{1,9}")
_NO_PRICE = (".", "", "0.01")  # A new CUSIP can open at a cent.


class FailsFile(NamedTuple):
    lines: list[str]
    days: list[date]


@dataclass(slots=True)
class Sightings:
    """One CUSIP under one symbol. Days are as the files write them, such as 20200403."""

    first_day: str
    first_name: str
    name: str
    fresh_day: str  # The last on which its price had moved.
    first_price: str = ""
    price: str = ""


def period_of(address: str) -> date | None:
    """The first day of the half month that a file's name stands for. Its member can have any name."""
    named = _NAME.search(address)
    return named and date(int(named[1]), int(named[2]), 1 if named[3] in "aA" else 15)


def read_links(page: bytes) -> dict[date, str]:
    """Each period's path at the SEC. No rule gives them all, since they lie in four folders."""
    links: dict[date, str] = {}
    for anchor in BeautifulSoup(page, "html.parser").find_all("a", href=True):
        address = urlsplit(urljoin(f"https://www.sec.gov/{PAGE}", str(anchor["href"]).strip()))
        if address.netloc == "www.sec.gov" and (period := period_of(address.path)):
            links.setdefault(period, address.path.lstrip("/"))
    if not links:
        raise SourceError("the SEC's page links to no fails-to-deliver file")
    return links


def read_file(body: bytes, period: date) -> FailsFile:
    text = _unzipped(body).decode("latin-1").replace("\0", "")
    header, *lines = text.replace("\r\n", "\n").strip().split("\n")
    if header.strip().upper() != _HEADER:
        raise SourceError(f"expected the columns {_HEADER}, got {header[:80]!r}")
    stated = _TRAILER.fullmatch(lines[-2].strip()) if len(lines) > 2 else None
    if not stated or int(stated[1]) != len(lines := lines[:-2]):
        raise SourceError("its trailer is missing or counts other rows, so it is not whole")
    try:
        days = [date.fromisoformat(day) for day in {line[:8] for line in lines}]
    except ValueError:
        raise SourceError("a row does not begin with a day") from None
    if any(day.replace(day=1) != period.replace(day=1) for day in days):
        raise SourceError(f"its days, {min(days)} to {max(days)}, are not of {period:%Y-%m}")
    return FailsFile(lines, days)


class Fold:
    """Takes the files oldest first, and keeps one entry for each CUSIP and symbol."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Sightings] = {}

    def add(self, file: FailsFile) -> None:
        found = self._found
        for line in file.lines:
            cells = line.split("|")
            if len(cells) != 6:
                continue
            day, cusip, symbol, _, name, price = cells
            if (seen := found.get((cusip, symbol))) is None:
                seen = found[cusip, symbol] = Sightings(day, name, name, day)
            if price != seen.price and price not in _NO_PRICE:
                seen.price, seen.fresh_day, seen.name, seen.first_price = price, day, name, seen.first_price or price

    def sightings(self) -> dict[tuple[str, str], Sightings]:
        """By CUSIP and symbol, without the marked symbols and the junk."""
        return {
            (cusip, symbol): seen
            for (cusip, symbol), seen in self._found.items()
            if len(cusip) == 9 and _SYMBOL.fullmatch(symbol) and not _MARKED.fullmatch(symbol)
        }

    def marks(self) -> set[tuple[str, str]]:
        """The CUSIPs that stood under a marked symbol, each with that symbol."""
        return {(cusip, marked[1]) for cusip, symbol in self._found if (marked := _MARKED.fullmatch(symbol))}


def _unzipped(body: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            member = max(archive.infolist(), key=lambda each: each.file_size)
            if member.file_size > MAX_TEXT_MB << 20:
                raise SourceError(f"it unpacks to more than {MAX_TEXT_MB} MB")
            return archive.read(member)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError):
        raise SourceError(f"expected a zip file, got {excerpt(body)}") from None
