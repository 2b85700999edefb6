"""FMP's screener: every US listing's sector and industry in eight calls, and on request what is listed."""

from collections.abc import Iterator, Sequence

from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.rules.evidence import Listing
from tickerbook.universe.rules.lookups import Finding, Subject
from tickerbook.universe.rules.spelling import to_directory
from tickerbook.universe.sources import fmp
from tickerbook.universe.sources.fields import Row, number, rows_of, stated, text
from tickerbook.universe.sources.lookups import ALL_AT_ONCE, Lookup, Terms

EXCHANGES = ("NASDAQ", "NYSE", "AMEX", "CBOE")
LIMIT, DEFAULT_LIMIT = 10_000, 1000


def ask_screener(run: Run) -> Iterator[Answer]:
    """Pages are ordered by market value and can skip rows, so each exchange and kind is one call."""
    same = {"isFund": "false", "isActivelyTrading": "true", "includeAllShareClasses": "true", "limit": LIMIT}
    for exchange in EXCHANGES:
        for is_etf in ("false", "true"):
            yield (answer := fmp.ask(run, "company-screener", exchange=exchange, isEtf=is_etf, **same))
            _page(answer.body)


def read_listings(bodies: Sequence[bytes]) -> dict[str, Listing]:
    listings = {}
    for ticker, row in _rows(bodies).items():
        is_etf = row["isEtf"] is True
        if exchange := fmp.exchange(text(row["exchangeShortName"]), is_etf=is_etf):
            listings[ticker] = (text(row["companyName"]), exchange, is_etf)
    return listings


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


def _read(_: Sequence[Subject], bodies: Sequence[bytes]) -> Iterator[Finding]:
    for ticker, row in _rows(bodies).items():
        described = {name: text(row.get(name)) for name in ("sector", "industry", "country")}
        yield Finding(ticker, attributes=stated(**described, market_cap=number(row.get("marketCap"))))


def _terms(run: Run, _: int) -> Terms:
    run.settings.required_key("fmp")
    return Terms(ALL_AT_ONCE, fmp.threads(run))


SCREENER = Lookup("fmp_screener", _terms, lambda run, _: list(ask_screener(run)), _read)
