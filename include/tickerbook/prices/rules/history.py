"""Adding an answer to a security's history. A history is these steps applied to its standing answers, in order."""

from dataclasses import replace

import numpy as np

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
    PRICES,
    Action,
    ActionKind,
    Actions,
    Bars,
    History,
    Mark,
    PriceDoubt,
    Rank,
    Served,
    as_date,
    sort_of_doubt,
)
from tickerbook.prices.rules.dividends import misdated, misdated_in_file, without_dividends, without_misadjusted
from tickerbook.prices.rules.returns import is_like_a_split, link
from tickerbook.prices.rules.unlisted_splits import mark_closes_between_ticks

LONGEST_WEEKEND = 4
LONGEST_HOLE_IN_A_FILE = 14  # A thinly traded stock misses some days.
RECENT = 90
# Yahoo takes some dividends off the previous close.
RESTATED = 0.03
A_JUMP = "the close goes"  # How a doubt about one begins.
_VOUCHED_FOR = Mark.ACCEPTED | Mark.IN_A_CRASH
_OF_THE_SEAM = Mark.SPLIT_IN_DOUBT | Mark.GAP | Mark.DIVIDEND_DROPPED


def first_day_touched(served: Served) -> int:
    return int(served.bars["day"][0]) - SAME_EVENT_DAYS


def add_answer(history: History, served: Served, *, is_accepted: bool = False) -> History:
    """What is in doubt overwrites nothing. The days after the doubt still land, where they can be checked."""
    if not len(served.bars):
        return history
    first_day, last_day = int(served.bars["day"][0]), int(served.bars["day"][-1])
    doubt = None if is_accepted else served.doubt
    believed = _from(served, doubt.day) if doubt else served
    bars, actions, is_import = history.bars, history.actions, served.bars["rank"][0] == Rank.USERS_FILE
    peers = history if is_import else replace(history, bars=_peers(bars, int(served.bars["rank"][0])))
    if found := not is_accepted and find_disagreement(peers, believed):
        doubt, believed = found[0], _from(believed, found[1])
    follows_doubt = doubt is not None
    if not (is_accepted or is_import):
        believed, misadjusted = without_misadjusted(actions, believed)
        doubt = doubt or misadjusted
    if len(believed.bars):
        actions, believed, paid_twice = _with_each_dividend_once(history, believed, is_accepted=is_accepted)
        bars = _with_bars(bars, believed, follows_doubt=follows_doubt, is_accepted=is_accepted)
        actions = _with_actions(actions, believed, is_accepted=is_accepted)
        bars = mark_closes_between_ticks(bars, actions)
        bars, dropped = _mark_dropped_dividends(bars, actions, believed)
        bars, contradicted = _mark_contradicted_imports(History(bars, actions), believed)
        bars, doubt = link(bars, actions, first_day_touched(served)), doubt or contradicted or dropped or paid_twice
    if found or (is_import and is_accepted):
        bars = mark_disputed(bars, served.bars if found else history.bars)
    doubt = doubt or _last_jump(bars, first_day, last_day)
    is_out_of_reach = history.doubt and not first_day <= history.doubt.day <= last_day + SAME_EVENT_DAYS
    # Were a short answer to replace an older doubt of the same sort, the next whole one would always seem to be news.
    if (
        history.doubt
        and is_out_of_reach
        and (not doubt or sort_of_doubt(doubt.what) == sort_of_doubt(history.doubt.what))
    ):
        doubt = history.doubt
    return History(bars, actions, doubt, history.dispute)


def with_crash(history: History, day: int) -> History:
    """The history in which a day's fall is believed, since the whole market crashed."""
    bars = history.bars.copy()
    bars["marks"][bars["day"] == day] |= Mark.IN_A_CRASH
    return with_jumps_judged_again(replace(history, bars=link(bars, history.actions, day)), day)


def with_jumps_judged_again(history: History, since: int) -> History:
    """A doubt about a jump ends once something else explains that jump. Another jump may then be the one in doubt."""
    doubt = history.doubt
    if not (doubt and doubt.day >= since and doubt.what.startswith(A_JUMP)):
        return history
    if doubt.day in _unexplained_jumps(history.bars)["day"]:
        return history
    return replace(history, doubt=_last_jump(history.bars, since, int(history.bars["day"].max(initial=since))))


