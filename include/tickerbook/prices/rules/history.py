"""Adding one answer, or one evening's quote, to a security's stored history.

A security's history is what comes of adding all its answers and quotes, oldest first, except those that an operator has
retracted. An answer is a vendor's history or a user's file, which is called an import. It is *accepted* when an
operator has vouched for it, and is then believed without checks.

A *settled* bar is one from such an answer. A quote or a bar of the screener only holds its day until one comes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tickerbook.array_types import Flags, Numbers
from tickerbook.prices.rules.agreement import (
    are_same,
    are_same_price,
    are_worse,
    find_disagreement,
    mark_disputed,
    other_closes,
)
from tickerbook.prices.rules.as_traded import SAME_EVENT_DAYS
from tickerbook.prices.rules.bars import (
    OHLC,
    Action,
    ActionKey,
    ActionKind,
    Actions,
    Bars,
    History,
    Mark,
    PriceAnswer,
    PriceDoubt,
    Rank,
    as_date,
    shared_places,
    sort_of_doubt,
)
from tickerbook.prices.rules.dividends import misdated, misdated_in_file, without_dividends, without_misadjusted
from tickerbook.prices.rules.returns import is_like_a_split, with_bases_and_marks
from tickerbook.prices.rules.unlisted_splits import mark_closes_between_ticks

LONGEST_WEEKEND = 4  # Days from a Friday to the Tuesday after a holiday.
LONGEST_HOLE_IN_A_FILE = 14  # Days, in a file or between two quotes. A thinly traded stock misses some days.
RECENT_JUMP_DAYS = 90  # A jump this near an answer's end is reported whatever its size.
# The share by which a quote's previous close may differ from ours. Yahoo takes some dividends off the previous close.
PREVIOUS_CLOSE_TOLERANCE = 0.03
JUMP_DOUBT_PREFIX = "the close goes"  # The first words of each doubt about a jump, by which it is recognised.
_VOUCHED_FOR = Mark.ACCEPTED | Mark.IN_A_CRASH
# The marks that are about the step from the bar before, and not about a bar's own prices.
_ABOUT_THE_STEP = Mark.SPLIT_IN_DOUBT | Mark.GAP | Mark.DIVIDEND_DROPPED


class _Believed(NamedTuple):
    """The part of an answer that has passed the checks."""

    answer: PriceAnswer
    doubt: PriceDoubt | None = None  # Why the rest has not.
    is_cut: bool = False  # The answer's bars until a doubtful day were left out.
    has_disagreed: bool = False  # They were left out because they disagree with the stored closes.


def first_day_touched(answer: PriceAnswer) -> int:
    """The earliest day that adding an answer can change. It may re-date an action from just before its first bar."""
    return int(answer.bars["day"][0]) - SAME_EVENT_DAYS


def add_answer(history: History, answer: PriceAnswer, *, is_accepted: bool = False) -> History:
    """Return the history with an answer's bars and actions added, and with any doubt about that answer.

    The part of the answer that is in doubt overwrites nothing. The days after that part are still added.
    """
    if not len(answer.bars):
        return history
    first_day = int(answer.bars["day"][0])
    last_day = int(answer.bars["day"][-1])

    believed = _Believed(answer) if is_accepted else _believable_part(history, answer)
    merged = _merge(history, believed, first_day_touched(answer), is_accepted=is_accepted)

    # Where two accounts of the same days differ, the returns on which they differ are withheld.
    bars = merged.bars
    if believed.has_disagreed:
        bars = mark_disputed(bars, answer.bars)
    elif is_accepted and _is_import(answer):
        bars = mark_disputed(bars, history.bars)

    new_doubt = believed.doubt or merged.doubt or _last_jump(bars, first_day, last_day)
    doubt = _doubt_to_keep(history.doubt, new_doubt, first_day, last_day)
    return History(bars, merged.actions, doubt, history.dispute)


def add_quote(history: History, quote: Bars, previous_close: float) -> History:
    """Return the history with an evening's quote added, which is one provisional bar. It never replaces a better one.

    `previous_close` is what the quote gives for the day before, or NaN.
    """
    bars = history.bars
    day = int(quote["day"][0])
    place = int(np.searchsorted(bars["day"], day))
    earlier = bars[:place]
    later = bars[place:]
    if len(later) and later["day"][0] == day:
        if later["rank"][0] > quote["rank"][0]:
            return history
        later = later[1:]

    quote = quote.copy()
    if len(earlier):
        quote["marks"] |= _marks_of_quote(day, previous_close, bar_before=earlier[-1])
    bars = np.concatenate([earlier, quote, later])

    # A quote that comes late can fill the gap before the next quote.
    if len(later) and later["is_provisional"][0] and later["day"][0] - day <= LONGEST_HOLE_IN_A_FILE:
        bars["marks"][place + 1] &= ~Mark.GAP
    return replace(history, bars=with_bases_and_marks(bars, history.actions, day))


def with_crash(history: History, day: int) -> History:
    """Return the history with its fall on `day` believed, since the whole market crashed on that day."""
    bars = history.bars.copy()
    bars["marks"][bars["day"] == day] |= Mark.IN_A_CRASH
    bars = with_bases_and_marks(bars, history.actions, day)
    return with_jumps_judged_again(replace(history, bars=bars), day)


def with_jumps_judged_again(history: History, since: int) -> History:
    """Drop the history's doubt if it is about a jump, from `since` on, that something has now explained.

    Another jump that is still unexplained may then become the doubt.
    """
    doubt = history.doubt
    if doubt is None or doubt.day < since or not doubt.what.startswith(JUMP_DOUBT_PREFIX):
        return history
    if doubt.day in _unexplained_jumps(history.bars)["day"]:
        return history
    last_day = int(history.bars["day"].max(initial=since))
    return replace(history, doubt=_last_jump(history.bars, since, last_day))


def _marks_of_quote(day: int, previous_close: float, bar_before: Bars) -> int:
    """The marks that a quote of `day` gets from comparing its previous close with the stored bar before it."""
    marks = 0
    if abs(previous_close / bar_before["close"] - 1) > PREVIOUS_CLOSE_TOLERANCE:
        marks |= Mark.RESTATED_BEFORE
    is_long_after = day - bar_before["day"] > LONGEST_HOLE_IN_A_FILE
    # Where the previous close is the one that we hold, the stock has not traded since, and nothing is missing.
    if is_long_after and not are_same_price(bar_before["close"], previous_close):
        marks |= Mark.GAP
    return marks


def _is_import(answer: PriceAnswer) -> bool:
    return bool(answer.bars["rank"][0] == Rank.USERS_FILE)


def _believable_part(history: History, answer: PriceAnswer) -> _Believed:
    """Check an answer against itself and against the stored history, and keep what passes."""
    is_import = _is_import(answer)
    rivals = history
    if not is_import:
        rivals = replace(history, bars=_bars_that_can_object(history.bars, int(answer.bars["rank"][0])))

    doubt = answer.doubt
    if doubt:
        answer = _from_day(answer, doubt.day)
    disagreement = find_disagreement(rivals, answer)
    if disagreement:
        doubt = disagreement.doubt
        answer = _from_day(answer, disagreement.agrees_from)
    is_cut = doubt is not None

    if not is_import:
        answer, doubt_of_dividends = without_misadjusted(history.actions, answer)
        doubt = doubt or doubt_of_dividends
    return _Believed(answer, doubt, is_cut, has_disagreed=disagreement is not None)


def _bars_that_can_object(stored: Bars, rank: int) -> Bars:
    """The stored bars that can hold back a vendor's answer of this rank by disagreeing with it.

    A user's bars stay whatever a vendor says, so they do not keep the vendor's other days from landing. A bar of a
    lower rank, such as an evening's quote, gives way.
    """
    bars: Bars = stored[(stored["rank"] >= rank) & (stored["rank"] < Rank.USERS_FILE)]
    return bars


def _from_day(answer: PriceAnswer, day: int) -> PriceAnswer:
    """Keep the answer's bars and actions from `day` on. Drop a split on the first bar kept, since we doubt that one."""
    bars = answer.bars[answer.bars["day"] >= day]
    first_day = int(bars["day"][0]) if len(bars) else day
    actions = {
        (ex_day, kind): action
        for (ex_day, kind), action in answer.actions.items()
        if ex_day > first_day or (ex_day == first_day and kind != "ratio")
    }
    return replace(answer, bars=bars, actions=actions)


