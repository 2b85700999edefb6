"""What the digits of prices show. A stock trades in ticks, and an adjusted price falls between them.

From a dollar up the tick is a cent, and until April 2001 it was a fraction, down to 1/64. MSFT closed at 158.83 on
2020-03-13. Adjusted for its later dividends, that is 154.843.

A bar is *telling* if its digits can show this. Bars are judged in *stretches*, of about two months each.
"""

from datetime import date
from typing import NamedTuple

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.bars import CLOSE, HIGH, LOW, Floats, day_number

CENTS_FROM = day_number(date(2001, 4, 9))
CENT = 0.01
FRACTION = 1 / 64
SINGLE_PRECISION = 1.3e-7  # Of a price. Yahoo's 44.9 is 44.900002.
MOST_DECIMALS = 6
BARS_IN_A_STRETCH = 40
LARGEST_TELLING_ERROR = 0.002  # With a larger one, nearly half of all numbers would pass for a tick.
# Of the prices that are not on a tick by chance, the least share that is on one. A thin stock or fund has many between
# two ticks, such as midpoints. A liquid one has few, so that there the half cents of a 2 for 1 show too.
LEAST_ON_TICKS = 0.3
LEAST_IF_LIQUID = 0.65
NEXT_TO_NONE_ON_TICKS = 0.05  # The same share, where only a few bars are judged.
LIQUID_VOLUME = 500_000  # Shares a day.
# The least evidence that is judged: the bars of a stretch, and the prices of the oldest bars.
FEWEST_BARS = 5
FEWEST_PRICES = 8
FEWEST_PRICES_IF_LIQUID = 4
STRETCHES_IN_A_ROW = 5  # So many must be off their ticks, where the oldest bars are not.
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

    @property
    def closes(self) -> Floats:
        return self.prices[:, CLOSE]

    def oldest_stretch(self) -> "TickedBars":
        return self.take(slice(BARS_IN_A_STRETCH))

    def newest_stretch(self) -> "TickedBars":
        return self.take(slice(-BARS_IN_A_STRETCH, None))

    def take(self, places: Numbers | Flags | slice) -> "TickedBars":
        return TickedBars(self.days[places], self.prices[places], self.errors[places], self.volumes[places])


def rounding_of(prices: Floats) -> Floats:
    """For each bar, the most by which rounding has moved its prices: half the last decimal that they are written to.

    A price can end in zeros, so each stretch of bars is taken to have as many decimals as any price in it.
    """
    decimals = np.full(len(prices), MOST_DECIMALS)
    for count in range(MOST_DECIMALS - 1, 1, -1):
        noise = prices * SINGLE_PRECISION
        if count < MOST_DECIMALS - 1:
            noise += 5.1e-7  # That of writing a price to six decimals.
        has_more_decimals = np.abs(prices - np.round(prices, count)) > noise
        decimals[~has_more_decimals.any(axis=1)] = count
    most_of_stretch = np.maximum.reduceat(decimals, np.arange(0, len(prices), BARS_IN_A_STRETCH))
    decimals = np.repeat(most_of_stretch, BARS_IN_A_STRETCH)[: len(prices)]
    rounding: Floats = 0.5 * 10.0**-decimals + 5e-7
    return rounding


