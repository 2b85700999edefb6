"""FMP's screener as the list of what is listed, in place of Nasdaq's directory."""

import json
from collections.abc import Iterator, Sequence

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.transport.messages import Answer, parse_text
from tickerbook.universe.fields import text
from tickerbook.universe.identity.evidence import Listing
from tickerbook.universe.listed.nasdaq_directory import Directory
from tickerbook.universe.lookups.fmp_screener import request_pages, rows_by_ticker
from tickerbook.vendors import fmp
from tickerbook.warehouse.pulls import Pull

OUR_NAMES = {"NASDAQ": "NASDAQ", "NYSE": "NYSE", "AMEX": "NYSE American", "CBOE": "Cboe BZX", "BATS": "Cboe BZX"}


def exchange_named(code: str, *, is_etf: bool = False) -> str | None:
    """Our name for a US exchange. FMP has one code for NYSE American and NYSE Arca."""
    return "NYSE Arca" if code == "AMEX" and is_etf else OUR_NAMES.get(code)


def _request(run: Run, _: Window) -> Iterator[Answer]:
    """A capture is one pull, so it holds all the pages."""
    pages = [parse_text(page.body) for page in request_pages(run)]
    yield Answer(json.dumps(pages).encode(), request="company-screener")


def _parse(pulls: Sequence[Pull], _: Window) -> Directory:
    listings = {}
    for ticker, row in rows_by_ticker([page.encode() for page in json.loads(pulls[0].body)]).items():
        is_etf = row["isEtf"] is True
        if exchange := exchange_named(text(row["exchangeShortName"]), is_etf=is_etf):
            listings[ticker] = Listing(text(row["companyName"]), exchange, is_etf)
    return Directory(pulls[0].fetched_at.astimezone(clock.NEW_YORK), listings)


LISTED = Source("fmp_listed", fmp.NAME, _request, _parse, keep_forever=True)
