"""EODHD's lists: symbol changes, former US listings, indices and coins."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import ALL_DAYS, Source, Window
from tickerbook.transport.messages import Answer
from tickerbook.universe.rules.entries import Entry
from tickerbook.universe.rules.evidence import EventLine
from tickerbook.universe.rules.former import Former
from tickerbook.universe.rules.spelling import to_directory
from tickerbook.universe.sources.events import ReportedEvents
from tickerbook.universe.sources.fields import Row, day, identifier, rows_of, some_rows_of, stated, text
from tickerbook.vendors import eodhd
from tickerbook.warehouse.pulls import Pull

FIRST_RENAME = date(2022, 7, 22)
EXCHANGES = {
    **{"NASDAQ": "NASDAQ", "NYSE": "NYSE", "NYSE ARCA": "NYSE Arca", "BATS": "Cboe BZX"},
    **dict.fromkeys(("NYSE MKT", "AMEX"), "NYSE American"),
}
ETF_TYPES = frozenset({"ETF", "ETC"})
STOCK_TYPES = frozenset({"Common Stock", "Preferred Stock", "Unit", "Warrant", "Notes"})
_REUSED = re.compile(r"(_old)(old)*\d*$", re.IGNORECASE)
_TEST_SYMBOL = re.compile(r"[A-Z]TEST\b|Z[A-Z]ZZT$|Z(VV|XIET|IEXT|EXIT|BZX|TST|VZZC|XYZ)\b")


def _request_renames(run: Run, window: Window) -> Iterator[Answer]:
    """The whole history, a year at a time, since nobody knows whether a long window is served whole."""
    run.settings.required_key("eodhd")
    end = window.end or clock.today()
    for year in range(FIRST_RENAME.year, end.year + 1):
        first, last = max(FIRST_RENAME, date(year, 1, 1)), min(end, date(year, 12, 31))
        if first <= last:
            yield eodhd.ask(run, "symbol-change-history", {"from": first, "to": last}, may_be_empty=True)


def _parse_renames(pulls: Sequence[Pull], _: Window) -> ReportedEvents:
    lines = []
    for pull in pulls:
        for row in [] if eodhd.is_empty(pull.body) else rows_of(pull.body, "old_symbol", "new_symbol", "effective"):
            old, new = (to_directory(text(row[field]), "eodhd") for field in ("old_symbol", "new_symbol"))
            if (on := day(row["effective"])) and old and new and old != new:
                name = text(row.get("company_name"))
                lines.append(EventLine("symbol_change", on, old, new, name, is_announced=on > pull.day))
    return ReportedEvents(lines, ALL_DAYS, is_stable=True)


def _symbols(pulls: Sequence[Pull], *fields: str) -> list[Row]:
    return [row for row in some_rows_of(pulls[0].body, "Code", "Name", *fields) if text(row["Code"])]


def _parse_former(pulls: Sequence[Pull], _: Window) -> list[Former]:
    formers = []
    for row in _symbols(pulls, "Exchange", "Type"):
        code, exchange, type_ = text(row["Code"]), EXCHANGES.get(text(row["Exchange"])), text(row["Type"])
        symbol = _REUSED.sub("", code)
        if exchange and symbol and type_ in ETF_TYPES | STOCK_TYPES and not _TEST_SYMBOL.match(symbol):
            listing = (to_directory(symbol, "eodhd"), text(row["Name"]), exchange, type_ in ETF_TYPES)
            isin = identifier("isin", row.get("Isin"))
            formers.append(Former("eodhd_delisted", f"{code}.US", *listing, isin, is_reused=symbol != code))
    return formers


def _parse_indices(pulls: Sequence[Pull], _: Window) -> list[Entry]:
    return [
        Entry(code, text(row["Name"]), stated(eodhd_code=f"{code}.INDX", isin=identifier("isin", row.get("Isin"))))
        for row in _symbols(pulls, "Country")
        if row["Country"] == "USA" and (code := text(row["Code"]))
    ]


def _parse_coins(pulls: Sequence[Pull], _: Window) -> list[Entry]:
    return [
        Entry(code.upper().removesuffix("-USD"), text(row["Name"]).removesuffix(" USD"), {"eodhd_code": f"{code}.CC"})
        for row in _symbols(pulls)
        if (code := text(row["Code"])).upper().endswith("-USD")
    ]


def _symbol_list(exchange: str, **params: object) -> Callable[[Run, Window], list[Answer]]:
    return lambda run, _: [eodhd.ask(run, f"exchange-symbol-list/{exchange}", params)]


RENAMES = Source("eodhd_symbol_changes", eodhd.NAME, _request_renames, _parse_renames)
FORMER = Source("eodhd_delisted", eodhd.NAME, _symbol_list("US", delisted=1), _parse_former)
INDICES = Source("eodhd_indices", eodhd.NAME, _symbol_list("INDX"), _parse_indices, is_required=False)
COINS = Source("eodhd_coins", eodhd.NAME, _symbol_list("CC"), _parse_coins)
