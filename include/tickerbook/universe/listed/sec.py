"""The SEC's two ticker files: CIKs, and funds' series and class ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer, parse_json
from tickerbook.universe.identity.evidence import SEC_FUNDS, SEC_TICKERS, Filers, FundClasses
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.vendors import sec
from tickerbook.warehouse.pulls import Pull

FILES = {SEC_TICKERS: "company_tickers_exchange.json", SEC_FUNDS: "company_tickers_mf.json"}

Row = TypeVar("Row", bound=tuple[str, ...])


def read_filers(body: bytes) -> dict[str, Filers]:
    rows = _rows(body, "ticker", "cik", "name")
    return _by_ticker((ticker, (f"{int(cik):010d}", name or "")) for ticker, cik, name in rows if ticker)


def read_funds(body: bytes) -> dict[str, FundClasses]:
    return _by_ticker(
        (symbol, (str(class_id), str(series_id), f"{int(cik):010d}"))
        for symbol, class_id, series_id, cik in _rows(body, "symbol", "classId", "seriesId", "cik")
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
