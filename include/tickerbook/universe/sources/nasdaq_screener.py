"""The stock screener of Nasdaq's web site: sector and industry without a key. It is undocumented."""

from collections.abc import Iterator, Sequence

from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError
from tickerbook.transport.client import Vendor
from tickerbook.transport.messages import Answer
from tickerbook.universe.rules.lookups import Finding, Subject
from tickerbook.universe.rules.spelling import to_directory
from tickerbook.universe.sources.fields import number, some_rows_of, stated, text
from tickerbook.universe.sources.lookups import ALL_AT_ONCE, Lookup, Terms

WEB_SITE = Vendor("nasdaq_web", 1.0, attempts=2)
# Its other clients all send an agent that starts as a browser's does.
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; tickerbook)", "Accept": "application/json"}


def _terms(run: Run, _: int) -> Terms:
    has_fmp = run.settings.key("fmp") and not run.settings.is_disabled("fmp_screener")
    if has_fmp and run.settings.fmp_plan != "free":
        raise LeftOutError("FMP's screener is asked instead")
    return Terms(ALL_AT_ONCE)


def _ask(run: Run, _: Sequence[Subject]) -> list[Answer]:
    url, whole = "https://api.nasdaq.com/api/screener/stocks", {"tableonly": "true", "download": "true"}
    return [run.http.get(WEB_SITE, url, {**whole, "exchange": name}, HEADERS) for name in ("nasdaq", "nyse", "amex")]


def _read(_: Sequence[Subject], bodies: Sequence[bytes]) -> Iterator[Finding]:
    for body in bodies:
        for row in some_rows_of(body, "symbol", "sector", "industry", under=("data", "rows")):
            described = {name: text(row.get(name)) for name in ("sector", "industry", "country")}
            attributes = stated(**described, market_cap=number(row.get("marketCap")) or None)
            yield Finding(to_directory(text(row["symbol"]), "nasdaq_screener"), attributes=attributes)


SCREENER = Lookup("nasdaq_screener", _terms, _ask, _read)
