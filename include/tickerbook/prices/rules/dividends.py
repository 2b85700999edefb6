"""Dividends that are off by a split's ratio, or dated on another day than their ex-day.

Yahoo divides a dividend by each later split, and we multiply it back. For a time in 2018 it left them undivided. A
dividend of 1.50 before a 5 for 1 would then come out as 7.50.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import combinations, product
from math import log, prod

from tickerbook.prices.rules.bars import (
    Action,
    ActionKey,
    Actions,
    History,
    PriceAnswer,
    PriceDoubt,
    Rank,
    are_from_a_history,
    as_date,
    dividends_of,
    is_plain_ratio,
    ratios_of,
)

SMALLEST_CHECKED_RATIO = log(1.2)  # A vendor's correction of an amount can be as large as a smaller ratio.
CENTS_FOR_DOLLARS = 100  # The factor by which an amount is off where a vendor gives it in cents.
SAME_FACTOR = 0.02  # Two factors, or two amounts, within this share of each other are the same.
ROUNDED_TO_CENTS = 0.0051  # The most by which a user's file changes an amount in rounding it.
USUAL_CHANGE = log(1.25)  # A regular dividend seldom changes by more from one payment to the next.
YEAR_OF_PAYMENTS = 380  # Days: a year, and two weeks by which a yearly payment may slip.
# A file can date a dividend on its pay day, or on the trading day before its ex-day.
MOST_DAYS_LATE = 75
MOST_DAYS_EARLY = 4


def without_misadjusted(stored: Actions, answer: PriceAnswer) -> tuple[PriceAnswer, PriceDoubt | None]:
    """Take out of an answer each payment that is off by a split's ratio, and return the latest doubt about one.

    The stored amount takes its place. Where no vendor's amount is stored, that day's dividend becomes unknown.
    """
    changed = changed_by_a_ratio(stored, answer.actions)
    doubts = {key: doubt for key, doubt in changed.items() if _is_worse(key, stored, answer.actions)}
    doubts = _left_undivided(answer.actions) | doubts
    actions = dict(answer.actions)
    unknown = set(answer.unknown_dividends)
    for key in list(doubts):
        ex_day, _ = key
        if key not in stored or stored[key].rank <= Rank.SCREENER:
            del actions[key]
            unknown.add(ex_day)
        elif key in changed:
            actions[key] = stored[key]
        else:  # An earlier answer had this amount too, before the split or with an operator's word for it.
            del doubts[key]
    believed = replace(answer, actions=actions, unknown_dividends=frozenset(unknown))
    return believed, max(doubts.values(), default=None)


def changed_by_a_ratio(stored: Actions, listed: Actions) -> dict[ActionKey, PriceDoubt]:
    """The payments whose listed and stored amounts differ by the ratio of some later splits, or 100-fold."""
    ratios = ratios_of({**stored, **listed})
    found: dict[ActionKey, PriceDoubt] = {}
    for day, kind in stored.keys() & listed.keys():
        if kind == "ratio":
            continue
        old = stored[day, kind].value
        new = listed[day, kind].value
        change = abs(log(new / old))
        if change < SMALLEST_CHECKED_RATIO - SAME_FACTOR:
            continue
        later = [ratio for ex_day, ratio in ratios.items() if ex_day > day]
        # A vendor may have missed any run of the later splits.
        factors = [prod(later[start:end]) for start, end in combinations(range(len(later) + 1), 2)]
        if any(abs(change - abs(log(factor))) < SAME_FACTOR for factor in (*factors, CENTS_FOR_DOLLARS)):
            what = f"the dividend of {as_date(day)} comes to {new:g}, which is {new / old:.3g} times the stored {old:g}"
            found[day, kind] = PriceDoubt(day, what)
    return found


def misdated_in_file(stored: History, listed: Actions, first_day: int, lowest: Rank) -> dict[int, int]:
    """Map the day of each dividend that a user's file misdates to the ex-day that is stored for it.

    The file has the actions `listed` and begins on `first_day`. Only sources of the rank `lowest` or above count.
    """
    vendors = {key: action for key, action in stored.actions.items() if lowest <= action.rank < Rank.USERS_FILE}
    before_every_day = -(2**30)
    vendors_until = stored.bars["day"][are_from_a_history(stored.bars)].max(initial=before_every_day)
    return misdated(listed, vendors, users_from=first_day, vendors_until=int(vendors_until))


def misdated(users: Actions, vendors: Actions, *, users_from: int, vendors_until: int) -> dict[int, int]:
    """Map the user's day to the vendor's ex-day, for each dividend that the two have on different days.

    MSFT's 0.51 went ex on 2020-02-19 and was paid on 2020-03-12. Kept on both days, it would count twice. The user's
    bars begin on `users_from`, and the vendor's end on `vendors_until`. Where neither covers the other's day, two like
    amounts are two payments.
    """
    only_users = _dividends_missing_from(vendors, users)
    only_vendors = _dividends_missing_from(users, vendors)
    found = {}
    for day, amount in sorted(only_users.items()):
        twins = [
            ex_day
            for ex_day, paid in only_vendors.items()
            if -MOST_DAYS_EARLY <= day - ex_day <= MOST_DAYS_LATE
            and abs(paid - amount) <= max(ROUNDED_TO_CENTS, SAME_FACTOR * paid)
            and (ex_day >= users_from or day <= vendors_until)
        ]
        if twins:
            found[day] = max(twins)
            del only_vendors[found[day]]
    return found


def without_dividends(actions: Actions, days: Collection[int]) -> Actions:
    return {(day, kind): action for (day, kind), action in actions.items() if kind != "dividend" or day not in days}


def _dividends_missing_from(other: Actions, actions: Actions) -> dict[int, float]:
    """By day, the amount of each dividend among `actions` for whose day `other` has none."""
    return {day: each.value for (day, kind), each in actions.items() if kind == "dividend" and (day, kind) not in other}


def _is_worse(key: ActionKey, stored: Actions, listed: Actions) -> bool:
    """Whether a payment's listed amount is wrong and its stored one right. If not, the vendor has mended an error."""
    day, kind = key
    old = stored[key]
    new = listed[key]
    if old.rank <= Rank.SCREENER:
        return False  # The stored amount was only inferred.
    later_splits = {ex_day: ratio for ex_day, ratio in ratios_of({**stored, **listed}).items() if ex_day > day}
    if not later_splits:
        return new.value > old.value  # The two differ 100-fold, and the larger is in cents.
    if not any(_came_with(old, stored.get((ex_day, "ratio"))) for ex_day in later_splits):
        return True  # The stored amount came before those splits, when there was nothing to adjust it for.

    ratio = prod(later_splits.values())
    paid_since = [
        action.value
        for (ex_day, its_kind), action in sorted(listed.items())
        if its_kind == kind and ex_day > max(later_splits)
    ]
    if not paid_since:
        # The usual fault leaves an amount undivided, so that we multiply it by the splits once too often.
        return (new.value > old.value) == (ratio > 1)
    expected = paid_since[0] * ratio  # The first payment after the splits shows which amount is right.
    return abs(log(new.value / expected)) > abs(log(old.value / expected))


