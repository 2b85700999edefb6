"""Nasdaq's screener as a second source. It fills the days that the others lack, and checks the days that they have.

The screener is a daily list of each stock's last sale and its change. It lists no actions, but its changes show splits
and some dividends, which are called *inferred*. In this file, `others` are a security's bars from all other sources,
and `listed` are the actions that those sources list.

All that the screener adds to a history is taken out and put in again each time, so the order of loading makes no
difference.
"""

from math import log
from typing import NamedTuple

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.agreement import FAR_OFF, ONE_CENT_APART, SCREENER_TOLERANCE
from tickerbook.prices.rules.as_traded import SAME_EVENT_DAYS
from tickerbook.prices.rules.bars import (
    NO_VOLUME,
    OHLC,
    Action,
    ActionKey,
    ActionKind,
    Actions,
    Bars,
    Floats,
    History,
    Mark,
    PriceDoubt,
    Rank,
    actions_before,
    actions_from,
    are_from_a_history,
    as_date,
    ratios_of,
    shared_places,
    spelt_ratio,
)
from tickerbook.prices.rules.history import LONGEST_WEEKEND, with_jumps_judged_again
from tickerbook.prices.rules.returns import payouts, with_bases_and_marks
from tickerbook.prices.rules.screener_bars import ScreenerSeries
from tickerbook.prices.rules.unlisted_splits import mark_closes_between_ticks

DAYS_OFF_IN_A_ROW = 3  # Closes that are a little off are disputed only in a run this long.
# A vendor and the screener value a spin-off at different moments, so only ratios that differ by more are a dispute.
RATIOS_APART = log(1.1)
LACKS_DIVIDENDS = "Nasdaq's screener shows dividends, and its history lists none. The screener's are applied"
_SET_BY_SCREENER = Mark.CONFIRMED | Mark.CLOSE_DISPUTED | Mark.MOVE_DISPUTED  # On other sources' bars.
_STEP_UNCHECKED = Mark.GAP | Mark.SPLIT_IN_DOUBT  # On a bar of the screener that cannot be tied to the one before.


class _Shared(NamedTuple):
    """The places of the days that both the screener and the other sources have."""

    in_others: Numbers
    in_screener: Numbers


def with_screener(history: History, screened: ScreenerSeries, since: int, *, is_listed: bool) -> History:
    """Return the history, filled and checked by the screener from the day `since` on.

    `is_listed` says that the security still trades on an exchange, so that its vendor will answer again.
    """
    if not len(screened.bars) and not _has_screeners_work(history):
        return history
    if not len(history.bars) and not history.actions:  # As in a first build, where there is nothing to check.
        return _screener_alone(screened, since)

    # Take out all that the screener added before.
    others = history.bars[history.bars["rank"] != Rank.SCREENER]
    others = _without_replaced_quotes(others, screened.bars, is_listed=is_listed)
    others["marks"] &= ~_SET_BY_SCREENER
    listed = {key: action for key, action in history.actions.items() if action.rank != Rank.SCREENER}

    # Put in what it says now. The checks set their marks on `others`.
    shared = _Shared(*shared_places(others["day"], screened.bars["day"]))
    actions, split_dispute = _with_inferred_actions(others, listed, screened, shared)
    dividends, dividend_dispute = _unlisted_dividends(others, listed, screened, history.dispute)
    actions |= dividends
    close_dispute = _check_closes(others, screened, shared)
    bars = mark_closes_between_ticks(_with_missing_days_filled(others, screened, shared), actions)

    # The days before `since` were only context, and stay as they were.
    actions = actions_before(history.actions, since) | actions_from(actions, since)
    bars = np.concatenate([history.bars[history.bars["day"] < since], bars[bars["day"] >= since]])
    bars = with_bases_and_marks(bars, actions, since)
    dispute = _dispute_to_keep(history.dispute, [close_dispute, split_dispute, dividend_dispute], since)
    return with_jumps_judged_again(History(bars, actions, history.doubt, dispute), since)


