"""The market that a beta is measured against: the 500 largest operating stocks, weighted by value.

They are chosen anew at each month's end. The screener has no ETFs, so on a first day there is no SPY to take.
"""

from collections.abc import Callable, Sequence
from datetime import date

import numpy as np
import pandas as pd

from tickerbook.errors import TickerbookError
from tickerbook.panel.calendar import close_of
from tickerbook.prices.reads.daily_grid import read_grid
from tickerbook.prices.reads.series import OwnedSeries
from tickerbook.trading_days import DAY, trading_day_after
from tickerbook.universe.reads.spells import require_all_observed
from tickerbook.warehouse.connection import Connection

LARGEST = 500


def market_returns(
    conn: Connection, days: Sequence[date], read_values: Callable[[list[date]], pd.DataFrame]
) -> dict[date, float]:
    """The market's return on each of some trading days. A month that began without market values has none.

    `read_values` gives a panel of the operating stocks on some month ends, with `kind` and `market_value`.
    """
    month_ends = sorted({close_of(day.replace(day=1) - DAY) for day in days})
    if not (observed := [day for day in month_ends if _is_observed(conn, day)]):
        return {}
    values = read_values(observed).query("kind == 'common'").dropna(subset="market_value")
    largest = values.sort_values("market_value", ascending=False, kind="stable").groupby("day").head(LARGEST)
    returns: dict[date, float] = {}
    for formed_on, held in largest.sort_values("security_id").groupby("day"):
        returns |= _of_one_month(conn, pd.Timestamp(str(formed_on)).date(), held, days[-1])
    return returns


def _is_observed(conn: Connection, day: date) -> bool:
    """Whether we know which stocks were listed on that day."""
    try:
        with conn.transaction():
            require_all_observed(conn, [day])
    except TickerbookError:
        return False
    return True


def _of_one_month(conn: Connection, formed_on: date, held: pd.DataFrame, last_day: date) -> dict[date, float]:
    """The daily returns of the stocks `held` from one month's end to the next, or to `last_day`.

    Each stock's weight moves with its price. A stock that lacks a day's return is left out of that day.
    """
    days = [formed_on]
    day = trading_day_after(formed_on)
    month = day.month
    while day.month == month and day <= last_day:
        days.append(day)
        day = trading_day_after(day)

    ids = held["security_id"].to_numpy("int64")
    returns = read_grid(OwnedSeries(conn, ids.tolist()), ids, days).returns  # A row a stock, and a column a day.
    worth = held["market_value"].to_numpy()[:, None] * np.nancumprod(1 + returns, axis=1)
    # A day's weight is the stock's worth at the close before.
    weights = np.where(np.isnan(returns[:, 1:]), 0, worth[:, :-1])
    gains = np.nansum(weights * returns[:, 1:], axis=0)
    totals = weights.sum(axis=0)
    return {day: gain / total for day, gain, total in zip(days[1:], gains, totals, strict=True) if total}
