"""Which columns of a user's file hold whose prices.

A table has a row for each bar, or a group of columns for each ticker. A group's ticker stands in its headings, as in
`AAPL.Close`, or in a second row of headings, or is itself the heading of a column of closes.

A *quantity* is what a column holds, such as the close. Columns go by their numbers. `days` are the columns of dates,
`titles` the rows above the header, and `top` the first rows below it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tickerbook.errors import TickerbookError
from tickerbook.prices.sources.file_headings import LETTERS, QUANTITIES, Meaning, meaning_of, other_currency
from tickerbook.sheets.dates import is_date
from tickerbook.sheets.headers import Header, heading_key, looks_like_symbol
from tickerbook.sheets.rows import Row

CLOSES = frozenset({"close", "close_or_midpoint", "traded_close"})
_TICKER = re.compile(r"[A-Z]{1,5}(?:[-./_ ][A-Z]{1,3}){0,2}(?: E(?:quity|QUITY))?")
_WITH_A_MARKET = re.compile(r"[A-Z][A-Z/.]{0,6}(?: [A-Z]{2} E(?:quity|QUITY)|\.(?:O|OQ|N|K|US))")
# Stooq's, Bloomberg's and Reuters' marks of a US market. Reuters' others, such as .A, can also be a share class.
_US_MARKET = re.compile(r"(?<=.)(?i:\.US| U[SNWQRAPFD](?: Equity)?)$|\.(?:O|OQ|N)$|(?<=[A-Z]{4})\.K$")
_TICKER_LABEL = re.compile("tickers?|symbols?|security|instrument|ric")
_PAIR = re.compile(r"\('(.*)', '(.*)'\)")  # How pandas flattens two rows of headings.
_WORDS_OF_A_FILE_NAME = re.compile(
    r"(?i:data|daily|weekly|monthly|day|prices?|quotes?|bars|stocks?|historical|history|historicaldata|ohlcv?|eod|max|all)|us|d|to|"
    r"\d+(?:[dy]|wk|mo)?|\(\d+\)"
)


class Group(NamedTuple):
    """The columns of one security, or of each row's own."""

    ticker: str  # Empty where the headings name none.
    day: int  # Its column of dates.
    quantities: Mapping[str, int]  # The column of each.


class PriceColumns(NamedTuple):
    """How a table is read. `ticker`, `time` and `currency` are the columns of those, where it has them."""

    groups: Sequence[Group]
    ticker: int | None
    time: int | None
    currency: int | None
    read_as: Mapping[str, str]  # By heading, what its column is taken for.
    unread: Sequence[str]  # The other headings.


class _Heading(NamedTuple):
    text: str
    ticker: str = ""


def find_columns(header: Header, titles: Sequence[Row], top: Sequence[Row], *, has_ticker: bool) -> PriceColumns:
    """Work out what each column of a table holds. `has_ticker` says that the user has named the file's security."""
    days = [column for column in header.positions["day"] if header.row.cells.get(column) == _day_heading(header)]
    ticker = _ticker_column(header, top, may_be_a_name=not has_ticker)
    time = _column_of(header, "time", besides=days)
    currency = _column_of(header, "currency", besides=days)

    # The remaining columns may hold prices. Without a column of tickers, their headings may say whose.
    taken = {*days, ticker, time, currency}
    headings = {column: _Heading(text) for column, text in header.row.cells.items() if column not in taken}
    if ticker is None:
        stacked = _stacked_headings(header, titles, top, days)
        headings = stacked or {column: _split_heading(heading.text) for column, heading in headings.items()}
    meanings = _meanings(headings)

    read_as = {}
    for column, title in {days[0]: "the day", ticker: "the ticker", time: "the time", currency: "the currency"}.items():
        if column is not None:
            read_as[header.row.cells.get(column, "the first column")] = title
    if ticker is None and _are_tickers(headings, meanings):
        groups = [Group(heading.text, days[0], {"close": column}) for column, heading in headings.items()]
        read_as["each other column"] = "the closes of the ticker that heads it"
        return PriceColumns(groups, ticker, time, currency, read_as, unread=[])

    groups = _groups(header, headings, meanings, days)
    used = {column: name for group in groups for name, column in group.quantities.items()}
    read_as |= {headings[column].text: QUANTITIES[name].title for column, name in sorted(used.items())}
    unread = list(dict.fromkeys(heading.text for column, heading in headings.items() if column not in used))
    return PriceColumns(groups, ticker, time, currency, read_as, unread)


def as_ticker(text: str) -> str:
    """A ticker without a vendor's mark of its US market: AAPL for AAPL.US, AAPL.O or AAPL US Equity."""
    return _US_MARKET.sub("", text)


