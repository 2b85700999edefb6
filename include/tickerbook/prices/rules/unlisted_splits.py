"""A vendor's closes that are adjusted for a split or spin-off which it does not list, as their ticks show.

IBM's chart until mid-2021, asked for in 2024, is too low by a factor of 1.046 throughout, and hardly a price in it is
a whole cent. Its returns are right, and its closes are not.
"""

import numpy as np

from tickerbook.prices.rules import ticks
from tickerbook.prices.rules.as_traded import later_ratios
from tickerbook.prices.rules.bars import PRICES, Actions, Bars, Mark, Rank
from tickerbook.prices.rules.ticks import STRETCH, TickedBars

FEWEST_STRETCHES = 3


def mark_closes_between_ticks(bars: Bars, actions: Actions) -> Bars:
    """Put a vendor's closes in dispute, up to the end of the run of such prices with which its decimal ones begin."""
    if len(bars) < FEWEST_STRETCHES * STRETCH:
        return bars
    # An inferred ratio is not exact, so the closes that it has put back as traded are near their ticks at best.
    inferred = [day for (day, kind), action in actions.items() if kind == "ratio" and action.rank == Rank.SCREENER]
    is_vendors = (bars["rank"] > Rank.SCREENER) & (bars["rank"] < Rank.USERS_FILE)
    is_vendors &= (bars["marks"] & Mark.ACCEPTED == 0) & (bars["day"] >= max(inferred, default=bars["day"][0]))
    places = np.flatnonzero(is_vendors & (bars["day"] >= ticks.CENTS_FROM) & (bars["close"] >= 1))
    count, is_multiplied = 0, False
    while count < len(places):
        stretch = _ticked(bars[places[count : count + STRETCH]], actions)
        # Rounded prices are multiples too, once a listed split is undone in them.
        is_exact = (later_ratios(stretch.days, actions) <= 1).all()
        if is_exact and ticks.show_a_reverse_split(stretch, last_close=bars["close"][-1]):
            is_multiplied = True
        elif not ticks.are_off(stretch):
            break
        count += STRETCH
    if count < FEWEST_STRETCHES * STRETCH:
        return bars
    # The split lies in the next stretch. Any bar in whole cents can be from before a reverse one.
    run = places[: count + STRETCH]
    last = run[-1] if is_multiplied else run[ticks.last_between_ticks(_ticked(bars[run], actions))]
    marked = bars.copy()
    marked["marks"][is_vendors & (bars["day"] <= bars["day"][last])] |= Mark.CLOSE_DISPUTED
    return marked


def _ticked(bars: Bars, actions: Actions) -> TickedBars:
    """A vendor may have rounded its old prices after adjusting them, and undoing the splits magnifies that."""
    prices, factors = np.column_stack([bars[name] for name in PRICES]), later_ratios(bars["day"], actions)
    errors = ticks.rounding_of(np.round(prices / factors[:, None], 4)) * np.maximum(factors, 1)
    errors += bars["close"] * ticks.SINGLE_PRECISION
    return TickedBars(bars["day"], prices, errors, np.where(bars["volume"] < 0, np.nan, bars["volume"]))
