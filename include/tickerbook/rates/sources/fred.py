"""FRED: the constant-maturity yields, as a second source for the points of Treasury's par curve."""

from collections.abc import Iterator
from datetime import date, time, timedelta
from zoneinfo import ZoneInfo

from tickerbook.rates.rules.compounding import rounded
from tickerbook.rates.rules.conventions import BOND_EQUIVALENT
from tickerbook.rates.rules.declaration import DatasetDeclaration, Release
from tickerbook.rates.rules.rows import Rate, exact
from tickerbook.rates.sources.csv_body import csv_records
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed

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
        "whose own terms still apply. Cite both the Board and FRED when passing them on. tickerbook is not affiliated "
        "with, endorsed or certified by the Federal Reserve Bank of St. Louis."
    ),
    attribution=(
        "Source: Board of Governors of the Federal Reserve System, retrieved from FRED, "
        "Federal Reserve Bank of St. Louis."
    ),
    licence="open",
    priority=20,
    republishes="ust_par",
)


def urls(first: date, last: date) -> list[str]:
    return [f"https://fred.stlouisfed.org/graph/fredgraph.csv?id={code}&cosd={first}&coed={last}" for code in TENORS]


def read(feed: Feed, body: bytes) -> Iterator[Rate | None]:
    for text, cells in csv_records(body, "observation_date", "DATE"):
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


DATASET = Dataset(DECLARATION, urls, read, years_per_request=100, seconds_between_requests=1)
