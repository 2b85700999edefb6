"""Nasdaq Trader's symbol directory: what is listed today, on every US exchange."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from operator import itemgetter

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer, excerpt, parse_text
from tickerbook.universe.identity.evidence import DIRECTORY, Listing
from tickerbook.universe.listed.sizes import Size, size_of
from tickerbook.vendors import nasdaq
from tickerbook.warehouse.pulls import Pull

EXCHANGES = {
    **dict.fromkeys("QGS", "NASDAQ"),
    **{"N": "NYSE", "A": "NYSE American", "P": "NYSE Arca", "Z": "Cboe BZX", "V": "IEX", "F": "TXSE"},
}
_FOOTER = re.compile(r"File Creation Time: *(\d{8}) ?(\d\d:\d\d)[:\d]*\|*\s*")


@dataclass(frozen=True)
class Directory:
    created_at: datetime
    listings: dict[str, Listing]
    second_rows: dict[str, Listing] = field(default_factory=dict)  # Where a symbol comes twice, its other row.
    is_partial: bool = False

    @cached_property
    def size(self) -> Size:
        return size_of(self.listings, is_partial=self.is_partial)

    def continuing(self, held: Mapping[str, Listing]) -> dict[str, Listing]:
        """The listings, with the row that we already hold wherever a symbol has two."""
        return self.listings | {ticker: row for ticker, row in self.second_rows.items() if held.get(ticker) == row}

    def __str__(self) -> str:
        return f"{len(self.listings):,} listings on {self.created_at:%Y-%m-%d}"


@dataclass(frozen=True)
class PipedFile:
    """One of the folder's files: a header, rows, and a footer that shows the download to be whole."""

    header: list[str]
    lines: list[str]
    created_at: datetime

    def rows(self, *columns: str) -> Iterator[tuple[str, ...]]:
        try:
            pick = itemgetter(*(self.header.index(column.lower()) for column in columns))
        except ValueError:
            raise SourceError(f"the header lacks one of: {', '.join(columns)}") from None
        width = len(self.header)
        for line in self.lines:
            cells = line.split("|")
            if len(cells) == width:
                yield pick(cells)
            elif line.strip("| \t"):
                raise SourceError(f"a row has {len(cells)} cells where the header has {width}: {line[:60]!r}")


def request_file(name: str, run: Run, _: Window) -> list[Answer]:
    """One of the symbol directory's files, dated by its footer where it has one."""
    answer = nasdaq.ask_trader(run, f"dynamic/SymDir/{name}")
    with suppress(SourceError):
        answer = replace(answer, day=min(read_piped(answer.body).created_at.date(), clock.today()))
    return [answer]


def read_piped(body: bytes) -> PipedFile:
    lines = parse_text(body).replace("\r\n", "\n").strip().split("\n")
    if "|" not in lines[0] or lines[0].startswith("<"):
        raise SourceError(f"expected a pipe-delimited file, got {excerpt(body)}")
    footer = _FOOTER.fullmatch(lines[-1])
    if footer is None:
        raise SourceError("the file has no footer, so it was cut short")
    try:
        created_at = datetime.strptime(footer[1] + footer[2], "%m%d%Y%H:%M").replace(tzinfo=clock.NEW_YORK)
    except ValueError:
        raise SourceError(f"the footer's time is not one: {lines[-1]!r}") from None
    return PipedFile([cell.strip().lower() for cell in lines[0].split("|")], lines[1:-1], created_at)


def read_directory(bodies: Sequence[bytes]) -> Directory:
    """Read `nasdaqtraded.txt`, or `nasdaqlisted.txt` with `otherlisted.txt`. Test symbols are dropped."""
    files = [read_piped(body) for body in bodies]
    listings: dict[str, Listing] = {}
    second_rows, unflagged = {}, 0
    for file in files:
        symbol = "ACT Symbol" if "act symbol" in file.header else "Symbol"
        venue = next((name for name in ("Listing Exchange", "Exchange") if name.lower() in file.header), None)
        for ticker, name, code, etf, test in file.rows(symbol, "Security Name", venue or symbol, "ETF", "Test Issue"):
            if test != "Y" and (ticker := ticker.strip()):
                listing = Listing(name.strip(), EXCHANGES.get(code, code) if venue else "NASDAQ", etf == "Y")
                if etf not in ("Y", "N"):
                    unflagged += 1
                if ticker in listings:  # The order of the rows must not decide.
                    second_rows[ticker], listing = sorted((listing, listings[ticker]))
                listings[ticker] = listing
    if not listings:
        raise SourceError("the directory lists nothing")
    if 2 * unflagged > len(listings):
        raise SourceError(f"the ETF column says neither Y nor N in {unflagged:,} rows")
    return Directory(max(file.created_at for file in files), listings, second_rows)


def _parse(pulls: Sequence[Pull], _: Window) -> Directory:
    return read_directory([pulls[0].body])


LISTED = Source(DIRECTORY, nasdaq.NAME, partial(request_file, "nasdaqtraded.txt"), _parse, keep_forever=True)