def _peers(stored: Bars, rank: int) -> Bars:
    """The stored bars that can hold back a vendor's answer by disagreeing with it.

    A user's bars stand whatever a vendor says, so they do not keep the vendor's other days from landing. A bar of a
    lower rank, such as an evening's quote, gives way.
    """
    peers: Bars = stored[(stored["rank"] >= rank) & (stored["rank"] < Rank.USERS_FILE)]
    return peers


def add_quote(history: History, quote: Bars, previous_close: float) -> History:
    """One provisional bar. It never replaces a settled one."""
    bars, quote = history.bars, quote.copy()
    place = int(np.searchsorted(bars["day"], day := int(quote["day"][0])))
    is_known = place < len(bars) and bars["day"][place] == day
    if is_known and bars["rank"][place] > quote["rank"][0]:
        return history
    if place and abs(previous_close / bars["close"][place - 1] - 1) > RESTATED:
        quote["marks"] |= Mark.RESTATED_BEFORE
    is_long_after = place and day - bars["day"][place - 1] > LONGEST_HOLE_IN_A_FILE
    # Where the previous close is the one that we hold, the stock has not traded since, and nothing is missing.
    if is_long_after and not are_same_price(bars["close"][place - 1 : place], np.array([previous_close]))[0]:
        quote["marks"] |= Mark.GAP
    bars = np.concatenate([bars[:place], quote, bars[place + is_known :]])
    for later in bars[place + 1 : place + 2]:
        if later["is_provisional"] and later["day"] - day <= LONGEST_HOLE_IN_A_FILE:
            later["marks"] &= ~Mark.GAP
    return replace(history, bars=link(bars, history.actions, day))


def _from(served: Served, day: int) -> Served:
    """Keep the answer's bars and actions from `day` on. Drop a split on `day` itself, since that is what we doubt."""
    bars = served.bars[served.bars["day"] >= day]
    first = int(bars["day"][0]) if len(bars) else day
    actions = {
        (on, kind): each
        for (on, kind), each in served.actions.items()
        if on > first or (on == first and kind != "ratio")
    }
    return replace(served, bars=bars, actions=actions)


def _with_bars(stored: Bars, served: Served, *, follows_doubt: bool, is_accepted: bool) -> Bars:
    new, rank = served.bars.copy(), served.bars["rank"][0]
    new["marks"] = Mark.ACCEPTED * is_accepted | Mark.DIVIDENDS_UNKNOWN * (not served.has_dividends)
    before = int(np.searchsorted(stored["day"], new["day"][0]))
    if follows_doubt:
        new["marks"][0] |= Mark.SPLIT_IN_DOUBT
    elif before and new["day"][0] - stored["day"][before - 1] > LONGEST_WEEKEND:
        new["marks"][0] |= Mark.GAP  # No answer covers the days between, in which there may have been a split.
    _, own, theirs = np.intersect1d(stored["day"], new["day"], assume_unique=True, return_indices=True)
    old, both = stored[own], new[theirs]
    # What the screener knew of a day is worked out again afterwards, so the new bar inherits none of it.
    is_settled, is_same = old["rank"] > Rank.SCREENER, are_same(old, both, served.scale)
    takes = (old["rank"] < rank) | ((old["rank"] == rank) & ~is_same)
    has_same_close = are_same_price(old["close"], both["close"], served.scale)
    if not is_accepted and rank != Rank.USERS_FILE:
        takes &= ~are_worse(stored, own, both["close"]) | (old["rank"] <= Rank.SCREENER)
    for name in PRICES:  # What a correction lacks, or repeats but for rounding, stays as it was.
        stays = np.isnan(both[name]) | (is_settled & are_same_price(old[name], both[name], served.scale))
        both[name] = np.where(stays & has_same_close, old[name], both[name])
    both["volume"] = np.where(has_same_close & (both["volume"] < 0), old["volume"], both["volume"])
    # The answer covers each seam but its first, and knows of dividends if either does.
    marks = np.where(is_settled, both["marks"] & (old["marks"] | ~Mark.DIVIDENDS_UNKNOWN), both["marks"])
    marks = np.where(is_settled & (theirs == 0), marks & ~_OF_THE_SEAM | old["marks"] & _OF_THE_SEAM, marks)
    merged = np.where(takes, both, old)
    merged["marks"] = np.where(
        takes | is_settled, marks | np.where(has_same_close | ~takes, old["marks"] & _VOUCHED_FOR, 0), old["marks"]
    )
    new[theirs] = merged
    bars = np.concatenate([np.delete(stored, own), new])
    bars = bars[np.argsort(bars["day"], kind="stable")]
    if rank == Rank.USERS_FILE:  # A vendor lists the events of days without bars, and a file does not.
        is_after_hole = np.diff(bars["day"], prepend=bars["day"][:1]) > LONGEST_HOLE_IN_A_FILE
        bars["marks"][is_after_hole & np.isin(bars["day"], np.delete(new["day"], theirs))] |= Mark.GAP
    after = int(np.searchsorted(bars["day"], new["day"][-1])) + 1
    if after < len(bars) and not (len(own) and theirs[-1] == len(new) - 1):
        is_apart = bars["day"][after] - new["day"][-1] > LONGEST_WEEKEND and not bars["is_provisional"][after]
        bars["marks"][after] = bars["marks"][after] & ~Mark.GAP | Mark.GAP * is_apart
    return bars


