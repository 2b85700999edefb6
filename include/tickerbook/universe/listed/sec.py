"""The SEC's two ticker files: CIKs, and funds' series and class ids."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache, partial
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer, parse_json
from tickerbook.universe.identity.evidence import SEC_FUNDS, SEC_TICKERS, Filers, FundClasses
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.universe.listed import copies
from tickerbook.vendors import sec
from tickerbook.warehouse.pulls import Pull

FILES = {SEC_TICKERS: "company_tickers_exchange.json", SEC_FUNDS: "company_tickers_mf.json"}

Row = TypeVar("Row", bound=tuple[str, ...])


def read(source: str, request: str, body: bytes) -> dict[str, Any]:
    """The SEC's own file, or a public archive's copy of it."""
    if not copies.is_copy(request):
        return READERS[source](body)
    header, *lines = copies.rows_of(body) or [b""]
    read_line = _line_reader(source, tuple(copies.cells_of(header)))
    rows = list(chain.from_iterable(map(read_line, lines)))
    if not (grouped := dict(rows)):
        raise SourceError("the file has no rows")
    for ticker, own in [(ticker, own) for ticker, own in rows if grouped[ticker] is not own]:
        grouped[ticker] = tuple(sorted({*grouped[ticker], *own}))
    return grouped


@lru_cache(maxsize=4)
def _line_reader(source: str, header: tuple[str, ...]) -> Callable[[bytes], tuple[tuple[str, Any], ...]]:
    def rows_of(line: bytes) -> Iterator[tuple[str, ...]]:
        row = dict(zip(header, copies.cells_of(line), strict=False))
        if row and source == SEC_FUNDS:
            yield row["Ticker"], row["Class ID"], row["Series ID"], row["CIK"]
        elif "tickers" in row:  # One row a filer, with its tickers in Python's notation: ['BRK-B', 'BRK-A'].
            yield from ((ticker, row["cik"], row["name"]) for ticker in re.findall(r"'([^']+)'", row["tickers"]))
        elif row and "tickers" not in header:
            yield row["Ticker"], row["CIK"], row["Name"]

    grouped = _funds if source == SEC_FUNDS else _filers
    return lru_cache(copies.LINES_REMEMBERED)(lambda line: tuple(grouped(rows_of(line)).items()))


def read_filers(body: bytes) -> dict[str, Filers]:
    return _filers(_rows(body, "ticker", "cik", "name"))


def read_funds(body: bytes) -> dict[str, FundClasses]:
    return _funds(_rows(body, "symbol", "classId", "seriesId", "cik"))


def _filers(rows: Iterable[Any]) -> dict[str, Filers]:
    return _by_ticker((ticker, (f"{int(cik):010d}", name or "")) for ticker, cik, name in rows if ticker)


def _funds(rows: Iterable[Any]) -> dict[str, FundClasses]:
    return _by_ticker(
        (symbol, (str(class_id), str(series_id), f"{int(cik):010d}"))
        for symbol, class_id, series_id, cik in rows
        # Five letters ending in X is a mutual fund, which no exchange lists. They are four fifths of the file.
        if symbol and class_id and series_id and not (len(symbol) == 5 and symbol[4] in "Xx")
    )


def _rows(body: bytes, *fields: str) -> Iterator[Any]:
    document = parse_json(body)
    if not isinstance(document, dict) or not document.get("data"):
        raise SourceError("the file has no rows")
    yield from map(itemgetter(*map(document["fields"].index, fields)), document["data"])


def _by_ticker(rows: Iterable[tuple[str, Row]]) -> dict[str, tuple[Row, ...]]:
    grouped: dict[str, tuple[Row, ...]] = {}
    try:
        for symbol, row in rows:
            own = (row,)
            if (held := grouped.setdefault(ticker := to_directory(symbol, "sec"), own)) is not own:
                grouped[ticker] = tuple(sorted({*held, row}))
    except (AttributeError, LookupError, TypeError, ValueError):
        raise SourceError("the file's fields and rows are not as the SEC publishes them") from None
    return grouped


def _source(name: str, file: str) -> Source[Window, dict[str, Any]]:
    def parse(pulls: Sequence[Pull], _: Window) -> dict[str, Any]:
        return READERS[name](pulls[0].body)

    return Source(name, sec.NAME, lambda run, _: [sec.ask(run, f"files/{file}")], parse, is_required=False)


READERS: dict[str, Callable[[bytes], dict[str, Any]]] = {SEC_TICKERS: read_filers, SEC_FUNDS: read_funds}
SOURCES = [_source(name, file) for name, file in FILES.items()]


def dated(day: date) -> list[Source[Window, dict[str, Any]]]:
    """The SEC's files carry no date, so they count for the day of the directory that they are asked about."""

    def request(source: Source[Window, Any], run: Run, window: Window) -> list[Answer]:
        return [replace(answer, day=day) for answer in source.request(run, window)]

    return [replace(source, request=partial(request, source)) for source in SOURCES]
