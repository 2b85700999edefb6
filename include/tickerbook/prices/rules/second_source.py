"""The screener as a second source. It fills the days that the others lack, and checks the days that they have.

All that it adds to a history is taken out and put in again each time, so the order of loading makes no difference.
"""

from math import log
from typing import NamedTuple

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.agreement import FAR_OFF, OFF_THE_SCREENER
from tickerbook.prices.rules.as_traded import SAME_EVENT_DAYS
from tickerbook.prices.rules.bars import (
    NO_VOLUME,
    PRICES,
    Action,
    ActionKind,
    Actions,
    Bars,
    History,
    Mark,
    PriceDoubt,
    Rank,
    as_date,
    ratios_of,
    spelt_ratio,
)
from tickerbook.prices.rules.history import LONGEST_WEEKEND, with_jumps_judged_again
from tickerbook.prices.rules.returns import link, payouts
from tickerbook.prices.rules.screener_bars import ScreenerSeries
from tickerbook.prices.rules.unlisted_splits import mark_closes_between_ticks

DAYS_OFF_IN_A_ROW = 3
# The two value a spin-off at different moments, so only a larger difference between their ratios is a dispute.
RATIOS_APART = log(1.1)
LACKS_DIVIDENDS = "Nasdaq's screener shows dividends, and its history lists none. The screener's are applied"
_ITS_MARKS = Mark.CONFIRMED | Mark.CLOSE_DISPUTED | Mark.MOVE_DISPUTED
_BREAKS = Mark.GAP | Mark.SPLIT_IN_DOUBT


class _Shared(NamedTuple):
    """The days that both have: their places among the other sources' bars, and among the screener's."""

    ours: Numbers
    theirs: Numbers


def with_screener(history: History, screened: ScreenerSeries, since: int, *, is_listed: bool) -> History:
    """The history with what the screener says of the days from `since` on."""
    if not len(screened.bars) and not _has_its_work(history):
        return history
    if not len(history.bars) and not history.actions:  # As in a first build, where there is nothing to check.
        return _alone(screened, since)
    is_earlier = history.bars["day"] < since
    others = _kept_beside(history.bars[history.bars["rank"] != Rank.SCREENER], screened.bars, is_listed=is_listed)
    others["marks"] &= ~_ITS_MARKS
    listed = {key: action for key, action in history.actions.items() if action.rank != Rank.SCREENER}
    shared = _shared_days(others, screened.bars)
    actions, split_dispute = _with_inferred_actions(others, listed, screened, shared)
    dividends, dividend_dispute = _unlisted_dividends(others, listed, screened, history.dispute)
    actions |= dividends
    close_dispute = _check_closes(others, screened, shared)
    bars = mark_closes_between_ticks(_merged(others, screened, shared), actions)

    actions = {key: each for key, each in history.actions.items() if key[0] < since} | {
        key: each for key, each in actions.items() if key[0] >= since
    }
    bars = link(np.concatenate([history.bars[is_earlier], bars[bars["day"] >= since]]), actions, since)
    earlier_dispute = history.dispute if history.dispute and history.dispute.day < since else None
    found = [each for each in (close_dispute, split_dispute, dividend_dispute) if each and each.day >= since]
    dispute = earlier_dispute or next(iter(found), None)
    return with_jumps_judged_again(History(bars, actions, history.doubt, dispute), since)


def _alone(screened: ScreenerSeries, since: int) -> History:
    bars = screened.bars[np.searchsorted(screened.bars["day"], since) :]
    actions = {key: action for key, action in screened.actions.items() if key[0] >= since}
    return History(link(bars, actions, since), actions)


