"""From a source's columns of numbers to bars."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from tickerbook.clock import NEW_YORK
from tickerbook.prices.rules.bars import NO_VOLUME, OHLC, Bars, Floats, Origin, day_number, no_bars
from tickerbook.prices.rules.market_hours import last_finished_day

MOST_SHARES = 1e15


def bars_from(
    days: Any, columns: Mapping[str, Sequence[float | None] | Floats | None], origin: Origin, pull_id: int
) -> Bars:
    """It raises `ValueError` for a column of another length, or of anything but numbers and nulls."""
    bars = no_bars(len(days))
    bars["day"], bars["pull_id"] = days, pull_id
    bars["source"], bars["rank"], bars["is_provisional"] = origin.id, origin.rank, origin.is_provisional
    for name in (*OHLC, "volume"):
        given = columns.get(name)
        values = np.full(len(bars), np.nan) if given is None else np.array(given, dtype=float)
        if values.shape != bars.shape:
            raise ValueError(f"{name} has {values.size} values for {len(bars)} days")
        bars[name] = np.where((values >= 0) & (values < MOST_SHARES), values, NO_VOLUME) if name == "volume" else values
    return bars


def last_finished_at(moment: datetime) -> int:
    return day_number(last_finished_day(moment.astimezone(NEW_YORK)))
