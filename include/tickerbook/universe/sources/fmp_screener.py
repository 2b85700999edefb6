"""FMP's screener: every US listing's sector and industry in eight calls, and on request what is listed."""

import json
from collections.abc import Iterator, Sequence

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer, parse_text
from tickerbook.universe.rules.lookups import Finding, Subject
from tickerbook.universe.rules.spelling import to_directory
from tickerbook.universe.sources.fields import Row, number, rows_of, stated, text
from tickerbook.universe.sources.lookups import ALL_AT_ONCE, Lookup, Terms
from tickerbook.universe.sources.nasdaq_directory import Directory
from tickerbook.vendors import fmp
from tickerbook.warehouse.pulls import Pull

EXCHANGES = ("NASDAQ", "NYSE", "AMEX", "CBOE")
LIMIT, DEFAULT_LIMIT = 10_000, 1000
OUR_NAMES = {"NASDAQ": "NASDAQ", "NYSE": "NYSE", "AMEX": "NYSE American", "CBOE": "Cboe BZX", "BATS": "Cboe BZX"}


def exchange_named(code: str, *, is_etf: bool = False) -> str | None:
    """Our name for a US exchange. FMP has one code for NYSE American and NYSE Arca."""
    return "NYSE Arca" if code == "AMEX" and is_etf else OUR_NAMES.get(code)


def _request(run: Run) -> Iterator[Answer]:
    """Pages are ordered by market value and can skip rows, so each exchange and kind is one call."""
    same = {"isFund": "false", "isActivelyTrading": "true", "includeAllShareClasses": "true", "limit": LIMIT}
    for exchange in EXCHANGES:
        for is_etf in ("false", "true"):
            yield (answer := fmp.ask(run, "company-screener", exchange=exchange, isEtf=is_etf, **same))
            _page(answer.body)


def _parse_listed(pulls: Sequence[Pull], _: Window) -> Directory:
    listings = {}
    for ticker, row in _rows([page.encode() for page in json.loads(pulls[0].body)]).items():
        is_etf = row["isEtf"] is True
        if exchange := exchange_named(text(row["exchangeShortName"]), is_etf=is_etf):
            listings[ticker] = (text(row["companyName"]), exchange, is_etf)
    return Directory(pulls[0].fetched_at.astimezone(clock.NEW_YORK), listings)


def _page(body: bytes) -> list[Row]:
    rows = rows_of(fmp.in_plan(body), "symbol", "companyName", "exchangeShortName", "isEtf")
    if len(rows) >= LIMIT or len(rows) == DEFAULT_LIMIT:
        raise SourceError(f"a page of the screener is full at {len(rows):,} rows, so it was cut short")
    return rows


def _rows(bodies: Sequence[bytes]) -> dict[str, Row]:
    rows = [row for body in bodies for row in _page(body) if text(row["symbol"]) and not row.get("isFund")]
    if not rows:
        raise SourceError("the screener lists nothing")
    return {to_directory(text(row["symbol"]), "fmp"): row for row in rows}


def _parse(pulls: Sequence[Pull], _: Sequence[Subject]) -> Iterator[Finding]:
    for ticker, row in _rows([pull.body for pull in pulls]).items():
        described = {name: text(row.get(name)) for name in ("sector", "industry", "country")}
        yield Finding(ticker, attributes=stated(**described, market_cap=number(row.get("marketCap"))))


def _terms(run: Run, _: int) -> Terms:
    run.settings.required_key("fmp")
    return Terms(ALL_AT_ONCE, fmp.threads(run))


def _request_as_one(run: Run, _: Window) -> Iterator[Answer]:
    """A capture is one pull, so it holds all the pages."""
    yield Answer(json.dumps([parse_text(page.body) for page in _request(run)]).encode(), request="company-screener")


SCREENER = Lookup("fmp_screener", fmp.NAME, lambda run, _: list(_request(run)), _parse, terms=_terms)
LISTED = Source("fmp_listed", fmp.NAME, _request_as_one, _parse_listed, keep_forever=True)
