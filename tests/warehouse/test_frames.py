"""Dates are datetime64 in every frame, whatever rows it has."""

from datetime import date
from decimal import Decimal

import pandas as pd
import pytest

import tickerbook

TYPES = {"date": "datetime64[us]", "timestamp(3)": "datetime64[us]", "timestamptz": "datetime64[us, UTC]"}


@pytest.fixture
def book(url):
    with tickerbook.connect(url) as opened:
        yield opened


@pytest.mark.parametrize(("sql_type", "dtype"), TYPES.items())
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([], []),
        ([None], [None]),
        (["2022-06-06", None], ["2022-06-06", None]),
        (["0001-01-01", "1500-03-01", "9999-12-31"], ["0001-01-01", "1500-03-01", "9999-12-31"]),
        (["-infinity", "2022-06-06", "infinity"], ["0001-01-01", "2022-06-06", "9999-12-31"]),
    ],
)
def test_a_date_column_has_one_dtype(sql_type, dtype, given, expected, book):
    days = book.sql(f"SELECT unnest(%s::text[])::{sql_type} AS day", [given]).day
    assert days.dtype == dtype
    assert [None if pd.isna(day) else day.date().isoformat() for day in days] == expected


def test_dates_compare_with_text_resample_and_merge(book):
    frame = book.sql("SELECT date '2022-05-30' + n AS day, n FROM generate_series(0, 9) n")
    assert list(frame[frame.day == "2022-06-06"].n) == [7]
    assert list(frame.resample("MS", on="day").n.count()) == [2, 8]
    mine = pd.DataFrame({"day": pd.to_datetime(["2022-06-01"])})
    assert list(mine.merge(frame).n) == list(pd.merge_asof(mine, frame, on="day").n) == [2]


def test_other_types_keep_their_values(book):
    row = book.sql("SELECT 0.10 AS exact, NULL::float8 AS missing, ARRAY[date '2022-06-06'] AS days")
    assert (row.exact[0], row.missing.dtype, row.days[0]) == (Decimal("0.10"), "float64", [date(2022, 6, 6)])


@pytest.mark.filterwarnings("ignore:No statements are stored")
def test_frames_of_an_empty_warehouse_have_date_columns(book):
    assert book.status().landed_at.dtype == book.datasets().answered_at.dtype == "datetime64[us, UTC]"
    columns = [
        book.datasets().newest_day,
        book.datasets().history_start,
        book.series("SOFR").business_date,
        book.curve().maturity_date,
        book.statements_on("2022-06-06").report_date,
    ]
    assert {str(column.dtype) for column in columns} == {"datetime64[us]"}