def hidden_splits(bars: Bars, actions: Actions, screened: ScreenerSeries) -> dict[int, float]:
    """By day, the splits for which a vendor has adjusted its earlier closes without listing them.

    Its closes are then the screener's from the split on, and too low or too high by just that ratio before it.
    """
    found: dict[int, float] = {}
    of_a_vendor, listed = (
        bars[_is_from_a_history(bars)],
        [key for key, each in actions.items() if each.rank != Rank.SCREENER],
    )
    inferred = {day: ratio for day, ratio in ratios_of(screened.actions).items() if not _has_near(listed, day, "ratio")}
    if not inferred or not len(of_a_vendor):
        return found
    ours, theirs = _shared_days(of_a_vendor, screened.bars)
    days, apart = of_a_vendor["day"][ours], np.log(screened.bars["close"][theirs] / of_a_vendor["close"][ours])
    for day, ratio in reversed(inferred.items()):
        after = int(np.searchsorted(days, day))
        if (
            0 < after < len(days)
            and abs(apart[after]) < OFF_THE_SCREENER
            and abs(apart[after - 1] - log(ratio)) < OFF_THE_SCREENER
        ):
            found[day] = ratio
            apart[:after] -= log(ratio)
    return found


def undo_hidden_splits(bars: Bars, actions: Actions, splits: dict[int, float]) -> tuple[Bars, Actions]:
    """Give a vendor's bars and payments before each such split their prices as traded."""
    bars, undone = bars.copy(), dict(actions)
    for ex_day, ratio in splits.items():
        earlier = _is_from_a_history(bars) & (bars["day"] < ex_day)
        for name in PRICES:
            bars[name][earlier] = np.round(bars[name][earlier] * ratio, 4)
        has_volume = earlier & (bars["volume"] != NO_VOLUME)
        bars["volume"][has_volume] = np.rint(bars["volume"][has_volume] / ratio)
        for (day, kind), action in undone.items():
            if kind != "ratio" and day < ex_day and action.rank not in (Rank.SCREENER, Rank.USERS_FILE):
                undone[day, kind] = action._replace(value=round(action.value * ratio, 6))
    return bars, undone


def _has_its_work(history: History) -> bool:
    has_bars = ((history.bars["rank"] == Rank.SCREENER) | (history.bars["marks"] & _ITS_MARKS > 0)).any()
    return bool(has_bars) or any(action.rank == Rank.SCREENER for action in history.actions.values())


def _is_from_a_history(bars: Bars) -> Flags:
    is_from_one: Flags = (bars["rank"] > Rank.SCREENER) & (bars["rank"] < Rank.USERS_FILE)
    return is_from_one


def _shared_days(others: Bars, screened: Bars) -> _Shared:
    _, ours, theirs = np.intersect1d(others["day"], screened["day"], assume_unique=True, return_indices=True)
    return _Shared(ours, theirs)


def _are_off(ours: Bars, theirs: Bars) -> Flags:
    is_off: Flags = (np.abs(np.log(theirs / ours)) > OFF_THE_SCREENER) & (np.abs(theirs - ours) > 0.0101)
    return is_off


def _kept_beside(others: Bars, screened: Bars, *, is_listed: bool) -> Bars:
    """The other sources' bars, less the quotes that the screener replaces.

    A quote with the same close stays while its chart is still to come. It has an open, a high and a low, and the
    screener's bar would make the total return null until then.
    """
    ours, theirs = _shared_days(others, screened)
    is_quote = (others["rank"][ours] < Rank.SCREENER) & (screened["marks"][theirs] & Mark.INFERRED == 0)
    if is_listed and _is_from_a_history(others).any():
        is_quote &= np.abs(others["close"][ours] - screened["close"][theirs]) > 0.0101
    return np.delete(others, ours[is_quote])


def _has_near(keys: list[tuple[int, ActionKind]], day: int, kind: ActionKind) -> bool:
    return any(abs(own_day - day) <= SAME_EVENT_DAYS and (own == "ratio") == (kind == "ratio") for own_day, own in keys)


