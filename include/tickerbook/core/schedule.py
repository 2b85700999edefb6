"""When the evening's data is due, and when repairs run, in New York time."""

from datetime import datetime, time, timedelta

from tickerbook.clock import NEW_YORK

EVENING = time(18)


def latest_evening(moment: datetime, *, weekdays_only: bool = True) -> datetime:
    """The last 18:00 that is not after a moment."""
    local = moment.astimezone(NEW_YORK)
    day = local.date() if local.time() >= EVENING else local.date() - timedelta(days=1)
    while weekdays_only and day.weekday() > 4:
        day -= timedelta(days=1)
    return datetime.combine(day, EVENING, NEW_YORK)


def is_morning(moment: datetime) -> bool:
    return moment.astimezone(NEW_YORK).time() < EVENING


def is_repair_time(moment: datetime) -> bool:
    """From 02:00 to 04:00. The spring night has only the second of those hours, and its tick fires at 03:00."""
    return time(2) <= moment.astimezone(NEW_YORK).time() < time(4)
