"""FMP's screener: every US listing's sector and industry in eight calls."""

from collections.abc import Iterator, Sequence

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.fields import VendorRow, number, rows_of, stated, text
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.universe.lookups.rules import Finding, Target
from tickerbook.universe.lookups.source import ALL_AT_ONCE, Lookup, Terms
from tickerbook.vendors import fmp
from tickerbook.warehouse.pulls import Pull

EXCHANGES = ("NASDAQ", "NYSE", "AMEX", "CBOE")
LIMIT, DEFAULT_LIMIT = 10_000, 1000


def request_pages(run: Run) -> Iterator[Answer]:
    """Pages are ordered by market value and can skip rows, so each exchange and kind is one call."""
    same = {"isFund": "false", "isActivelyTrading": "true", "includeAllShareClasses": "true", "limit": LIMIT}
    for exchange in EXCHANGES:
        for is_etf in ("false", "true"):
            yield (answer := fmp.ask(run, "company-screener", exchange=exchange, isEtf=is_etf, **same))
            _page(answer.body)


def _page(body: bytes) -> list[VendorRow]:
    rows = rows_of(fmp.in_plan(body), "symbol", "companyName", "exchangeShortName", "isEtf")
    if len(rows) >= LIMIT or len(rows) == DEFAULT_LIMIT:
        raise SourceError(f"a page of the screener is full at {len(rows):,} rows, so it was cut short")
    return rows


def rows_by_ticker(bodies: Sequence[bytes]) -> dict[str, VendorRow]:
    rows = [row for body in bodies for row in _page(body) if text(row["symbol"]) and not row.get("isFund")]
    if not rows:
        raise SourceError("the screener lists nothing")
    return {to_directory(text(row["symbol"]), "fmp"): row for row in rows}


def _parse(pulls: Sequence[Pull], _: Sequence[Target]) -> Iterator[Finding]:
    for ticker, row in rows_by_ticker([pull.body for pull in pulls]).items():
        described = {name: text(row.get(name)) for name in ("sector", "industry", "country")}
        yield Finding(ticker, attributes=stated(**described, market_cap=number(row.get("marketCap"))))


def _terms(run: Run, _: int) -> Terms:
    run.settings.required_key("fmp")
    return Terms(ALL_AT_ONCE, fmp.threads(run))


SCREENER = Lookup("fmp_screener", fmp.NAME, lambda run, _: list(request_pages(run)), _parse, terms=_terms)
