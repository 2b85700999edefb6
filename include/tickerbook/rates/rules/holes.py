"""Business days that one series lacks, and when to ask for them again."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import NamedTuple

from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.rows import Selection

# An answer cannot tell a fault from days that never had a value, so each denial is believed for longer than the last.
BELIEVED_FOR = tuple(timedelta(days=days) for days in (0, 1, 7, 30))
# A series that has stopped lacks one more day each day. Asking for this much of its silence counts as asking for all.
LONGEST_SILENCE = timedelta(days=60)


class Hole(NamedTuple):
    series: Selection
    days: DayRange
    # When the fetch began that brought the series' next value. Earlier answers lacked that too, and prove nothing.
    resumed_at: datetime | None = None


class LandedFetch(NamedTuple):
    """A landed fetch."""

    at: datetime
    ranges: Sequence[DayRange]


def denials(hole: Hole, asks: Sequence[LandedFetch]) -> list[datetime]:
    """The last few times that the whole hole was asked for. Both lists are newest first."""
    telling = takewhile(lambda ask: hole.resumed_at is None or ask.at >= hole.resumed_at, asks)
    days = hole.days if hole.resumed_at else hole.days.within(DayRange(date.min, hole.days.first + LONGEST_SILENCE))
    whole = (ask.at for ask in telling if any(days.within(day_range) == days for day_range in ask.ranges))
    return list(islice(whole, len(BELIEVED_FOR)))


def is_due(hole: Hole, asks: Sequence[LandedFetch], now: datetime) -> bool:
    if hole.resumed_at is None and now.date() - hole.days.first <= LONGEST_SILENCE:
        return True  # It may come back in any answer, which should then bring all that it missed.
    denied = denials(hole, asks)
    return not denied or now - denied[0] >= BELIEVED_FOR[len(denied) - 1]