def hidden_splits(bars: Bars, actions: Actions, screened: ScreenerSeries) -> dict[int, float]:
    """By day, the splits for which a vendor has adjusted its earlier closes without listing them.

    Its closes are then the screener's from the split on, and too low or too high by just that ratio before it.
    """
    vendors = bars[are_from_a_history(bars)]
    listed = {key: action for key, action in actions.items() if action.rank != Rank.SCREENER}
    unlisted = {day: ratio for day, ratio in ratios_of(screened.actions).items() if not _has_near(listed, day, "ratio")}
    if not unlisted or not len(vendors):
        return {}
    in_vendors, in_screener = shared_places(vendors["day"], screened.bars["day"])
    days = vendors["day"][in_vendors]
    log_factors = np.log(screened.bars["close"][in_screener] / vendors["close"][in_vendors])
    found = {}
    for day, ratio in reversed(unlisted.items()):
        after = int(np.searchsorted(days, day))
        if not 0 < after < len(days):
            continue
        agrees_after = abs(log_factors[after]) < SCREENER_TOLERANCE
        is_off_by_ratio_before = abs(log_factors[after - 1] - log(ratio)) < SCREENER_TOLERANCE
        if agrees_after and is_off_by_ratio_before:
            found[day] = ratio
            log_factors[:after] -= log(ratio)  # An earlier split is looked for with this one undone.
    return found


def undo_hidden_splits(bars: Bars, actions: Actions, splits: dict[int, float]) -> tuple[Bars, Actions]:
    """Put a vendor's bars and payments back as traded, before each of the splits that `hidden_splits` has found."""
    bars = bars.copy()
    undone = dict(actions)
    for ex_day, ratio in splits.items():
        earlier = are_from_a_history(bars) & (bars["day"] < ex_day)
        for name in OHLC:
            bars[name][earlier] = np.round(bars[name][earlier] * ratio, 4)
        has_volume = earlier & (bars["volume"] != NO_VOLUME)
        bars["volume"][has_volume] = np.rint(bars["volume"][has_volume] / ratio)
        for (day, kind), action in undone.items():
            if kind != "ratio" and day < ex_day and action.rank not in (Rank.SCREENER, Rank.USERS_FILE):
                undone[day, kind] = action._replace(value=round(action.value * ratio, 6))
    return bars, undone


def _has_screeners_work(history: History) -> bool:
    """Whether the screener has given the history any bar, mark or action."""
    has_bars = ((history.bars["rank"] == Rank.SCREENER) | (history.bars["marks"] & _SET_BY_SCREENER > 0)).any()
    return bool(has_bars) or any(action.rank == Rank.SCREENER for action in history.actions.values())


def _screener_alone(screened: ScreenerSeries, since: int) -> History:
    """The history, from `since` on, of a security that has no other source."""
    bars = screened.bars[np.searchsorted(screened.bars["day"], since) :]
    actions = actions_from(screened.actions, since)
    return History(with_bases_and_marks(bars, actions, since), actions)


def _dispute_to_keep(old: PriceDoubt | None, found: list[PriceDoubt | None], since: int) -> PriceDoubt | None:
    """Keep an old dispute from before `since`, which was not checked again. Otherwise take the first new one."""
    if old and old.day < since:
        return old
    for dispute in found:
        if dispute and dispute.day >= since:
            return dispute
    return None


def _without_replaced_quotes(others: Bars, screener_bars: Bars, *, is_listed: bool) -> Bars:
    """The other sources' bars, less the evening's quotes that the screener replaces.

    A quote with the same close stays while its vendor's history is still to come. It has an open, a high and a low, and
    the screener's bar would make the total return null until then.
    """
    in_others, in_screener = shared_places(others["day"], screener_bars["day"])
    is_quote = others["rank"][in_others] < Rank.SCREENER
    is_replaced = is_quote & (screener_bars["marks"][in_screener] & Mark.INFERRED == 0)
    if is_listed and are_from_a_history(others).any():
        is_replaced &= np.abs(others["close"][in_others] - screener_bars["close"][in_screener]) > ONE_CENT_APART
    return np.delete(others, in_others[is_replaced])


def _has_near(actions: Actions, day: int, kind: ActionKind) -> bool:
    """Whether there is an action of this kind within a few days of `day`. All payments count as one kind."""
    is_ratio = kind == "ratio"
    return any(
        abs(ex_day - day) <= SAME_EVENT_DAYS and (its_kind == "ratio") == is_ratio for ex_day, its_kind in actions
    )


def _days_covered(others: Bars) -> range:
    """The days whose actions a vendor's history lists, whether or not it has a bar for each."""
    days = others["day"][are_from_a_history(others) & (others["marks"] & Mark.DIVIDENDS_UNKNOWN == 0)]
    return range(days[0], days[-1] + 1) if len(days) else range(0)


