"""What each bar's return is measured from, and which returns cannot be believed."""

from collections import defaultdict
from math import log, prod

import numpy as np

from tickerbook.prices.rules.bars import Actions, Bars, Mark, copy_of, ratios_of

USUAL_OVER = 20  # Bars. A history needs one more than this before the first that is linked.
QUOTE_JUMP, JUMP, VAST_JUMP = 1.18, 1.8, 4
LARGE_YIELD = 0.1
# The least volume that bears a move out, in multiples of the usual. A fall's is a multiple of what a split would give.
SURGE_OF_A_RISE, SURGE_OF_A_VAST_RISE, SURGE_OF_A_FALL = 2, 10, 1.5
_BELIEVED = Mark.ACCEPTED | Mark.CONFIRMED | Mark.IN_A_CRASH
_DERIVED = Mark.FIRST_BAR | Mark.UNCONFIRMED_JUMP | Mark.UNEXPLAINED_JUMP | Mark.DIVIDEND_IN_DOUBT


def link(bars: Bars, actions: Actions, since: int) -> Bars:
    """Set `base` and the marks that follow from the numbers, on the bars from a day on."""
    linked, close, days = copy_of(bars), bars["close"], bars["day"]
    ratios = np.ones(len(bars))
    for day, ratio in ratios_of(actions).items():
        ratios[(place := np.searchsorted(days, day)) : place + 1] *= ratio
    base = np.append(close[:1], close[:-1] / ratios[1:])
    marks, moves = bars["marks"] & ~_DERIVED, np.abs(np.log(close / base))
    marks[:1] |= Mark.FIRST_BAR
    paid, unclear = payouts(bars, actions)
    for day, amount in paid.items():
        place = np.searchsorted(days, day)
        # A large payment takes the price down with it. A spin-off can be given both as a ratio and as a dividend.
        is_unseen = amount > LARGE_YIELD * base[place] and base[place] - close[place] < amount / 2
        marks[place] |= Mark.DIVIDEND_IN_DOUBT * ((is_unseen or day in unclear) and not marks[place] & Mark.ACCEPTED)
        moves[place] = min(moves[place], abs(log((close[place] + amount) / base[place])))
    marks[marks & Mark.DIVIDEND_DROPPED > 0] |= Mark.DIVIDEND_IN_DOUBT
    is_provisional = bars["is_provisional"]
    is_odd = (moves > log(QUOTE_JUMP)) | (marks & Mark.RESTATED_BEFORE > 0)
    is_believed = marks & _BELIEVED > 0
    marks[is_provisional & is_odd & ~is_believed] |= Mark.UNCONFIRMED_JUMP
    for place in np.flatnonzero((moves > log(1.45)) & ~is_provisional & (days >= since) & ~is_believed):
        if _may_be_a_split(bars, int(place), base[place], ratios[place]):
            marks[place] |= Mark.UNEXPLAINED_JUMP
    marks[marks & Mark.MOVE_DISPUTED > 0] |= Mark.UNEXPLAINED_JUMP
    start = np.searchsorted(days, since)
    linked["base"][start:], linked["marks"][start:] = base[start:], marks[start:]
    return linked


def payouts(bars: Bars, actions: Actions) -> tuple[dict[int, float], set[int]]:
    """By a bar's day, the cash that went ex since the bar before. Also the days on which that sum is unclear."""
    paid, unclear, ratios = defaultdict[int, float](float), set(), ratios_of(actions)
    payments = sorted(key for key in actions if key[1] != "ratio")
    for (ex_day, kind), place in zip(payments, np.searchsorted(bars["day"], [day for day, _ in payments]), strict=True):
        if not 0 < place < len(bars):
            continue
        day, amount, dividend = int(bars["day"][place]), actions[ex_day, kind].value, actions.get((ex_day, "dividend"))
        if kind == "capital_gain" and dividend and dividend.value >= amount:
            # Yahoo's dividends have sometimes included the gains that it also lists, and sometimes not.
            unclear |= {day} if dividend.value > amount else set()
            continue
        paid[day] += amount / prod(ratio for on, ratio in ratios.items() if ex_day < on <= day)
    return dict(paid), unclear


def is_like_a_split(close: float, base: float) -> bool:
    size = max(close / base, base / close)
    return min(close, base) >= 1 and abs(size / round(size) - 1) < 0.06


def _may_be_a_split(bars: Bars, place: int, base: float, ratio: float) -> bool:
    """Whether a large move looks like a split that is missing, rather than like trading."""
    close = bars["close"][place]
    size = max(close / base, base / close)
    is_three_for_two = close > 5 and abs(base / close / 1.5 - 1) < 0.03
    if size < JUMP and not is_three_for_two:
        return False
    if _came_during_the_day(bars[place], base):
        return False
    volumes = bars["volume"][max(0, place - USUAL_OVER) : place]
    if not len(known := volumes[volumes >= 0]):
        return True
    # A split multiplies the number of shares that trade, and a reverse split divides it.
    surge = bars["volume"][place] / max(1.0, float(np.median(known)) * ratio)
    if close < base:
        return bool(surge < SURGE_OF_A_FALL * size)
    return bool(surge < (SURGE_OF_A_VAST_RISE if size >= VAST_JUMP else SURGE_OF_A_RISE))


def _came_during_the_day(bar: Bars, base: float) -> bool:
    """A split comes overnight. GME doubled on 2021-02-24 from an open at the close before, so that was trading."""
    overnight, whole = abs(log(bar["open"] / base)), abs(log(bar["close"] / base))
    # A wrong close alone would pass that test, so the day's range must hold it.
    return bool(overnight < whole / 3 and bar["low"] <= bar["close"] <= bar["high"] and bar["volume"] > 0)
