"""Which filer issued a spell, also where the SEC has no row for its ticker yet."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date

from tickerbook.universe.identity.evidence import LONGEST_LAG, Evidence
from tickerbook.universe.identity.names import issuer_key
from tickerbook.universe.identity.spells import Spell


class Issuers:
    def __init__(self, evidence: Evidence, tickers: Collection[str], spells: Mapping[str, Sequence[Spell]]) -> None:
        self._evidence = evidence
        self._listed: dict[str, list[Spell]] = defaultdict(list)
        # By name key: each CIK that went by it, from and until when.
        self._named: dict[str, list[tuple[str, date, date]]] = defaultdict(list)
        for ticker in tickers:
            changes = evidence.filers.changes.get(ticker, [])
            ends = [*(day for day, _ in changes[1:]), date.max]
            for (start, filers), end in zip(changes, ends, strict=False):
                for cik, name in filers or ():
                    self._named[issuer_key(name)].append((cik, start, end))
            for spell in spells.get(ticker, ()):
                self._note(spell)

    def _note(self, spell: Spell) -> None:
        if cik := spell.first("cik"):
            self._named[spell.opening.issuer].append((cik, spell.start, spell.start))
        if cik := spell.last("cik"):
            self._listed[cik].append(spell)
            if spell.end and "cik" not in spell.inherited:
                self._named[spell.closing.issuer].append((cik, spell.end, spell.end))

    def cik_at_start(self, spell: Spell) -> str | None:
        return spell.first("cik") or self._by_name(spell.opening.issuer, spell.start)

    def cik_at_end(self, spell: Spell) -> str | None:
        is_stale = "cik" in spell.inherited and len(spell.identifiers["cik"]) == 1
        return (None if is_stale else spell.last("cik")) or self._by_name(spell.closing.issuer, spell.end or date.max)

    def lists_others(self, cik: str, departure: Spell, arrival: Spell) -> bool:
        return any(
            spell is not arrival and spell.covers(arrival.start) and spell is not departure
            for spell in self._listed[cik]
        )

    def _by_name(self, issuer: str, day: date) -> str | None:
        """The one CIK that went by a name around a day."""
        spans = self._named.get(issuer, ()) if issuer else ()
        ciks = {cik for cik, start, end in spans if start - LONGEST_LAG <= day and day - LONGEST_LAG <= end}
        return ciks.pop() if len(ciks) == 1 else None
