"""Which fails-to-deliver files and FINRA days we should hold, and which of them we do."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta

from tickerbook import clock
from tickerbook.core import asks
from tickerbook.core.asks import Result
from tickerbook.core.collecting import archived_requests
from tickerbook.trading_days import DAY, is_trading_day
from tickerbook.universe.fails import files, finra
from tickerbook.warehouse.connection import Connection

FAILS_NAME, FINRA_NAME = "sec_fails", "finra"
PAGE_NAME = "sec_fails_page"  # In `ops.asks`, it has the periods from before the first that the page links to.


def period_of_path(path: str) -> date:
    return files.period_of(path) or date.min


def period_of_day(day: date) -> date:
    return day.replace(day=1 if day.day < 15 else 15)


def finra_day(file: str) -> date:
    return date.fromisoformat(file.removeprefix("CNMSshvol").removesuffix(".txt"))


def finra_file(day: date) -> str:
    return f"CNMSshvol{day:%Y%m%d}.txt"


def chosen_periods(since: date | None) -> list[date]:
    """Each half month that has begun, newest first."""
    return sorted(set(map(period_of_day, _days(max(finra.FIRST_DAY, since or date.min), clock.today()))), reverse=True)


def held_periods(conn: Connection) -> set[date]:
    return set(map(period_of_path, archived_requests(conn, FAILS_NAME)))


def held_finra_days(conn: Connection) -> set[date]:
    return set(map(finra_day, archived_requests(conn, FINRA_NAME)))


def trading_days_of(periods: Collection[date], beyond: timedelta = timedelta()) -> list[date]:
    """The finished trading days of these periods, and those up to `beyond` after each. The newest comes first."""
    days = {
        day
        for period in periods
        for day in _days(period, _last_day_of(period) + beyond)
        if is_trading_day(day) and day < clock.today()
    }
    return sorted(days, reverse=True)


def note_unoffered(conn: Connection, periods: Collection[date]) -> None:
    with conn.transaction():
        offered = asks.last_asks(conn, PAGE_NAME).keys() - set(map(str, periods))
        asks.forget(conn, PAGE_NAME, offered)
        asks.record(conn, PAGE_NAME, [Result(str(period), "empty") for period in periods])


def unoffered(conn: Connection) -> set[date]:
    return set(map(date.fromisoformat, asks.last_asks(conn, PAGE_NAME)))


def _last_day_of(period: date) -> date:
    return period_of_day(period + timedelta(days=17)) - DAY


def _days(first: date, last: date) -> Iterator[date]:
    return (first + number * DAY for number in range((last - first).days + 1))
