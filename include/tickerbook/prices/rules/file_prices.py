"""From the prices in a user's file to those that were traded.

The user says whether they are adjusted for splits. But the file may be older than a split, and may be adjusted for its
dividends too. So each possible **undoing** of adjustments is tried. The stored closes choose among them, and so do the
*ticks*: traded prices are whole cents, and adjusted ones are not.

`rows` has one row a day, `listed` is the file's own actions, and `stored` is what we already hold of the security.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from math import log
from typing import Literal, NamedTuple

import numpy as np

from tickerbook.prices.rules import ticks
from tickerbook.prices.rules.as_traded import SAME_EVENT_DAYS, later_ratios, undo_payments
from tickerbook.prices.rules.bars import (
    CLOSE,
    OHLC,
    Action,
    ActionKey,
    ActionKind,
    Actions,
    Floats,
    History,
    Rank,
    only_ratios,
    ratios_of,
    shared_places,
)
from tickerbook.prices.rules.file_rows import FileRows
from tickerbook.prices.rules.returns import SMALLEST_SUSPECT_MOVE
from tickerbook.prices.rules.ticks import TickedBars

Adjusted = Literal["no", "splits"]
DIVIDEND_NOISE = 2.5e-6  # Of a price. Undoing Realty Income's 369 dividends leaves up to 2e-6.
SMALLEST_SURE_SPLIT = log(1.19)  # A smaller step between two columns of closes can be a dividend.
SMALLEST_STEP = log(1.003)  # A still smaller one is taken for noise.


@dataclass(frozen=True)
class Undoing:
    """One guess at how a file was adjusted, with the bars and actions that come of undoing that."""

    bars: TickedBars
    actions: Actions  # As they were declared.
    factors: Floats  # By which each bar's prices were multiplied for splits.
    has_splits: bool  # It knows the splits of its days.
    has_dividends: bool
    dividend_factors: Floats | None = None  # By which they were divided, where dividends were undone too.

    @property
    def scales(self) -> Floats:
        """By how much each bar's rounding has been magnified."""
        return self.factors if self.dividend_factors is None else self.factors / self.dividend_factors


class _Unlikeliness(NamedTuple):
    """How unlike traded prices an undoing's are. It sorts the likeliest first, and each field breaks ties."""

    distance_from_stored: float
    is_in_steps_of_several_cents: bool
    minus_count_on_ticks: int


def undoings(rows: FileRows, listed: Actions, stored: History, adjusted: Adjusted) -> list[Undoing]:
    """Undo the file's adjustments in each way that is possible, and return the results, the likeliest first."""
    if "traded_close" in rows.values:
        return [_undo_by_traded_closes(rows, listed, stored)]
    sets_of_splits = _possible_splits(rows, listed, stored) if adjusted == "splits" else [{}]
    found = []
    for splits in sets_of_splits:
        for dividend_factors in (None, *_possible_dividend_factors(rows, listed)):
            found.append(_undo(rows, listed, splits, dividend_factors))
    found.sort(key=lambda undoing: _unlikeliness(undoing.bars, stored))
    if adjusted == "no":
        return [_with_volumes_as_traded(_with_shown_splits(undoing, rows), rows, stored) for undoing in found]
    return [_with_volumes_like_stored(undoing, stored) or undoing for undoing in found]


def exact_prices(undoing: Undoing, stored: History) -> Floats:
    """The undone prices, moved onto their ticks.

    Undoing a split magnifies a price's rounding. A stored price that lies within that error is then used instead.
    """
    bars = undoing.bars
    prices = ticks.snapped(bars)
    in_file, in_stored = shared_places(bars.days, stored.bars["day"])
    stored_prices = np.column_stack([stored.bars[name][in_stored] for name in OHLC])
    is_within_error = np.abs(bars.prices[in_file] - stored_prices) <= bars.errors[in_file, None]
    was_undone = undoing.scales[in_file, None] != 1
    prices[in_file] = np.where(is_within_error & was_undone, stored_prices, prices[in_file])
    return prices


