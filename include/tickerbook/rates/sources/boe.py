"""Bank of England: SONIA, its compounded index, and Bank Rate."""

from collections.abc import Iterator
from datetime import date, time
from zoneinfo import ZoneInfo

from tickerbook.errors import SourceError
from tickerbook.rates.rules.compounding import SONIA
from tickerbook.rates.rules.conventions import SIMPLE_365
from tickerbook.rates.rules.declaration import DatasetDeclaration, Release
from tickerbook.rates.rules.rows import Rate, index_level
from tickerbook.rates.sources.csv_body import csv_records
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed

FIXINGS, INDEX = {"IUDSOIA": "SONIA", "IUDBEDR": "BANK_RATE"}, "IUDZOS2"
# Spelled out, since strftime's month names follow the locale.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
ATTRIBUTION = (
    "Source: Bank of England. Copyright the Governor and Company of the Bank of England, licensed under the "
    "Open Government Licence v3.0."
)

DECLARATION = DatasetDeclaration(
    key="boe",
    vendor="Bank of England",
    data_types=("fixing", "index_level"),
    history_start=date(1997, 1, 2),
    time_zone=ZoneInfo("Europe/London"),
    calendar="london",
    # The free database has SONIA and its index a day after the licensed distributors.
    releases={
        SONIA.rate: Release(time(10), days_later=2),
        SONIA.index: Release(time(10), days_later=1, since=date(2020, 8, 3)),
        "BANK_RATE": Release(time(10), days_later=1),
    },
    terms=(
        "Free of charge from the Bank's database, and may be stored, adapted and passed on with this notice: "
        f"{ATTRIBUTION} The Bank is not affiliated with tickerbook and does not endorse it. It may block heavy use."
    ),
    attribution=ATTRIBUTION,
    highest_percent=25,
    licence="open",
    priority=10,
)


def urls(first: date, last: date) -> list[str]:
    start, end = (f"{day.day:02}/{MONTHS[day.month - 1]}/{day.year}" for day in (first, last))
    return [
        "https://www.bankofengland.co.uk/boeapps/database/_iadb-fromshowcolumns.asp?csv.x=yes"
        f"&Datefrom={start}&Dateto={end}&SeriesCodes={','.join((*FIXINGS, INDEX))}&CSVF=TN&UsingCodes=Y&VPD=Y&VFD=N"
    ]


def read(feed: Feed, body: bytes) -> Iterator[Rate | None]:
    if not body.strip():
        raise SourceError("expected a CSV that starts with DATE, got an empty body")
    for text, cells in csv_records(body, "DATE"):
        day_of_month, month, year = text.split()
        day = date.fromisoformat(f"{year}-{MONTHS.index(month.title()) + 1:02}-{int(day_of_month):02}")
        for code, cell in cells.items():
            if code == INDEX:
                yield feed.rate(SONIA.index, day, index_level(cell, SONIA.base), series=code)
            elif code in FIXINGS:
                yield feed.rate(FIXINGS[code], day, cell, convention=SIMPLE_365, series=code)
            else:
                feed.unknown_column(code)


DATASET = Dataset(DECLARATION, urls, read, years_per_request=100)
