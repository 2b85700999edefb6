"""From a file's prices to those that were traded.

The user says whether they are adjusted for splits. But the file may be older than a split, and may be adjusted for
its dividends too. So each possible **undoing** is tried, and the stored closes and the ticks choose among them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from math import log
from typing import Literal

import numpy as np

from tickerbook.prices.rules import ticks
from tickerbook.prices.rules.as_traded import SAME_EVENT_DAYS, later_ratios, undo_payments
from tickerbook.prices.rules.bars import PRICES, Action, ActionKind, Actions, Floats, History, Rank, ratios_of
from tickerbook.prices.rules.file_rows import FileRows
from tickerbook.prices.rules.ticks import TickedBars

Adjusted = Literal["no", "splits"]
DIVIDEND_NOISE = 2.5e-6  # Of a price. Undoing Realty Income's 369 dividends leaves up to 2e-6.
SMALLEST_SURE_SPLIT = log(1.19)  # A smaller step between two columns of closes can be a dividend.
SMALLEST_STEP = log(1.003)


@dataclass(frozen=True)
class Undoing:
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


def undoings(rows: FileRows, listed: Actions, stored: History, adjusted: Adjusted) -> list[Undoing]:
    """The likeliest first. `rows` has one a day, and `listed` is the file's own actions."""
    if "traded_close" in rows.values:
        return [_beside_traded_closes(rows, listed, stored)]
    found = []
    for splits in _splits_applied(rows, listed, stored) if adjusted == "splits" else [{}]:
        for dividend_factors in (None, *_dividend_factors(rows, listed)):
            found.append(_undo(rows, listed, splits, dividend_factors))
    found.sort(key=lambda undoing: _unlikeliness(undoing.bars, stored))
    if adjusted == "no":
        return [_with_volumes_as_traded(_with_shown_splits(undoing, rows), rows, stored) for undoing in found]
    return [_with_volumes_like_stored(undoing, stored) or undoing for undoing in found]


def exact_prices(undoing: Undoing, stored: History) -> Floats:
    """The prices on their ticks. Where undoing has left one uncertain, a stored price within its error is better."""
    bars = undoing.bars
    prices = ticks.snapped(bars)
    _, own, theirs = np.intersect1d(bars.days, stored.bars["day"], assume_unique=True, return_indices=True)
    known = np.column_stack([stored.bars[name][theirs] for name in PRICES])
    is_better = (np.abs(bars.prices[own] - known) <= bars.errors[own, None]) & (undoing.scales[own, None] != 1)
    prices[own] = np.where(is_better, known, prices[own])
    return prices


def _splits_applied(rows: FileRows, listed: Actions, stored: History) -> Iterator[Actions]:
    """The splits of the file's days, with all the stored later ones, and then with ever fewer of those."""
    own: Actions = {key: action for key, action in listed.items() if key[1] == "ratio"}
    known = sorted((day, action) for (day, kind), action in stored.actions.items() if kind == "ratio")
    if "split" not in rows.values:
        own = {(day, "ratio"): action for day, action in known if rows.days[0] < day <= rows.days[-1]}
    listed_until = max([rows.days[-1], *(day + SAME_EVENT_DAYS for day, _ in own if "split" in rows.values)])
    later = [(day, action) for day, action in known if day > listed_until]
    for count in range(len(later), -1, -1):
        yield {**own, **{(day, "ratio"): action for day, action in later[:count]}}


def _dividend_factors(rows: FileRows, listed: Actions) -> Iterator[Floats]:
    """By how much each close was lowered, if the file is adjusted for its own payments and for no later one.

    A payment scales all the earlier closes, so that the one on the eve of its ex-day is lower by just its amount.
    Yahoo has sometimes counted capital gains in this, and sometimes not.
    """
    kinds: list[tuple[ActionKind, ...]] = [("dividend",), ("dividend", "capital_gain")]
    for counted in kinds if any(kind == "capital_gain" for _, kind in listed) else kinds[:1]:
        factors, closes = np.ones(len(rows.days)), rows.values["close"]
        payments = [(day, each.value) for (day, kind), each in listed.items() if kind in counted and day > rows.days[0]]
        for day, amount in sorted(payments, reverse=True):
            eve = int(np.searchsorted(rows.days, day)) - 1
            factors[: eve + 1] = closes[eve] / (closes[eve] / factors[eve] + amount)
        if payments:
            yield factors


