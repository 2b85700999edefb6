"""From a source's columns of numbers to bars."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from tickerbook.clock import NEW_YORK
from tickerbook.prices.rules.bars import NO_VOLUME, OHLC, Bars, Floats, Origin, day_number, no_bars
from tickerbook.prices.rules.market_hours import last_finished_day

MOST_SHARES = 1e15  # A larger volume or share count is a vendor's junk.


def bars_from(
    days: Any, columns: Mapping[str, Sequence[float | None] | Floats | None], origin: Origin, pull_id: int
) -> Bars:
    """Make a bar for each day number, from columns named open, high, low, close and volume. Any may be missing.

    Raise `ValueError` for a column of another length, or of anything but numbers and nulls.
    """
    bars = no_bars(len(days))
    bars["day"] = days
    bars["pull_id"] = pull_id
    bars["source"] = origin.id
    bars["rank"] = origin.rank
    bars["is_provisional"] = origin.is_provisional
    for name in (*OHLC, "volume"):
        given = columns.get(name)
        values = np.full(len(bars), np.nan) if given is None else np.array(given, dtype=float)
        if values.shape != bars.shape:
            raise ValueError(f"{name} has {values.size} values for {len(bars)} days")
        if name == "volume":
            values = np.where((values >= 0) & (values < MOST_SHARES), values, NO_VOLUME)
        bars[name] = values
    return bars


def last_finished_at(moment: datetime) -> int:
    """The number of the last trading day whose closes were final at a moment."""
    return day_number(last_finished_day(moment.astimezone(NEW_YORK)))
