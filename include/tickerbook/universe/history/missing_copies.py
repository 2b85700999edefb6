"""Which of the archives' copies we lack, and what came of asking for each.

In `ops.asks`, a copy is answered once it has landed, empty where the archive has none, and failed where it is bad.
"""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from tickerbook import clock
from tickerbook.core import asks
from tickerbook.core.asks import Ask, Outcome, Result
from tickerbook.core.source import Window
from tickerbook.trading_days import DAY, is_trading_day, trading_day_before
from tickerbook.universe.history.copy_lists import DIRECTORIES, Archive
from tickerbook.universe.identity.evidence import DIRECTORY
from tickerbook.warehouse.connection import Connection

WHOLE_REPOSITORY = "repository"  # The key under which an archive's own fetch is recorded.


class SourceDay(NamedTuple):
    source: str
    day: date

    @property
    def key(self) -> str:
        return f"{self.day} {self.source}"


def days_to_load(since: date | None) -> Window:
    """Today's and the weekend's copies could be dated later than the live directory, which would then be dropped."""
    return Window(since, trading_day_before(clock.today()))


def expected_directories(window: Window) -> list[SourceDay]:
    """One for each trading day since the archive began."""
    first = max(window.start or date.min, DIRECTORIES.days.start or date.min)
    days = (first + number * DAY for number in range(((window.end or clock.today()) - first).days + 1))
    return [SourceDay(DIRECTORY, day) for day in days if is_trading_day(day)]


def held_days(conn: Connection) -> set[SourceDay]:
    """From a copy, or from the source itself, which outranks one."""
    return set(
        map(SourceDay._make, conn.execute("SELECT source, day FROM universe.observed_days WHERE origin <> 'eve'"))
    )


def misses(conn: Connection, archive: Archive) -> dict[SourceDay, Ask]:
    """The last ask of each copy that was absent or bad, and that we still lack. The oldest day comes first."""
    held, found = held_days(conn), {}
    for key, ask in sorted(asks.last_asks(conn, archive.name).items()):
        if key != WHOLE_REPOSITORY and ask.outcome != "answered":
            day, source = key.split()
            found[SourceDay(source, date.fromisoformat(day))] = ask
    return {each: ask for each, ask in found.items() if each not in held}


def bad_copies(conn: Connection, archive: Archive) -> list[Ask]:
    return [ask for ask in misses(conn, archive).values() if ask.outcome == "failed"]


def resting(conn: Connection, archive: Archive) -> set[SourceDay]:
    return {each for each, ask in misses(conn, archive).items() if ask.is_resting}


def record(
    conn: Connection, archive: Archive, days: Iterable[SourceDay], outcome: Outcome, cause: str | None = None
) -> None:
    asks.record(conn, archive.name, [Result(each.key, outcome, cause) for each in days])


def forget(conn: Connection, archive: Archive, days: Iterable[SourceDay]) -> None:
    asks.forget(conn, archive.name, [each.key for each in days])