def _undo(rows: FileRows, listed: Actions, splits: Actions, dividend_factors: Floats | None) -> Undoing:
    factors = later_ratios(rows.days, splits)
    scales = factors if dividend_factors is None else factors / dividend_factors
    prices = rows.prices * scales[:, None]
    noise = ticks.SINGLE_PRECISION if dividend_factors is None else DIVIDEND_NOISE
    errors = ticks.rounding_of(rows.prices) * scales + prices[:, 3] * noise
    # The screener's inferred splits stay its own.
    borrowed = {key: action for key, action in splits.items() if action.rank != Rank.SCREENER}
    return Undoing(
        TickedBars(rows.days, prices, errors, rows.column("volume") / factors),
        {**borrowed, **listed, **undo_payments(listed, splits)},
        factors,
        has_splits="split" in rows.values,
        has_dividends="dividend" in rows.values,
        dividend_factors=dividend_factors,
    )


def _unlikeliness(bars: TickedBars, stored: History) -> tuple[float, bool, float]:
    _, own, theirs = np.intersect1d(bars.days, stored.bars["day"], assume_unique=True, return_indices=True)
    distance = np.abs(np.log(bars.prices[own, 3] / stored.bars["close"][theirs])).sum() / max(1, len(own))
    is_multiplied = ticks.are_multiplied(bars.take(slice(-ticks.STRETCH, None)))
    return round(float(distance), 6), is_multiplied, -round(ticks.count_on_ticks(bars))


def _with_shown_splits(undoing: Undoing, rows: FileRows) -> Undoing:
    """Closes as traded, with the splits that an adjusted column beside them shows, unless the file lists its own."""
    if "split" in rows.values:
        return undoing
    if "later_splits" in rows.values:
        shown = _steps(rows, rows.values["later_splits"], 5e-7)
        return replace(undoing, actions={**undoing.actions, **shown}, has_splits=True)
    adjusted = rows.column("adjusted_close")
    shown = _steps(rows, rows.values["close"] / adjusted, ticks.rounding_of(adjusted[:, None]) / adjusted)
    return replace(undoing, actions={**undoing.actions, **_sure_splits(shown)})


def _beside_traded_closes(rows: FileRows, listed: Actions, stored: History) -> Undoing:
    """A file with both closes. Its other columns go with the adjusted one, so the ratio of the two undoes them."""
    traded, closes = rows.values["traded_close"], rows.values["close"]
    traded = np.where(traded > 0, traded, np.nan)
    if np.array_equal(traded, closes):
        return _with_volumes_as_traded(_with_shown_splits(_undo(rows, listed, {}, None), rows), rows, stored)
    rounding = ticks.rounding_of(closes[:, None])
    steps = _steps(rows, traded / closes, rounding / closes + ticks.rounding_of(traded[:, None]) / traded)
    paid_on = {day for day, kind in listed if kind != "ratio"}
    small_steps = {day for day, _ in steps.keys() - _sure_splits(steps).keys()}
    # Small steps are stock dividends and spin-offs only if something shows that cash dividends make none.
    is_for_splits_alone = (
        not small_steps or "adjusted_close" in rows.values or bool(paid_on - small_steps - {rows.days[0]})
    )
    splits = steps if is_for_splits_alone else _sure_splits(steps)
    factors = _steady(traded / closes, rows, steps)
    has_adjusted_range = np.nansum(np.abs(rows.column("low") - closes) - np.abs(rows.column("low") - traded)) < 0
    prices = rows.prices * (factors[:, None] if has_adjusted_range else 1)
    prices[:, 3] = traded
    # An open that the file has rounded to a hundredth of its size is no longer worth having.
    prices[has_adjusted_range & (rounding / closes > 0.001) & (factors > 1), :3] = np.nan
    volumes, payments = np.full(len(traded), np.nan), dict[tuple[int, ActionKind], Action]()
    if is_for_splits_alone:
        volumes = rows.column("volume") / factors
        for (day, kind), action in listed.items():
            factor = factors[min(int(np.searchsorted(rows.days, day)), len(factors) - 1)]
            payments[day, kind] = action if kind == "ratio" else Action(round(action.value * float(factor), 6))
    own_splits = {key: action for key, action in listed.items() if key[1] == "ratio"}
    return Undoing(
        TickedBars(rows.days, prices, traded * ticks.SINGLE_PRECISION, volumes),
        {**payments, **(own_splits if "split" in rows.values else splits)},
        np.ones(len(traded)),
        has_splits=True,
        has_dividends="dividend" in rows.values and is_for_splits_alone,
    )


