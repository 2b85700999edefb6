"""From a vendor's split-adjusted bars to those that were traded, after checking that each split was applied once."""

from dataclasses import replace
from itertools import pairwise
from math import log

import numpy as np

from tickerbook.prices.rules.bars import (
    NO_VOLUME,
    PRICES,
    Action,
    Actions,
    Bars,
    Floats,
    PriceDoubt,
    Served,
    as_date,
    ratios_of,
    spelt_ratio,
)

JUNK_MOVE, ABSURD = 1.15, 20
SAME_EVENT_DAYS = 4


def sound_bars(bars: Bars) -> Bars:
    """Each day's last row that has a close. One field can be absurd in a sound bar, and is then unknown."""
    priced = bars[np.isfinite(bars["close"]) & (bars["close"] > 0)][::-1]
    sound: Bars = priced[np.unique(priced["day"], return_index=True)[1]]
    for name in PRICES[:-1]:
        is_sound = (sound[name] > sound["close"] / ABSURD) & (sound[name] < sound["close"] * ABSURD)
        sound[name] = np.where(is_sound, sound[name], np.nan)
    return sound


def without_junk(bars: Bars) -> Bars:
    return np.delete(bars, are_junk(bars["close"], bars["volume"]))


def are_junk(closes: Floats, volumes: Floats) -> Bars:
    """A price cannot move without a trade. Yahoo has such bars on the ex-day of a split."""
    has_moved = np.abs(np.diff(np.log(closes), prepend=np.log(closes[:1]))) > log(JUNK_MOVE)
    is_junk: Bars = has_moved & (volumes == 0)
    return is_junk


def later_ratios(days: Bars, actions: Actions) -> Floats:
    """For each day, the product of the ratios that are dated after it."""
    ratios = ratios_of(actions)
    products = np.append(np.cumprod(list(ratios.values())[::-1])[::-1], 1)
    found: Floats = products[np.searchsorted(list(ratios), days, side="right")]
    return found


def undo_splits(adjusted: Bars, actions: Actions, *, is_single_precision: bool = False) -> Served:
    """Prices and payments were divided by each later ratio, and the volume multiplied."""
    bars, factors = undo_volume(adjusted, actions), later_ratios(adjusted["day"], actions)
    for name in PRICES:
        traded = adjusted[name] * factors
        bars[name] = np.round(traded, 4)
        if is_single_precision:  # It serves 1054.68 as 1054.680054. Only what is that near a cent is taken for one.
            cents = np.round(traded, 2)
            bars[name] = np.where(np.abs(traded - cents) <= factors * 5e-7 + traded * 1.2e-7, cents, bars[name])
    scale = float(max(factors.max(initial=1), 1 / factors.min(initial=1)))
    traded_actions = {**actions, **undo_payments(actions, actions)}
    return Served(bars[bars["close"] > 0], traded_actions, last_split_doubt(adjusted, actions), scale=scale)


def undo_payments(actions: Actions, splits: Actions) -> Actions:
    """The payments among some actions, as they were declared before the later `splits`."""
    payments = {key: action for key, action in actions.items() if key[1] != "ratio"}
    for key, factor in zip(payments, later_ratios(np.array([day for day, _ in payments]), splits), strict=True):
        error = factor * 5e-7 + 1e-9
        amount = payments[key].value * factor
        payments[key] = Action(round(amount, 3) if abs(amount - round(amount, 3)) <= error else round(amount, 6))
    return payments


def undo_volume(adjusted: Bars, actions: Actions) -> Bars:
    bars = adjusted.copy()
    volume = np.rint(bars["volume"] / later_ratios(bars["day"], actions))
    bars["volume"] = np.where(bars["volume"] == NO_VOLUME, NO_VOLUME, volume)
    return bars


def until(served: Served, last_day: int) -> Served:
    actions = {key: action for key, action in served.actions.items() if key[0] <= last_day}
    return replace(served, bars=served.bars[served.bars["day"] <= last_day], actions=actions)


def last_split_doubt(adjusted: Bars, actions: Actions) -> PriceDoubt | None:
    """Adjusted closes pass smoothly through a split that was applied once."""
    ratios = ratios_of(actions)
    doubts = [
        PriceDoubt(
            later, f"the split of {spelt_ratio(ratios[later])} is listed on both {as_date(day)} and {as_date(later)}"
        )
        for day, later in pairwise(ratios)
        if later - day <= SAME_EVENT_DAYS and ratios[day] == ratios[later]
    ]
    for day, ratio in ratios.items():
        after, size = int(np.searchsorted(adjusted["day"], day)), abs(log(ratio))
        named = f"the split of {spelt_ratio(ratio)} on {as_date(day)}"
        if after and after == len(adjusted):
            doubts.append(
                PriceDoubt(day, f"{named} is after the last bar, so nothing shows whether it has been applied")
            )
        elif after and size >= log(_smallest_telling(adjusted["day"][after] - adjusted["day"][after - 1])):
            jump = log(adjusted["close"][after] / adjusted["close"][after - 1])
            if abs(jump) > size * 2 / 3:
                how = "was not applied" if jump * log(ratio) < 0 else "was applied twice"
                doubts.append(PriceDoubt(day, f"{named} {how} to the closes before it"))
    return max(doubts, default=None)


def _smallest_telling(days_apart: int) -> float:
    """A real move can be as large as a smaller ratio, so two closes cannot tell whether that was applied."""
    return 1.24 if days_apart <= 7 else 4
