"""Telling a fund that moves to another trust from a ticker that passes to another fund.

The SEC gives both a new series and class, so only the old name and the new tell them apart.
"""

import re
from collections.abc import Iterator
from datetime import date
from itertools import pairwise, takewhile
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


class Registration(NamedTuple):
    """What the SEC holds a fund to be. A commodity pool is a filer of its own, and has no series."""

    cik: str
    series_id: str | None = None

    def is_other_than(self, other: "Registration") -> bool:
        return self.series_id != other.series_id if self.series_id and other.series_id else self.cik != other.cik

    def __str__(self) -> str:
        return f"fund series {self.series_id}" if self.series_id else f"CIK {self.cik}"


class Reregistration(NamedTuple):
    day: date  # When the name changed.
    likeness: Likeness  # Of the old name and the new.
    registration: Registration


def reregistrations(evidence: Evidence, spell: Spell) -> Iterator[Reregistration]:
    """Each change in a fund's name around which the SEC came to hold its ticker to be another fund.

    One side must be an ETF. The other can be a closed-end fund, or a note that the directory does not flag.
    """
    named = [(day, name, is_etf) for day, (name, _, is_etf) in spell.listings if name]
    for (_, old, was_etf), (day, new, is_etf) in pairwise(named):
        if old == new or not (was_etf or is_etf):
            continue
        kinds = {read_listing(spell.ticker, old, was_etf).kind, read_listing(spell.ticker, new, is_etf).kind}
        if kinds <= {"fund", "note"} and (registration := _new_registration(evidence, spell, day)):
            yield Reregistration(day, fund_likeness(old, new), registration)


def fund_likeness(old: str, new: str) -> Likeness:
    """A new sponsor puts its own name first: "Acme Short Innovation ETF" is like "Zed Short Innovation Daily ETF"."""
    mine, theirs = _words(old), _words(new)
    # Words that both start with name one sponsor, which has many funds.
    sponsor = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(mine, theirs, strict=False))))
    is_same_sponsor, mine, theirs = sponsor > 0, mine[sponsor:], theirs[sponsor:]
    shared = _found_in(mine, theirs) | _found_in(theirs, mine)
    strategies = [set(words if is_same_sponsor else words[1:]) for words in (mine, theirs)]
    telling = [words - _COMMONPLACE for words in strategies]
    # One word that is kept, as in "Gold" and "Gold Miners", is enough only if nothing telling is added to it.
    keeps_a_phrase = any(len(words) > 1 and words <= shared for words in telling)
    keeps_all = all(words <= shared for words in telling) and any(words <= shared for words in strategies)
    if keeps_a_phrase or (keeps_all and (shared or is_same_sponsor)):
        return "alike"
    return "partly alike" if shared - _COMMONPLACE or len(shared) > 1 or sponsor > 2 else "unrelated"


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", name.lower().replace(".", "")) if word not in _SAYS_NOTHING]


def _found_in(words: list[str], others: list[str]) -> set[str]:
    """The words that the other name has too, also where it writes two of them as one."""
    found = set(words) & set(others)
    for first, second in pairwise(words):
        found |= {first, second, first + second} if first + second in others else set()
    return found


def _new_registration(evidence: Evidence, spell: Spell, day: date) -> Registration | None:
    start, end = max(day - LONGEST_LAG, spell.start), min(day + LONGEST_LAG, (spell.end or date.max) - DAY)
    changes = (*evidence.funds.changes.get(spell.ticker, ()), *evidence.filers.changes.get(spell.ticker, ()))
    days = sorted({start, *(since for since, _ in changes if start < since <= end)})
    held = [found for each in days if (found := _registrations(evidence, spell.ticker, each))]
    if not held:
        return None
    # The row that the SEC has at first may be left from the ticker's last holder, so the spell's own counts too.
    cik = spell.first("fund_cik") or spell.first("cik")
    before = [*held[0], *([Registration(cik, spell.first("series_id"))] if cik and start == spell.start else [])]
    return next((new for new in held[-1] if all(new.is_other_than(old) for old in before)), None)


def _registrations(evidence: Evidence, ticker: str, day: date) -> list[Registration]:
    funds = [Registration(cik, series_id) for _, series_id, cik in evidence.funds.value(ticker, day) or ()]
    return funds or [Registration(cik) for cik, _ in evidence.filers.value(ticker, day) or ()]
