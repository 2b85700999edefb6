"""A file's sections, each with a header of its own, and which of their columns hold what."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tickerbook.errors import TickerbookError
from tickerbook.sheets.headers import TICKER_HEADINGS, Header, Layout, heading_key, looks_like_symbol
from tickerbook.sheets.reading import Sheet, no_such_column, read_sheets, sheet_of
from tickerbook.sheets.rows import Row, require_readable, within_limits
from tickerbook.universe.holdings.file.form_13f import information_table, is_markup

_OWNER = "(security|instrument|holding|asset|issue|issuer|stock|investment|product|constituent|company)"
FIELDS: dict[str, Sequence[str]] = {
    "ticker": (*TICKER_HEADINGS, "yahoo(finance)?(ticker|symbol)"),
    "cusip": (f"{_OWNER}?n?cusips?([89]|number|code|id)?",),
    "isin": (f"{_OWNER}?isins?(number|code)?",),
    "figi": ("(composite|shareclass)?figis?|bbgid",),
    "sedol": (f"{_OWNER}?sedol[1s]?",),
    # These hold symbols or identifiers in some files, and names in others.
    "instrument": (
        f"(financial)?instrument|security|stock|holdings?|asset|investment|position|{_OWNER}?(code|identifier)|{_OWNER}id",
    ),
    "name": (
        f"{_OWNER}name|nameof{_OWNER}",
        "name|company|issuer|longname|shortname|title|product|fundholding|comnam|conm",
    ),
    "description": (f"({_OWNER}|symbol)?desc(ription)?",),
    "exchange": (
        "(listing|primary|stock)exch(ange)?",
        "exch(ange)?(name|code|description)?|market|(trading)?venue|mic",
    ),
    "country": ("(listing|trade|exchange)?country(code|name|of[a-z]+)?|location(ofrisk)?|domicile",),
    "currency": (
        "(market|local|trading|trade|instrument|listing|price|quote|security)(currency|ccy)(code)?",
        "currency(priceshare|primary|local)",
    ),
    "stated_currency": ("currency(code)?|ccy|curr?",),
    "asset_class": (f"({_OWNER}|sec)(class|type|category|group)|classofshares|titleofclass",),
    "category": ("type|category|class", "sector"),
    "option_terms": ("strike(price)?|putcall|callput|callorput|putorcall|option(type|right)",),
    "bond_terms": ("coupon(rate)?|maturity(date)?",),
    "expiry": ("exp(iry|iration)?(date)?",),
    "share_class": ("shareclass|shrcls|class",),
    "amount_type": ("sshprnamttype|shprn",),
    "date": (
        "date|tradedate|asof(date)?|datadate|businessdate|datesold|dateclosed|datum|fecha",
        "(activity)?(trade|trading|transaction|trans|txn|activity|run|execution|exec|fill|order|deal|holdings?"
        "|positions?|portfolio|snapshot|valuation|calendar|dlycal|cob|event|rebalance|closed?|sale|sell)?(date|dt)(and)?(time)?(utc|gmt|et|est)?",
    ),
    # These hold the day in some files, and a time of day or a weekday in others.
    "time": (
        "day|on|td|(trade|transaction|execution|exec|filled|fill)?time(stamp)?(utc|gmt|et|est)?",
        "(executed|filled|traded|created)(at|on)?|placedtime|period(ofreport)?",
    ),
    # A file with an "as of" line may have these for another purpose, such as a bond's call.
    "other_date": ("(effective|report|price|pricing|posting|posted|booking|entry)date|rdate",),
}
IDENTIFIER_FIELDS = ("cusip", "isin", "figi")
_PLACEHOLDERS = frozenset({"-", "--", "---", "—", "n/a", "#n/a", "null", "none", "nan", "unknown"})
_NAME_THE_TICKER_COLUMN = " Name the column of tickers with --ticker-column."


@dataclass
class Section:
    sheet: str
    header: Header
    above: Sequence[Row]  # The rows before its header, where its titles are.
    is_first: bool  # The header of a sheet's first section is the result's. A later one comes back as a row.
    rows: list[Row] = field(default_factory=list)

    def values(self, column: int) -> Iterator[str]:
        return (text for row in self.rows if (text := value(row, column)))

    def filled(self, field: str) -> list[int]:
        """The columns under a field's headings that hold something, best first."""
        return [column for column in self.header.positions.get(field, ()) if any(self.values(column))]

    def holds_symbols(self, column: int) -> bool:
        distinct = set(self.values(column))
        # One word in capitals may be a name, such as NIKE, so a long one does not count.
        symbols = sum(looks_like_symbol(text) and not re.match(r"[A-Z]{7}|\S+ [A-Z]{3}", text) for text in distinct)
        return 2 * symbols > len(distinct)

    @property
    def names_securities(self) -> bool:
        has_key = any(field in self.header.positions for field in ("ticker", *IDENTIFIER_FIELDS))
        return has_key or any(map(self.holds_symbols, self.filled("instrument")))


@dataclass(frozen=True)
class HoldingsFile:
    name: str
    sections: list[Section]
    titles: list[Row]  # The rows above each sheet's first header.
    other_sheets: list[str]  # Those in which no header was found.


def value(row: Row, column: int) -> str:
    """A cell's text, unless it only stands for a blank. In capitals, NAN and NONE may be tickers."""
    text = row.cells.get(column, "")
    return "" if text.lower() in _PLACEHOLDERS and text != "NAN" else text


def read_sections(path: Path, ticker_column: str | None = None, date_column: str | None = None) -> HoldingsFile:
    layout = _layout(ticker_column, date_column)
    require_readable(path)
    if not zipfile.is_zipfile(path) and is_markup(path):
        sheets = [sheet_of("", within_limits(path, information_table(path)), layout)]
    else:
        sheets = read_sheets(path, layout)
    sections = [section for sheet in sheets for section in _sections(sheet)]
    if ticker_column and not any(
        section.header.row.line and "ticker" in section.header.positions for section in sections
    ):
        raise no_such_column(path, sheets, repr(ticker_column))
    if not any(section.names_securities for section in sections):
        raise no_such_column(path, sheets, "Ticker, Symbol, CUSIP, ISIN or FIGI", _NAME_THE_TICKER_COLUMN)
    if date_column and not any("date" in section.header.positions for section in sections):
        raise no_such_column(path, sheets, repr(date_column))
    titles = [row for sheet in sheets if sheet.header for row in sheet.titles]
    return HoldingsFile(path.name, sections, titles, [sheet.name for sheet in sheets if not sheet.header])


def _layout(ticker_column: str | None, date_column: str | None) -> Layout:
    fields = dict(FIELDS)
    for name, heading, outranked in (("ticker", ticker_column, ()), ("date", date_column, ("time", "other_date"))):
        if heading is None:
            continue
        if not (key := heading_key(heading)):
            raise TickerbookError(f"--{name}-column takes a heading with a letter or a digit in it.")
        fields = {
            other: [f"(?!{key}$)(?:{each})" for each in fields[other]] for other in fields if other not in outranked
        }
        fields[name] = [key]
    if ticker_column:
        return Layout(fields, keys=["ticker"])
    return Layout(fields, keys=["ticker", *IDENTIFIER_FIELDS], weak_keys=["instrument"])


def _sections(sheet: Sheet) -> list[Section]:
    if sheet.header is None:
        return []
    sections = [Section(sheet.name, sheet.header, sheet.titles, is_first=True)]
    for header, row in sheet.rows:
        if row is header.row:
            sections.append(Section(sheet.name, header, sections[-1].rows, is_first=False))
        else:
            sections[-1].rows.append(row)
    return sections
