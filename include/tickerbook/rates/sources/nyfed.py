"""New York Fed: SOFR and four other overnight rates, the target range, and the SOFR averages and index."""

from collections.abc import Iterator
from datetime import date, time
from typing import Any
from zoneinfo import ZoneInfo

from tickerbook.rates.rules.compounding import SOFR
from tickerbook.rates.rules.conventions import MONEY_MARKET
from tickerbook.rates.rules.declaration import DatasetDeclaration, Release
from tickerbook.rates.rules.rows import Rate, exact, index_level
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed
from tickerbook.transport.messages import parse_json

SECURED, UNSECURED = ("SOFR", "TGCR", "BGCR"), ("EFFR", "OBFR")
TARGETS = {"targetRateFrom": "FED_TARGET_LOWER", "targetRateTo": "FED_TARGET_UPPER"}
AVERAGES = {"average30day": "SOFR_30D", "average90day": "SOFR_90D", "average180day": "SOFR_180D"}
PERCENTILES = {f"percentPercentile{rank}": rank for rank in (1, 25, 75, 99)}
KNOWN_FIELDS = {
    *("effectiveDate", "type", "percentRate", "volumeInBillions", "index", "revisionIndicator", "footnoteId"),
    *("intraDayLow", "intraDayHigh", "stdDeviation", *TARGETS, *AVERAGES, *PERCENTILES),
}
REVISION = time(14, 30)
ATTRIBUTION = (
    "Source: Federal Reserve Bank of New York, subject to the Terms of Use at newyorkfed.org. The New York Fed does "
    "not endorse this republication and has no liability for it. SOFR and BGCR are calculated from data licensed "
    "from DTCC Solutions LLC, which has no liability for them."
)

DECLARATION = DatasetDeclaration(
    key="nyfed",
    vendor="New York Fed",
    data_types=("fixing", "average", "index_level"),
    history_start=date(2000, 7, 3),
    time_zone=ZoneInfo("America/New_York"),
    calendar="federal_reserve",
    releases={
        **dict.fromkeys(SECURED, Release(time(8), days_later=1, revised_at=REVISION)),
        **dict.fromkeys((*UNSECURED, *TARGETS.values()), Release(time(9), days_later=1, revised_at=REVISION)),
        **dict.fromkeys((SOFR.index, *AVERAGES.values()), Release(time(8), revised_at=REVISION)),
    },
    terms=(
        "Copyright the Federal Reserve Bank of New York, which is not affiliated with tickerbook. Free of charge. The "
        f"rates may be stored and passed on, under no stricter terms than its own, with this notice: {ATTRIBUTION}"
    ),
    attribution=ATTRIBUTION,
    highest_percent=25,
    licence="open",
    priority=10,
)


def urls(first: date, last: date) -> list[str]:
    return [f"https://markets.newyorkfed.org/api/rates/all/search.json?startDate={first}&endDate={last}"]


def read(feed: Feed, body: bytes) -> Iterator[Rate | None]:
    for entry in parse_json(body, exact=True)["refRates"]:
        day = date.fromisoformat(entry["effectiveDate"])
        is_revised = bool(entry.get("revisionIndicator"))
        if entry["type"] == "SOFRAI":
            yield feed.rate(SOFR.index, day, index_level(entry.get("index"), SOFR.base), is_revised=is_revised)
            for field, subject in AVERAGES.items():
                average = entry.get(field)
                yield feed.rate(subject, day, average, kind="average", convention=MONEY_MARKET, is_revised=is_revised)
        elif entry["type"] in (*SECURED, *UNSECURED):
            yield from _fixing(feed, day, entry, is_revised)
        else:
            feed.unknown_column(f"type {entry['type']}")
            continue
        for field in entry.keys() - KNOWN_FIELDS:
            feed.unknown_column(field)


def _fixing(feed: Feed, day: date, entry: dict[str, Any], is_revised: bool) -> Iterator[Rate | None]:
    billions = exact(entry.get("volumeInBillions"))
    yield feed.rate(
        entry["type"],
        day,
        entry.get("percentRate"),
        convention=MONEY_MARKET,
        volume=billions and billions * 10**9,
        percentiles={rank: entry.get(field) for field, rank in PERCENTILES.items()},
        is_revised=is_revised,
    )
    for field, subject in TARGETS.items():
        yield feed.rate(subject, day, entry.get(field), convention=MONEY_MARKET)


DATASET = Dataset(DECLARATION, urls, read)
