"""The headings of a user's file of prices: what each means, and which row has them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from tickerbook.errors import TickerbookError
from tickerbook.sheets.dates import is_date
from tickerbook.sheets.headers import TICKER_HEADINGS, Header, Layout, heading_key
from tickerbook.sheets.rows import Row

MOST_COLUMNS = 16_384  # A workbook's. Five columns for each of 500 tickers are an ordinary download.


class Quantity(NamedTuple):
    title: str  # As the report of an import names it.
    headings: Sequence[str]  # Patterns of `heading_key`, best first.


QUANTITIES = {
    "open": Quantity("the open", ["(dly|px|price)?open(ing)?(price|prc)?|prcod"]),
    "high": Quantity("the high", ["(dly|px|price)?high(price|1)?|askhi|prchd"]),
    "low": Quantity("the low", ["(dly|px|price)?low(price|1)?|bidlo|prcld"]),
    "close": Quantity(
        "the close",
        [
            "(px|price|official)?close(last|price)?|closingprice|pxlast|prccd|trdprc1|close.*adjustedforsplits",
            "dlyclose",
            "last(price|sale)?|price",
        ],
    ),
    "close_or_midpoint": Quantity("the close, or if negative the midpoint of bid and ask", ["(dly)?prc"]),
    "traded_close": Quantity("the close as traded", ["close(unadj(usted)?|raw)|(unadj(usted)?|raw)close"]),
    "adjusted_close": Quantity(
        "an adjusted close, which is not stored", ["adj(usted)?(close(price|adjusted.*)?)?|closeadj(usted)?"]
    ),
    "volume": Quantity("the volume", ["(dly|px|share|total)?vol(ume)?|cshtrd|acvoluns"]),
    "dividend": Quantity(
        "the dividend", ["(cash|ex)?dividends?(amount|pershare)?|div(cash|amt)?|dlyorddivamt", "disdivamt|divd"]
    ),
    "special_dividend": Quantity("a special dividend", ["dlynonorddivamt|specialdividends?"]),
    "capital_gain": Quantity("the capital gain", ["capitalgains?"]),
    "split": Quantity("a split's new shares for one old", ["(stock)?splits?(ratio|factor|coefficient)?|dlyfacprc"]),
    "added_shares": Quantity("the shares that a split or spin-off adds to one", ["(dis)?facpr"]),
    "later_splits": Quantity("the product of the later splits", ["cfacpr|dlycumfacpr|ajexdi"]),
    "distribution": Quantity("the code that tells one day's payments apart", ["distcd"]),
}
LETTERS = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}
_DAYS = (
    "(trade|trading|price|pricing|data|dly|exchange|market|quote|business|session|asof|calc)?(dates?|day)|dlycaldt",
    "(date|time)(time|stamp)?(utc|gmt|et|est)?|(window)?start|datestamp",
)
# What heads the dates where a frame was saved with an index that has no name, or with two rows of headings.
_NO_HEADING = re.compile("|t|ts|dt|index|unnamed0|indexlevel0|tickers?|symbols?")
_NAMES = ("name|stock|security|instrument|code|company|asset|identifier",)
_ROWS_OF_HEADINGS = 3  # The first date is at most so many rows below its heading.
_IN_DOLLARS = re.compile(r"(?:[ _,.(\[]+(?:in )?(?:USD|US ?\$|(?:US )?dollars)|[ _(\[]*\$)[)\]]?$", re.IGNORECASE)
# A sign, or a code. Codes that are tickers too, as Nokia's NOK is, count only in brackets or after "in".
_OTHER_CURRENCY = re.compile(
    r"[€£¥₹₩₪₺₽¢]|\b(?:C|CA|A|AU|HK|NZ|S|R|MX|NT)\$|(?<=[ _.(\[])(?:EUR|GBP|GBp|GBX|JPY|CHF|CAD|CNY)\b"
    r"|(?:(?<=[(\[])|(?<=in ))(?:AUD|HKD|NZD|SGD|SEK|NOK|DKK|PLN|INR|KRW|TWD|BRL|MXN|ZAR|ILS|TRY)\b"
)


class Meaning(NamedTuple):
    place: int  # Among the headings of its quantity. A lower one wins.
    quantity: str


@lru_cache(maxsize=1000)
def meaning_of(heading: str) -> Meaning | None:
    """The quantity that a heading names, or None. One in another currency has none, and nor has a volume in dollars."""
    if other_currency(heading):
        return None
    bare = _IN_DOLLARS.sub("", heading) if len(heading) < 100 else heading
    key = re.sub(r"^\d(?=[a-z])", "", heading_key(bare))  # Some number their columns, as in "4. close".
    for name, quantity in QUANTITIES.items():
        for place, pattern in enumerate(quantity.headings):
            if re.fullmatch(pattern, key):
                is_volume_in_dollars = name == "volume" and bare != heading
                return None if is_volume_in_dollars else Meaning(place, name)
    return None


def other_currency(heading: str) -> str | None:
    """The sign or code of a currency other than the US dollar, if a heading has one."""
    found = _OTHER_CURRENCY.search(heading)
    return found.group() if found else None


@dataclass(frozen=True)
class PriceLayout(Layout):
    """How the reader of sheets finds the header of a table of prices."""

    takes_unheaded_dates: bool = True  # False where the user has named the column of dates.

    def first_header(self, top: Sequence[Row]) -> Header | None:
        """The header among a sheet's top rows: the first row with a heading for dates, and real dates below it.

        Words alone can mislead, since DAY and LOW are tickers too. Where no row passes, one above a column of dates
        without a heading is taken. Last, the words alone decide, as for any sheet. That finds a header such as
        TICKER,DAY,CLOSE, and one whose dates cannot be read, so that the error can name the line.
        """
        if all(len(row.cells) == 1 for row in top):  # As with the wrong separator.
            return None
        for place, row in enumerate(top):
            header = self.header(row)
            below = top[place + 1 : place + 1 + _ROWS_OF_HEADINGS]
            headed = [column for column in header.positions.get("day", ()) if not _is_a_ticker(row, column)]
            if columns := _columns_with_dates(headed, below):
                return Header(row, {**header.positions, "day": columns})
        return self._above_unheaded_dates(top) or super().first_header(top)

    def _above_unheaded_dates(self, top: Sequence[Row]) -> Header | None:
        """The first row of words that stands just above a date with no real heading, as pandas saves its index."""
        if not self.takes_unheaded_dates:
            return None
        for row, below in pairwise(top):
            unheaded = [each for each in below.cells if _NO_HEADING.fullmatch(heading_key(row.cells.get(each, "")))]
            has_words = all(re.search("[A-Za-z]", text) for text in row.cells.values())
            heads_all_but_one = len(below.cells) > 1 and len(below.cells.keys() - row.cells.keys()) < 2
            if has_words and heads_all_but_one and (columns := _columns_with_dates(unheaded, [below])):
                return Header(row, {**self.header(row).positions, "day": columns})
        return None


def layout_of(date_column: str | None, ticker_column: str | None) -> PriceLayout:
    """The layout of a file of prices. A column that the user names is looked for under that heading alone."""
    fields: dict[str, Sequence[str]] = {name: quantity.headings for name, quantity in QUANTITIES.items()}
    fields |= {"day": _DAYS, "time": ["time"], "ticker": TICKER_HEADINGS, "name": _NAMES}
    fields["currency"] = ["currency|ccy|curcdd"]
    for field, option, heading in (("day", "--date-column", date_column), ("ticker", "--ticker-column", ticker_column)):
        if heading is not None:
            if not heading_key(heading):
                raise TickerbookError(f"{option} takes a heading with a letter or a digit in it.")
            fields[field] = [re.escape(heading_key(heading))]
    return PriceLayout(fields, keys=["day"], most_columns=MOST_COLUMNS, takes_unheaded_dates=date_column is None)


def _columns_with_dates(columns: Sequence[int], rows: Sequence[Row]) -> list[int]:
    return [column for column in columns if any(is_date(row.cells.get(column, "")) for row in rows)]


def _is_a_ticker(row: Row, column: int) -> bool:
    """Whether a heading is the ticker DAY or TIME. In the first column, those words head the dates."""
    return column > 0 and row.cells[column] in ("DAY", "TIME")
