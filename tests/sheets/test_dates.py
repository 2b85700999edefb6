from datetime import date

import pytest

from tickerbook.errors import TickerbookError
from tickerbook.sheets.dates import read_dates


@pytest.mark.parametrize(
    "text",
    [
        *("2022-06-23", "2022/6/23", "20220623", "6/23/2022", "23.06.2022", "06/23/22", "23-Jun-22", "23JUN2022"),
        *("June 23, 2022", "Thursday, 23rd June 2022", "2022-06-23 16:00:00", "6/23/2022 4:00 PM", "44735"),
        *("2022-06-24T01:00:00Z", "2022-06-23T00:00:00+00:00", "2022-06-24 01:00:00 UTC", "1656000000"),
        *("20220623;103211", "2022-06-23, 16:20:00", "06/23/2022 as of 06/21/2022"),
    ],
)
def test_spellings_of_one_day(text):
    assert read_dates({text: 2}) == {text: date(2022, 6, 23)}


def test_one_clear_date_decides_the_column():
    assert read_dates({"01/02/2022": 2, "13/02/2022": 3})["01/02/2022"] == date(2022, 2, 1)
    assert read_dates({"01/02/2022": 2}, "mdy")["01/02/2022"] == date(2022, 1, 2)
    assert read_dates({"01/02/2022": 2}, others=["01/14/2022"])["01/02/2022"] == date(2022, 1, 2)
    assert read_dates({"25/03/03": 2}, "ymd") == {"25/03/03": date(2025, 3, 3)}
    assert read_dates({"25/03/03": 2, "25/03/31": 3})["25/03/03"] == date(2025, 3, 3)


def test_what_is_no_date_is_left_out():
    assert read_dates({"2022-02-30": 2, "13/45/2022": 3, "Total": 4, "2022-06-23": 5}).keys() == {"2022-06-23"}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/02/2022"], "Line 2: the date 01/02/2022 is ambiguous.*--date-order"),
        (["13/02/2022", "02/13/2022"], "Line 2 has a date as 13/02/2022, and line 3 one in another order"),
        (["25/03/03"], "--date-order dmy .* or --date-order ymd"),
    ],
)
def test_what_is_unclear_is_refused(texts, message):
    with pytest.raises(TickerbookError, match=message):
        read_dates({text: line for line, text in enumerate(texts, 2)})
