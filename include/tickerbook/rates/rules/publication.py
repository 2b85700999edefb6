"""When a value was published, as far as one answer can tell. No publisher dates its values."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple

from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.polling import REREAD


class Publication(NamedTuple):
    at: datetime
    basis: Literal["stated", "first_seen", "scheduled"]


class Look(NamedTuple):
    """An earlier answer of the same dataset."""

    at: datetime
    asked: DayRange


@dataclass(frozen=True)
class Arrival:
    fetched_at: datetime
    stated_at: datetime | None = None  # The answer's Last-Modified.
    earlier_looks: Sequence[Look] = ()

    def of_first_version(self, day: date, due: datetime | None) -> Publication:
        first_seen = Publication(self.fetched_at, "first_seen")
        if due is None:
            return first_seen
        # The header dates the whole answer, so it speaks only for the values due on its day.
        if self.stated_at and self.stated_at <= self.fetched_at and _on_day_of(due, self.stated_at):
            return Publication(self.stated_at, "stated")
        if self.fetched_at < due:
            return first_seen
        if self.fetched_at - due < REREAD:
            looks = [look.at for look in self.earlier_looks if look.asked.holds(day)]
            if looks and (max(looks) >= due or _on_day_of(due, self.fetched_at)):
                return first_seen  # It came late, or a poll saw it appear.
        return Publication(due, "scheduled")

    def of_revision(self, previous: datetime) -> Publication:
        """A revision is never back-dated."""
        return Publication(max(self.fetched_at, previous), "first_seen")


def _on_day_of(due: datetime, moment: datetime) -> bool:
    return moment.astimezone(due.tzinfo).date() == due.date()