def _days_covered(others: Bars) -> range:
    """The days whose actions a vendor's history lists, whether or not it has a bar for each."""
    days = others["day"][_is_from_a_history(others) & (others["marks"] & Mark.DIVIDENDS_UNKNOWN == 0)]
    return range(days[0], days[-1] + 1) if len(days) else range(0)


def _with_inferred_actions(
    others: Bars, listed: Actions, screened: ScreenerSeries, shared: _Shared
) -> tuple[dict[tuple[int, ActionKind], Action], PriceDoubt | None]:
    """Add the inferred actions where no other source speaks. Mark the day of a split on which the two disagree."""
    actions, dispute, covered = dict(listed), None, _days_covered(others)
    speaks = (others["rank"] > Rank.SCREENER) & (others["marks"] & Mark.DIVIDENDS_UNKNOWN == 0)
    ours_by_day = dict(zip(others["day"][shared.ours].tolist(), shared.ours.tolist(), strict=True))
    for (day, kind), action in sorted(screened.actions.items()):
        place = ours_by_day.get(day)
        if kind != "ratio":
            is_spoken_of = day in covered or (place is not None and speaks[place])
            if not is_spoken_of and not _has_near(list(listed), day, kind):
                actions[day, kind] = action
            continue
        named = f"Nasdaq's screener shows a split of {spelt_ratio(action.value)} on {as_date(day)}"
        own_ratio = _ratio_around(others, listed, day)
        if abs(log(own_ratio / action.value)) < RATIOS_APART or (place and others["marks"][place] & Mark.ACCEPTED):
            continue
        if abs(log(own_ratio)) < RATIOS_APART and not _has_near(list(listed), day, kind):
            actions[day, kind] = action
            if day in covered:
                dispute = PriceDoubt(day, f"{named}, which its history does not list. That split is applied")
        elif place is not None:
            others["marks"][place] |= Mark.MOVE_DISPUTED
            dispute = PriceDoubt(day, f"{named}, where its history has {spelt_ratio(own_ratio)}. That return is null")
    return actions, dispute


def _unlisted_dividends(
    others: Bars, listed: Actions, screened: ScreenerSeries, dispute: PriceDoubt | None
) -> tuple[Actions, PriceDoubt | None]:
    """The screener's dividends, where it shows several and a history lists none at all. One alone may be a slip."""
    covered = _days_covered(others)
    shown: Actions = {
        (day, kind): action
        for (day, kind), action in sorted(screened.actions.items())
        if kind == "dividend" and day in covered and not _has_near(list(listed), day, "ratio")
    }
    is_known_to_lack_them = dispute is not None and dispute.what == LACKS_DIVIDENDS
    if any(kind != "ratio" for _, kind in listed) or len(shown) < (1 if is_known_to_lack_them else 2):
        return {}, None
    return shown, PriceDoubt(min(shown)[0], LACKS_DIVIDENDS)


def _ratio_around(others: Bars, listed: Actions, day: int) -> float:
    """By how much the other sources' actions near a day lower the price. A large dividend looks like a split."""
    near = {key: action for key, action in listed.items() if abs(key[0] - day) <= SAME_EVENT_DAYS}
    ratio = float(np.prod(list(ratios_of(near).values())))
    for paid_on, amount in payouts(others, near)[0].items():
        before = others["close"][np.searchsorted(others["day"], paid_on) - 1] / ratio
        ratio *= before / max(before - amount, before / 1000)
    return ratio


