"""When the monthly build runs, in New York's time."""

from datetime import datetime, timedelta

DAY_OF_MONTH, HOUR = 3, 7


def next_build(after: datetime) -> datetime:
    this_months = after.replace(day=DAY_OF_MONTH, hour=HOUR, minute=0, second=0, microsecond=0)
    if this_months > after:
        return this_months
    in_the_next_month = this_months + timedelta(days=31)
    return in_the_next_month.replace(day=DAY_OF_MONTH)
