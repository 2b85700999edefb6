"""Telling a header from the titles above it and the data below it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tickerbook.sheets.rows import MAX_COLUMNS, Row

# `Fund Ticker` and `Underlying Symbol` are left out: they name another security than the row's.
TICKER_HEADINGS = (
    "tickers?|symbols?|tickersymbols?",
    "(holding|stock|security|instrument|issuer|constituent|component|member|asset|equity|company|share|position"
    "|investment|trading|exchange|local|us|act|nasdaq|bloomberg|bbg)?(ticker|symbol)s?(symbol|code|id|list|cusip)?",
    "tic|sym|ric",
)

_NUMBER_OR_DATE = re.compile(r"[-+($€£]{0,2}\d[\d.,/:%) -]*")
# A ticker or an identifier, as against a heading or a sentence.
_SYMBOL = re.compile(r"[\^$]?[A-Z0-9]{1,12}(?:[-./$^+= :_][A-Za-z0-9]{0,6}){0,3}")
# Headings that no reader wants, but that show a row to be a header.
_COMMON_HEADING = re.compile(
    r"quantity|qty|shares(held)?|units|price|amount|weight(ing)?|(market|total)?value|cost(basis)?|proceeds|sector"
    r"|account(number|name)?|action|side|commissions?|fees?|balance|currency|description|settle(ment)?date|header"
)
_TOTAL = re.compile(r"(?:\S+ ){0,3}(?:sub-?)?totals?:?", re.IGNORECASE)
_SHORT_TICKER = re.compile(r"(?!ISIN|FIGI|DATE)[A-Z]{1,4}")


def heading_key(text: str) -> str:
    """A heading without what does not matter in it: letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold())


def looks_like_symbol(text: str) -> bool:
    return bool(_SYMBOL.fullmatch(text))


def is_total(text: str) -> bool:
    return bool(_TOTAL.fullmatch(text))


@dataclass(frozen=True, eq=False)
class Header:
    row: Row
    positions: Mapping[str, Sequence[int]]  # For each field that it has, the columns that may hold it, best first.

    def cell(self, row: Row, field: str) -> str:
        return row.cells.get(self.positions[field][0], "") if field in self.positions else ""


@dataclass(frozen=True)
class Layout:
    """The table that a reader looks for."""

    # For each field, patterns of the headings that mean it, best first. They are matched against `heading_key`.
    fields: Mapping[str, Sequence[str]]
    keys: Collection[str]  # A header must have one of these fields.
    weak_keys: Collection[str] = ()  # Or one of these, whose headings are ordinary words such as Stock.
    most_columns: int = MAX_COLUMNS

    @cached_property
    def _patterns(self) -> dict[str, list[re.Pattern[str]]]:
        return {field: [re.compile(pattern) for pattern in patterns] for field, patterns in self.fields.items()}

    @cached_property
    def _any_heading(self) -> re.Pattern[str]:
        return re.compile("|".join([_COMMON_HEADING.pattern, *(p for ps in self.fields.values() for p in ps)]))

    def header(self, row: Row) -> Header:
        keys = {column: heading_key(text) for column, text in row.cells.items()}
        positions = {
            field: [column for pattern in patterns for column, key in keys.items() if pattern.fullmatch(key)]
            for field, patterns in self._patterns.items()
        }
        return Header(row, {field: columns for field, columns in positions.items() if columns})

    def has_key(self, header: Header) -> bool:
        return any(field in header.positions for field in self.keys)

    def first_header(self, top: Sequence[Row]) -> Header | None:
        """The first row that names a key and is not part of a title."""
        candidates = [
            self.header(row)
            for row in top
            if self._names_key(_without_tickers(row) if _has_number(row) else row, [*self.keys, *self.weak_keys])
        ]
        for place, header in enumerate(candidates):
            later = next((other for other in candidates[place + 1 :] if self._is_surely_header(other.row)), None)
            if not (later and self._is_title(header, later, top)):
                return header
        return None

    def next_header(self, row: Row, current: Header, *, follows_blank: bool) -> Header | None:
        """The header that a row below `current` is, if it repeats that or begins another section."""
        if row.cells == current.row.cells:
            return self.header(row)
        if _has_number(row) or self._is_labelled_value(row):
            return None
        words = _without_tickers(row)
        known = self.known_headings(words)
        if known >= 3 or (known and self._names_key(words, self.keys) and (known == 2 or follows_blank)):
            return self.header(row)
        return None

    def known_headings(self, row: Row) -> int:
        return sum(bool(self._any_heading.fullmatch(heading_key(text))) for text in row.cells.values())

    def _names_key(self, row: Row, keys: Collection[str]) -> bool:
        return bool(self.known_headings(row)) and any(field in keys for field in self.header(row).positions)

    def _is_surely_header(self, row: Row) -> bool:
        if _has_number(row) or self._is_labelled_value(row):
            return False
        words = _without_tickers(row)
        return self._names_key(words, self.keys) or self.known_headings(words) >= 2

    def _is_title(self, header: Header, later: Header, top: Sequence[Row]) -> bool:
        """Such as `Ticker Symbol:,SPY`, or the one word `Tickers`, above the real header."""
        if self._is_labelled_value(header.row):
            return True
        if self.known_headings(header.row) == len(header.row.cells) > 1:
            return False
        columns = [column for field in (*self.keys, *self.weak_keys) for column in header.positions.get(field, ())]
        between = [row for row in top if header.row.line < row.line < later.row.line]
        heads_symbols = any(looks_like_symbol(row.cells.get(column, "")) for row in between for column in columns)
        return not heads_symbols and self.known_headings(later.row) > self.known_headings(header.row)

    def _is_labelled_value(self, row: Row) -> bool:
        label, *values = row.cells.values()
        if label.endswith(":") and not (values and values[0].endswith(":")):
            return True
        return len(values) == 1 and values[0] == values[0].upper() and self.known_headings(row) < 2


def _has_number(row: Row) -> bool:
    return any(map(_NUMBER_OR_DATE.fullmatch, row.cells.values()))


def _without_tickers(row: Row) -> Row:
    """SYM, DAY and ON are tickers as well as headings."""
    return Row(row.line, {column: text for column, text in row.cells.items() if not _SHORT_TICKER.fullmatch(text)})
