"""Many securities on every trading day of a range, as tables with a row a security and a column a day."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from tickerbook.prices.reads.series import OWN, OwnedSeries
from tickerbook.prices.rules.bars import MARKS_OF_DOUBT, NO_VOLUME, Mark
from tickerbook.timelines import Array

_KEY = [("security_id", "i8"), ("day", "M8[D]")]
_BAR = np.dtype([*_KEY, ("close", "f8"), ("base", "f8"), ("volume", "i8"), ("marks", "i2")])
_IN_THE_RANGE = f"{OWN} AND day BETWEEN %(first)s AND %(last)s"


class DailyGrid(NamedTuple):
    returns: Array  # Total returns of one day each. NaN without a bar on that day and the day before, or in doubt.
    dollar_volumes: Array  # Zero where the screener shows no trade, and NaN where nothing is known.
    are_in_doubt: Array
    are_price_only: Array  # The day's dividends are unknown, so its return is only the price's.


def read_grid(series: OwnedSeries, ids: Array, days: Sequence[date]) -> DailyGrid:
    """Read the daily returns and dollar volumes of the sorted `ids`. `days` are all the trading days of a range."""
    params = {"first": days[0], "last": days[-1]}
    calendar = np.array(days, "M8[D]")

    def laid_out(records: Array, values: Array | float, blank: float | bool) -> Array:
        """A table with each record's value at its security and day, and `blank` elsewhere."""
        grid = np.full((len(ids), len(days)), blank)
        columns = np.minimum(np.searchsorted(calendar, records["day"]), len(days) - 1)
        is_on_a_day = calendar[columns] == records["day"]
        rows = np.searchsorted(ids, records["security_id"])
        grid[rows[is_on_a_day], columns[is_on_a_day]] = np.broadcast_to(values, len(records))[is_on_a_day]
        return grid

    bars = series.read(f"SELECT * FROM prices.bars WHERE {_IN_THE_RANGE}", params, _BAR)
    payouts = series.read(
        f"SELECT * FROM prices.payouts WHERE {_IN_THE_RANGE}", params, np.dtype([*_KEY, ("amount", "f8")])
    )
    idle_days = series.read(f"SELECT * FROM prices.idle_days WHERE {_IN_THE_RANGE}", params, np.dtype(_KEY))

    closes = laid_out(bars, bars["close"], np.nan)
    marks = laid_out(bars, bars["marks"], 0)
    returns = (closes + laid_out(payouts, payouts["amount"], 0.0)) / laid_out(bars, bars["base"], np.nan) - 1
    is_a_start = (marks & Mark.FIRST_BAR > 0) | laid_out(series.listing_bars, True, False)
    are_in_doubt = (marks & MARKS_OF_DOUBT > 0) & ~is_a_start
    lacks_day_before = np.ones(closes.shape, bool)
    lacks_day_before[:, 1:] = np.isnan(closes[:, :-1])
    returns[is_a_start | are_in_doubt | lacks_day_before] = np.nan

    is_counted = (bars["volume"] != NO_VOLUME) & (bars["marks"] & Mark.CLOSE_DISPUTED == 0)
    dollar_volumes = laid_out(bars, np.where(is_counted, bars["close"] * bars["volume"], np.nan), np.nan)
    dollar_volumes[laid_out(idle_days, True, False) & np.isnan(closes)] = 0
    return DailyGrid(returns, dollar_volumes, are_in_doubt, marks & Mark.DIVIDENDS_UNKNOWN > 0)
