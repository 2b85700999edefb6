"""Reading a security's kind, share class and filer from its description in the fails-to-deliver files.

A description, such as GORES HLDGS III INC CLASS A, is abbreviated and cut at 30 characters. A symbol there has no
separators, so the warrant CCIV.W is CCIVWS.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from typing import NamedTuple

from tickerbook.universe.identity.abbreviations import have_other_legal_forms, issuer_words, same_words
from tickerbook.universe.identity.evidence import LONGEST_LAG, Days

# The first of these that a description matches is its kind.
_WORDS_BY_KIND = {
    "warrant": re.compile(r"\b(WTS?|WARRANTS?|WARR?)\b"),
    "right": re.compile(r"\b(RTS?|RIGHTS?)\b"),
    "preferred": re.compile(r"\b(PFD|PREF|PREFERRED|PERP)\b|%|(?<!AMERICAN )\bDEP(OSITARY)? SH"),
    "note": re.compile(r"\b(NTS?|NOTES?|DEBS?|ETNS?|IPATH|ETRACS|VELOCITYSHARES)\b"),
    "unit": re.compile(r"\bUNITS? (1|CONS|EX)"),
    "adr": re.compile(r"\b(AD[RS]S?|SPON|SPONS|SPONSORED|AMERICAN DEP\w*)\b"),
    "fund": re.compile(r"\b(ETF|FDS?|FUNDS?|SPDR|(I|PRO|POWER|CURRENCY|FLEX)SHARES|EXCH\w*[ -]TR\w*)\b"),
}
_KIND_BY_SUFFIX = {"WS": "warrant", "W": "warrant", "U": "unit", "RT": "right", "R": "right"}
LONGEST_ROOT = 4  # Nasdaq gives a stock up to four letters. A fifth says what kind of security a symbol is.
_KIND_BY_FIFTH_LETTER = {
    "W": "warrant",
    "U": "unit",
    "R": "right",
    **dict.fromkeys("PONM", "preferred"),
    **dict.fromkeys("LZGHI", "note"),
}
_CLASS = re.compile(r"\b(?:CL|CLASS|SER|SERIES)[ -]([A-Z])\b")
_PREFERRED_SYMBOL = re.compile(r"[A-Z]+PR[A-Z]?(CL)?")  # ABR$A is ABRPRA. CL marks one that has been called.
INDEXED_LETTERS = 3  # A description is compared only with the names that begin with the same so many letters.


class FilerName(NamedTuple):
    """A name that a filer had at the SEC, with the days on which it had it."""

    cik: str
    name: str
    since: date
    until: date


def kind_of(symbol: str, description: str, siblings: Collection[str]) -> str:
    """The kind of a security, such as `common` or `warrant`. What its symbol surely shows outranks its description.

    `siblings` are the symbols of all its issuer's CUSIPs. Where CCIV is among them, CCIVU is that stock's unit.
    """
    if _is_preferred_symbol(symbol, siblings):
        return "preferred"
    for sibling in siblings:
        if symbol.startswith(sibling) and (kind := _KIND_BY_SUFFIX.get(symbol.removeprefix(sibling))):
            return kind
    if len(symbol) > LONGEST_ROOT and symbol.endswith("WS"):
        return "warrant"
    by_letter = _KIND_BY_FIFTH_LETTER.get(symbol[-1]) if len(symbol) == LONGEST_ROOT + 1 else None
    if by_letter in ("warrant", "unit", "right"):
        return by_letter
    # The letters for preferreds and notes are less sure, so they count only where the description names no kind.
    for kind, words in _WORDS_BY_KIND.items():
        if words.search(description):
            return kind
    return by_letter or "common"


def _is_preferred_symbol(symbol: str, siblings: Collection[str]) -> bool:
    """Whether a symbol is a stock's with PR added. A short one may only happen to end so, as the stock EXPR does."""
    if not _PREFERRED_SYMBOL.fullmatch(symbol):
        return False
    stock_symbol, _, _ = symbol.rpartition("PR")
    return len(symbol) > LONGEST_ROOT + 1 or stock_symbol in siblings


def class_of(description: str) -> str:
    """The letter of the share class or series that a description names, or an empty string."""
    found = _CLASS.search(description)
    return found[1] if found else ""


class FilerFinder:
    """Finds the filers at the SEC that went by the name in a description."""

    def __init__(self, names: Iterable[FilerName]) -> None:
        self._by_first_letters: dict[str, list[FilerName]] = defaultdict(list)
        for filer in names:
            self._by_first_letters[_first_letters(filer.name)].append(filer)

    def ciks_named(self, description: str, days: Days) -> set[str]:
        """The CIKs of the filers whose name fits a description that was in use on some days.

        Those that had the name on those days are preferred. Failing any, one counts that had it earlier, since a
        description can keep a name that is long gone, or soon after, since the SEC dates a name by its filings.
        """
        first_letters = _first_letters(description)
        if not first_letters:
            return set()
        fitting = [
            filer
            for filer in self._by_first_letters.get(first_letters, ())
            if filer.since <= days.end + LONGEST_LAG
            and same_words(description, filer.name)
            and not have_other_legal_forms(description, filer.name)
        ]
        named_so_then = {filer.cik for filer in fitting if filer.since <= days.end and days.start <= filer.until}
        return named_so_then or {filer.cik for filer in fitting}


def _first_letters(name: str) -> str:
    return "".join(issuer_words(name))[:INDEXED_LETTERS]
