"""What each bar's return is measured from, and which returns cannot be believed.

A bar's `base` is the close before it, divided by any split in between, so its price return is close / base - 1. A move
that may be a split which nobody lists gets a mark, and its return is then null.
"""

from collections import defaultdict
from math import log, prod
from typing import NamedTuple

import numpy as np

from tickerbook.array_types import Numbers
from tickerbook.prices.rules.bars import Actions, Bars, Floats, Mark, copy_of, ratios_of

USUAL_VOLUME_BARS = 20  # A day's usual volume is the median of so many bars before it.
# The sizes of moves, each as the larger price over the smaller.
QUOTE_JUMP = 1.18  # A quote lists no splits, so one that moves more than this waits for a history to confirm it.
SMALLEST_SUSPECT_MOVE = 1.45  # Just under a split of 3 for 2.
JUMP = 1.8  # A move this large may be a missing split of any ratio.
VAST_JUMP = 4
LOWEST_PRICE_OF_SMALL_SPLITS = 5  # Dollars. A cheaper stock often moves as much as a 3 for 2, and seldom has one.
LARGE_YIELD = 0.1  # A payment of over this share of the price must show in the close.
# The least volume that bears a move out, in multiples of the usual. A fall's is a multiple of what a split would give.
SURGE_OF_A_RISE = 2
SURGE_OF_A_VAST_RISE = 10
SURGE_OF_A_FALL = 1.5
_BELIEVED = Mark.ACCEPTED | Mark.CONFIRMED | Mark.IN_A_CRASH
_WORKED_OUT_HERE = Mark.FIRST_BAR | Mark.UNCONFIRMED_JUMP | Mark.UNEXPLAINED_JUMP | Mark.DIVIDEND_IN_DOUBT


class Payouts(NamedTuple):
    amounts: dict[int, float]  # By a bar's day, the cash that went ex since the bar before, for one share of that day.
    unclear_days: set[int]  # The days on which that sum may be wrong.


def with_bases_and_marks(bars: Bars, actions: Actions, since: int) -> Bars:
    """A copy of the bars in which those from `since` on have their `base`, and the marks that the numbers call for.

    The earlier bars are left as they are. They give the first base, and the usual volume.
    """
    closes = bars["close"]
    days = bars["day"]
    ratios = _ratio_of_each_bar(days, actions)
    bases = np.append(closes[:1], closes[:-1] / ratios[1:])
    moves = np.abs(np.log(closes / bases))
    marks = bars["marks"] & ~_WORKED_OUT_HERE
    marks[:1] |= Mark.FIRST_BAR

    paid = payouts(bars, actions)
    for day, amount in paid.amounts.items():
        place = np.searchsorted(days, day)
        is_doubtful = day in paid.unclear_days or _is_unseen_in_price(amount, closes[place], bases[place])
        if is_doubtful and not marks[place] & Mark.ACCEPTED:
            marks[place] |= Mark.DIVIDEND_IN_DOUBT
        # A fall that the payment explains is no jump.
        moves[place] = min(moves[place], abs(log((closes[place] + amount) / bases[place])))
    marks[marks & Mark.DIVIDEND_DROPPED > 0] |= Mark.DIVIDEND_IN_DOUBT

    is_quote = bars["is_provisional"]
    is_believed = marks & _BELIEVED > 0
    is_odd_for_a_quote = (moves > log(QUOTE_JUMP)) | (marks & Mark.RESTATED_BEFORE > 0)
    marks[is_quote & is_odd_for_a_quote & ~is_believed] |= Mark.UNCONFIRMED_JUMP

    is_suspect = (moves > log(SMALLEST_SUSPECT_MOVE)) & ~is_quote & (days >= since) & ~is_believed
    for place in np.flatnonzero(is_suspect):
        if _may_be_a_split(bars, int(place), bases[place], ratios[place]):
            marks[place] |= Mark.UNEXPLAINED_JUMP
    marks[marks & Mark.MOVE_DISPUTED > 0] |= Mark.UNEXPLAINED_JUMP

    result = copy_of(bars)
    start = np.searchsorted(days, since)
    result["base"][start:] = bases[start:]
    result["marks"][start:] = marks[start:]
    return result


