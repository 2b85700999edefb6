"""Which fails-to-deliver files and FINRA days we should hold, and which of them we do.

A fails-to-deliver file covers a *period* of half a month, which is named by its first day: the 1st or the 15th.
"""

from collections.abc import Collection, Iterator
from datetime import date, timedelta

from tickerbook import clock
from tickerbook.core import asks
from tickerbook.core.asks import Result
from tickerbook.core.collecting import archived_requests
from tickerbook.trading_days import DAY, is_trading_day
from tickerbook.universe.fails import files, finra
from tickerbook.warehouse.connection import Connection

FAILS_NAME = "sec_fails"
FINRA_NAME = "finra"
PAGE_NAME = "sec_fails_page"  # The source in `ops.asks` under which `note_unoffered` keeps its periods.
LONGEST_PERIOD = timedelta(days=17)  # From the 15th to the 31st.


def period_of_path(path: str) -> date:
    """The period of an archived file, by its path at the SEC. A path that names none sorts first."""
    return files.period_of(path) or date.min


def period_of_day(day: date) -> date:
    """The period that a day falls in."""
    return day.replace(day=1 if day.day < files.SECOND_PERIOD_START else files.SECOND_PERIOD_START)


def finra_day(file: str) -> date:
    """The day of one of FINRA's files, by its name."""
    return date.fromisoformat(file.removeprefix("CNMSshvol").removesuffix(".txt"))


def finra_file(day: date) -> str:
    """The name of FINRA's file of a day."""
    return f"CNMSshvol{day:%Y%m%d}.txt"


def chosen_periods(since: date | None) -> list[date]:
    """The periods from the user's chosen day until today, newest first.

    None is before FINRA's first day, since without FINRA nothing says which securities were listed.
    """
    first_day = max(finra.FIRST_DAY, since or date.min)
    return sorted({period_of_day(day) for day in _days(first_day, clock.today())}, reverse=True)


def held_periods(conn: Connection) -> set[date]:
    """The periods whose file is in our archive."""
    return set(map(period_of_path, archived_requests(conn, FAILS_NAME)))


def held_finra_days(conn: Connection) -> set[date]:
    """The days whose FINRA file is in our archive."""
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
    """Record the periods that are older than any file on the SEC's page, so that health does not count them missing.

    They replace the ones recorded before.
    """
    with conn.transaction():
        offered_by_now = asks.last_asks(conn, PAGE_NAME).keys() - set(map(str, periods))
        asks.forget(conn, PAGE_NAME, offered_by_now)
        asks.record(conn, PAGE_NAME, [Result(str(period), "empty") for period in periods])


def unoffered(conn: Connection) -> set[date]:
    """The periods that `note_unoffered` last recorded."""
    return set(map(date.fromisoformat, asks.last_asks(conn, PAGE_NAME)))


def _last_day_of(period: date) -> date:
    next_period = period_of_day(period + LONGEST_PERIOD)
    return next_period - DAY


def _days(first: date, last: date) -> Iterator[date]:
    """Each calendar day from first to last, both included."""
    return (first + number * DAY for number in range((last - first).days + 1))