def _merge(history: History, believed: _Believed, since: int, *, is_accepted: bool) -> History:
    """Merge the believed bars and actions into the stored ones, and work out the bases again from `since` on.

    The result's doubt is only what the merging itself has found.
    """
    if not len(believed.answer.bars):
        return History(history.bars, history.actions)
    actions, answer, doubt_of_ex_days = _with_each_dividend_once(history, believed.answer, is_accepted=is_accepted)
    bars = _with_bars(history.bars, answer, is_cut=believed.is_cut, is_accepted=is_accepted)
    actions = _with_actions(actions, answer, is_accepted=is_accepted)
    bars = mark_closes_between_ticks(bars, actions)
    bars, doubt_of_dropped = _mark_dropped_dividends(bars, actions, answer)
    bars, doubt_of_imports = _mark_contradicted_imports(History(bars, actions), answer)
    bars = with_bases_and_marks(bars, actions, since)
    return History(bars, actions, doubt_of_imports or doubt_of_dropped or doubt_of_ex_days)


def _doubt_to_keep(old: PriceDoubt | None, new: PriceDoubt | None, first_day: int, last_day: int) -> PriceDoubt | None:
    """Choose between a history's old doubt and that of a new answer, which runs from `first_day` to `last_day`.

    An answer that covers the old doubt's day settles it. One that does not replaces it only with a doubt of another
    sort. Otherwise a short answer and a whole one would keep replacing each other's doubt, and each would seem to be
    news.
    """
    if old is None or first_day <= old.day <= last_day + SAME_EVENT_DAYS:
        return new
    if new is None or sort_of_doubt(new.what) == sort_of_doubt(old.what):
        return old
    return new


