"""A vendor's closes that are adjusted for a split or spin-off which it does not list, as their ticks show.

IBM's chart until mid-2021, asked for in 2024, is too low by a factor of 1.046 throughout, and hardly a price in it is
a whole cent. Its returns are right, and its closes are not.
"""

import numpy as np

from tickerbook.array_types import Numbers
from tickerbook.prices.rules import ticks
from tickerbook.prices.rules.as_traded import later_ratios
from tickerbook.prices.rules.bars import OHLC, Actions, Bars, Mark, Rank, are_from_a_history
from tickerbook.prices.rules.ticks import BARS_IN_A_STRETCH, TickedBars

FEWEST_ADJUSTED_BARS = 3 * BARS_IN_A_STRETCH  # About half a year. A shorter run off the ticks proves too little.


def mark_closes_between_ticks(bars: Bars, actions: Actions) -> Bars:
    """Mark a vendor's closes as disputed, from its first bar to the last one that its ticks show to be adjusted."""
    if len(bars) < FEWEST_ADJUSTED_BARS:
        return bars
    is_judged = are_from_a_history(bars) & (bars["marks"] & Mark.ACCEPTED == 0)
    # A ratio that is inferred from the screener is not exact, so the closes that it has put back as traded are near
    # their ticks at best. Only the bars from the last such split on are judged.
    inferred = [day for (day, kind), action in actions.items() if kind == "ratio" and action.rank == Rank.SCREENER]
    is_judged &= bars["day"] >= max(inferred, default=bars["day"][0])

    in_cents = np.flatnonzero(is_judged & (bars["day"] >= ticks.CENTS_FROM) & (bars["close"] >= 1))
    last = _last_adjusted_place(bars, actions, in_cents)
    if last is None:
        return bars
    marked = bars.copy()
    marked["marks"][is_judged & (bars["day"] <= bars["day"][last])] |= Mark.CLOSE_DISPUTED
    return marked


def _last_adjusted_place(bars: Bars, actions: Actions, places: Numbers) -> int | None:
    """If the bars at `places` begin with a long run of adjusted prices, return the place of the last bar of that run.

    A forward split leaves the earlier prices between ticks. A reverse split leaves them in steps of several cents.
    """
    count = 0
    is_reverse_split = False
    while count < len(places):
        stretch = _ticked(bars[places[count : count + BARS_IN_A_STRETCH]], actions)
        # Rounded prices move in steps of several cents too, once a listed split is undone in them.
        is_exact = (later_ratios(stretch.days, actions) <= 1).all()
        if is_exact and ticks.show_a_reverse_split(stretch, last_close=bars["close"][-1]):
            is_reverse_split = True
        elif not ticks.are_off_ticks(stretch):
            break
        count += BARS_IN_A_STRETCH
    if count < FEWEST_ADJUSTED_BARS:
        return None

    run = places[: count + BARS_IN_A_STRETCH]  # The split lies somewhere in the first stretch that looked sound.
    if is_reverse_split:
        return int(run[-1])  # Any bar in whole cents can be from before it.
    return int(run[ticks.last_between_ticks(_ticked(bars[run], actions))])


def _ticked(bars: Bars, actions: Actions) -> TickedBars:
    """The bars' prices, each bar with the most by which rounding may have moved them.

    A vendor may have rounded its old prices after adjusting them, and undoing the splits magnifies that.
    """
    prices = np.column_stack([bars[name] for name in OHLC])
    factors = later_ratios(bars["day"], actions)
    errors = ticks.rounding_of(np.round(prices / factors[:, None], 4)) * np.maximum(factors, 1)
    errors += bars["close"] * ticks.SINGLE_PRECISION
    return TickedBars(bars["day"], prices, errors, np.where(bars["volume"] < 0, np.nan, bars["volume"]))
