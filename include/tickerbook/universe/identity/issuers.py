"""Finding the CIK of the company that issued a spell's security, also where the SEC has no row for its ticker yet.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. A spell's
`opening` and `closing` are its first and last names there, parsed. Their `issuer` is the company's name, reduced to a
key.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.universe.identity.evidence import LONGEST_LAG, Evidence
from tickerbook.universe.identity.names import issuer_key
from tickerbook.universe.identity.spells import Spell


class _NameUse(NamedTuple):
    """Some days on which a filer went by a name."""

    cik: str
    since: date
    until: date


class Issuers:
    """Knows which filers went by each name, from the SEC's file and from the spells that have a CIK."""

    def __init__(self, evidence: Evidence, tickers: Collection[str], spells: Mapping[str, Sequence[Spell]]) -> None:
        self._spells_by_cik: dict[str, list[Spell]] = defaultdict(list)
        self._uses_by_name: dict[str, list[_NameUse]] = defaultdict(list)
        for ticker in tickers:
            changes = evidence.filers.changes.get(ticker, [])
            ends = [*(day for day, _ in changes[1:]), date.max]
            for (since, filers), until in zip(changes, ends, strict=False):
                for cik, name in filers or ():
                    self._uses_by_name[issuer_key(name)].append(_NameUse(cik, since, until))
            for spell in spells.get(ticker, ()):
                self._learn_from(spell)

    def _learn_from(self, spell: Spell) -> None:
        """Note the spell's filer, and the names that the directory gave that filer at the spell's start and end."""
        if cik := spell.first("cik"):
            self._uses_by_name[spell.opening.issuer].append(_NameUse(cik, spell.start, spell.start))
        if cik := spell.last("cik"):
            self._spells_by_cik[cik].append(spell)
            if spell.end and "cik" not in spell.inherited:
                self._uses_by_name[spell.closing.issuer].append(_NameUse(cik, spell.end, spell.end))

    def cik_at_start(self, spell: Spell) -> str | None:
        """A spell's first CIK, or else that of the one filer that had its name then."""
        return spell.first("cik") or self._by_name(spell.opening.issuer, spell.start)

    def cik_at_end(self, spell: Spell) -> str | None:
        """A spell's last CIK.

        If it has none, or only one left from the ticker's last holder, it takes that of the one filer with its name.
        """
        cik = spell.last("cik")
        is_last_holders = "cik" in spell.inherited and len(spell.identifiers["cik"]) == 1
        if cik and not is_last_holders:
            return cik
        return self._by_name(spell.closing.issuer, spell.end or date.max)

    def lists_others(self, cik: str, departure: Spell, arrival: Spell) -> bool:
        """Whether a filer had any listing besides these two on the day of the arrival."""
        return any(
            spell is not arrival and spell is not departure and spell.covers(arrival.start)
            for spell in self._spells_by_cik[cik]
        )

    def _by_name(self, issuer: str, day: date) -> str | None:
        """The CIK that went by a name within 90 days of a day, or None unless exactly one did."""
        if not issuer:
            return None
        uses = self._uses_by_name.get(issuer, ())
        ciks = {use.cik for use in uses if use.since - LONGEST_LAG <= day and day - LONGEST_LAG <= use.until}
        return ciks.pop() if len(ciks) == 1 else None
