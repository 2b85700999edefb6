"""European Central Bank: the euro short-term rate with its index and averages, and the AAA curves."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, time
from typing import Any
from zoneinfo import ZoneInfo

from tickerbook.rates.rules.compounding import ESTR
from tickerbook.rates.rules.conventions import CONTINUOUS, MONEY_MARKET
from tickerbook.rates.rules.declaration import DatasetDeclaration, Release
from tickerbook.rates.rules.rows import Kind, Rate, exact, index_level
from tickerbook.rates.sources.csv_body import csv_records
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed

RATE_ISIN, INDEX_ISIN = "EU000A2X2A25", "EU000A2QQF08"
AVERAGE_ISINS = ("EU000A2QQF16", "EU000A2QQF24", "EU000A2QQF32", "EU000A2QQF40", "EU000A2QQF57")
FIXING_MEASURES = ("WT", "R25", "R75", "TT", "NT")
AAA_CURVE = "B.U2.EUR.4F.G_N_A.SV_C_YM"
CURVE_KINDS: dict[str, Kind] = {"SR": "zero", "PY": "par_yield"}
CURVE_TENORS = ("3M", "6M", "9M", "1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "15Y", "20Y", "30Y")
PROVISIONAL = "P"
COMMON: dict[str, Any] = {
    "vendor": "European Central Bank",
    "time_zone": ZoneInfo("Europe/Berlin"),
    "calendar": "target",
    "terms": (
        "Copyright the European Central Bank, which is not affiliated with tickerbook. Free of charge, and free to "
        "reuse when reproduced accurately and credited to the ECB. State any change that you make. Customers who pay "
        "for it must be told that the ECB gives it away free."
    ),
    "attribution": "Source: European Central Bank, from which it is available free of charge.",
    "highest_percent": 25,
    "licence": "open",
    "priority": 10,
}


def _url(key: str, first: date, last: date) -> str:
    return f"https://data-api.ecb.europa.eu/service/data/{key}?format=csvdata&startPeriod={first}&endPeriod={last}"


def _estr_urls(first: date, last: date) -> list[str]:
    """Two requests, since the fixing and the index come out at different times, and an answer states only one."""
    fixing = f"EST/B.{RATE_ISIN}.{'+'.join(FIXING_MEASURES)}"
    compounded = f"EST/B.{'+'.join((INDEX_ISIN, *AVERAGE_ISINS))}.CI+CR"
    return [_url(fixing, first, last), _url(compounded, first, last)]


def _read_estr(feed: Feed, body: bytes) -> Iterator[Rate | None]:
    fixings: dict[date, dict[str, dict[str, str]]] = defaultdict(dict)
    for key, cells in csv_records(body, "KEY"):
        *_, isin, measure = key.split(".")
        day, value = date.fromisoformat(cells["TIME_PERIOD"]), cells["OBS_VALUE"]
        provisional = cells.get("OBS_STATUS") == PROVISIONAL
        if isin == RATE_ISIN and measure in FIXING_MEASURES:
            fixings[day][measure] = cells
        elif (isin, measure) == (INDEX_ISIN, "CI"):
            yield feed.rate(isin, day, index_level(value, ESTR.base), series=key, is_preliminary=provisional)
        elif measure == "CR":
            yield feed.rate(
                isin, day, value, kind="average", convention=MONEY_MARKET, series=key, is_preliminary=provisional
            )
        else:
            feed.unknown_column(key)
    yield from (_fixing(feed, day, measures) for day, measures in fixings.items() if "WT" in measures)


def _fixing(feed: Feed, day: date, measures: dict[str, dict[str, str]]) -> Rate | None:
    values = {measure: exact(cells["OBS_VALUE"]) for measure, cells in measures.items()}
    volume = values.get("TT")
    return feed.rate(
        RATE_ISIN,
        day,
        values["WT"],
        convention=MONEY_MARKET,
        series=f"EST.B.{RATE_ISIN}.WT",
        volume=volume and volume * 10 ** int(measures["TT"].get("UNIT_MULT") or 6),
        transactions=values.get("NT"),
        percentiles={25: values.get("R25"), 75: values.get("R75")},
        is_preliminary=measures["WT"].get("OBS_STATUS") == PROVISIONAL,
    )


def _curve_urls(first: date, last: date) -> list[str]:
    points = "+".join(f"{code}_{tenor}" for code in CURVE_KINDS for tenor in CURVE_TENORS)
    return [_url(f"YC/{AAA_CURVE}.{points}", first, last) + "&detail=dataonly"]


def _read_curves(feed: Feed, body: bytes) -> Iterator[Rate]:
    for key, cells in csv_records(body, "KEY"):
        code, _, label = key.removeprefix(f"YC.{AAA_CURVE}.").partition("_")
        if code not in CURVE_KINDS:
            feed.unknown_column(key)
            continue
        if mixed := re.fullmatch(r"(\d+)Y(\d+)M", label):
            label = f"{int(mixed[1]) * 12 + int(mixed[2])}M"
        day, point = date.fromisoformat(cells["TIME_PERIOD"]), {label: cells["OBS_VALUE"]}
        yield from feed.curve("EUR_AAA", day, point, kind=CURVE_KINDS[code], convention=CONTINUOUS)


SHORT_TERM_RATE = Dataset(
    DatasetDeclaration(
        key="ecb_estr",
        data_types=("fixing", "average", "index_level"),
        history_start=ESTR.base_day,
        releases={
            ESTR.rate: Release(time(8), days_later=1, revised_at=time(9)),
            **dict.fromkeys((ESTR.index, *ESTR.averages), Release(time(9, 15), since=date(2021, 4, 15))),
        },
        **COMMON,
    ),
    _estr_urls,
    _read_estr,
    years_per_request=2,
)
CURVES = Dataset(
    DatasetDeclaration(
        key="ecb_curves",
        data_types=("zero", "par_yield"),
        history_start=date(2004, 9, 6),
        releases={"EUR_AAA": Release(time(12), days_later=1)},
        **COMMON,
    ),
    _curve_urls,
    _read_curves,
    years_per_request=2,
)
