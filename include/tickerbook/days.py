"""Days and moments as callers give them."""

from datetime import date, datetime, time

from tickerbook.clock import NEW_YORK, end_of, new_york_day
from tickerbook.errors import TickerbookError

Day = date | str
Moment = datetime | date | str


def as_day(day: Day) -> date:
    """A time with a zone counts as its day in New York, unless it is midnight, which stands for a day in any zone."""
    if not isinstance(day, date | str) or day != day:  # pandas' missing time is a datetime.
        raise TickerbookError(f"{day!r} is not a day.")
    if isinstance(day, datetime):
        return new_york_day(day) if day.tzinfo and day.time() != time.min else day.date()
    try:
        return day if isinstance(day, date) else date.fromisoformat(day.strip())
    except ValueError:
        raise TickerbookError(f"{day!r} is not a day. Write it as YYYY-MM-DD.") from None


def as_moment(moment: Moment) -> datetime:
    """A bare day means its end, and a time without a zone is New York's."""
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment.strip()) if ":" in moment else date.fromisoformat(moment.strip())
        except ValueError:
            raise TickerbookError(f"{moment!r} is not a time. Write it as YYYY-MM-DD or YYYY-MM-DDTHH:MM.") from None
    if isinstance(moment, datetime):
        return moment if moment.tzinfo else moment.replace(tzinfo=NEW_YORK)
    return end_of(moment)


def require_in_order(start: date | None, end: date | None) -> None:
    if start and end and start > end:
        raise TickerbookError(f"The start, {start}, is after the end, {end}.")
