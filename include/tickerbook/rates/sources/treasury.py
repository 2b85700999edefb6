"""US Treasury: the par curve, the real curve and bill rates, a year to a CSV."""

import re
from collections.abc import Callable, Iterator
from datetime import date, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from tickerbook.rates.rules.conventions import BOND_EQUIVALENT, DISCOUNT, Convention
from tickerbook.rates.rules.declaration import DatasetDeclaration, Release
from tickerbook.rates.rules.rows import Kind, Rate
from tickerbook.rates.sources.csv_body import csv_records
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.sources.feed import Feed

BASE = "https://home.treasury.gov/resource-center/data-chart-center/interest-rates/daily-treasury-rates.csv"
TERMS = (
    "A work of the United States government, free of charge and without copyright. It may be stored, changed and "
    "passed on. Credit the US Department of the Treasury, which is not affiliated with tickerbook and does not "
    "endorse it."
)
SIX_WEEK_BILL = {"1.5 month": "6W", "1.5 mo": "6W"}
BILL_COLUMN = re.compile(r"([1-9]\d*) WEEKS (BANK DISCOUNT|COUPON EQUIVALENT)", re.IGNORECASE)
# A bill of up to half a year has no coupon date to compound over.
SHORT_BILL, LONGEST_SHORT_BILL_WEEKS = Convention("act_act", "simple"), 26
QUOTED_SINCE = {
    "ust_par": dict.fromkeys(("3M", "6M", "1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "30Y"), date.min)
    | {"20Y": date(1993, 10, 1), "1M": date(2001, 7, 31), "2M": date(2018, 10, 16), "4M": date(2022, 10, 19)}
    | {"6W": date(2025, 2, 18)}
}


def _days(body: bytes) -> Iterator[tuple[date, dict[str, str]]]:
    for text, cells in csv_records(body, "Date"):
        slashed = re.fullmatch(r"(\d\d?)/(\d\d?)/(\d{4})", text)
        yield date(int(slashed[3]), int(slashed[1]), int(slashed[2])) if slashed else date.fromisoformat(text), cells


def _read_curve(subject: str, feed: Feed, body: bytes) -> Iterator[Rate]:
    for day, cells in _days(body):
        points = {SIX_WEEK_BILL.get(column.lower(), column): cell for column, cell in cells.items()}
        yield from feed.curve(subject, day, points, convention=BOND_EQUIVALENT)


def _read_bills(subject: str, feed: Feed, body: bytes) -> Iterator[Rate]:
    for day, cells in _days(body):
        for column, cell in cells.items():
            if not (bill := BILL_COLUMN.fullmatch(column)):
                feed.unknown_column(column)
            elif bill[2].upper() == "BANK DISCOUNT":
                yield from feed.curve(subject, day, {f"{bill[1]}W": cell}, kind="discount", convention=DISCOUNT)
            else:
                quote = SHORT_BILL if int(bill[1]) <= LONGEST_SHORT_BILL_WEEKS else BOND_EQUIVALENT
                yield from feed.curve(subject, day, {f"{bill[1]}W": cell}, kind="coupon_equivalent", convention=quote)


def _dataset(
    key: str, table: str, first_year: int, read: Callable[[str, Feed, bytes], Iterator[Rate]], *kinds: Kind
) -> Dataset:
    subject = key.upper()
    declaration = DatasetDeclaration(
        key=key,
        vendor="US Treasury",
        data_types=kinds,
        history_start=date(first_year, 1, 2),
        time_zone=ZoneInfo("America/New_York"),
        calendar="us_bond_market",
        releases={subject: Release(time(18))},
        grace=timedelta(hours=6),
        terms=TERMS,
        attribution="Source: US Department of the Treasury.",
        quoted_since=QUOTED_SINCE.get(key, {}),
        highest_percent=25,
        licence="open",
        priority=10,
    )

    def urls(first: date, _: date) -> list[str]:
        return [f"{BASE}/{first.year}/all?type={table}&field_tdr_date_value={first.year}&page&_format=csv"]

    return Dataset(declaration, urls, partial(read, subject))


PAR = _dataset("ust_par", "daily_treasury_yield_curve", 1990, _read_curve, "par_yield")
REAL = _dataset("ust_real", "daily_treasury_real_yield_curve", 2003, _read_curve, "par_yield")
BILLS = _dataset("ust_bills", "daily_treasury_bill_rates", 2002, _read_bills, "discount", "coupon_equivalent")
