"""When a table is updated, and so when its data is due. All times are New York's."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

from tickerbook.clock import NEW_YORK

EVERY_DAY, WEEKDAYS = range(1, 8), range(1, 6)  # Monday is 1.


@dataclass(frozen=True)
class Schedule:
    at: time
    days: range = EVERY_DAY
    also_at: tuple[time, ...] = ()  # Extra runs on the same days. To miss one makes no table stale.
    grace: timedelta = timedelta(hours=12)  # From an evening, this outlasts the night's repair.

    @property
    def crons(self) -> list[str]:
        days = "*" if self.days == EVERY_DAY else f"{self.days[0]}-{self.days[-1]}"
        return [f"{at.minute} {at.hour} * * {days}" for at in (*self.also_at, self.at)]

    def last_tick(self, moment: datetime) -> datetime:
        """The last time at which the table was to be updated, up to and including a moment."""
        today = moment.astimezone(NEW_YORK).date()
        ticks = (datetime.combine(today - timedelta(days=back), self.at, NEW_YORK) for back in range(8))
        return next(tick for tick in ticks if tick <= moment and tick.isoweekday() in self.days)

    def next_tick(self, moment: datetime) -> datetime:
        """The first time after a moment at which its DAG runs, the extra runs included."""
        today = moment.astimezone(NEW_YORK).date()
        days = (today + timedelta(days=ahead) for ahead in range(8))
        ticks = (datetime.combine(day, at, NEW_YORK) for day in days for at in (self.at, *self.also_at))
        return min(tick for tick in ticks if tick > moment and tick.isoweekday() in self.days)

    def has_ticked_that_day(self, moment: datetime) -> bool:
        return self.last_tick(moment).date() == moment.astimezone(NEW_YORK).date()

    def due(self, now: datetime) -> datetime:
        """Data that was read before this is stale."""
        return self.last_tick(now - self.grace)


EVERY_EVENING, WEEKDAY_EVENINGS = Schedule(time(18)), Schedule(time(18), WEEKDAYS)
# This fires exactly once every night, those of the clock changes included.
REPAIRS = Schedule(time(2))


def is_repair_time(moment: datetime) -> bool:
    """From 02:00 to 04:00. The spring night has only the second of those hours, and its tick fires at 03:00."""
    return REPAIRS.at <= moment.astimezone(NEW_YORK).time() < time(4)
