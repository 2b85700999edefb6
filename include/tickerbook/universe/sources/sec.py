"""The SEC's two ticker files: CIKs, and funds' series and class ids."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

from tickerbook.core.fetch import Source, Window
from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError, SourceError
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer, parse_json
from tickerbook.universe.rules.evidence import SEC_FUNDS, SEC_TICKERS, Filers, FundClasses
from tickerbook.universe.rules.spelling import to_directory

SEC = Vendor("sec", interval=0.2)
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
            ticker = to_directory(symbol, "sec")
            grouped[ticker] = tuple(sorted({*grouped[ticker], row})) if ticker in grouped else (row,)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise SourceError("the file's fields and rows are not as the SEC publishes them") from None
    return grouped


def _ask(name: str, read: Callable[[bytes], object], run: Run, _: Window) -> Iterator[Answer]:
    if not run.settings.contact:
        raise LeftOutError("the SEC requires a contact: set TICKERBOOK_CONTACT")
    answer = run.http.get(SEC, f"https://www.sec.gov/files/{FILES[name]}")
    yield answer
    read(answer.body)


READERS: dict[str, Callable[[bytes], dict[str, Any]]] = {SEC_TICKERS: read_filers, SEC_FUNDS: read_funds}
SOURCES = [Source(name, partial(_ask, name, read), is_essential=False) for name, read in READERS.items()]
