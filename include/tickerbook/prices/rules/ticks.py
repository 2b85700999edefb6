"""What the digits of prices show. A stock trades in ticks, and an adjusted price falls between them.

From a dollar up the tick is a cent, and until April 2001 it was a fraction, down to 1/64. MSFT closed at 158.83 on
2020-03-13. Adjusted for its later dividends, that is 154.843.
"""

from datetime import date
from typing import NamedTuple

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.bars import Floats, day_number

CENTS_FROM = day_number(date(2001, 4, 9))
CENT, FRACTION = 0.01, 1 / 64
SINGLE_PRECISION = 1.3e-7  # Of a price. Yahoo's 44.9 is 44.900002.
MOST_DECIMALS = 6
STRETCH = 40  # Bars.
LARGEST_TELLING_ERROR = 0.002  # With a larger one, nearly half of all numbers would pass for a tick.
# Of the prices that are not on a tick by chance, the least share that is on one. A thin stock or fund has many between
# two ticks, such as midpoints. A liquid one has few, so that there the half cents of a 2 for 1 show too.
LEAST_ON_TICKS, LEAST_IF_LIQUID, LIQUID_VOLUME = 0.3, 0.65, 500_000
FEWEST_BARS, FEWEST_PRICES, FEWEST_IF_LIQUID, STRETCHES_IN_A_ROW = 5, 8, 4, 5
# In these two years the SEC had 1,200 small stocks quoted in steps of five cents.
NICKEL_TICKS = range(day_number(date(2016, 10, 3)), day_number(date(2018, 11, 30)))
PRICE_OF_WIDE_TICKS = 1000  # Such a stock, as Berkshire's class A, has traded in whole dollars.
_PRIMES = np.array([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47])


class TickedBars(NamedTuple):
    """Bars that are thought to be as traded."""

    days: Numbers
    prices: Floats  # A row a bar, of open, high, low and close.
    errors: Floats  # For each bar, the most by which rounding has moved its prices.
    volumes: Floats

    def take(self, places: Numbers | Flags | slice) -> "TickedBars":
        return TickedBars(self.days[places], self.prices[places], self.errors[places], self.volumes[places])


def rounding_of(prices: Floats) -> Floats:
    """For each bar, half the last decimal that the prices around it are written to."""
    decimals = np.full(len(prices), MOST_DECIMALS)
    for count in range(MOST_DECIMALS - 1, 1, -1):
        has_more = np.abs(prices - np.round(prices, count)) > prices * SINGLE_PRECISION + 5.1e-7 * (count < 5)
        decimals[~has_more.any(axis=1)] = count
    most = np.maximum.reduceat(decimals, np.arange(0, len(prices), STRETCH))
    rounding: Floats = 0.5 * 10.0 ** -np.repeat(most, STRETCH)[: len(prices)] + 5e-7
    return rounding


def snapped(bars: TickedBars) -> Floats:
    """The prices, each moved to the tick that it is within its error of, and otherwise rid of its noise."""
    ticks = _nearest_ticks(bars)
    is_tick = np.abs(bars.prices - ticks) <= np.minimum(bars.errors, LARGEST_TELLING_ERROR)[:, None]
    is_tick |= np.abs(bars.prices - ticks) <= bars.prices * SINGLE_PRECISION
    rounded = np.where(bars.prices < 0.1, np.round(bars.prices, MOST_DECIMALS), np.round(bars.prices, 4))
    return np.where(is_tick, ticks, rounded)


def count_on_ticks(bars: TickedBars) -> float:
    """How many more prices are on a tick than chance would put there."""
    return float(np.nansum(_beyond_chance(bars.take(_are_telling(bars)))))


