"""Made-up identifiers for a market's rows, on which all the sandbox's vendors agree."""

import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

from tickerbook.sandbox.market import DirectoryRow, Market
from tickerbook.universe.identity.names import read_listing
from tickerbook.universe.identity.spelling import from_directory, to_directory


class Identifiers(NamedTuple):
    figi: str
    share_class_figi: str
    isin: str
    cusip: str


def numbered(serial: int) -> Identifiers:
    digits = f"{serial % 10**9:09d}"
    return Identifiers(f"BBG{digits}", f"BBS{digits}", f"US{digits}0", digits)


@dataclass
class IdentifierRegistry:
    """A row's identifiers follow from its issuer, kind and class, so that a rename leaves them alone."""

    market: Market
    given: dict[str, Identifiers] = field(default_factory=dict)  # By ticker, where a caller wants others.

    def of(self, row: DirectoryRow) -> Identifiers:
        reading = read_listing(row.ticker, row.name, is_etf(row))
        essence = (row.fund or row.cik or reading.issuer, reading.family, *reading.share_class)
        return self.given.get(row.ticker) or numbered(zlib.crc32(repr(essence).encode()))

    def row_spelt(self, symbol: str, vendor: str) -> DirectoryRow | None:
        """A vendor knows a symbol in its own spelling alone."""
        row = self.market.rows.get(to_directory(symbol, vendor))
        return row if row and from_directory(row.ticker, vendor) == symbol else None


def is_etf(row: DirectoryRow) -> bool:
    return bool(row.is_etf or row.fund)


def issuer(row: DirectoryRow) -> str:
    return row.name.partition(" - ")[0].removesuffix(" Common Stock")