def _with_bars(stored: Bars, answer: PriceAnswer, *, is_cut: bool, is_accepted: bool) -> Bars:
    """Merge an answer's bars into the stored ones, one a day, and mark the gaps that this opens or closes."""
    new = _with_first_marks(answer, stored, is_cut=is_cut, is_accepted=is_accepted)
    in_stored, in_new = shared_places(stored["day"], new["day"])
    new[in_new] = _merge_shared_days(stored, in_stored, new, in_new, answer.scale, is_accepted=is_accepted)
    bars = np.concatenate([np.delete(stored, in_stored), new])
    bars = bars[np.argsort(bars["day"], kind="stable")]

    if _is_import(answer):
        _mark_holes_of_file(bars, added_days=np.delete(new["day"], in_new))
    was_last_day_stored = len(in_new) > 0 and in_new[-1] == len(new) - 1
    if not was_last_day_stored:
        _judge_gap_after(bars, new["day"][-1])
    return bars


def _with_first_marks(answer: PriceAnswer, stored: Bars, *, is_cut: bool, is_accepted: bool) -> Bars:
    """A copy of the answer's bars, with the marks that they have before any is compared with a stored bar."""
    new = answer.bars.copy()
    new["marks"] = 0
    if is_accepted:
        new["marks"] |= Mark.ACCEPTED
    if not answer.has_dividends:
        new["marks"] |= Mark.DIVIDENDS_UNKNOWN
    stored_before = int(np.searchsorted(stored["day"], new["day"][0]))
    if is_cut:
        new["marks"][0] |= Mark.SPLIT_IN_DOUBT
    elif stored_before and new["day"][0] - stored["day"][stored_before - 1] > LONGEST_WEEKEND:
        new["marks"][0] |= Mark.GAP  # No answer covers the days between, in which there may have been a split.
    return new


