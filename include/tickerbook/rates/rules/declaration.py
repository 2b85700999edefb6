"""What a publisher's module says about each of its datasets."""

from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tickerbook.rates.rules.calendars import Calendar
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.rows import Kind, Selection
from tickerbook.rates.rules.tenors import tenor

Licence = Literal["off", "internal", "open"]


class Release(NamedTuple):
    """When a subject's value for a day comes out, in the dataset's time zone."""

    at: time
    days_later: int = 0  # Business days after the day that the value is for.
    revised_at: time | None = None  # When a correction comes out, on that same day.
    since: date = date.min  # Values for earlier days were computed afterwards, and came out on this day.


class DatasetDeclaration(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    key: str = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")
    vendor: str = Field(min_length=1)
    data_types: tuple[Kind, ...] = Field(min_length=1)
    modes: tuple[Literal["pull", "push", "stream"], ...] = ("pull",)
    cadence: timedelta = Field(timedelta(days=1), gt=timedelta(0))
    history_start: date | None = None
    history_days: int | None = Field(None, gt=0)  # For a publisher that serves only so many days back.
    time_zone: ZoneInfo
    calendar: str
    gap_recovery: Literal["backfill", "stream_only", "none"] = "backfill"
    releases: dict[str, Release] = Field(min_length=1)  # By subject symbol.
    tenors: dict[str, tuple[str, ...]] = {}  # By subject symbol: the points that a curve must have.
    quoted_since: dict[str, date] = {}  # By tenor. A value for an earlier day is implausible.
    highest_percent: int = 100  # So is a value beyond this.
    grace: timedelta = timedelta(hours=3)  # How late a value may be before the dataset counts as stale.
    terms: str = Field(min_length=1, max_length=2000)
    attribution: str = Field(min_length=1)
    licence: Licence = "internal"  # Until the operator sets it. So is the priority.
    priority: int = 100
    republishes: str | None = None  # The key of the dataset whose values this one passes on.

    @model_validator(mode="after")
    def _is_runnable(self) -> Self:
        if "pull" not in self.modes:
            raise ValueError("tickerbook polls its datasets, so the modes must include pull")
        if not (self.history_start or self.history_days):
            raise ValueError("give history_start or history_days")
        Calendar(self.calendar)
        return self

    @property
    def table(self) -> str:
        """Its name in receipts, issues and `status`."""
        return f"rates.{self.key}"

    @property
    def series(self) -> list[Selection]:
        """What it must have values of."""
        points = [Selection(subject, tenor=tenor(label)) for subject, labels in self.tenors.items() for label in labels]
        return [Selection(subject) for subject in self.releases if subject not in self.tenors] + points

    def day_at(self, moment: datetime) -> date:
        return moment.astimezone(self.time_zone).date()

    def history(self, now: datetime) -> DayRange:
        """The days that the publisher can be asked for."""
        today = self.day_at(now)
        rolling = today - timedelta(days=self.history_days) if self.history_days else date.min
        return DayRange(max(self.history_start or date.min, rolling), today)
