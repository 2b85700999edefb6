"""The stock screener of Nasdaq's web site: sector and industry without a key. It is undocumented."""

from collections.abc import Iterator, Sequence

from tickerbook.core.run import Run
from tickerbook.errors import LeftOutError
from tickerbook.transport.messages import Answer
from tickerbook.universe.fields import number, some_rows_of, stated, text
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.universe.lookups.rules import Finding, Target
from tickerbook.universe.lookups.source import ALL_AT_ONCE, Lookup, Terms
from tickerbook.vendors import nasdaq
from tickerbook.warehouse.pulls import Pull


def _terms(run: Run, _: int) -> Terms:
    has_fmp = run.settings.key("fmp") and not run.settings.is_disabled("fmp_screener")
    if has_fmp and run.settings.fmp_plan != "free":
        raise LeftOutError("FMP's screener is asked instead")
    return Terms(ALL_AT_ONCE)


def _request(run: Run, _: Sequence[Target]) -> list[Answer]:
    whole, exchanges = {"tableonly": "true", "download": "true"}, ("nasdaq", "nyse", "amex")
    return [nasdaq.ask_web_site(run, "screener/stocks", {**whole, "exchange": name}) for name in exchanges]


def _parse(pulls: Sequence[Pull], _: Sequence[Target]) -> Iterator[Finding]:
    for pull in pulls:
        for row in some_rows_of(pull.body, "symbol", "sector", "industry", under=("data", "rows")):
            described = {name: text(row.get(name)) for name in ("sector", "industry", "country")}
            attributes = stated(**described, market_cap=number(row.get("marketCap")) or None)
            yield Finding(to_directory(text(row["symbol"]), "nasdaq_screener"), attributes=attributes)


SCREENER = Lookup("nasdaq_screener", nasdaq.NAME, _request, _parse, terms=_terms, may_stay_silent=True)