def _merge_shared_days(
    stored: Bars, in_stored: Numbers, answered: Bars, in_answered: Numbers, scale: float, *, is_accepted: bool
) -> Bars:
    """For each day that is both stored and answered, the bar to keep. `in_stored` and `in_answered` are their places.

    The new bar wins if its source ranks higher, or if it ranks the same and is a correction. `scale` is by how much the
    answer's rounding has been magnified.
    """
    old = stored[in_stored]
    new = answered[in_answered]
    rank = answered["rank"][0]
    is_settled = old["rank"] > Rank.SCREENER
    has_same_close = are_same_price(old["close"], new["close"], scale)

    is_correction = (old["rank"] == rank) & ~are_same(old, new, scale)
    new_wins = (old["rank"] < rank) | is_correction
    if not is_accepted and rank != Rank.USERS_FILE:
        # A vendor's "correction" that puts a settled close far from its neighbours is the vendor's slip.
        new_wins &= ~(is_settled & are_worse(stored, in_stored, new["close"]))

    # Where the close is the same, a field that the new bar lacks, or repeats but for rounding, keeps its old value.
    for name in OHLC:
        is_no_news = np.isnan(new[name]) | (is_settled & are_same_price(old[name], new[name], scale))
        new[name] = np.where(has_same_close & is_no_news, old[name], new[name])
    new["volume"] = np.where(has_same_close & (new["volume"] < 0), old["volume"], new["volume"])

    merged = np.where(new_wins, new, old)
    marks = _joined_marks(old["marks"], new["marks"], is_settled, is_answers_first=in_answered == 0)
    # Whoever vouched for the old bar vouched for its close, so that holds only while the close stays.
    marks = marks | np.where(has_same_close | ~new_wins, old["marks"] & _VOUCHED_FOR, 0)
    merged["marks"] = np.where(new_wins | is_settled, marks, old["marks"])
    return merged


def _joined_marks(old: Numbers, new: Numbers, is_settled: Flags, is_answers_first: Flags) -> Numbers:
    """The marks of days that two sources have: the new bars' own, with two exceptions where the old bar is settled.

    Nothing is inherited from a quote, nor from the screener, whose marks are worked out again afterwards.
    """
    # A day's dividends are unknown only if neither answer knows them.
    old_knows_dividends = is_settled & (old & Mark.DIVIDENDS_UNKNOWN == 0)
    marks = np.where(old_knows_dividends, new & ~Mark.DIVIDENDS_UNKNOWN, new)
    # The answer lacks the bar before its first, so it cannot judge the step into that one. The old judgement stays.
    with_old_step = (marks & ~_ABOUT_THE_STEP) | (old & _ABOUT_THE_STEP)
    return np.where(is_settled & is_answers_first, with_old_step, marks)


def _mark_holes_of_file(bars: Bars, added_days: Numbers) -> None:
    """Mark a gap on each bar that a user's file has added after a long hole.

    A vendor lists the splits of days without bars. A file does not, so its hole may hide one.
    """
    is_after_hole = np.diff(bars["day"], prepend=bars["day"][:1]) > LONGEST_HOLE_IN_A_FILE
    bars["marks"][is_after_hole & np.isin(bars["day"], added_days)] |= Mark.GAP


def _judge_gap_after(bars: Bars, last_new_day: int) -> None:
    """Set or clear the gap on the stored bar that follows an answer's last day, since it has a new bar before it."""
    place = int(np.searchsorted(bars["day"], last_new_day)) + 1
    if place == len(bars):
        return
    if bars["day"][place] - last_new_day > LONGEST_WEEKEND and not bars["is_provisional"][place]:
        bars["marks"][place] |= Mark.GAP
    else:
        bars["marks"][place] &= ~Mark.GAP


def _with_actions(stored: Actions, answer: PriceAnswer, *, is_accepted: bool) -> Actions:
    """Merge an answer's actions into the stored ones.

    Each replaces its stored twin, which is the same event on that day or on one nearby, unless the twin's source ranks
    higher. A stored action that the answer lacks mostly stays, since vendors lose actions for a while.
    """
    first_day = answer.bars["day"][0]
    last_day = answer.bars["day"][-1]
    source, pull_id, rank = (int(answer.bars[name][0]) for name in ("source", "pull_id", "rank"))
    listed = {key: action for key, action in answer.actions.items() if not _is_repeated(answer.actions, *key)}
    actions = dict(stored)
    for key in stored.keys() - listed.keys():
        if _is_withdrawn(key, stored[key], answer, is_accepted=is_accepted):
            del actions[key]

    for (day, kind), action in listed.items():
        if not first_day <= day <= last_day:
            continue
        twins = _twins_of((day, kind), actions, listed) if stored else []
        if any(actions[twin].rank > rank for twin in twins):
            continue
        old = actions.get((day, kind))
        for twin in twins:
            del actions[twin]
        # An action that is only repeated keeps the pull that first gave it. One that was inferred gives way.
        if old and _is_alike(old, action) and old.rank != Rank.SCREENER:
            actions[day, kind] = old
        else:
            actions[day, kind] = Action(action.value, source, pull_id, rank)
    return actions