def ticker_in_name(path: Path, *, is_one_of_many: bool) -> str | None:
    """The ticker in a name such as AAPL.csv, aapl.us.txt, BRK-B_data.csv or ticker=AAPL/part-0.parquet.

    A word in small letters counts only among other files, since gold.csv alone is hardly about the ticker GOLD.
    """
    if path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    if folder := re.fullmatch(r"(?i:ticker|symbol)=(.+)", path.parent.name):
        return folder[1]
    if with_market := re.fullmatch(r"([a-z]{1,5}(?:[-_][a-z]{1,2})?)(?:\.us|_us_[dwmqy])", path.stem, re.IGNORECASE):
        return with_market[1].upper().replace("_", "-")
    if re.fullmatch("[A-Z]{1,4}", path.stem):
        return path.stem
    words = re.split(r"[_ ]+|-(?=\w{3}|\d)", path.stem)
    if path.stem != "d":  # As a word, d means daily. As the whole name, it is Dominion's ticker.
        words = [word for word in words if not _WORDS_OF_A_FILE_NAME.fullmatch(word)]
    name = "-".join(words)
    if name.islower() and is_one_of_many:
        name = name.upper()
    return name if _TICKER.fullmatch(name) else None


def ticker_of_sheet(name: str) -> str | None:
    return name if _TICKER.fullmatch(name) else None


def _day_heading(header: Header) -> str | None:
    return header.row.cells.get(header.positions["day"][0])


def _column_of(header: Header, field: str, besides: Sequence[int]) -> int | None:
    """The first column whose heading means a field such as the time, or None.

    A header without a close is one of tickers. TIME is then one of those, so nothing is found.
    """
    columns = [column for column in header.positions.get(field, ()) if column not in besides]
    return columns[0] if columns and _has_a_close(header.row, besides) else None


def _ticker_column(header: Header, top: Sequence[Row], *, may_be_a_name: bool) -> int | None:
    """The column that has each row's ticker, or None.

    With `may_be_a_name`, a column under a vaguer heading, such as Name or T, counts if nearly all its cells are
    tickers.
    """
    dated_rows = [row for row in top if is_date(header.cell(row, "day"))]

    def cells(column: int) -> list[str]:
        return [row.cells[column] for row in dated_rows if column in row.cells]

    for column in header.positions.get("ticker", ()):
        # SYM is a ticker too. In a header without a close, the numbers under it are that stock's closes.
        may_be_a_ticker = _TICKER.fullmatch(header.row.cells[column]) and not _has_a_close(header.row, ())
        holds_closes = may_be_a_ticker and not any(map(str.isalpha, cells(column)))
        if column not in header.positions["day"] and not holds_closes:
            return column
    if not may_be_a_name:
        return None
    headed_t = [column for column, text in header.row.cells.items() if text == "T"]
    for column in [*header.positions.get("name", ()), *headed_t]:
        texts = [text.upper() if text.islower() else text for text in cells(column)]
        tickers = [text for text in texts if _TICKER.fullmatch(text)]
        if texts and len(tickers) >= 0.9 * len(texts):
            return column
    return None


def _stacked_headings(
    header: Header, titles: Sequence[Row], top: Sequence[Row], days: Sequence[int]
) -> dict[int, _Heading]:
    """The headings by column, where one row names the quantities and another their tickers. Otherwise it is empty."""
    # Either row can be the header, one of the two above it, or the one below it if that has no digits.
    near = [header.row, *reversed(titles[-2:])]
    if top and not any(re.search(r"\d", text) for text in top[0].cells.values()):
        near.append(top[0])
    quantities = next((row for row in near if _has_a_close(row, days)), None)
    tickers: dict[int, str] = {}
    for row in (*near, *reversed(titles)):
        if row is not quantities:
            tickers = _tickers_in(row, days)
            if tickers:
                break
    if not quantities or not tickers:
        return {}

    # A workbook merges the cells of a heading that covers several columns, which leaves it in the first. So a column
    # without a ticker or a quantity takes the one to its left.
    headings = {}
    text = ""
    ticker = tickers[min(tickers)]
    for column in sorted(quantities.cells.keys() | tickers.keys()):
        ticker = tickers.get(column, ticker)
        if column not in days:
            text = quantities.cells.get(column, text)
            headings[column] = _Heading(text, ticker)
    return headings


def _has_a_close(row: Row, days: Sequence[int]) -> bool:
    """Whether a row has the heading of some kind of close. The word Price alone in its row is only a label."""
    meanings = (meaning_of(text) for column, text in row.cells.items() if column not in days)
    is_only_a_label = [heading_key(text) for text in row.cells.values()] == ["price"]
    return not is_only_a_label and any(each and each.quantity in (*CLOSES, "adjusted_close") for each in meanings)


