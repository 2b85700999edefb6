"""A column of dates, however it was saved. Where day, month and year cannot be told apart, it does not guess."""

import re
from calendar import month_abbr
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, get_args

from tickerbook import clock
from tickerbook.days import as_day
from tickerbook.errors import TickerbookError

DateOrder = Literal["mdy", "dmy", "ymd"]
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.] ?(\d\d?)[-/.] ?(\d\d?)|(\d\d)(\d\d)(?:\d{6})?)(?!\d)")
_THREE_NUMBERS = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)")
_WITH_MONTH_NAME = [
    re.compile(rf"{pattern}(?![\d:])", re.IGNORECASE)
    for pattern in (
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<month>{_MONTH})[-/., ]*(?P<year>\d{{4}}|\d\d)",
        rf"(?P<month>{_MONTH})[-/. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/., ]+(?P<year>\d{{4}}|\d\d)",
        rf"(?P<year>\d{{4}})[-/. ](?P<month>{_MONTH})[-/. ](?P<day>\d\d?)",
    )
]
_ANY_DATE = re.compile(
    r"(?<![\w:/.-])(?:{})".format(
        "|".join(re.sub(r"\?P<\w+>", "", each.pattern) for each in (_YEAR_FIRST, _THREE_NUMBERS, *_WITH_MONTH_NAME))
    ),
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", re.IGNORECASE)
# What may follow a date in its cell: a time, or a second date, as in `08/22/2022 as of 08/19/2022`.
_AFTER_DATE = re.compile(r"\.?|Z|(?:T|[ ,;]+(?:at |- )?)(?:\d{1,2}[:.]\d\d|\d{6}).*| as of .*", re.IGNORECASE)
_ZONED = re.compile(r"(\d{4}-\d\d-\d\d[T ][\d:.]+) ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)")
# From seconds to nanoseconds. Before 2001 the seconds have nine digits, like many an id, so those must end in 00.
_UNIX_TIME = re.compile(r"(1\d{9}|[1-9]\d{8}(?=\d{3})|[1-9]\d{6}00$)(?:\d{3}){0,3}(?:\.0)?")
_TIME = re.compile(r"(?<![\d:+-])(\d\d?):(\d\d)(?::(\d\d))?(?:[.,]\d+)? ?([ap]m)?", re.IGNORECASE)
_MONTHS = {name.lower(): number for number, name in enumerate(month_abbr) if name}
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)
_EARLIEST_LIKELY_YEAR = 1960  # Read year first, 31/01/22 would be of 1931, which nobody means.


def read_dates(
    first_lines: Mapping[str, int], order: DateOrder | None = None, others: Iterable[str] = ()
) -> dict[str, date]:
    """Those distinct texts of a column that are dates, given the line on which each first stands.

    Where they leave the order open, the `others`, which are the file's other dates, may show it.
    """
    if order and order not in ORDERS:
        raise TickerbookError(f"There is no date order {order!r}. Choose from: {', '.join(ORDERS)}.")
    order = order or _order_shown(first_lines, others)
    return {text: day for text in first_lines if (day := _read(text, order))}


def is_date(text: str) -> bool:
    return any(_read(text, order) for order in ORDERS)


def time_in(text: str) -> time | None:
    """The time of day in a date's cell, unless that is midnight. One with a zone is given in New York's, with it."""
    try:
        if moment := _read_moment(text):
            is_midnight = moment.time() == time()
            found = time() if is_midnight else moment.astimezone(clock.NEW_YORK).timetz()
        elif match := _TIME.search(text):
            hour = int(match[1]) if not match[4] else int(match[1]) % 12 + (12 if match[4].lower() == "pm" else 0)
            found = time(hour, int(match[2]), int(match[3] or 0))
        else:
            return None
    except ValueError:
        return None
    return None if found.replace(tzinfo=None) == time() else found


def dates_in(sentence: str) -> list[str]:
    """The dates that a title or a description mentions, as it spells them."""
    return [match[0] for match in _ANY_DATE.finditer(sentence) if is_date(match[0])]


def _order_shown(first_lines: Mapping[str, int], others: Iterable[str]) -> DateOrder:
    readings = {text: found for text in first_lines if (found := _readings(text))}
    possible, narrowed_by = list(ORDERS), ""
    for text, found in readings.items():
        if not found.keys() & possible:
            raise TickerbookError(
                f"Line {first_lines[narrowed_by]} has a date as {narrowed_by}, and line {first_lines[text]} one in "
                f"another order, {text}. Write all dates one way, or pass --date-order."
            )
        if not found.keys() >= set(possible):
            possible, narrowed_by = [order for order in possible if order in found], text
    if _first_unclear(readings, possible):
        shown = [found for found in map(_readings, others) if found]
        possible = [order for order in possible if all(order in found for found in shown)] or possible
    if unclear := _first_unclear(readings, possible):
        choices = " or ".join(f"--date-order {order} ({readings[unclear][order]})" for order in possible)
        raise TickerbookError(
            f"Line {first_lines[unclear]}: the date {unclear} is ambiguous, and no other shows the order of day, month "
            f"and year. Pass {choices}."
        )
    return possible[0]


def _first_unclear(readings: Mapping[str, Mapping[DateOrder, date]], orders: list[DateOrder]) -> str | None:
    return next((text for text, found in readings.items() if len({found[order] for order in orders}) > 1), None)


def _readings(text: str) -> dict[DateOrder, date]:
    """What each order makes of a date that is written as three numbers with no four-digit year in front."""
    if not _THREE_NUMBERS.match(_without_weekday(text)):
        return {}
    found = {order: day for order in ORDERS if (day := _read(text, order))}
    return {order: day for order, day in found.items() if day.year >= _EARLIEST_LIKELY_YEAR} or found


def _read(text: str, order: DateOrder) -> date | None:
    try:
        return as_day(moment) if (moment := _read_moment(text)) else _read_day(_without_weekday(text), order)
    except ValueError:
        return None


def _read_moment(text: str) -> datetime | None:
    """A time with a zone, or a Unix time."""
    if match := _ZONED.fullmatch(text):
        return datetime.fromisoformat(match[1] + ("Z" if match[2].isalpha() else match[2]))
    if match := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(match[1]), UTC)
    return None


def _read_day(text: str, order: DateOrder) -> date | None:
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):  # A spreadsheet's day number, from 1954 on.
        return _SPREADSHEET_DAY_ZERO + timedelta(days=int(text[:5]))
    if match := _leading(_YEAR_FIRST, text):
        day = date(int(match[1]), int(match[2] or match[4]), int(match[3] or match[5]))
        return day if day.year >= 1800 else None
    if match := _leading(_THREE_NUMBERS, text):
        parts = dict(zip(order, match.groups(), strict=True))
        if order == "ymd" and (len(parts["y"]) != 2 or len(parts["d"]) != 2):
            return None
        return date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
    if match := next(filter(None, (_leading(pattern, text) for pattern in _WITH_MONTH_NAME)), None):
        return date(_year(match["year"]), _MONTHS[match["month"][:3].lower()], int(match["day"]))
    return None


def _leading(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    match = pattern.match(text)
    return match if match and _AFTER_DATE.fullmatch(text, match.end()) else None


def _without_weekday(text: str) -> str:
    return text[match.end() :] if (match := _WEEKDAY.match(text)) else text


def _year(text: str) -> int:
    """Two digits mean the latest such year up to the next one."""
    latest = clock.today().year + 1
    return int(text) if len(text) == 4 else latest - (latest - int(text)) % 100