def _check_closes(others: Bars, screened: ScreenerSeries, shared: _Shared) -> PriceDoubt | None:
    """Mark the moves that both sources have, the closes on which they disagree, and the steps to and from those."""
    is_real = screened.bars["marks"][shared.theirs] & Mark.INFERRED == 0
    ours, theirs = shared.ours[is_real], shared.theirs[is_real]
    if not len(ours):
        return None
    marks, own, their_bars = others["marks"], others["close"][ours], screened.bars[theirs]
    apart, is_off = np.log(their_bars["close"] / own), _are_off(own, their_bars["close"])
    was_off = np.append(False, is_off[:-1])
    has_checked_base = ~np.isnan(screened.bases[theirs]) & (their_bars["marks"] & _BREAKS == 0)
    marks[ours[has_checked_base & ~is_off & ~was_off]] |= Mark.CONFIRMED

    is_disputed = _in_long_runs(is_off) | (is_off & (np.abs(apart) > FAR_OFF))
    is_disputed &= marks[ours] & Mark.ACCEPTED == 0
    if not is_disputed.any():
        return None
    marks[ours[is_disputed]] |= Mark.CLOSE_DISPUTED
    # Closes that are all off by one factor still have the right returns, except where that factor begins and ends.
    is_step = (np.abs(np.diff(apart)) > OFF_THE_SCREENER) & (is_disputed[1:] | is_disputed[:-1])
    marks[ours[1:][is_step]] |= Mark.MOVE_DISPUTED
    if is_disputed[:DAYS_OFF_IN_A_ROW].all() and len(ours) >= DAYS_OFF_IN_A_ROW:
        marks[: ours[0]] |= Mark.CLOSE_DISPUTED  # What has put its first shared days off reaches further back too.
    first, last = their_bars["day"][is_disputed][[0, -1]]
    factor = np.exp(-apart[is_disputed][-1])
    what = f"{is_disputed.sum():,} closes from {as_date(first)} to {as_date(last)} are {factor:.4g} times"
    return PriceDoubt(int(first), f"{what} those of Nasdaq's screener")


def _in_long_runs(flags: Flags) -> Flags:
    run_numbers = np.cumsum(~flags)
    is_long: Flags = flags & (np.bincount(run_numbers, weights=flags)[run_numbers] >= DAYS_OFF_IN_A_ROW)
    return is_long


def _merged(others: Bars, screened: ScreenerSeries, shared: _Shared) -> Bars:
    """The screener's bars on the days that the others lack. No return may cross unchecked from one to the other."""
    filling, covered = np.delete(screened.bars, shared.theirs), _days_covered(others)
    if not len(others):
        return filling
    is_covered = (filling["day"] >= covered.start) & (filling["day"] < covered.stop)
    filling["marks"][is_covered] &= ~(Mark.DIVIDENDS_UNKNOWN | Mark.GAP)
    # A bar among disputed closes would make two false returns, and so would one worked out from a base on an ex-day.
    is_among_disputed = others["marks"][np.minimum(np.searchsorted(others["day"], filling["day"]), len(others) - 1)]
    filling = filling[
        ~is_covered | ((is_among_disputed & Mark.CLOSE_DISPUTED == 0) & (filling["marks"] & Mark.INFERRED == 0))
    ]
    bars = np.concatenate([others, filling])
    bars = bars[np.argsort(bars["day"], kind="stable")]
    is_ours = bars["rank"] != Rank.SCREENER
    for place in np.flatnonzero(is_ours[1:] != is_ours[:-1]) + 1:
        if (bars["marks"][place - 1 : place + 1] & Mark.CLOSE_DISPUTED).any():
            bars["marks"][place] |= Mark.MOVE_DISPUTED
        elif is_ours[place] and not covered.start < bars["day"][place] < covered.stop:
            bars["marks"][place] = bars["marks"][place] & ~Mark.GAP | _gap_before(bars, int(place), screened.bars)
    return bars


def _gap_before(bars: Bars, place: int, screened: Bars) -> int:
    """Whether another source's bar is cut off from the screener's before it. The screener's row of the day tells."""
    own = screened[screened["day"] == bars["day"][place]]
    if len(own):
        return Mark.GAP if own["marks"][0] & _BREAKS else 0
    is_after_a_hole = bars["day"][place] - bars["day"][place - 1] > LONGEST_WEEKEND
    return Mark.GAP if is_after_a_hole and not bars["is_provisional"][place] else 0
