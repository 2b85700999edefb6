"""How far back newly observed days can change what the rules say of a ticker that has no news of its own."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from tickerbook.universe.identity.evidence import DIRECTORY, NEAR


class ObservedDay(NamedTuple):
    source: str
    day: date
    origin: str
    is_partial: bool
    digest: int  # Of a directory's changes, since whether one row is a blip depends on the others of its day.


def find_horizon(before: Collection[ObservedDay], now: Collection[ObservedDay]) -> date | None:
    """Only the evidence that is dated after this day can be read differently now. None means that any can.

    Tuesday's directory after Monday's gives Monday: a rename that was announced for Tuesday can now be borne out. A
    directory after a gap makes blind days, and one that is replaced or joined on earlier changes what we saw then.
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
