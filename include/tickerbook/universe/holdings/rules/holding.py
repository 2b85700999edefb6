"""One row of a user's file, and the listing that it may mean."""

from datetime import date
from typing import Literal, NamedTuple

IdentifierKind = Literal["cusip", "isin", "figi", "sedol"]


class Identifier(NamedTuple):
    kind: IdentifierKind
    value: str


class Holding(NamedTuple):
    """What a row says. A field that its file lacks is empty."""

    day: date | None = None
    symbol: str = ""
    identifiers: tuple[Identifier, ...] = ()
    name: str = ""
    description: str = ""  # A name in some files, and an account of the transaction in others.
    exchange: str = ""
    country: str = ""  # Of the listing in some files, and of the company in others.
    currency: str = ""  # One that the line is known to trade in.
    stated_currency: str = ""  # One that may be the fund's or the account's own.
    asset_class: str = ""
    categories: tuple[str, ...] = ()  # From columns such as Type and Sector, which only sometimes name an asset class.
    has_option_terms: bool = False  # A strike, or put or call.
    has_bond_terms: bool = False  # A coupon, a maturity, or a principal amount.
    has_expiry: bool = False
    share_class: str = ""  # Its letter.
    is_position: bool = False  # False in a bare list of tickers and days.


class CandidateListing(NamedTuple):
    """A security on one day."""

    security_id: int
    ticker: str
    name: str
    kind: str
    is_etf: bool
    names: tuple[str, ...]  # All that it has had: files keep an old name, or use a later one, for months.
    cusips: frozenset[str] = frozenset()  # All that it has had, without check digits.
    cusips_seen_on: date = date.max  # The first day on which a vendor gave one.


class Verdict(NamedTuple):
    security_id: int | None = None
    reason: str | None = None  # A fixed phrase, and after a colon any detail.
    matched_name: str | None = None
