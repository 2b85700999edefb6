"""When a day's trading is over."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from tickerbook.trading_days import is_trading_day, trading_day_before

# The closing auction's prices can take some minutes to come.
FINISHED_AT, OPENS_AT = time(16, 20), time(9, 30)


def last_finished_day(in_new_york: datetime) -> date:
    return trading_day_before(in_new_york.date() + timedelta(days=in_new_york.time() >= FINISHED_AT))


def finished_at(day: date) -> datetime:
    return datetime.combine(day, FINISHED_AT, ZoneInfo("America/New_York"))


def is_trading(in_new_york: datetime) -> bool:
    return is_trading_day(in_new_york.date()) and OPENS_AT <= in_new_york.time() < FINISHED_AT