def _with_inferred_actions(
    others: Bars, listed: Actions, screened: ScreenerSeries, shared: _Shared
) -> tuple[dict[ActionKey, Action], PriceDoubt | None]:
    """Return the listed actions with those of the screener's that they lack, and the last dispute about a split.

    A payment is added only for a day whose dividends no other source knows. A split is added wherever none is listed.
    Where another ratio is listed, that stays, and the day's bar in `others` is marked.
    """
    actions = dict(listed)
    dispute = None
    covered = _days_covered(others)
    knows_dividends = (others["rank"] > Rank.SCREENER) & (others["marks"] & Mark.DIVIDENDS_UNKNOWN == 0)
    place_of_day = dict(zip(others["day"][shared.in_others].tolist(), shared.in_others.tolist(), strict=True))
    for (day, kind), action in sorted(screened.actions.items()):
        place = place_of_day.get(day)
        if kind != "ratio":
            is_known = day in covered or (place is not None and knows_dividends[place])
            if not is_known and not _has_near(listed, day, kind):
                actions[day, kind] = action
            continue

        listed_ratio = _ratio_around(others, listed, day)
        agrees = abs(log(listed_ratio / action.value)) < RATIOS_APART
        # An operator vouches for the steps between bars, and the first bar has no step before it to vouch for.
        is_vouched_for = place is not None and place > 0 and others["marks"][place] & Mark.ACCEPTED
        if agrees or is_vouched_for:
            continue
        shown = f"Nasdaq's screener shows a split of {spelt_ratio(action.value)} on {as_date(day)}"
        is_unlisted = abs(log(listed_ratio)) < RATIOS_APART and not _has_near(listed, day, kind)
        if is_unlisted:
            actions[day, kind] = action
            if day in covered:
                dispute = PriceDoubt(day, f"{shown}, which its history does not list. That split is applied")
        elif place is not None:
            others["marks"][place] |= Mark.MOVE_DISPUTED
            dispute = PriceDoubt(
                day, f"{shown}, where its history has {spelt_ratio(listed_ratio)}. That return is null"
            )
    return actions, dispute


def _unlisted_dividends(
    others: Bars, listed: Actions, screened: ScreenerSeries, old_dispute: PriceDoubt | None
) -> tuple[Actions, PriceDoubt | None]:
    """Return the screener's dividends and a dispute, where it shows several and a vendor's history lists none at all.

    One alone may be the screener's slip, unless the history is already known to lack its dividends.
    """
    if any(kind != "ratio" for _, kind in listed):
        return {}, None
    covered = _days_covered(others)
    shown: Actions = {
        (day, kind): action
        for (day, kind), action in sorted(screened.actions.items())
        if kind == "dividend" and day in covered and not _has_near(listed, day, "ratio")
    }
    is_known_to_lack_them = old_dispute is not None and old_dispute.what == LACKS_DIVIDENDS
    fewest = 1 if is_known_to_lack_them else 2
    if len(shown) < fewest:
        return {}, None
    first_day, _ = min(shown)
    return shown, PriceDoubt(first_day, LACKS_DIVIDENDS)


def _ratio_around(others: Bars, listed: Actions, day: int) -> float:
    """The factor by which the listed actions near a day lower the price, such as 2 for a split of 2 for 1.

    Payments count too, since the screener shows a large dividend as if it were a split.
    """
    near = {(ex_day, kind): each for (ex_day, kind), each in listed.items() if abs(ex_day - day) <= SAME_EVENT_DAYS}
    ratio = float(np.prod(list(ratios_of(near).values())))
    for paid_on, amount in payouts(others, near).amounts.items():
        price_before = others["close"][np.searchsorted(others["day"], paid_on) - 1] / ratio
        price_after = max(price_before - amount, price_before / 1000)  # A wrong amount can exceed the price.
        ratio *= price_before / price_after
    return ratio


def _check_closes(others: Bars, screened: ScreenerSeries, shared: _Shared) -> PriceDoubt | None:
    """Compare the closes of the shared days, set the resulting marks on `others`, and return any dispute.

    A move that both sources have is confirmed. A close is disputed if it is far off, or a little off for some days
    running.
    """
    is_real = screened.bars["marks"][shared.in_screener] & Mark.INFERRED == 0
    places = shared.in_others[is_real]
    in_screener = shared.in_screener[is_real]
    if not len(places):
        return None
    marks = others["marks"]
    closes = others["close"][places]
    screener_bars = screened.bars[in_screener]
    log_factors = np.log(screener_bars["close"] / closes)
    is_off = (np.abs(log_factors) > SCREENER_TOLERANCE) & (np.abs(screener_bars["close"] - closes) > ONE_CENT_APART)

    was_off_the_day_before = np.append(False, is_off[:-1])
    has_checked_step = ~np.isnan(screened.bases[in_screener]) & (screener_bars["marks"] & _STEP_UNCHECKED == 0)
    marks[places[has_checked_step & ~is_off & ~was_off_the_day_before]] |= Mark.CONFIRMED

    is_disputed = _in_long_runs(is_off) | (is_off & (np.abs(log_factors) > FAR_OFF))
    is_disputed &= marks[places] & Mark.ACCEPTED == 0
    if not is_disputed.any():
        return None
    _mark_disputed_closes(marks, places, is_disputed, log_factors)
    first, last = screener_bars["day"][is_disputed][[0, -1]]
    factor = np.exp(-log_factors[is_disputed][-1])
    what = f"{is_disputed.sum():,} closes from {as_date(first)} to {as_date(last)} are {factor:.4g} times"
    return PriceDoubt(int(first), f"{what} those of Nasdaq's screener")


