"""FRED: the constant-maturity yields, as a second source for the points of Treasury's par curve."""

from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from urllib.parse import parse_qs, urlencode, urlsplit
from zoneinfo import ZoneInfo

from requests.utils import default_user_agent

from tickerbook.rates.rules.compounding import rounded
from tickerbook.rates.rules.conventions import BOND_EQUIVALENT
from tickerbook.rates.rules.declaration import DatasetDeclaration, Release
from tickerbook.rates.rules.rows import Rate, exact
from tickerbook.rates.sources.csv_body import csv_records
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed
from tickerbook.transport.messages import parse_json

API = "https://api.stlouisfed.org/fred/series/observations"
TENORS = {f"DGS{months}MO": f"{months}M" for months in (1, 3, 6)}
TENORS |= {f"DGS{years}": f"{years}Y" for years in (1, 2, 3, 5, 7, 10, 20, 30)}
# FRED's text can hold float noise, such as 5.3199999999999995.
PUBLISHED_PLACES = 2

DECLARATION = DatasetDeclaration(
    key="fred",
    vendor="FRED",
    data_types=("par_yield",),
    history_start=date(1962, 1, 2),
    time_zone=ZoneInfo("America/New_York"),
    calendar="us_bond_market",
    releases={"UST_PAR": Release(time(16, 15), days_later=1)},
    tenors={"UST_PAR": tuple(TENORS.values())},
    grace=timedelta(hours=6),
    terms=(
        "Free of charge. FRED states copyright series by series; the DGS series come from the Federal Reserve Board, "
        "whose own terms still apply. Cite both the Board and FRED when passing them on. With a key, tickerbook uses "
        "the FRED API. It is not affiliated with, endorsed or certified by the Federal Reserve Bank of St. Louis."
    ),
    attribution=(
        "Source: Board of Governors of the Federal Reserve System, retrieved from FRED, "
        "Federal Reserve Bank of St. Louis."
    ),
    highest_percent=25,
    licence="open",
    priority=20,
    republishes="ust_par",
)


def urls(first: date, last: date) -> list[str]:
    return [f"https://fred.stlouisfed.org/graph/fredgraph.csv?id={code}&cosd={first}&coed={last}" for code in TENORS]


def keyed_urls(first: date, last: date, key: str) -> list[str]:
    asked = {"file_type": "json", "observation_start": first, "observation_end": last, "api_key": key}
    return [f"{API}?{urlencode({'series_id': code, **asked})}" for code in TENORS]


def _records(feed: Feed, body: bytes) -> Iterable[tuple[str, dict[str, str]]]:
    """The API's answer does not name its series."""
    if not feed.request.startswith(API):
        return csv_records(body, "observation_date", "DATE")
    (code,) = parse_qs(urlsplit(feed.request).query)["series_id"]
    return ((each["date"], {code: each["value"]}) for each in parse_json(body)["observations"])


def read(feed: Feed, body: bytes) -> Iterator[Rate | None]:
    for text, cells in _records(feed, body):
        for code, cell in cells.items():
            if code not in TENORS:
                feed.unknown_column(code)
            elif (value := exact(cell)) is not None:
                yield feed.rate(
                    "UST_PAR",
                    date.fromisoformat(text),
                    rounded(value, PUBLISHED_PLACES),
                    kind="par_yield",
                    convention=BOND_EQUIVALENT,
                    tenor=TENORS[code],
                    series=code,
                )


# The keyless download holds an agent that it does not know until the request times out.
HEADERS = {"User-Agent": default_user_agent()}
DATASET = Dataset(
    DECLARATION, urls, read, years_per_request=100, seconds_between_requests=1, headers=HEADERS, keyed_urls=keyed_urls
)