def _possible_splits(rows: FileRows, listed: Actions, stored: History) -> Iterator[Actions]:
    """Yield each set of splits for which the file may be adjusted, the largest first.

    Each has the splits of the file's own days. Which later ones it has depends on when the file was downloaded.
    """
    first_day = rows.days[0]
    last_day = rows.days[-1]
    stored_splits = sorted(only_ratios(stored.actions).items())
    if "split" in rows.values:
        own = only_ratios(listed)
        # A stored split within a few days of a listed one is the same split, and no later one.
        own_until = max([last_day, *(day + SAME_EVENT_DAYS for day, _ in own)])
    else:
        own = {(day, kind): action for (day, kind), action in stored_splits if first_day < day <= last_day}
        own_until = last_day
    later = [((day, kind), action) for (day, kind), action in stored_splits if day > own_until]
    for count in range(len(later), -1, -1):
        yield own | dict(later[:count])


def _possible_dividend_factors(rows: FileRows, listed: Actions) -> Iterator[Floats]:
    """Yield the factor by which each close was lowered, if the file is adjusted for its own payments and no later one.

    A payment scales all the earlier closes, so that the last one before its ex-day is lower by just its amount. Yahoo
    has sometimes counted capital gains in this, and sometimes not, so a file that has any gets both.
    """
    choices: list[tuple[ActionKind, ...]] = [("dividend",)]
    if any(kind == "capital_gain" for _, kind in listed):
        choices.append(("dividend", "capital_gain"))
    closes = rows.values["close"]
    for counted in choices:
        payments = [(day, each.value) for (day, kind), each in listed.items() if kind in counted and day > rows.days[0]]
        if not payments:
            continue
        factors = np.ones(len(rows.days))
        for ex_day, amount in sorted(payments, reverse=True):
            before = int(np.searchsorted(rows.days, ex_day)) - 1
            unadjusted_close = closes[before] / factors[before] + amount
            factors[: before + 1] = closes[before] / unadjusted_close
        yield factors


def _undo(rows: FileRows, listed: Actions, splits: Actions, dividend_factors: Floats | None) -> Undoing:
    """Undo these splits in the file's prices, volumes and payments, and its dividends too if there are factors."""
    factors = later_ratios(rows.days, splits)
    scales = factors if dividend_factors is None else factors / dividend_factors
    prices = rows.prices * scales[:, None]
    noise = ticks.SINGLE_PRECISION if dividend_factors is None else DIVIDEND_NOISE
    errors = ticks.rounding_of(rows.prices) * scales + prices[:, CLOSE] * noise
    # The file takes the stored splits as its own, except those that were only inferred from Nasdaq's screener.
    borrowed = {key: action for key, action in splits.items() if action.rank != Rank.SCREENER}
    return Undoing(
        TickedBars(rows.days, prices, errors, rows.column("volume") / factors),
        {**borrowed, **listed, **undo_payments(listed, splits)},
        factors,
        has_splits="split" in rows.values,
        has_dividends="dividend" in rows.values,
        dividend_factors=dividend_factors,
    )


def _unlikeliness(bars: TickedBars, stored: History) -> _Unlikeliness:
    in_file, in_stored = shared_places(bars.days, stored.bars["day"])
    distances = np.abs(np.log(bars.closes[in_file] / stored.bars["close"][in_stored]))
    return _Unlikeliness(
        distance_from_stored=round(float(distances.sum() / max(1, len(distances))), 6),
        is_in_steps_of_several_cents=ticks.are_multiplied(bars.newest_stretch()),
        minus_count_on_ticks=-round(ticks.count_on_ticks(bars)),
    )


def _with_shown_splits(undoing: Undoing, rows: FileRows) -> Undoing:
    """For closes as traded, add the splits that another column shows, unless the file lists its own.

    That column is the product of the later splits, or else an adjusted close.
    """
    if "split" in rows.values:
        return undoing
    if "later_splits" in rows.values:
        shown = _ratios_shown_by(rows, rows.values["later_splits"], errors=5e-7)
        return replace(undoing, actions={**undoing.actions, **shown}, has_splits=True)
    adjusted = rows.column("adjusted_close")
    shown = _ratios_shown_by(rows, rows.values["close"] / adjusted, ticks.rounding_of(adjusted[:, None]) / adjusted)
    return replace(undoing, actions={**undoing.actions, **_sure_splits(shown)})