def _is_withdrawn(key: ActionKey, stored: Action, answer: PriceAnswer, *, is_accepted: bool) -> bool:
    """Whether a stored action that an answer does not list is to be deleted."""
    day, kind = key
    if kind != "ratio" and day in answer.unknown_dividends and stored.source == answer.bars["source"][0]:
        return True  # Its own vendor now gives an amount that we cannot use, as in another currency.
    lists_its_kind = answer.has_splits if kind == "ratio" else answer.has_dividends
    if not lists_its_kind:
        return False
    if stored.rank == Rank.USERS_FILE and _is_import(answer) and day in answer.bars["day"]:
        return True  # A user's file corrects their earlier one.
    return is_accepted and bool(answer.bars["day"][0] < day <= answer.bars["day"][-1])


def _twins_of(key: ActionKey, held: Actions, listed: Actions) -> list[ActionKey]:
    """The held actions that are the same event as the listed one with this key.

    That is one of its kind on its day, or one of about its value on a nearby day for which the answer lists none.
    """
    day, kind = key
    twins = []
    for near_day in range(day - SAME_EVENT_DAYS, day + SAME_EVENT_DAYS + 1):
        near = (near_day, kind)
        if near not in held:
            continue
        if near_day == day or (near not in listed and _is_alike(held[near], listed[key])):
            twins.append(near)
    return twins


def _with_each_dividend_once(
    history: History, answer: PriceAnswer, *, is_accepted: bool
) -> tuple[Actions, PriceAnswer, PriceDoubt | None]:
    """Where a user's file and a vendor have one dividend on two days, drop it from the history or from the answer.

    Return the stored actions and the answer that remain, and a doubt if stored dividends of the user's were dropped.
    The vendor's day is kept, whichever came first, unless the user has vouched for the file.
    """
    if _is_import(answer):
        if not is_accepted:
            wrong_in_file = misdated_in_file(history, answer.actions, int(answer.bars["day"][0]), Rank.HISTORY)
            answer = replace(answer, actions=without_dividends(answer.actions, wrong_in_file))
        return history.actions, answer, None

    users_actions = {key: action for key, action in history.actions.items() if action.rank == Rank.USERS_FILE}
    users_bars = history.bars[history.bars["rank"] == Rank.USERS_FILE]
    if not users_actions or not len(users_bars):
        return history.actions, answer, None
    vendors_day_of = misdated(
        users_actions, answer.actions, users_from=int(users_bars["day"][0]), vendors_until=int(answer.bars["day"][-1])
    )
    accepted_days = set(users_bars["day"][users_bars["marks"] & Mark.ACCEPTED > 0].tolist())
    overruled = [vendors_day for day, vendors_day in vendors_day_of.items() if day in accepted_days]
    answer = replace(answer, actions=without_dividends(answer.actions, overruled))

    wrong_days = vendors_day_of.keys() - accepted_days
    if not wrong_days:
        return history.actions, answer, None
    users_day = max(wrong_days)
    ex_day = vendors_day_of[users_day]
    what = f"your file has the dividend of {as_date(ex_day)} on {as_date(users_day)}, so the vendor's days are used"
    return without_dividends(history.actions, wrong_days), answer, PriceDoubt(ex_day, what)