def _with_actions(stored: Actions, served: Served, *, is_accepted: bool) -> Actions:
    """An action that an answer lacks stays, unless the answer has it on a day nearby or an operator vouches for it.

    A user's file also corrects their earlier one.
    """
    first, last = served.bars["day"][0], served.bars["day"][-1]
    source, pull_id, rank = (int(served.bars[name][0]) for name in ("source", "pull_id", "rank"))
    listed = {key: action for key, action in served.actions.items() if not _is_repeated(served.actions, *key)}
    actions = dict(stored)
    for day, kind in stored.keys() - listed.keys():
        is_corrected = rank == stored[day, kind].rank == Rank.USERS_FILE and day in served.bars["day"]
        speaks_of_it = served.has_splits if kind == "ratio" else served.has_dividends
        was_taken_for_dollars = (
            kind != "ratio" and day in served.unknown_dividends and stored[day, kind].source == source
        )
        if was_taken_for_dollars or (speaks_of_it and (is_corrected or (is_accepted and first < day <= last))):
            del actions[day, kind]
    for (day, kind), action in listed.items():
        if not first <= day <= last:
            continue
        near = [(day + shift, kind) for shift in range(-SAME_EVENT_DAYS, SAME_EVENT_DAYS + 1)] if stored else []
        twins = [
            key
            for key in near
            if key in actions and (key[0] == day or (key not in listed and _is_alike(actions[key], action)))
        ]
        if any(actions[key].rank > rank for key in twins):
            continue
        same = {key: actions.pop(key) for key in twins}.get((day, kind))
        new = Action(action.value, source, pull_id, rank)
        is_same = same and _is_alike(same, action) and same.rank != Rank.SCREENER
        actions[day, kind] = same if same and is_same else new
    return actions


def _with_each_dividend_once(
    history: History, served: Served, *, is_accepted: bool
) -> tuple[Actions, Served, PriceDoubt | None]:
    """The stored actions and the answer, where a user's file and a vendor have one dividend on two days.

    The vendor's day stands, whichever came first, unless the user has vouched for the file.
    """
    first_day, last_day = int(served.bars["day"][0]), int(served.bars["day"][-1])
    if served.bars["rank"][0] == Rank.USERS_FILE:
        days = {} if is_accepted else misdated_in_file(history, served.actions, first_day, Rank.HISTORY)
        return history.actions, replace(served, actions=without_dividends(served.actions, days)), None
    own = {key: action for key, action in history.actions.items() if action.rank == Rank.USERS_FILE}
    imported = history.bars[history.bars["rank"] == Rank.USERS_FILE]
    if not (own and len(imported)):
        return history.actions, served, None
    days = misdated(own, served.actions, own_from=int(imported["day"][0]), theirs_until=last_day)
    vouched_for = set(imported["day"][imported["marks"] & Mark.ACCEPTED > 0].tolist()) & days.keys()
    served = replace(served, actions=without_dividends(served.actions, [days[day] for day in vouched_for]))
    if not (wrong := days.keys() - vouched_for):
        return history.actions, served, None
    day = max(wrong)
    what = f"your file has the dividend of {as_date(days[day])} on {as_date(day)}, so the vendor's days are used"
    return without_dividends(history.actions, wrong), served, PriceDoubt(days[day], what)


