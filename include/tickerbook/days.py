"""The one reader of the days and moments that callers pass, singly or by the million."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, datetime, time
from typing import TYPE_CHECKING, Any

from tickerbook.clock import NEW_YORK, end_of, new_york_day
from tickerbook.errors import TickerbookError

if TYPE_CHECKING:
    import pandas as pd

Day = date | str
Moment = datetime | date | str


def _stand_for_days(moments: Iterable[datetime]) -> bool:
    """Whether times only name days, as they do if all are midnight in their own zones. Many tools store days so.

    2022-06-09 00:00 UTC is June 9 among other midnights. Among other times it is the evening of June 8 in New York.
    """
    return all(moment.time() == time.min for moment in moments)


def as_days_or_moments(given: Iterable[Day]) -> list[date | datetime]:
    """Each value as a day or, where it has a time that counts, as a moment in New York."""
    values = [_parse_day(value) for value in given]
    are_days = _stand_for_days(value for value in values if isinstance(value, datetime))
    found: list[date | datetime] = []
    for value in values:
        if not isinstance(value, datetime):
            found.append(value)
        elif are_days or (value.tzinfo is None and _stand_for_days([value])):
            found.append(value.date())
        else:
            found.append(as_moment(value))
    return found


def as_day(day: Day) -> date:
    """A time with a zone counts as its day in New York, unless it is midnight, which stands for a day in any zone."""
    (found,) = as_days_or_moments([day])
    return new_york_day(found) if isinstance(found, datetime) else found


def _parse_day(day: Day) -> date | datetime:
    if not isinstance(day, date | str) or day != day:  # pandas' missing time is a datetime.
        raise TickerbookError(f"{day!r} is not a day.")
    try:
        return day if isinstance(day, date) else date.fromisoformat(day.strip())
    except ValueError:
        raise TickerbookError(f"{day!r} is not a day. Write it as YYYY-MM-DD.") from None


def as_day_column(values: pd.Series[Any]) -> pd.Series[Any]:
    """A column of days or times as times without a zone, each on the day that it means."""
    import pandas as pd  # DAG files import this module, and must stay light.

    if pd.api.types.is_numeric_dtype(values) and len(values):
        values = values.astype("Int64").astype("string")  # 20220609, and not nanoseconds since 1970.
    try:
        moments = values if pd.api.types.is_datetime64_any_dtype(values) else pd.to_datetime(values, format="ISO8601")
    except (ValueError, TypeError):
        return _from_several_zones(values)
    if moments.dt.tz is None:
        return moments
    if not _stand_for_days(moments.dropna().unique()):
        moments = moments.dt.tz_convert(NEW_YORK)
    return moments.dt.tz_localize(None)


def _from_several_zones(values: pd.Series[Any]) -> pd.Series[Any]:
    """pandas takes one offset a column, but a year of London's midnights has two. So each value is read alone."""
    import pandas as pd

    try:
        stamps = {value: pd.to_datetime(value, format="ISO8601") for value in values.dropna().unique()}
    except (ValueError, TypeError):
        raise TickerbookError("Days must be dates, or text as YYYY-MM-DD.") from None
    if not _stand_for_days(stamp for stamp in stamps.values() if stamp is not pd.NaT):
        stamps = {value: stamp.tz_convert(NEW_YORK) if stamp.tz else stamp for value, stamp in stamps.items()}
    return pd.to_datetime(values.map({value: stamp.tz_localize(None) for value, stamp in stamps.items()}))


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
