"""The rows of Nasdaq's screener. It has a stock's last price and its change, but no date, open, high or low."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tickerbook.array_types import Flags

ScreenerRows = NDArray[Any]

EXCHANGES = ("nasdaq", "nyse", "amex")  # A row's `exchange` is a place in this.
NASDAQ = 0
NYSE = 1
# This layout is stored. The `base` is the price less its change: the close before, adjusted for the day's action.
SCREENER_ROW = np.dtype(
    [("close", "<f8"), ("base", "<f8"), ("volume", "<i8"), ("shares", "<f4"), ("day", "<i2"), ("exchange", "i1")]
)
# In memory, a file's rows are sorted by a number that stands for their ticker.
TICKER_ROW = np.dtype([*SCREENER_ROW.descr, ("ticker", "i4")])
HALF_A_CENT = 0.00505  # With a little for the error of floats.
TOKEN_VOLUME = 2  # The screener gives a stock that has not traded a volume of 1, and sometimes 2.


def are_repeats(rows: ScreenerRows, earlier: ScreenerRows, *, is_change_daily: bool | Flags = True) -> Flags:
    """Whether each row only repeats an earlier one, as the row of a halted or dead stock does for days.

    Such a row keeps its old change, or its old volume. XLNX's last has neither, but a volume of 1 after 25 million.
    `is_change_daily` is false where a file's changes may cover two days, so that an old change proves nothing.
    """
    has_old_change = (np.abs(rows["base"] - earlier["base"]) < 1e-6) & (rows["base"] != rows["close"])
    has_old_volume = np.abs(rows["volume"] - earlier["volume"]) <= earlier["volume"] / 1000
    has_no_volume = rows["volume"] <= np.maximum(earlier["volume"] // 100_000, TOKEN_VOLUME)
    is_idle = (has_old_change & is_change_daily) | has_old_volume | has_no_volume
    repeats: Flags = (rows["close"] == earlier["close"]) & is_idle
    return repeats