def _came_with(payment: Action, split: Action | None) -> bool:
    """Whether the split was known when the payment was stored."""
    return split is not None and split.pull_id <= payment.pull_id


def _left_undivided(listed: Actions) -> dict[ActionKey, PriceDoubt]:
    """A doubt for each dividend before a split for which the vendor has not adjusted its dividends.

    We have multiplied those by the split's ratio, so they come out that many times too large. A holder's income does
    not change with a split, and that gives them away. Only forward splits show this: after a reverse one, many a
    company goes on paying the same for each share.
    """
    paid = dividends_of(listed)
    for ex_day, ratio in reversed(ratios_of(listed).items()):
        # The last two payments before the split and the first two after it, all for one new share.
        before = [amount / ratio for day, amount in paid.items() if ex_day - YEAR_OF_PAYMENTS < day < ex_day][-2:]
        after = [amount for day, amount in paid.items() if ex_day < day < ex_day + YEAR_OF_PAYMENTS][:2]
        if ratio < 2 or not is_plain_ratio(ratio) or len(before) < 2 or not after:
            continue
        income_falls_by_the_ratio = all(
            abs(log(old / new / ratio)) < USUAL_CHANGE for old, new in product(before, after)
        )
        if income_falls_by_the_ratio:
            last = max(day for day in paid if day < ex_day)
            what = f"the dividends until {as_date(last)} were not adjusted for the split of {as_date(ex_day)}"
            return {(day, "dividend"): PriceDoubt(last, what) for day in paid if day < ex_day}
    return {}