def payouts(bars: Bars, actions: Actions) -> Payouts:
    """Sum the dividends and capital gains under the first bar on or after each one's ex-day."""
    amounts = defaultdict[int, float](float)
    unclear_days = set()
    ratios = ratios_of(actions)
    payments = sorted((ex_day, kind) for ex_day, kind in actions if kind != "ratio")
    places = np.searchsorted(bars["day"], [ex_day for ex_day, _ in payments])
    for (ex_day, kind), place in zip(payments, places, strict=True):
        if not 0 < place < len(bars):
            continue
        day = int(bars["day"][place])
        amount = actions[ex_day, kind].value
        dividend = actions.get((ex_day, "dividend"))
        if kind == "capital_gain" and dividend and dividend.value >= amount:
            # Yahoo's dividends have sometimes included the gains that it also lists, and sometimes not. An equal
            # amount is the same payment. A larger one may be either.
            if dividend.value > amount:
                unclear_days.add(day)
            continue
        split_since = prod(ratio for split_day, ratio in ratios.items() if ex_day < split_day <= day)
        amounts[day] += amount / split_since
    return Payouts(dict(amounts), unclear_days)


def is_like_a_split(close: float, base: float) -> bool:
    """Whether a move is within 6% of a whole ratio, such as 2 for 1 or 1 for 10, at prices of a dollar or more."""
    size = max(close / base, base / close)
    return min(close, base) >= 1 and abs(size / round(size) - 1) < 0.06


def _ratio_of_each_bar(days: Numbers, actions: Actions) -> Floats:
    """For each bar, the product of the splits since the bar before. It is 1 for most."""
    ratios = np.ones(len(days))
    for ex_day, ratio in ratios_of(actions).items():
        place = np.searchsorted(days, ex_day)
        if place < len(days):
            ratios[place] *= ratio
    return ratios


def _is_unseen_in_price(amount: float, close: float, base: float) -> bool:
    """Whether a payment is large, and yet the price fell by less than half of it.

    That happens where a vendor gives one spin-off both as a ratio and as a dividend.
    """
    return amount > LARGE_YIELD * base and base - close < amount / 2


def _may_be_a_split(bars: Bars, place: int, base: float, ratio: float) -> bool:
    """Whether the large move of the bar at `place` looks like a split that is missing, rather than like trading.

    `ratio` is that of any split which is listed for the bar, and `base` already allows for it.
    """
    close = bars["close"][place]
    size = max(close / base, base / close)
    is_three_for_two = close > LOWEST_PRICE_OF_SMALL_SPLITS and abs(base / close / 1.5 - 1) < 0.03
    if size < JUMP and not is_three_for_two:
        return False
    if _came_during_the_day(bars[place], base):
        return False
    volumes = bars["volume"][max(0, place - USUAL_VOLUME_BARS) : place]
    known_volumes = volumes[volumes >= 0]
    if not len(known_volumes):
        return True
    # News brings a surge of trading. A split multiplies the number of shares that trade too, so a fall needs more.
    surge = bars["volume"][place] / max(1.0, float(np.median(known_volumes)) * ratio)
    if close < base:
        return bool(surge < SURGE_OF_A_FALL * size)
    if size >= VAST_JUMP:
        return bool(surge < SURGE_OF_A_VAST_RISE)
    return bool(surge < SURGE_OF_A_RISE)


def _came_during_the_day(bar: Bars, base: float) -> bool:
    """Whether most of a bar's move came after its open. A split comes overnight.

    GME doubled on 2021-02-24 from an open at the close before, so that was trading.
    """
    overnight = abs(log(bar["open"] / base))
    whole = abs(log(bar["close"] / base))
    # A wrong close alone would pass that test, so the day's range must hold it.
    return bool(overnight < whole / 3 and bar["low"] <= bar["close"] <= bar["high"] and bar["volume"] > 0)