def _steps(rows: FileRows, factors: Floats, errors: Floats | float) -> dict[tuple[int, ActionKind], Action]:
    """The ratios by which a factor of adjustment steps from one bar to the next. `errors` are shares of it."""
    known = np.flatnonzero(np.isfinite(factors) & (factors > 0))
    ratios, own_errors = factors[known[:-1]] / factors[known[1:]], np.broadcast_to(errors, factors.shape)[known]
    slack = own_errors[:-1] + own_errors[1:] + 1e-6
    steps: dict[tuple[int, ActionKind], Action] = {}
    for place in np.flatnonzero(np.abs(np.log(ratios)) > np.maximum(SMALLEST_STEP, 2 * slack)):
        steps[int(rows.days[known[place + 1]]), "ratio"] = Action(_plainest(ratios[place], slack[place]))
    return steps


def _plainest(ratio: float, slack: float) -> float:
    """The simplest fraction that a measured ratio can be, such as 3 for 2, or else the ratio itself."""
    size = max(ratio, 1 / ratio)
    for most in (1, 2, 4, 10, 20):
        plain = float(Fraction(size).limit_denominator(most))
        if abs(plain / size - 1) <= slack:
            return plain if ratio > 1 else 1 / plain
    return round(float(ratio), 6)


def _sure_splits(steps: Actions) -> Actions:
    """Those of the steps that no dividend would make: large, and of a ratio such as 5 for 4."""

    def is_sure(ratio: float) -> bool:
        size = max(ratio, 1 / ratio)
        return log(size) > SMALLEST_SURE_SPLIT and any(
            abs(size * old - round(size * old)) < 1e-9 for old in range(1, 6)
        )

    return {key: action for key, action in steps.items() if is_sure(action.value)}


def _steady(factors: Floats, rows: FileRows, steps: Actions) -> Floats:
    """The factors without the noise of rounding: one for all the bars between two steps."""
    stretches = np.split(factors, np.searchsorted(rows.days, list(ratios_of(steps))))
    return np.concatenate([np.full(len(each), _plainest(float(np.nanmedian(each)), 2e-5)) for each in stretches])


def _with_volumes_as_traded(undoing: Undoing, rows: FileRows, stored: History) -> Undoing:
    """Some files have their prices as traded, and their volumes adjusted for splits all the same."""
    if checked := _with_volumes_like_stored(undoing, stored):
        return checked
    bars, factors = undoing.bars, later_ratios(undoing.bars.days, {**stored.actions, **undoing.actions})
    if _are_multiples(bars.volumes, factors):
        return _with_volumes(undoing, bars.volumes / factors)
    if undoing.has_splits or "adjusted_close" not in rows.values:
        return undoing
    # Files that show their splits only in an adjusted close often adjust the volumes, and nothing here tells.
    may_split_later = abs(np.log(rows.values["close"][-1] / rows.values["adjusted_close"][-1])) > log(1.45)
    return _with_volumes(undoing, np.where((factors != 1) | may_split_later, np.nan, bars.volumes))


def _with_volumes_like_stored(undoing: Undoing, stored: History) -> Undoing | None:
    """The volumes with or without the stored splits undone, whichever is like the stored ones. None without those."""
    bars = undoing.bars
    factors = later_ratios(bars.days, stored.actions) / undoing.factors
    _, own, theirs = np.intersect1d(bars.days, stored.bars["day"], assume_unique=True, return_indices=True)
    is_shared = (bars.volumes[own] > 0) & (stored.bars["volume"][theirs] > 0)
    if not is_shared.any() or stored.bars["day"][0] > bars.days[0] + SAME_EVENT_DAYS:
        return None
    own, theirs = own[is_shared][: ticks.STRETCH], theirs[is_shared][: ticks.STRETCH]
    apart = np.log(bars.volumes[own] / stored.bars["volume"][theirs])
    are_adjusted = np.median(np.abs(apart - np.log(factors[own]))) < np.median(np.abs(apart)) / 2
    return _with_volumes(undoing, bars.volumes / factors) if are_adjusted else undoing


def _with_volumes(undoing: Undoing, volumes: Floats) -> Undoing:
    return replace(undoing, bars=undoing.bars._replace(volumes=volumes))


def _are_multiples(volumes: Floats, factors: Floats) -> bool:
    """Whether the volumes before the last split are its ratio times numbers as round as the volumes after it."""
    before, after = (factors > 1) & (volumes > 0), (factors == 1) & (volumes > 0)
    if min(before.sum(), after.sum()) < 10:
        return False
    lot = np.gcd.reduce(np.rint(volumes[after][:20]).astype(np.int64))
    lots = (volumes / factors)[before][-20:] / max(1, lot)
    return bool((np.abs(lots - np.rint(lots)) < 1e-6).all())