def _mark_dropped_dividends(bars: Bars, actions: Actions, answer: PriceAnswer) -> tuple[Bars, PriceDoubt | None]:
    """Mark the bar of each dividend that its vendor no longer lists, or lists in an amount that we cannot use.

    The mark makes that day's total return null. The vendor has either withdrawn a dropped dividend or lost it for a
    while, and only later answers can tell, so the first one is also returned as a doubt.
    """
    first_day = answer.bars["day"][0]
    last_day = answer.bars["day"][-1]
    source = answer.bars["source"][0]
    dropped = []
    if answer.has_dividends and not _is_import(answer):
        dropped = sorted(
            day
            for day, kind in actions.keys() - answer.actions.keys()
            if kind == "dividend" and first_day < day <= last_day and actions[day, kind].source == source
        )
    unknown = [
        day for day in answer.unknown_dividends if first_day <= day <= last_day and (day, "dividend") not in actions
    ]
    marked = bars.copy()
    marked["marks"][np.searchsorted(bars["day"], [*dropped, *unknown])] |= Mark.DIVIDEND_DROPPED
    if not dropped:
        return marked, None
    return marked, PriceDoubt(dropped[0], f"the dividend of {as_date(dropped[0])} is no longer listed")


def _mark_contradicted_imports(history: History, answer: PriceAnswer) -> tuple[Bars, PriceDoubt | None]:
    """Withhold the returns that are false where an answer has other closes for the days of a user's file.

    The user's bars stay, so the step between one of them and a vendor's bar is no real move. Only bars that the user
    has not vouched for raise a doubt.
    """
    bars = history.bars
    is_imported = bars["rank"] == Rank.USERS_FILE
    if not is_imported.any():
        return bars, None
    is_vouched_for = is_imported & (bars["marks"] & Mark.ACCEPTED > 0)
    if not find_disagreement(history, answer):
        return _mark_slips(bars, bars[is_imported & ~is_vouched_for], answer)
    disagreement = find_disagreement(replace(history, bars=bars[~is_vouched_for]), answer)
    doubt = disagreement.doubt if disagreement else None
    return mark_disputed(bars, answer.bars), doubt


def _mark_slips(bars: Bars, imported: Bars, answer: PriceAnswer) -> tuple[Bars, PriceDoubt | None]:
    """Withhold the returns into and out of each imported close that the vendor's answer shows to be mistyped."""
    slips = [each for each in other_closes(imported, answer.bars) if each.is_slip]
    if not slips:
        return bars, None
    is_slip = np.isin(bars["day"], [each.day for each in slips])
    follows_a_slip = np.append(False, is_slip[:-1])
    marked = bars.copy()
    marked["marks"][is_slip | follows_a_slip] |= Mark.SPLIT_IN_DOUBT
    return marked, PriceDoubt(slips[0].day, str(slips[0]))


def _is_repeated(actions: Actions, day: int, kind: ActionKind) -> bool:
    """Whether the same action is listed again within a few days.

    Yahoo can list one payment on two days running, of which the second is the right one.
    """
    for later_day in range(day + 1, day + SAME_EVENT_DAYS + 1):
        later = actions.get((later_day, kind))
        if later and later.value == actions[day, kind].value:
            return True
    return False


def _is_alike(one: Action, other: Action) -> bool:
    """Whether two actions have the same value, but for a vendor's rounding."""
    return abs(one.value - other.value) <= 1e-5 + 5e-4 * one.value


def _unexplained_jumps(bars: Bars) -> Bars:
    """The bars with an unexplained jump that is worth a doubt.

    The screener's own bars are left out, since it cannot be asked again. So is a move that the screener disputes, which
    is reported as a dispute.
    """
    is_unexplained = bars["marks"] & (Mark.UNEXPLAINED_JUMP | Mark.MOVE_DISPUTED) == Mark.UNEXPLAINED_JUMP
    jumps: Bars = bars[is_unexplained & (bars["rank"] != Rank.SCREENER)]
    return jumps


def _last_jump(bars: Bars, first_day: int, last_day: int) -> PriceDoubt | None:
    """A doubt about the newest unexplained jump from `first_day` on that is recent, or is of a split's size.

    Any other jump only has its return withheld. Small stocks have too many for an issue each.
    """
    for bar in _unexplained_jumps(bars[bars["day"] >= first_day])[::-1]:
        if bar["day"] > last_day - RECENT_JUMP_DAYS or is_like_a_split(bar["close"], bar["base"]):
            move = f"from {bar['base']:.4g} to {bar['close']:.4g} on {as_date(bar['day'])}"
            what = f"{JUMP_DOUBT_PREFIX} {move}, with no split and no surge of trading to explain it"
            return PriceDoubt(int(bar["day"]), what)
    return None
