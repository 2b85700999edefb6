"""What a description says, such as GORES HLDGS III INC CLASS A. It is abbreviated, and cut at 30 characters."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from typing import NamedTuple

from tickerbook.universe.identity.abbreviations import have_other_legal_forms, issuer_words, same_words
from tickerbook.universe.identity.evidence import PAIRING, Days

_KINDS = {
    "warrant": re.compile(r"\b(WTS?|WARRANTS?|WARR?)\b"),
    "right": re.compile(r"\b(RTS?|RIGHTS?)\b"),
    "preferred": re.compile(r"\b(PFD|PREF|PREFERRED|PERP)\b|%|(?<!AMERICAN )\bDEP(OSITARY)? SH"),
    "note": re.compile(r"\b(NTS?|NOTES?|DEBS?|ETNS?|IPATH|ETRACS|VELOCITYSHARES)\b"),
    "unit": re.compile(r"\bUNITS? (1|CONS|EX)"),
    "adr": re.compile(r"\b(AD[RS]S?|SPON|SPONS|SPONSORED|AMERICAN DEP\w*)\b"),
    "fund": re.compile(r"\b(ETF|FDS?|FUNDS?|SPDR|(I|PRO|POWER|CURRENCY|FLEX)SHARES|EXCH\w*[ -]TR\w*)\b"),
}
_SUFFIXES = {"WS": "warrant", "W": "warrant", "U": "unit", "RT": "right", "R": "right"}
# Nasdaq's fifth letters.
_FIFTH = {
    "W": "warrant",
    "U": "unit",
    "R": "right",
    **dict.fromkeys("PONM", "preferred"),
    **dict.fromkeys("LZGHI", "note"),
}
_CLASS = re.compile(r"\b(?:CL|CLASS|SER|SERIES)[ -]([A-Z])\b")


class FilerName(NamedTuple):
    cik: str
    name: str
    since: date
    until: date


def kind_of(symbol: str, description: str, siblings: Collection[str]) -> str:
    """`siblings` are the other symbols of its issuer's CUSIPs, of which it may be one with a suffix."""
    if re.fullmatch(r"[A-Z]+PR[A-Z]?(CL)?", symbol) and (len(symbol) > 5 or symbol.rpartition("PR")[0] in siblings):
        return "preferred"
    for sibling in siblings:
        if symbol.startswith(sibling) and (kind := _SUFFIXES.get(symbol.removeprefix(sibling))):
            return kind
    if len(symbol) > 4 and symbol.endswith("WS"):
        return "warrant"
    described = next((kind for kind, words in _KINDS.items() if words.search(description)), None)
    by_letter = _FIFTH.get(symbol[4]) if len(symbol) == 5 else None
    return (by_letter if by_letter in _SUFFIXES.values() else described or by_letter) or "common"


def class_of(description: str) -> str:
    return found[1] if (found := _CLASS.search(description)) else ""


class FilerFinder:
    """Finds the filers that went by a description's name."""

    def __init__(self, names: Iterable[FilerName]) -> None:
        self._by_start: dict[str, list[FilerName]] = defaultdict(list)
        for each in names:
            self._by_start["".join(issuer_words(each.name))[:3]].append(each)

    def named(self, description: str, days: Days) -> set[str]:
        """EDGAR dates a name by its filings, and a description can keep one that is long gone."""
        words = issuer_words(description)
        candidates = self._by_start.get("".join(words)[:3], ()) if words else ()
        fitting = [
            each for each in candidates if each.since <= days.end + PAIRING and same_words(description, each.name)
        ]
        fitting = [each for each in fitting if not have_other_legal_forms(description, each.name)]
        current = {each.cik for each in fitting if each.since <= days.end and days.start <= each.until}
        return current or {each.cik for each in fitting}
