"""How far back newly observed days can change what the rules say of a ticker that has no news of its own.

A night uses this to decide only some tickers again: those with news, and those with evidence dated after the *horizon*.
"""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from tickerbook.universe.identity.evidence import DIRECTORY, NEAR


class ObservedDay(NamedTuple):
    """A day on which we read the directory or one of the SEC's ticker files."""

    source: str
    day: date
    origin: str
    is_partial: bool
    digest: int  # A hash of a directory's changes. Whether one row was a fault depends on the others of its day.


def find_horizon(before: Collection[ObservedDay], now: Collection[ObservedDay]) -> date | None:
    """The day after which evidence may be read differently, now that we have observed more days than `before`.

    Tuesday's directory after Monday's gives Monday: a rename that was announced for Tuesday can now be confirmed. With
    no new day it is `date.max`. None means that any evidence may be read differently: a day was replaced, removed or
    added out of order, or a directory is partial or follows a gap of over a week.
    """
    if not set(before) <= set(now):
        return None
    horizon = date.max
    last_of = {observed.source: observed for observed in sorted(before)}
    for new in sorted(set(now) - set(before)):
        last = last_of.get(new.source)
        if last is None or new.day < last.day:
            return None
        if new.source == DIRECTORY and (new.day - last.day > NEAR or new.is_partial or last.is_partial):
            return None
        horizon = min(horizon, last.day)
        last_of[new.source] = new
    return horizon