def snapped(bars: TickedBars) -> Floats:
    """Move each price to its tick, if it is within its error of one. Round any other, to rid it of a float's noise."""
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
    scores = _beyond_chance(bars)
    is_off = np.zeros(len(bars.days), dtype=bool)

    for count in (1, 2, 4, 8, 16):  # A file can begin just before its only dividend, so a few bars may be all it has.
        oldest = scores[:count][~np.isnan(scores[:count])]
        is_liquid = (bars.volumes[:count] >= LIQUID_VOLUME).all()
        fewest = FEWEST_PRICES_IF_LIQUID if is_liquid else FEWEST_PRICES
        if len(oldest) >= fewest and oldest.mean() < NEXT_TO_NONE_ON_TICKS:
            is_off[:count] = True

    stretches = np.array_split(np.arange(len(scores)), max(1, len(scores) // BARS_IN_A_STRETCH))
    off_in_a_row = 0
    for number, stretch in enumerate(stretches, 1):
        if _has_too_few_on_ticks(scores[stretch], bars.volumes[stretch]):
            off_in_a_row += 1
        else:
            off_in_a_row = 0
        is_off_from_the_start = off_in_a_row == number
        if is_off_from_the_start or off_in_a_row >= STRETCHES_IN_A_ROW:
            is_off[stretch] = True
    return bars.days[is_off]


def are_off_ticks(stretch: TickedBars) -> bool:
    """Whether too few of some bars' prices are on a tick."""
    telling = stretch.take(_are_telling(stretch))
    return _has_too_few_on_ticks(_beyond_chance(telling), telling.volumes)


def last_between_ticks(bars: TickedBars) -> int:
    """The place of the last bar that has a price between two ticks, or 0."""
    places = np.flatnonzero(_are_telling(bars))
    is_between = (_beyond_chance(bars.take(places)) < 0).any(axis=1)
    return int(places[is_between].max(initial=0))


def are_whole_cents(bars: TickedBars) -> bool:
    """Whether the oldest bars are in whole cents, which shows that no later split has divided or multiplied them.

    Bars from the time of fractions cannot show that: an eighth that is halved is still a tick.
    """
    oldest = bars.oldest_stretch()
    if oldest.days[0] < CENTS_FROM or np.count_nonzero(oldest.prices > 0) < FEWEST_PRICES:
        return False
    # Below a dollar the tick is a hundredth of a cent, so only a far smaller error can be allowed.
    is_below_a_dollar = oldest.closes < 1
    ticks = np.where(is_below_a_dollar[:, None], np.round(oldest.prices, 4), np.round(oldest.prices, 2))
    errors = np.where(is_below_a_dollar, np.minimum(oldest.errors, 2e-6), oldest.errors)
    is_tick = np.abs(oldest.prices - ticks) <= errors[:, None]
    share_in_best_column = is_tick.mean(axis=0).max()
    return bool(share_in_best_column >= LEAST_IF_LIQUID) and not are_multiplied(oldest, fewest=3)


def are_multiplied(bars: TickedBars, fewest: int = 25) -> bool:
    """Whether the prices move only in steps of several cents, as those adjusted for a 1 for 10 do in dimes.

    They do if there are at least `fewest` different prices, and one prime divides nearly all of them, in cents.
    """
    prices = bars.prices[bars.days >= CENTS_FROM]
    cents = np.unique(np.rint(prices[(prices > 0) & (prices < 1e9)] / CENT))
    if len(cents) < fewest:
        return False
    share_by_prime = (cents[:, None] % _PRIMES == 0).mean(axis=0)
    return bool(share_by_prime.max() >= 0.95)


def show_a_reverse_split(stretch: TickedBars, last_close: float) -> bool:
    """Whether many prices move in steps of several cents, in a stock that had no other reason to."""
    has_wide_ticks = last_close > PRICE_OF_WIDE_TICKS or stretch.days[-1] in NICKEL_TICKS
    return not has_wide_ticks and are_multiplied(stretch, fewest=BARS_IN_A_STRETCH)


def _are_telling(bars: TickedBars) -> Flags:
    """Which bars can show whether they are on ticks: those of a dollar or more, with little rounding and real trades.

    A day without a range, or without a trade, often has a midpoint for its close.
    """
    high = bars.prices[:, HIGH]
    low = bars.prices[:, LOW]
    close = bars.closes
    is_telling: Flags = (np.fmin(low, close) >= 1) & (bars.errors <= LARGEST_TELLING_ERROR)
    is_telling &= (high != low) & (bars.volumes != 0)
    return is_telling


def _nearest_ticks(bars: TickedBars) -> Floats:
    """The whole cent that is nearest to each price or, in the time of fractions, the 64th if that is nearer."""
    cents = np.round(bars.prices, 2)
    fractions = np.round(bars.prices / FRACTION) * FRACTION
    is_fraction = (bars.days < CENTS_FROM)[:, None] & (np.abs(bars.prices - fractions) < np.abs(bars.prices - cents))
    return np.where(is_fraction, fractions, cents)


def _beyond_chance(bars: TickedBars) -> Floats:
    """Score each price: 1 if it is on a tick, and otherwise so far below 0 that random prices average 0."""
    ticks_in_a_dollar = np.where(bars.days < CENTS_FROM, 1 / CENT + 1 / FRACTION, 1 / CENT)
    chance = (2 * bars.errors * ticks_in_a_dollar)[:, None]  # That a random price is within its error of a tick.
    is_tick = np.abs(bars.prices - _nearest_ticks(bars)) <= bars.errors[:, None]
    return np.where(np.isnan(bars.prices), np.nan, (is_tick - chance) / (1 - chance))


def _has_too_few_on_ticks(scores: Floats, volumes: Floats) -> bool:
    """Whether a stretch's opens, highs, lows and closes are all off their ticks, by the scores of `_beyond_chance`.

    One column on ticks is enough. A thin fund's closes can all be midpoints, while its opens are trades.
    """
    shares = [np.nanmean(column) for column in scores.T if np.count_nonzero(~np.isnan(column)) >= FEWEST_BARS]
    if not shares:
        return False
    is_liquid = len(scores) >= BARS_IN_A_STRETCH * 0.75 and np.mean(volumes >= LIQUID_VOLUME) > 0.5
    least = LEAST_IF_LIQUID if is_liquid else LEAST_ON_TICKS
    return bool(max(shares) < least)