def _undo_by_traded_closes(rows: FileRows, listed: Actions, stored: History) -> Undoing:
    """Undo a file that has both an adjusted close and the close as traded, as Sharadar's has.

    Its other columns go with the adjusted close, so the ratio of the two closes undoes them.
    """
    closes = rows.values["close"]
    traded = np.where(rows.values["traded_close"] > 0, rows.values["traded_close"], np.nan)
    if np.array_equal(traded, closes):
        as_given = _undo(rows, listed, splits={}, dividend_factors=None)
        return _with_volumes_as_traded(_with_shown_splits(as_given, rows), rows, stored)

    error_of_closes = ticks.rounding_of(closes[:, None]) / closes
    error_of_traded = ticks.rounding_of(traded[:, None]) / traded
    steps = _ratios_shown_by(rows, traded / closes, error_of_closes + error_of_traded)
    factors = _steady_factors(traded / closes, rows, steps)
    prices = _prices_beside(traded, rows, factors, error_of_closes)

    is_for_splits_alone = _is_adjusted_for_splits_alone(rows, listed, steps)
    if is_for_splits_alone:
        splits: Actions = steps
        volumes = rows.column("volume") / factors
        declared = _as_declared(listed, rows, factors)
    else:  # The factors hold dividends too, so they cannot undo a volume or a payment.
        splits = _sure_splits(steps)
        volumes = np.full(len(traded), np.nan)
        declared = {}
    if "split" in rows.values:
        splits = only_ratios(listed)
    return Undoing(
        TickedBars(rows.days, prices, traded * ticks.SINGLE_PRECISION, volumes),
        {**declared, **splits},
        np.ones(len(traded)),
        has_splits=True,
        has_dividends="dividend" in rows.values and is_for_splits_alone,
    )


def _is_adjusted_for_splits_alone(rows: FileRows, listed: Actions, steps: Actions) -> bool:
    """Whether the steps between a file's two closes are all splits and spin-offs, and none is a cash dividend.

    Small steps may be either. They are no dividends if the file has a third close that is adjusted for those, or if it
    lists a payment that made no step.
    """
    days_of_small_steps = {day for day, _ in steps.keys() - _sure_splits(steps).keys()}
    if not days_of_small_steps or "adjusted_close" in rows.values:
        return True
    paid_on = {day for day, kind in listed if kind != "ratio"} - {rows.days[0]}  # The first row can show no step.
    return bool(paid_on - days_of_small_steps)


def _prices_beside(traded: Floats, rows: FileRows, factors: Floats, error_of_closes: Floats) -> Floats:
    """The bars' prices with these closes as traded. The open, high and low are undone if they are adjusted.

    They are if the lows lie nearer to the adjusted closes than to those that were traded.
    """
    lows = rows.column("low")
    has_adjusted_range = np.nansum(np.abs(lows - rows.values["close"]) - np.abs(lows - traded)) < 0
    prices = rows.prices.copy()
    if has_adjusted_range:
        prices *= factors[:, None]
        # An open, high or low that the file has rounded by over a thousandth of its size is not worth having.
        prices[(error_of_closes > 0.001) & (factors > 1), :CLOSE] = np.nan
    prices[:, CLOSE] = traded
    return prices


def _as_declared(listed: Actions, rows: FileRows, factors: Floats) -> Actions:
    """The file's actions, with each payment multiplied by the factor that undoes the prices of its day."""
    declared = dict(listed)
    for (day, kind), action in listed.items():
        if kind != "ratio":
            place = min(int(np.searchsorted(rows.days, day)), len(factors) - 1)
            declared[day, kind] = Action(round(action.value * float(factors[place]), 6))
    return declared


def _ratios_shown_by(rows: FileRows, factors: Floats, errors: Floats | float) -> dict[ActionKey, Action]:
    """Find where a factor of adjustment steps from one bar to the next, and return each step as a ratio of that day.

    `errors` are the shares by which rounding may have moved each factor.
    """
    known = np.flatnonzero(np.isfinite(factors) & (factors > 0))
    ratios = factors[known[:-1]] / factors[known[1:]]
    known_errors = np.broadcast_to(errors, factors.shape)[known]
    slack = known_errors[:-1] + known_errors[1:] + 1e-6
    steps: dict[ActionKey, Action] = {}
    for place in np.flatnonzero(np.abs(np.log(ratios)) > np.maximum(SMALLEST_STEP, 2 * slack)):
        ex_day = int(rows.days[known[place + 1]])
        steps[ex_day, "ratio"] = Action(_plainest(ratios[place], slack[place]))
    return steps


