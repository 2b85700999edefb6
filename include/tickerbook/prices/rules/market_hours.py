"""When a day's trading is over."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from tickerbook.trading_days import is_trading_day, trading_day_before

OPENS_AT = time(9, 30)
FINISHED_AT = time(16, 20)  # The closing auction's prices can take some minutes to come.


def last_finished_day(in_new_york: datetime) -> date:
    """The last trading day whose closes are final at a moment, which must be in New York's time."""
    today = in_new_york.date()
    if in_new_york.time() >= FINISHED_AT and is_trading_day(today):
        return today
    return trading_day_before(today)


def finished_at(day: date) -> datetime:
    """The moment from which a trading day's closes are final."""
    return datetime.combine(day, FINISHED_AT, ZoneInfo("America/New_York"))


def is_trading(in_new_york: datetime) -> bool:
    """Whether the market is open at a moment in New York's time, or its closes are not yet final."""
    return is_trading_day(in_new_york.date()) and OPENS_AT <= in_new_york.time() < FINISHED_AT