def _tickers_in(row: Row, days: Sequence[int]) -> dict[int, str]:
    """The tickers by column, if a row is one of tickers. Otherwise it is empty.

    A single word in capitals may be any title, so it needs a label such as Ticker before it, or a market after it.
    """
    cells = dict(row.cells)
    first = next((column for column in days if column in cells), min(cells))
    label = cells[first]
    is_labelled = bool(_TICKER_LABEL.fullmatch(heading_key(label))) and not _TICKER.fullmatch(label)
    if is_labelled or (first in days and not _TICKER.fullmatch(label)):
        del cells[first]
    if is_labelled:
        return cells if all(looks_like_symbol(text.upper()) for text in cells.values()) else {}
    are_several = len(cells) > 1 and set(cells.values()) != {"USD"} and not _has_a_close(row, ())
    if are_several and all(_TICKER.fullmatch(text) or re.fullmatch(r"\^\w+", text) for text in cells.values()):
        return cells
    return cells if all(map(_WITH_A_MARKET.fullmatch, cells.values())) else {}


def _split_heading(text: str) -> _Heading:
    """Part a heading such as AAPL.Close, Close_AAPL or ('Close', 'AAPL') into its quantity and its ticker.

    Any other heading is returned whole, with no ticker.
    """
    if pair := _PAIR.fullmatch(text):
        ways = [(pair[1], pair[2])]
    elif meaning_of(text) or other_currency(text):
        return _Heading(text)
    else:
        ways = [(text[: cut.start()], text[cut.end() :]) for cut in re.finditer("[._ ]", text[:40])]
    ticker_first = [(right, left) for left, right in ways]
    for quantity, ticker in (*ways, *ticker_first):
        # In capitals throughout, PREV_CLOSE and the like would name a ticker.
        if meaning_of(quantity) and not quantity.isupper() and _TICKER.fullmatch(ticker) and ticker != "USD":
            return _Heading(quantity, ticker)
    return _Heading(text)


def _meanings(headings: Mapping[int, _Heading]) -> dict[int, Meaning]:
    """The meaning of each column that has one. Single letters count only where all of o, h, l and c are there."""
    if {heading.text for heading in headings.values()} >= set("ohlc"):
        return {column: Meaning(0, LETTERS[each.text]) for column, each in headings.items() if each.text in LETTERS}
    return {column: meaning for column, heading in headings.items() if (meaning := meaning_of(heading.text))}


def _are_tickers(headings: Mapping[int, _Heading], meanings: Mapping[int, Meaning]) -> bool:
    """Whether each heading is a ticker, above a column of its closes.

    LOW and OPEN are tickers too, so some headings may have a meaning, as long as none is a close and most have none.
    """
    has_a_close = any(meaning.quantity in (*CLOSES, "adjusted_close") for meaning in meanings.values())
    are_mostly_quantities = len(headings) > 2 and len(meanings) > len(headings) / 2
    if not headings or has_a_close or are_mostly_quantities:
        return False
    if any(other_currency(heading.text) for heading in headings.values()):
        return False
    return all(not heading.ticker and looks_like_symbol(heading.text.upper()) for heading in headings.values())


def _groups(
    header: Header, headings: Mapping[int, _Heading], meanings: Mapping[int, Meaning], days: Sequence[int]
) -> list[Group]:
    """Gather the columns by ticker, taking the best for each quantity, and return the groups that have a close.

    Where each group has a column of dates of its own, that stands to its left.
    """
    by_ticker = defaultdict[str, dict[str, int]](dict)
    for column in sorted(meanings, key=lambda column: meanings[column].place):
        best = by_ticker[headings[column].ticker].setdefault(meanings[column].quantity, column)
        if best != column and headings[best] == headings[column]:
            raise TickerbookError(
                f"Line {header.row.line} has two columns headed {headings[column].text[:30]}, and nothing says whose "
                "each is. Put a row of their tickers above them."
            )
    groups = []
    for ticker, quantities in by_ticker.items():
        if "close_or_midpoint" in quantities:  # The close that may stand beside it lacks the days without a trade.
            quantities.pop("close", None)
        if not CLOSES.isdisjoint(quantities):
            groups.append(Group(ticker, _nearest_left(days, min(quantities.values())), quantities))
    return groups


def _nearest_left(columns: Iterable[int], of: int) -> int:
    """The nearest of some columns that is to the left of the column `of`. If none is, the last of them."""
    return max(columns, key=lambda column: (column < of, column))
