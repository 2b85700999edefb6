"""From a vendor's split-adjusted bars to those that were traded, after checking that each split was applied once.

A vendor divides each price by the ratios of all later splits, and multiplies the volume by them. A "ratio" is a split
or a spin-off, in new shares for one old.
"""

from dataclasses import replace
from itertools import pairwise
from math import log

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.bars import (
    NO_VOLUME,
    OHLC,
    OPEN_HIGH_LOW,
    Action,
    ActionKey,
    Actions,
    Bars,
    Floats,
    PriceAnswer,
    PriceDoubt,
    actions_before,
    as_date,
    ratios_of,
    spelt_ratio,
)

JUNK_MOVE = 1.15  # A close that is this many times the one before, or the reverse, needs some volume.
ABSURD_FACTOR = 20  # No open, high or low is this many times its day's close, or the reverse.
SAME_EVENT_DAYS = 4  # Two sources can date one split or payment this far apart, as over a long weekend.
VENDORS_ROUNDING = 5e-7  # Half of the sixth decimal, to which Yahoo rounds what it has adjusted.


def sound_bars(bars: Bars) -> Bars:
    """Keep each day's last row that has a close, oldest first. An absurd open, high or low becomes unknown."""
    last_first = bars[np.isfinite(bars["close"]) & (bars["close"] > 0)][::-1]
    _, one_for_each_day = np.unique(last_first["day"], return_index=True)
    sound: Bars = last_first[one_for_each_day]
    for name in OPEN_HIGH_LOW:
        is_sound = (sound[name] > sound["close"] / ABSURD_FACTOR) & (sound[name] < sound["close"] * ABSURD_FACTOR)
        sound[name] = np.where(is_sound, sound[name], np.nan)
    return sound


def without_junk(bars: Bars) -> Bars:
    """Drop the bars whose price moved far with no trade."""
    return np.delete(bars, are_junk(bars["close"], bars["volume"]))


def are_junk(closes: Floats, volumes: Floats) -> Flags:
    """Which bars moved far on a volume of zero. No price can, but Yahoo has such bars on the ex-day of a split."""
    has_moved = np.abs(np.diff(np.log(closes), prepend=np.log(closes[:1]))) > log(JUNK_MOVE)
    is_junk: Flags = has_moved & (volumes == 0)
    return is_junk


def later_ratios(days: Numbers, actions: Actions) -> Floats:
    """For each day, the product of the ratios that are dated after it."""
    ratios = ratios_of(actions)
    newest_first = list(ratios.values())[::-1]
    # The product from each ratio to the newest, and then 1 for the days after them all.
    products = np.append(np.cumprod(newest_first)[::-1], 1)
    found: Floats = products[np.searchsorted(list(ratios), days, side="right")]
    return found


def undo_splits(adjusted: Bars, actions: Actions, *, is_single_precision: bool = False) -> PriceAnswer:
    """Turn split-adjusted bars and payments into those that were traded, with a doubt if a split was misapplied.

    `is_single_precision` is for a vendor such as Yahoo, which gives 1054.68 as 1054.680054.
    """
    bars = undo_volume(adjusted, actions)
    factors = later_ratios(adjusted["day"], actions)
    for name in OHLC:
        traded = adjusted[name] * factors
        bars[name] = np.round(traded, 4)
        if is_single_precision:  # A price is taken for a whole cent only if it is within that error of one.
            cents = np.round(traded, 2)
            error = factors * VENDORS_ROUNDING + traded * 1.2e-7
            bars[name] = np.where(np.abs(traded - cents) <= error, cents, bars[name])
    scale = float(max(factors.max(initial=1), 1 / factors.min(initial=1)))
    traded_actions = {**actions, **undo_payments(actions, splits=actions)}
    return PriceAnswer(bars[bars["close"] > 0], traded_actions, last_split_doubt(adjusted, actions), scale=scale)


def undo_payments(actions: Actions, splits: Actions) -> Actions:
    """The payments among some actions, as they were declared: each multiplied by the `splits` that came after it."""
    payments: dict[ActionKey, Action] = {
        (day, kind): action for (day, kind), action in actions.items() if kind != "ratio"
    }
    factors = later_ratios(np.array([day for day, _ in payments]), splits)
    for key, factor in zip(payments, factors, strict=True):
        amount = payments[key].value * factor
        # Most dividends are declared in tenths of a cent, so one that is within the rounding of such a sum is that.
        is_round = abs(amount - round(amount, 3)) <= factor * VENDORS_ROUNDING + 1e-9
        payments[key] = Action(round(amount, 3 if is_round else 6))
    return payments


def undo_volume(adjusted: Bars, actions: Actions) -> Bars:
    """A copy of the bars, with each volume in the shares of its own day."""
    bars = adjusted.copy()
    volume = np.rint(bars["volume"] / later_ratios(bars["day"], actions))
    bars["volume"] = np.where(bars["volume"] == NO_VOLUME, NO_VOLUME, volume)
    return bars


def cut_after(answer: PriceAnswer, last_day: int) -> PriceAnswer:
    """The answer without its bars and actions after `last_day`."""
    bars = answer.bars[answer.bars["day"] <= last_day]
    return replace(answer, bars=bars, actions=actions_before(answer.actions, last_day + 1))


def last_split_doubt(adjusted: Bars, actions: Actions) -> PriceDoubt | None:
    """A doubt about the latest split that is listed twice, or that the adjusted closes show to be misapplied."""
    ratios = ratios_of(actions)
    doubts = []
    for day, next_day in pairwise(ratios):
        if next_day - day <= SAME_EVENT_DAYS and ratios[day] == ratios[next_day]:
            what = f"the split of {spelt_ratio(ratios[day])} is listed on both {as_date(day)} and {as_date(next_day)}"
            doubts.append(PriceDoubt(next_day, what))
    for day, ratio in ratios.items():
        if fault := _how_misapplied(adjusted, day, ratio):
            doubts.append(PriceDoubt(day, f"the split of {spelt_ratio(ratio)} on {as_date(day)} {fault}"))
    return max(doubts, default=None)


def _how_misapplied(adjusted: Bars, ex_day: int, ratio: float) -> str | None:
    """What is wrong with one split, in words. Adjusted closes pass smoothly through a split that was applied once."""
    after = int(np.searchsorted(adjusted["day"], ex_day))
    if after == 0:
        return None
    if after == len(adjusted):
        return "is after the last bar, so nothing shows whether it has been applied"
    size = abs(log(ratio))
    if size < log(_smallest_checkable_ratio(adjusted["day"][after] - adjusted["day"][after - 1])):
        return None
    jump = log(adjusted["close"][after] / adjusted["close"][after - 1])
    if abs(jump) > size * 2 / 3:
        how = "was not applied" if jump * log(ratio) < 0 else "was applied twice"
        return f"{how} to the closes before it"
    return None


def _smallest_checkable_ratio(days_apart: int) -> float:
    """The smallest split that two closes so far apart can check. A real move can be as large as a smaller one.

    Within a week that is just under 5 for 4. Over a longer halt a price can go almost anywhere.
    """
    return 1.24 if days_apart <= 7 else 4
