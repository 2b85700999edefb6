"""The days on which the SEC's EDGAR takes filings."""

from datetime import date, time, timedelta

from holidays import country_holidays

# EDGAR keeps the federal holidays and not the exchanges': it is open on Good Friday, and closed on Columbus Day.
_HOLIDAYS = country_holidays("US", categories=("government",))
# The President can close it at short notice, as on the days either side of Christmas 2025.
LONGEST_CLOSURE = 2
OPENS_AT, CLOSES_AT = time(6), time(22)  # In New York.


def is_business_day(day: date) -> bool:
    return day.weekday() < 5 and day not in _HOLIDAYS


def business_days(first: date, last: date) -> list[date]:
    days = (first + timedelta(days=number) for number in range((last - first).days + 1))
    return [day for day in days if is_business_day(day)]