def _mark_dropped_dividends(bars: Bars, actions: Actions, served: Served) -> tuple[Bars, PriceDoubt | None]:
    """The vendor has either withdrawn such a dividend or lost it for a while, and only later answers can tell."""
    first, last, source = served.bars["day"][0], served.bars["day"][-1], served.bars["source"][0]
    is_from_a_vendor = served.bars["rank"][0] != Rank.USERS_FILE
    dropped = sorted(
        day
        for day, kind in actions.keys() - served.actions.keys()
        if kind == "dividend" and first < day <= last and actions[day, kind].source == source
    )
    if not (is_from_a_vendor and served.has_dividends):
        dropped = []
    # A dividend of an unknown amount, as in another currency, leaves its day's total return unknown.
    unknown = [day for day in served.unknown_dividends if first <= day <= last and (day, "dividend") not in actions]
    marked = bars.copy()
    marked["marks"][np.searchsorted(bars["day"], [*dropped, *unknown])] |= Mark.DIVIDEND_DROPPED
    if not dropped:
        return marked, None
    return marked, PriceDoubt(dropped[0], f"the dividend of {as_date(dropped[0])} is no longer listed")


def _mark_contradicted_imports(history: History, served: Served) -> tuple[Bars, PriceDoubt | None]:
    """Where a vendor has other closes for a user's days, the step from one source's bars to the other's is false."""
    bars, is_imported = history.bars, history.bars["rank"] == Rank.USERS_FILE
    if not is_imported.any():
        return bars, None
    is_vouched_for = is_imported & (bars["marks"] & Mark.ACCEPTED > 0)
    if not find_disagreement(history, served):
        return _mark_slips(bars, bars[is_imported & ~is_vouched_for], served)
    found = find_disagreement(replace(history, bars=bars[~is_vouched_for]), served)
    return mark_disputed(bars, served.bars), found[0] if found else None


def _mark_slips(bars: Bars, imported: Bars, served: Served) -> tuple[Bars, PriceDoubt | None]:
    """Withhold the returns into and out of each imported close that the vendor's answer shows to be a slip."""
    slips = [each for each in other_closes(imported, served.bars) if each.is_slip]
    if not slips:
        return bars, None
    is_slip, marked = np.isin(bars["day"], [each.day for each in slips]), bars.copy()
    marked["marks"][is_slip | np.append(False, is_slip[:-1])] |= Mark.SPLIT_IN_DOUBT
    return marked, PriceDoubt(slips[0].day, str(slips[0]))


def _is_repeated(actions: Actions, day: int, kind: ActionKind) -> bool:
    """Yahoo can list one payment on two days running, of which the second is the right one."""
    later = (actions.get((day + shift, kind)) for shift in range(1, SAME_EVENT_DAYS + 1))
    return any(other and other.value == actions[day, kind].value for other in later)


def _is_alike(one: Action, other: Action) -> bool:
    return abs(one.value - other.value) <= 1e-5 + 5e-4 * one.value


def _unexplained_jumps(bars: Bars) -> Bars:
    """Those of the sources that can be asked again. Where the screener disputes one, that is said in its place."""
    is_unexplained = bars["marks"] & (Mark.UNEXPLAINED_JUMP | Mark.MOVE_DISPUTED) == Mark.UNEXPLAINED_JUMP
    jumps: Bars = bars[is_unexplained & (bars["rank"] != Rank.SCREENER)]
    return jumps


def _last_jump(bars: Bars, first_day: int, last_day: int) -> PriceDoubt | None:
    """An old jump of no plain size only has its return withheld. Small stocks have too many for an issue each."""
    for bar in _unexplained_jumps(bars[bars["day"] >= first_day])[::-1]:
        if bar["day"] > last_day - RECENT or is_like_a_split(bar["close"], bar["base"]):
            move = f"from {bar['base']:.4g} to {bar['close']:.4g} on {as_date(bar['day'])}"
            return PriceDoubt(int(bar["day"]), f"{A_JUMP} {move}, with no split and no surge of trading to explain it")
    return None
