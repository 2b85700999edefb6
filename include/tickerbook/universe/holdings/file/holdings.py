"""What each row of a section says of its security."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import islice

from tickerbook.sheets.dates import is_date
from tickerbook.sheets.headers import is_total
from tickerbook.sheets.rows import Row
from tickerbook.universe.holdings.file.days import SectionDays
from tickerbook.universe.holdings.file.sections import Section, value
from tickerbook.universe.holdings.rules.holding import Holding, Identifier, IdentifierKind
from tickerbook.universe.holdings.rules.identifiers import identifiers_in, read_identifier
from tickerbook.universe.holdings.rules.markets import CURRENCIES, is_other_currency, is_surely_exchange
from tickerbook.universe.holdings.rules.names import class_letter, has_legal_form

_KINDS: tuple[IdentifierKind, ...] = ("cusip", "isin", "figi", "sedol")
_TEXT_FIELDS = ("name", "description", "exchange", "country", "currency", "stated_currency", "asset_class")
_OPTION_TERM = re.compile(r"[pc]|put|call|\$?[\d,.]*[1-9][\d,.]*", re.IGNORECASE)
_LOT = re.compile(r"(?:closed|open|tax)?[ _]?lot", re.IGNORECASE)
_COUPON = re.compile(r"(?=.*[1-9])\d{0,2}(?:[.,]\d+)? ?%?")
# Under these headings, a currency or a company is not the row's own.
_OF_SOMETHING_ELSE = re.compile(
    r"fee|comm|tax|account|base|total|settle|fund|broker|counterparty|manager", re.IGNORECASE
)


def read_holdings(section: Section, days: SectionDays) -> Iterator[Holding | str]:
    """For each row what it says, or the reason why it is not a holding."""
    columns = _Columns(section, days)
    last = Holding()
    for row in section.rows:
        if not columns.names_securities:
            yield "no identifier: its section has no ticker column"
        elif columns.is_total(row):
            yield "total"
        elif days.column is not None and columns.is_lot(row):
            # A lot is dated when it was bought, but has the ticker of the trade or position that it stands under.
            lot = columns.holding(row, last.day)
            yield lot if lot.symbol == last.symbol else "no date: a lot's date is its purchase's, not its ticker's"
        else:
            yield (last := columns.holding(row, days.of(row)))


class _Columns:
    """Where a section keeps each field. Where a heading leaves that open, the cells under it decide."""

    def __init__(self, section: Section, days: SectionDays) -> None:
        self.names_securities = section.names_securities
        instruments = section.filled("instrument")
        coded = [column for column in instruments if section.holds_symbols(column)]
        self._symbol = (section.filled("ticker") + coded)[:1]
        self._identifiers: list[tuple[int, IdentifierKind | None]] = [
            *((column, kind) for kind in _KINDS for column in section.filled(kind)),
            *((column, None) for column in coded if column not in self._symbol),
        ]
        self._texts = {field: section.filled(field)[:1] for field in _TEXT_FIELDS}
        self._texts["name"] = self._texts["name"] or [column for column in instruments if column not in coded][:1]
        if not self._texts["currency"]:
            self._fall_back("stated_currency", section, lambda text: text in CURRENCIES, share=0.8)
        self._fall_back("exchange", section, is_surely_exchange, share=0.5)
        if not self._texts["name"]:
            self._fall_back("description", section, has_legal_form, share=0.3)
        if not self._texts["currency"] and _varies_by_line(section, self._texts["stated_currency"]):
            self._texts["currency"] = self._texts["stated_currency"]
        self._categories = section.filled("category")
        self._option_terms = section.filled("option_terms")
        self._bond_terms = section.filled("bond_terms")
        self._expiry = section.filled("expiry")
        self._share_class = section.filled("share_class")
        self._amount_type = section.filled("amount_type")
        self._is_position = bool(set(section.header.row.cells) - {*self._symbol, days.column})

    def _fall_back(self, field: str, section: Section, fits: Callable[[str], bool], share: float) -> None:
        """Where no heading names the field, take another column in which this share of the cells fit it."""
        known = {column for columns in section.header.positions.values() for column in columns}
        for column, heading in section.header.row.cells.items():
            if not (self._texts[field] or column in known or _OF_SOMETHING_ELSE.search(heading)):
                sample = list(islice(section.values(column), 1000))
                self._texts[field] = [column] if sample and sum(map(fits, sample)) >= share * len(sample) else []

    def is_total(self, row: Row) -> bool:
        """Beside a symbol, Total may be a company's name."""
        names = self._texts["name"] + self._texts["description"] if _first(row, self._symbol) else []
        return any(is_total(text) for column, text in row.cells.items() if column not in names)

    def is_lot(self, row: Row) -> bool:
        return any(_LOT.fullmatch(text) for column, text in row.cells.items() if column not in self._symbol)

    def holding(self, row: Row, day: date | None) -> Holding:
        symbol = _first(row, self._symbol)
        texts = {field: _first(row, columns) for field, columns in self._texts.items()}
        identifiers: list[Identifier | None] = [read_identifier(value(row, at), kind) for at, kind in self._identifiers]
        # Brokers put a CUSIP under Symbol where there is no ticker, or no longer one.
        if len(symbol) >= 7 and (coded := read_identifier(symbol)) and symbol.isalnum():
            identifiers, symbol = [*identifiers, coded], ""
        bond_terms = [value(row, column) for column in self._bond_terms]
        stated_class, named_class = (
            _first(row, self._share_class).upper(),
            class_letter(texts["name"] or texts["description"]),
        )
        return Holding(
            day=day,
            symbol=symbol,
            identifiers=tuple(dict.fromkeys(filter(None, [*identifiers, *identifiers_in(texts["description"])]))),
            categories=tuple(value(row, column) for column in self._categories),
            has_option_terms=any(_OPTION_TERM.fullmatch(value(row, column)) for column in self._option_terms),
            has_bond_terms=any(_COUPON.fullmatch(text) or is_date(text) for text in bond_terms if text)
            or _first(row, self._amount_type).upper() == "PRN",
            has_expiry=bool(re.search("[1-9]", expiry := _first(row, self._expiry))) and not _COUPON.fullmatch(expiry),
            share_class=stated_class if len(stated_class) == 1 and stated_class.isalpha() else named_class,
            is_position=self._is_position,
            **texts,
        )


def _first(row: Row, columns: Sequence[int]) -> str:
    return value(row, columns[0]) if columns else ""


def _varies_by_line(section: Section, columns: Sequence[int]) -> bool:
    """A column headed Currency is each line's own if it has dollars and others. A single one may be the fund's."""
    currencies = {text.upper() for column in columns for text in section.values(column)}
    return "USD" in currencies and any(map(is_other_currency, currencies))
