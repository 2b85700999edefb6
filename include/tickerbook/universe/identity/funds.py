"""Telling a fund that moves to another trust from a ticker that passes to another fund.

The SEC numbers each fund as a *series* of a trust. It gives a new series in both cases, so only the old name and the
new tell them apart. A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's
daily list.
"""

import re
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import Literal, NamedTuple

from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import LONGEST_LAG, Evidence
from tickerbook.universe.identity.names import read_listing
from tickerbook.universe.identity.spells import Spell

Likeness = Literal["alike", "partly alike", "unrelated"]

_SAYS_NOTHING = frozenset(
    {"etf", "fund", "trust", "index", "portfolio", "inc", "the", "of", "and", "shares", "common", "stock"}
)
# So many funds have these words that sharing one shows nothing.
_COMMONPLACE = frozenset(
    {"us", "global", "international", "equity", "market", "markets", "capital", "cap", "core", "select", "active"}
    | {"daily", "strategy", "strategic", "managed"}
)
LONGEST_SPONSOR = 2  # In words. Where two names begin alike for longer, they share more than their sponsor.


class Registration(NamedTuple):
    """Which fund the SEC lists under a ticker. A commodity pool is a filer of its own, and has no series."""

    cik: str
    series_id: str | None = None

    def is_other_than(self, other: "Registration") -> bool:
        """Whether the two are different funds: by their series if both have one, or else by their CIKs."""
        if self.series_id and other.series_id:
            return self.series_id != other.series_id
        return self.cik != other.cik

    def __str__(self) -> str:
        return f"fund series {self.series_id}" if self.series_id else f"CIK {self.cik}"


class Reregistration(NamedTuple):
    """A fund's ticker took a new name, and the SEC came to list another fund under it."""

    day: date  # When the name changed.
    likeness: Likeness  # Of the old name and the new.
    registration: Registration  # The new one.


def reregistrations(evidence: Evidence, spell: Spell) -> Iterator[Reregistration]:
    """Each change in a fund's name during a spell around which the SEC came to list another fund under its ticker.

    One side must be an ETF. The other can be a closed-end fund, or a note that the directory does not flag.
    """
    named = [(day, row) for day, row in spell.listings if row.name]
    for (_, old), (day, new) in pairwise(named):
        if old.name == new.name or not (old.is_etf or new.is_etf):
            continue
        kinds = {read_listing(spell.ticker, row.name, row.is_etf).kind for row in (old, new)}
        if kinds <= {"fund", "note"} and (registration := _new_registration(evidence, spell, day)):
            yield Reregistration(day, fund_likeness(old.name, new.name), registration)


def fund_likeness(old: str, new: str) -> Likeness:
    """How alike two names of funds are, by the words after the sponsor's name, which say what a fund does.

    A new sponsor puts its own name first: "Acme Short Innovation ETF" is like "Zed Short Innovation Daily ETF".
    """
    old_words = _words(old)
    new_words = _words(new)
    # The words that both names start with name one sponsor, which has many funds, so they show no likeness.
    sponsor_length = _length_of_shared_start(old_words, new_words)
    is_same_sponsor = sponsor_length > 0
    old_words = old_words[sponsor_length:]
    new_words = new_words[sponsor_length:]
    shared = _found_in(old_words, new_words) | _found_in(new_words, old_words)

    # Under two sponsors, each name's first word is taken for its sponsor.
    strategies = [set(words if is_same_sponsor else words[1:]) for words in (old_words, new_words)]
    distinctive = [words - _COMMONPLACE for words in strategies]
    if any(len(words) > 1 and words <= shared for words in distinctive):
        return "alike"
    # One kept word is enough only if no distinctive word is added to it: "Gold" is not like "Gold Miners".
    keeps_all = all(words <= shared for words in distinctive) and any(words <= shared for words in strategies)
    if keeps_all and (shared or is_same_sponsor):
        return "alike"
    if shared - _COMMONPLACE or len(shared) > 1 or sponsor_length > LONGEST_SPONSOR:
        return "partly alike"
    return "unrelated"


def _length_of_shared_start(one: list[str], other: list[str]) -> int:
    """How many words two names both begin with."""
    for position, (mine, theirs) in enumerate(zip(one, other, strict=False)):
        if mine != theirs:
            return position
    return min(len(one), len(other))


def _words(name: str) -> list[str]:
    """A fund's name as words in lower case, less those that any fund may have, such as ETF."""
    return [word for word in re.findall(r"[^\W_]+", name.lower().replace(".", "")) if word not in _SAYS_NOTHING]


def _found_in(words: list[str], others: list[str]) -> set[str]:
    """The words that the other name has too, also where it writes two of them as one."""
    found = set(words) & set(others)
    for first, second in pairwise(words):
        if first + second in others:
            found |= {first, second, first + second}
    return found


def _new_registration(evidence: Evidence, spell: Spell, day: date) -> Registration | None:
    """The fund that the SEC lists under a spell's ticker 90 days after a day, if it is not the one of 90 days before.

    The SEC can be months late or early with a change. Days outside the spell are not looked at.
    """
    start = max(day - LONGEST_LAG, spell.start)
    end = min(day + LONGEST_LAG, (spell.end or date.max) - DAY)
    changes = (*evidence.funds.changes.get(spell.ticker, ()), *evidence.filers.changes.get(spell.ticker, ()))
    days = sorted({start, *(since for since, _ in changes if start < since <= end)})
    over_time = [found for each in days if (found := _registrations(evidence, spell.ticker, each))]
    if not over_time:
        return None
    before = list(over_time[0])
    # At a spell's start, the SEC's row may be left from the ticker's last holder. The spell's own first fund is no
    # news.
    own_cik = spell.first("fund_cik") or spell.first("cik")
    if own_cik and start == spell.start:
        before.append(Registration(own_cik, spell.first("series_id")))
    return next((new for new in over_time[-1] if all(new.is_other_than(old) for old in before)), None)


def _registrations(evidence: Evidence, ticker: str, day: date) -> list[Registration]:
    """What the SEC lists under a ticker on a day: in its file of funds, or else in its file of companies."""
    funds = [Registration(cik, series_id) for _, series_id, cik in evidence.funds.value(ticker, day) or ()]
    return funds or [Registration(cik) for cik, _ in evidence.filers.value(ticker, day) or ()]
