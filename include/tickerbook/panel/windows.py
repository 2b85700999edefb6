"""The fields that look at every one of a security's last trading days: dollar volume, volatility and beta."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np

from tickerbook.panel.calendar import close_of, trading_days_until
from tickerbook.panel.column import DAY_IN_DOUBT, PRICE_ONLY, Column
from tickerbook.panel.fields import WindowField
from tickerbook.panel.rows import PanelRows
from tickerbook.prices.reads.daily_grid import read_grid
from tickerbook.prices.reads.series import OwnedSeries
from tickerbook.timelines import Array

TRADING_DAYS_IN_A_YEAR = 252
TOO_FEW_DAYS = "too few days"


def days_of_windows(days: Sequence[date], windows: Sequence[WindowField]) -> list[date]:
    """The trading days that the longest window reaches over from any of a panel's days, and the one before them."""
    return trading_days_until(close_of(days[0]), close_of(days[-1]), max(window.length for window in windows))


class Windows:
    """Works on a grid with a row for each security and a column for each trading day.

    A figure is null unless at least half of its window's days have a value.
    """

    def __init__(self, series: OwnedSeries, rows: PanelRows, windows: Sequence[WindowField]) -> None:
        self._days = days_of_windows(rows.days, windows)
        securities = np.array(rows.securities, "int64")
        self._grid = read_grid(series, securities, self._days)
        # Where each of the panel's rows lies in the grid.
        self._securities = np.searchsorted(securities, rows.ids)
        self._ends = np.searchsorted(np.array(self._days, "M8[D]"), rows.close_days)

    def dollar_volume(self, length: int) -> Column:
        """The mean of close times volume over the last `length` trading days."""
        counts = self._sums(~np.isnan(self._grid.dollar_volumes), length)
        means = self._sums(self._grid.dollar_volumes, length) / np.maximum(counts, 1)
        return Column(np.round(means), {TOO_FEW_DAYS: 2 * counts < length})

    def volatility(self, length: int) -> Column:
        """The standard deviation of the last `length` daily returns, scaled to a year."""
        returns = self._grid.returns
        counts = self._sums(~np.isnan(returns), length)
        variance = self._covariance(returns, returns, counts, length)
        return self._of_returns(np.sqrt(np.maximum(variance, 0) * TRADING_DAYS_IN_A_YEAR), counts, length)

    def beta(self, length: int, market_returns: Mapping[date, float]) -> Column:
        """The covariance of a stock's daily returns with the market's, over the market's variance, on the days both
        have.
        """
        market = np.array([market_returns.get(day, np.nan) for day in self._days])
        has_both = ~np.isnan(self._grid.returns + market)
        own = np.where(has_both, self._grid.returns, np.nan)
        markets = np.where(has_both, market, np.nan)
        counts = self._sums(has_both, length)
        variance = self._covariance(markets, markets, counts, length)
        betas = self._covariance(own, markets, counts, length) / np.where(variance > 0, variance, np.nan)
        column = self._of_returns(betas, counts, length)
        market_days = self._sums(np.broadcast_to(~np.isnan(market), has_both.shape), length)
        lacks_the_market = 2 * market_days < length
        return column._replace(reasons={"no market return": lacks_the_market, **column.reasons})

    def _of_returns(self, values: Array, counts: Array, length: int) -> Column:
        """Give a figure of daily returns its reasons.

        A day in doubt makes it null, since that is often the largest move.
        """
        reasons = {
            DAY_IN_DOUBT: self._sums(self._grid.are_in_doubt, length) > 0,
            TOO_FEW_DAYS: (2 * counts < length) | np.isnan(values),
        }
        return Column(
            np.round(values, 8), reasons, bases={PRICE_ONLY: self._sums(self._grid.are_price_only, length) > 0}
        )

    def _covariance(self, one: Array, other: Array, counts: Array, length: int) -> Array:
        """The sample covariance in each row's window. Both grids lack the same days, and `counts` counts the others."""
        counts = np.where(counts > 1, counts, np.nan)
        products = self._sums(one * other, length) - self._sums(one, length) * self._sums(other, length) / counts
        return np.asarray(products / (counts - 1))

    def _sums(self, grid: Array, length: int) -> Array:
        """For each row of the panel, the sum of a grid's values over its last `length` days, leaving out NaN."""
        running = np.nancumsum(grid, axis=1, dtype=float)
        return np.asarray(running[self._securities, self._ends] - running[self._securities, self._ends - length])