def _mark_disputed_closes(marks: Numbers, places: Numbers, is_disputed: Flags, log_factors: Floats) -> None:
    """Mark the disputed closes among the bars at `places`, and the moves that those closes make false."""
    marks[places[is_disputed]] |= Mark.CLOSE_DISPUTED
    # Closes that are all off by one factor still have the right returns, except where that factor begins and ends.
    factor_changes = np.abs(np.diff(log_factors)) > SCREENER_TOLERANCE
    marks[places[1:][factor_changes & (is_disputed[1:] | is_disputed[:-1])]] |= Mark.MOVE_DISPUTED
    if len(places) >= DAYS_OFF_IN_A_ROW and is_disputed[:DAYS_OFF_IN_A_ROW].all():
        # The very first shared days are off, so whatever caused that also reaches the bars before the screener's.
        marks[: places[0]] |= Mark.CLOSE_DISPUTED


def _in_long_runs(flags: Flags) -> Flags:
    """Which flags are set and are part of at least `DAYS_OFF_IN_A_ROW` set flags in a row."""
    run_numbers = np.cumsum(~flags)
    run_lengths = np.bincount(run_numbers, weights=flags)
    is_long: Flags = flags & (run_lengths[run_numbers] >= DAYS_OFF_IN_A_ROW)
    return is_long


def _with_missing_days_filled(others: Bars, screened: ScreenerSeries, shared: _Shared) -> Bars:
    """The other sources' bars, with the screener's on the days that they lack."""
    filling = np.delete(screened.bars, shared.in_screener)
    if not len(others):
        return filling
    covered = _days_covered(others)
    is_covered = (filling["day"] >= covered.start) & (filling["day"] < covered.stop)
    filling["marks"][is_covered] &= ~(Mark.DIVIDENDS_UNKNOWN | Mark.GAP)  # The vendor lists those days' actions.

    # Within a vendor's history, two kinds of bar would each make two false returns: one that lies among disputed
    # closes, and one whose close is worked out from the next day's change, if that day is an ex-day.
    next_other = np.minimum(np.searchsorted(others["day"], filling["day"]), len(others) - 1)
    is_among_disputed = others["marks"][next_other] & Mark.CLOSE_DISPUTED > 0
    is_inferred = filling["marks"] & Mark.INFERRED > 0
    filling = filling[~(is_covered & (is_among_disputed | is_inferred))]

    bars = np.concatenate([others, filling])
    bars = bars[np.argsort(bars["day"], kind="stable")]
    _mark_changes_of_source(bars, covered, screened.bars)
    return bars


def _mark_changes_of_source(bars: Bars, covered: range, screener_bars: Bars) -> None:
    """Check each return that runs between a bar of the screener and one of another source, and mark it if it fails."""
    marks = bars["marks"]
    is_others = bars["rank"] != Rank.SCREENER
    for place in np.flatnonzero(is_others[1:] != is_others[:-1]) + 1:
        if (marks[place - 1 : place + 1] & Mark.CLOSE_DISPUTED).any():
            marks[place] |= Mark.MOVE_DISPUTED
        elif is_others[place] and not covered.start < bars["day"][place] < covered.stop:
            if _follows_a_gap(bars, int(place), screener_bars):
                marks[place] |= Mark.GAP
            else:
                marks[place] &= ~Mark.GAP


def _follows_a_gap(bars: Bars, place: int, screener_bars: Bars) -> bool:
    """Whether a split could lie unseen between another source's bar at `place` and the screener's bar before it.

    Where the screener has that day too, its own bar tells. Otherwise the days between them do.
    """
    same_day = screener_bars[screener_bars["day"] == bars["day"][place]]
    if len(same_day):
        return bool(same_day["marks"][0] & _STEP_UNCHECKED)
    is_after_a_hole = bars["day"][place] - bars["day"][place - 1] > LONGEST_WEEKEND
    return bool(is_after_a_hole and not bars["is_provisional"][place])
