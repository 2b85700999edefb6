"""Dividends that are off by a split's ratio, or dated on another day than their ex-day.

Yahoo divides a dividend by each later split, and we multiply it back. For a time in 2018 it left them undivided. A
dividend of 1.50 before a 5 for 1 would then come out as 7.50.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import combinations
from math import log, prod

from tickerbook.prices.rules.bars import (
    Action,
    ActionKind,
    Actions,
    History,
    PriceDoubt,
    Rank,
    Served,
    as_date,
    is_plain,
    ratios_of,
)

SMALLEST_RATIO = log(1.2)  # A vendor's correction of an amount can be as large as a smaller ratio.
CENTS_FOR_DOLLARS = 100
SAME_FACTOR = 0.02
STEADY = log(1.25)  # A regular dividend seldom changes by more from one payment to the next.
A_YEAR = 380
LATEST_PAY_DAY, LONGEST_EVE = 75, 4  # Days after an ex-day, and before it.


def without_misadjusted(stored: Actions, served: Served) -> tuple[Served, PriceDoubt | None]:
    """The answer, with the stored amount in place of each that cannot be believed. Without one, it is unknown."""
    changed = changed_by_a_ratio(stored, served.actions)
    doubts = {key: doubt for key, doubt in changed.items() if _is_worse(key, stored, served.actions)}
    doubts = _left_undivided(served.actions) | doubts
    actions, unknown = dict(served.actions), set(served.unknown_dividends)
    for key in list(doubts):
        if key not in stored or stored[key].rank <= Rank.SCREENER:
            del actions[key]
            unknown.add(key[0])
        elif key in changed:
            actions[key] = stored[key]
        else:  # An earlier answer had this amount too, before the split or with an operator's word for it.
            del doubts[key]
    return replace(served, actions=actions, unknown_dividends=frozenset(unknown)), max(doubts.values(), default=None)


def changed_by_a_ratio(stored: Actions, listed: Actions) -> dict[tuple[int, ActionKind], PriceDoubt]:
    """The payments whose listed and stored amounts differ by the ratio of some later splits, or 100-fold."""
    ratios, found = ratios_of({**stored, **listed}), dict[tuple[int, ActionKind], PriceDoubt]()
    for day, kind in stored.keys() & listed.keys():
        old, new = stored[day, kind].value, listed[day, kind].value
        if kind == "ratio" or (change := abs(log(new / old))) < SMALLEST_RATIO - SAME_FACTOR:
            continue
        later = [ratio for ex_day, ratio in ratios.items() if ex_day > day]
        factors = [prod(later[first:last]) for first, last in combinations(range(len(later) + 1), 2)]
        if any(abs(change - abs(log(factor))) < SAME_FACTOR for factor in (*factors, CENTS_FOR_DOLLARS)):
            what = f"the dividend of {as_date(day)} comes to {new:g}, which is {new / old:.3g} times the stored {old:g}"
            found[day, kind] = PriceDoubt(day, what)
    return found


def misdated_in_file(stored: History, listed: Actions, first_day: int, lowest: Rank) -> dict[int, int]:
    """By the file's day for it, the stored ex-day of each dividend that a source from a rank up dates otherwise."""
    theirs = {key: action for key, action in stored.actions.items() if lowest <= action.rank < Rank.USERS_FILE}
    ranks = stored.bars["rank"]
    known_until = stored.bars["day"][(ranks > Rank.SCREENER) & (ranks < Rank.USERS_FILE)].max(initial=-(2**30))
    return misdated(listed, theirs, own_from=first_day, theirs_until=int(known_until))


def misdated(own: Actions, theirs: Actions, *, own_from: int, theirs_until: int) -> dict[int, int]:
    """By the user's day for it, the vendor's ex-day of each dividend that the two have on different days.

    MSFT's 0.51 went ex on 2020-02-19 and was paid on 2020-03-12. Kept on both days, it would count twice. Where one
    account ends before the other begins, two like amounts are two payments.
    """
    mine, others = (
        {day: action.value for (day, kind), action in one.items() if kind == "dividend" and (day, kind) not in other}
        for one, other in ((own, theirs), (theirs, own))
    )
    found = {}
    for day, amount in sorted(mine.items()):
        twins = [
            ex_day
            for ex_day, paid in others.items()
            if -LONGEST_EVE <= day - ex_day <= LATEST_PAY_DAY
            and abs(paid - amount) <= max(0.0051, SAME_FACTOR * paid)
            and (ex_day >= own_from or day <= theirs_until)
        ]
        if twins:
            found[day] = max(twins)
            del others[found[day]]
    return found


def without_dividends(actions: Actions, days: Collection[int]) -> Actions:
    return {(day, kind): action for (day, kind), action in actions.items() if kind != "dividend" or day not in days}


def _is_worse(key: tuple[int, ActionKind], stored: Actions, listed: Actions) -> bool:
    """Whether the listed amount is the wrong one of the two. Otherwise the vendor has mended an earlier answer."""
    (day, kind), old, new = key, stored[key], listed[key]
    if old.rank <= Rank.SCREENER:
        return False
    later = {ex_day: ratio for ex_day, ratio in ratios_of({**stored, **listed}).items() if ex_day > day}
    if not later:
        return new.value > old.value  # It is in cents.
    if not any(_came_with(old, stored.get((ex_day, "ratio"))) for ex_day in later):
        return True  # The stored amount came before those splits, when there was nothing to adjust it for.
    paid_since = [action.value for (on, own), action in sorted(listed.items()) if own == kind and on > max(later)]
    # The first payment after the splits shows which is right. Without one, the usual fault is the likelier.
    if not paid_since:
        return (new.value > old.value) == (prod(later.values()) > 1)
    expected = paid_since[0] * prod(later.values())
    return abs(log(new.value / expected)) > abs(log(old.value / expected))


def _came_with(payment: Action, split: Action | None) -> bool:
    """Whether the split was known when the payment was stored."""
    return split is not None and split.pull_id <= payment.pull_id


def _left_undivided(listed: Actions) -> dict[tuple[int, ActionKind], PriceDoubt]:
    """The dividends before a split at which the answer's own amounts fall by just its ratio.

    A holder's income does not change with a split. Only forward splits show this: after a reverse one, many a company
    goes on paying the same for each share.
    """
    paid = {day: action.value for (day, kind), action in sorted(listed.items()) if kind == "dividend"}
    for ex_day, ratio in reversed(ratios_of(listed).items()):
        before = [amount / ratio for day, amount in paid.items() if ex_day - A_YEAR < day < ex_day][-2:]
        after = [amount for day, amount in paid.items() if ex_day < day < ex_day + A_YEAR][:2]
        if ratio < 2 or not is_plain(ratio) or len(before) < 2 or not after:
            continue
        if all(abs(log(earlier / later / ratio)) < STEADY for earlier in before for later in after):
            last = max(day for day in paid if day < ex_day)
            what = f"the dividends until {as_date(last)} were not adjusted for the split of {as_date(ex_day)}"
            return {(day, "dividend"): PriceDoubt(last, what) for day in paid if day < ex_day}
    return {}
