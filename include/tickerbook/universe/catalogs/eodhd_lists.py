"""EODHD's lists of indices and coins."""

from collections.abc import Callable, Sequence

from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.transport.messages import Answer
from tickerbook.universe.catalogs.entries import Entry
from tickerbook.universe.fields import VendorRow, identifier, some_rows_of, stated, text
from tickerbook.vendors import eodhd
from tickerbook.warehouse.pulls import Pull


def symbol_rows(pulls: Sequence[Pull], *fields: str) -> list[VendorRow]:
    return [row for row in some_rows_of(pulls[0].body, "Code", "Name", *fields) if text(row["Code"])]


def _parse_indices(pulls: Sequence[Pull], _: Window) -> list[Entry]:
    return [
        Entry(code, text(row["Name"]), stated(eodhd_code=f"{code}.INDX", isin=identifier("isin", row.get("Isin"))))
        for row in symbol_rows(pulls, "Country")
        if row["Country"] == "USA" and (code := text(row["Code"]))
    ]


def _parse_coins(pulls: Sequence[Pull], _: Window) -> list[Entry]:
    return [
        Entry(code.upper().removesuffix("-USD"), text(row["Name"]).removesuffix(" USD"), {"eodhd_code": f"{code}.CC"})
        for row in symbol_rows(pulls)
        if (code := text(row["Code"])).upper().endswith("-USD")
    ]


def request_symbols(exchange: str, **params: object) -> Callable[[Run, Window], list[Answer]]:
    return lambda run, _: [eodhd.ask(run, f"exchange-symbol-list/{exchange}", params)]


INDICES = Source("eodhd_indices", eodhd.NAME, request_symbols("INDX"), _parse_indices, is_required=False)
COINS = Source("eodhd_coins", eodhd.NAME, request_symbols("CC"), _parse_coins)
