"""Bank of Canada: CORRA, from the Valet API."""

from collections.abc import Iterator
from datetime import date, time
from zoneinfo import ZoneInfo

from tickerbook.rates.rules.conventions import SIMPLE_365
from tickerbook.rates.rules.declaration import DatasetDeclaration, Release
from tickerbook.rates.rules.rows import Rate
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed
from tickerbook.transport.messages import parse_json

RATE, VOLUME = "AVG.INTWO", "CORRA_TOTAL_VOLUME"
PERCENTILES = {f"CORRA_RATE_AT_PERCENTILE_{rank}": rank for rank in (5, 25, 75, 95)}
SERIES = (RATE, VOLUME, *PERCENTILES)

DECLARATION = DatasetDeclaration(
    key="boc",
    vendor="Bank of Canada",
    data_types=("fixing",),
    history_start=date(1997, 8, 12),
    time_zone=ZoneInfo("America/Toronto"),
    calendar="toronto",
    releases={"CORRA": Release(time(9), days_later=1, revised_at=time(11))},
    terms=(
        "Copyright the Bank of Canada, which is not affiliated with tickerbook. CORRA is free of charge and needs no "
        "licence agreement. When passing it on, credit the Bank, state any change, imply no endorsement, and tell "
        "customers who pay for it that the Bank gives it away free."
    ),
    attribution="Source: Bank of Canada, from which it is available free of charge.",
    highest_percent=25,
    licence="open",
    priority=10,
)


def urls(first: date, last: date) -> list[str]:
    return [
        f"https://www.bankofcanada.ca/valet/observations/{','.join(SERIES)}/json?start_date={first}&end_date={last}"
    ]


def read(feed: Feed, body: bytes) -> Iterator[Rate | None]:
    for observation in parse_json(body, exact=True)["observations"]:
        values = {name: observation.get(name, {}).get("v") for name in SERIES}
        for name in observation.keys() - {"d", *SERIES}:
            feed.unknown_column(name)
        yield feed.rate(
            "CORRA",
            date.fromisoformat(observation["d"]),
            values[RATE],
            convention=SIMPLE_365,
            series=RATE,
            volume=values[VOLUME],
            percentiles={rank: values[name] for name, rank in PERCENTILES.items()},
        )


DATASET = Dataset(DECLARATION, urls, read, years_per_request=10)
