"""The steady share count, as a pure rule."""

import numpy as np
import pytest

from tickerbook.prices.rules.bars import BAR
from tickerbook.prices.rules.screener_bars import ScreenerSeries
from tickerbook.prices.rules.share_counts import share_counts

SMALL, LARGE = 1e8, 1e9


def counts_until(last, shares, volumes):
    bars = np.zeros(last, BAR)
    bars["day"], bars["close"], bars["volume"] = np.arange(last) + 8000, 100, volumes[:last]
    return share_counts(ScreenerSeries(bars, shares=np.array(shares[:last])), {}).tolist()


@pytest.mark.parametrize("first_days_volume", [7e5, 7e6])
@pytest.mark.parametrize("later_volume", [7e5, 7e6])
def test_a_count_that_comes_back_does_not_depend_on_later_trading(first_days_volume, later_volume):
    shares = [SMALL] * 20 + [LARGE] * 20 + [SMALL] * 20
    volumes = [7e5] * 20 + [7e6] * 20 + [first_days_volume] + [later_volume] * 19
    whole = counts_until(60, shares, volumes)
    for last in range(1, 60):
        assert counts_until(last, shares, volumes) == [(day, count) for day, count in whole if day < last + 8000]
    assert ((8040, SMALL) in whole) == (first_days_volume == 7e5)