def _plainest(ratio: float, slack: float) -> float:
    """The simplest fraction that a measured ratio can be, such as 3 for 2, or else the ratio itself."""
    size = max(ratio, 1 / ratio)
    for largest_denominator in (1, 2, 4, 10, 20):
        plain = float(Fraction(size).limit_denominator(largest_denominator))
        if abs(plain / size - 1) <= slack:
            return plain if ratio > 1 else 1 / plain
    return round(float(ratio), 6)


def _sure_splits(steps: Actions) -> Actions:
    """Those of the steps that no dividend would make: large, and of a ratio such as 5 for 4."""

    def is_sure(ratio: float) -> bool:
        size = max(ratio, 1 / ratio)
        is_for_few_old_shares = any(abs(size * old - round(size * old)) < 1e-9 for old in range(1, 6))
        return log(size) > SMALLEST_SURE_SPLIT and is_for_few_old_shares

    return {key: action for key, action in steps.items() if is_sure(action.value)}


def _steady_factors(factors: Floats, rows: FileRows, steps: Actions) -> Floats:
    """The factors without the noise of rounding: one for all the bars between two steps."""
    stretches = np.split(factors, np.searchsorted(rows.days, list(ratios_of(steps))))
    return np.concatenate([np.full(len(each), _plainest(float(np.nanmedian(each)), 2e-5)) for each in stretches])


def _with_volumes_as_traded(undoing: Undoing, rows: FileRows, stored: History) -> Undoing:
    """For prices as traded, undo the volumes if they are adjusted for splits all the same, as some files' are.

    Where they may be and nothing tells, they become unknown.
    """
    if checked := _with_volumes_like_stored(undoing, stored):
        return checked
    bars = undoing.bars
    factors = later_ratios(undoing.bars.days, {**stored.actions, **undoing.actions})
    if _are_multiples(bars.volumes, factors):
        return _with_volumes(undoing, bars.volumes / factors)
    if undoing.has_splits or "adjusted_close" not in rows.values:
        return undoing
    # Files that show their splits only in an adjusted close often adjust the volumes, and nothing here tells.
    last_adjustment = rows.values["close"][-1] / rows.values["adjusted_close"][-1]
    may_split_later = abs(np.log(last_adjustment)) > log(SMALLEST_SUSPECT_MOVE)
    return _with_volumes(undoing, np.where((factors != 1) | may_split_later, np.nan, bars.volumes))


def _with_volumes_like_stored(undoing: Undoing, stored: History) -> Undoing | None:
    """Undo the stored splits in the volumes, if that makes the oldest of them much more like the stored volumes.

    Return None if the stored volumes cannot tell, since there are none or they begin after the file does.
    """
    bars = undoing.bars
    factors = later_ratios(bars.days, stored.actions) / undoing.factors
    in_file, in_stored = shared_places(bars.days, stored.bars["day"])
    both_have_volume = (bars.volumes[in_file] > 0) & (stored.bars["volume"][in_stored] > 0)
    if not both_have_volume.any() or stored.bars["day"][0] > bars.days[0] + SAME_EVENT_DAYS:
        return None
    in_file = in_file[both_have_volume][: ticks.BARS_IN_A_STRETCH]
    in_stored = in_stored[both_have_volume][: ticks.BARS_IN_A_STRETCH]
    off_as_given = np.log(bars.volumes[in_file] / stored.bars["volume"][in_stored])
    off_if_undone = off_as_given - np.log(factors[in_file])
    if np.median(np.abs(off_if_undone)) < np.median(np.abs(off_as_given)) / 2:
        return _with_volumes(undoing, bars.volumes / factors)
    return undoing


def _with_volumes(undoing: Undoing, volumes: Floats) -> Undoing:
    return replace(undoing, bars=undoing.bars._replace(volumes=volumes))


def _are_multiples(volumes: Floats, factors: Floats) -> bool:
    """Whether the volumes before the last split are exact multiples of its ratio, which shows that they are adjusted.

    A vendor gives volumes in lots, such as hundreds. The twenty volumes after the split show the lot. If the twenty
    before it are whole lots once they are divided by `factors`, they had been multiplied.
    """
    before = (factors > 1) & (volumes > 0)
    after = (factors == 1) & (volumes > 0)
    if min(before.sum(), after.sum()) < 10:
        return False
    lot = np.gcd.reduce(np.rint(volumes[after][:20]).astype(np.int64))
    lots = (volumes / factors)[before][-20:] / max(1, lot)
    return bool((np.abs(lots - np.rint(lots)) < 1e-6).all())