def between_ticks(bars: TickedBars) -> Numbers:
    """The days of the bars whose prices cannot be as traded. It is empty if all can be.

    An adjustment moves all the bars before its ex-day, so the oldest show it. Later ones count only in a long run.
    """
    bars = bars.take(_are_telling(bars))
    hits, is_off = _beyond_chance(bars), np.zeros(len(bars.days), dtype=bool)
    for count in (1, 2, 4, 8, 16):  # A file can begin just before its only dividend.
        oldest = hits[:count][~np.isnan(hits[:count])]
        fewest = FEWEST_IF_LIQUID if (bars.volumes[:count] >= LIQUID_VOLUME).all() else FEWEST_PRICES
        is_off[:count] |= len(oldest) >= fewest and oldest.mean() < 0.05
    run = 0
    for number, stretch in enumerate(np.array_split(np.arange(len(hits)), max(1, len(hits) // STRETCH))):
        run = run + 1 if _is_off(hits[stretch], bars.volumes[stretch]) else 0
        if run > number or run >= STRETCHES_IN_A_ROW:
            is_off[stretch] = True
    return bars.days[is_off]


def are_off(stretch: TickedBars) -> bool:
    """Whether too few of some bars' prices are on a tick."""
    telling = stretch.take(_are_telling(stretch))
    return _is_off(_beyond_chance(telling), telling.volumes)


def last_between_ticks(bars: TickedBars) -> int:
    """The place of the last bar that has a price between two ticks, or 0."""
    places = np.flatnonzero(_are_telling(bars))
    is_between = (_beyond_chance(bars.take(places)) < 0).any(axis=1)
    return int(places[is_between].max(initial=0))


def are_whole_cents(bars: TickedBars) -> bool:
    """Whether the oldest bars show that no later split has divided or multiplied them.

    Older fractions cannot: an eighth that is halved is still a tick.
    """
    oldest = bars.take(slice(STRETCH))
    if oldest.days[0] < CENTS_FROM or np.count_nonzero(oldest.prices > 0) < FEWEST_PRICES:
        return False
    # Below a dollar the tick is a hundredth of a cent.
    ticks = np.where(oldest.prices[:, 3:] < 1, np.round(oldest.prices, 4), np.round(oldest.prices, 2))
    errors = np.where(oldest.prices[:, 3] < 1, np.minimum(oldest.errors, 2e-6), oldest.errors)
    is_tick = np.abs(oldest.prices - ticks) <= errors[:, None]
    return bool(is_tick.mean(axis=0).max() >= LEAST_IF_LIQUID) and not are_multiplied(oldest, fewest=3)


def are_multiplied(bars: TickedBars, fewest: int = 25) -> bool:
    """Whether the prices move only in steps of several cents, as those adjusted for a 1 for 10 do in dimes."""
    prices = bars.prices[bars.days >= CENTS_FROM]
    cents = np.unique(np.rint(prices[(prices > 0) & (prices < 1e9)] / CENT))
    return len(cents) >= fewest and bool((cents[:, None] % _PRIMES == 0).mean(axis=0).max() >= 0.95)


def show_a_reverse_split(stretch: TickedBars, last_close: float) -> bool:
    """Whether many prices move in steps of several cents, in a stock that had no other reason to."""
    has_wide_ticks = last_close > PRICE_OF_WIDE_TICKS or stretch.days[-1] in NICKEL_TICKS
    return not has_wide_ticks and are_multiplied(stretch, fewest=STRETCH)


def _are_telling(bars: TickedBars) -> Flags:
    """A day without a range, or without a trade, often has a midpoint for its close."""
    high, low, close = bars.prices.T[1:]
    is_telling: Flags = (np.fmin(low, close) >= 1) & (bars.errors <= LARGEST_TELLING_ERROR)
    is_telling &= (high != low) & (bars.volumes != 0)
    return is_telling


def _nearest_ticks(bars: TickedBars) -> Floats:
    cents, fractions = np.round(bars.prices, 2), np.round(bars.prices / FRACTION) * FRACTION
    is_fraction = (bars.days < CENTS_FROM)[:, None] & (np.abs(bars.prices - fractions) < np.abs(bars.prices - cents))
    return np.where(is_fraction, fractions, cents)


def _beyond_chance(bars: TickedBars) -> Floats:
    """For each price 1 if it is on a tick, and otherwise so far below 0 that random prices average 0."""
    chance = (2 * bars.errors * np.where(bars.days < CENTS_FROM, 1 / CENT + 1 / FRACTION, 1 / CENT))[:, None]
    is_tick = np.abs(bars.prices - _nearest_ticks(bars)) <= bars.errors[:, None]
    return np.where(np.isnan(bars.prices), np.nan, (is_tick - chance) / (1 - chance))


def _is_off(hits: Floats, volumes: Floats) -> bool:
    """One column on ticks is enough. A thin fund's closes can all be midpoints, while its opens are trades."""
    shares = [np.nanmean(column) for column in hits.T if np.count_nonzero(~np.isnan(column)) >= FEWEST_BARS]
    is_liquid = len(hits) >= STRETCH * 0.75 and np.mean(volumes >= LIQUID_VOLUME) > 0.5
    return bool(shares) and bool(max(shares) < (LEAST_IF_LIQUID if is_liquid else LEAST_ON_TICKS))
