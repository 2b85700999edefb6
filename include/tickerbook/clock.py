"""The time. Every stored timestamp comes from here, so that the demo and the tests can play out other days."""

import os
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

NEW_YORK = ZoneInfo("America/New_York")
SHIFT_SETTING = "TICKERBOOK_CLOCK_SHIFT"
# Where this is set, it takes the setting's place. It lets one program read both the sample and a live warehouse.
CONTEXT_SHIFT: ContextVar[str] = ContextVar("clock_shift", default="")


def now() -> datetime:
    return datetime.now(UTC) + timedelta(seconds=float(CONTEXT_SHIFT.get() or os.environ.get(SHIFT_SETTING) or 0))


def today() -> date:
    return new_york_day(now())


def new_york_day(moment: datetime) -> date:
    return moment.astimezone(NEW_YORK).date()


def new_york_time(moment: datetime) -> str:
    return f"{moment.astimezone(NEW_YORK):%Y-%m-%d %H:%M %Z}"


def end_of(day: date) -> datetime:
    """The last second of a New York day."""
    return datetime.combine(day, time(23, 59, 59), NEW_YORK)


def shift_to(moment: datetime) -> str:
    """The value of the shift setting that makes it `moment` now. A naive time is New York's."""
    return str((moment.replace(tzinfo=moment.tzinfo or NEW_YORK) - datetime.now(UTC)).total_seconds())
