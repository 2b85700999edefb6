"""The listed securities that the evidence shows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.universe.identity.absences import unseen_absences
from tickerbook.universe.identity.doubts import IdentityDoubt, find_doubts
from tickerbook.universe.identity.eras import eras_of
from tickerbook.universe.identity.evidence import Evidence
from tickerbook.universe.identity.handovers import find_handovers
from tickerbook.universe.identity.identifiers import attach_identifiers, drop_corrected_ciks
from tickerbook.universe.identity.issuers import Issuers
from tickerbook.universe.identity.links import Linker
from tickerbook.universe.identity.neighbours import Tie
from tickerbook.universe.identity.overlaps import without_overlaps
from tickerbook.universe.identity.securities import Anchor, Security
from tickerbook.universe.identity.sighted_changes import sighted_handovers
from tickerbook.universe.identity.spacs import find_spacs
from tickerbook.universe.identity.spells import Spell, read_spells


class Decision(NamedTuple):
    securities: list[Security]
    doubts: list[IdentityDoubt]
    ties: set[Tie]  # Those between tickers that no evidence of their own shows.


def decide(evidence: Evidence, tickers: Collection[str]) -> Decision:
    """Decide for all tickers, or for a group that no evidence ties to any other: see `Neighbours`."""
    if not evidence.directory.days:
        return Decision([], [], set())
    spells = {ticker: _identified(evidence, read_spells(evidence, ticker)) for ticker in sorted(tickers)}
    handovers: dict[str, dict[date, str]] = defaultdict(dict)
    # One hand-over makes a departure, which can show another.
    unexamined: Iterable[str] = spells
    sighted = list(sighted_handovers(evidence, spells))
    while found := find_handovers(evidence, spells, unexamined, sighted):
        unexamined = found
        for ticker, days in found.items():
            handovers[ticker] |= days
            spells[ticker] = _identified(evidence, read_spells(evidence, ticker, handovers[ticker]))
    for ticker, absences in unseen_absences(evidence, spells).items():
        spells[ticker] = _identified(evidence, read_spells(evidence, ticker, handovers[ticker], absences))
    issuers = Issuers(evidence, tickers, spells)
    linker = Linker(evidence, spells, issuers)
    undecided = linker.link()
    everyone = [spell for group in spells.values() for spell in group]
    drop_corrected_ciks(everyone)
    spacs = find_spacs(evidence, everyone)
    arrivals: dict[date, list[Spell]] = defaultdict(list)
    for spell in everyone:
        arrivals[spell.start].append(spell)
    chains = [list(_chain(spell)) for spell in everyone if spell.previous is None]
    securities = [
        Security(tuple(eras_of(evidence, chain, spacs)), successor=_successor(evidence, issuers, chain[-1], arrivals))
        for chain in chains
    ]
    return Decision(without_overlaps(securities), find_doubts(evidence, everyone, undecided), linker.ties)


def _identified(evidence: Evidence, spells: list[Spell]) -> list[Spell]:
    attach_identifiers(evidence, spells)
    return spells


def _chain(spell: Spell | None) -> Iterator[Spell]:
    while spell:
        yield spell
        spell = spell.following


def _successor(evidence: Evidence, issuers: Issuers, last: Spell, arrivals: dict[date, list[Spell]]) -> Anchor | None:
    """The stock that took an ended stock's place: classes that collapse into one, or a reverse merger.

    Only happening on one day ties the two. Across a long gap, a bankrupt company's name can have been sold to another.
    """
    if last.end is None or last.closing.family != "shares" or evidence.ends_long_gap(last.end, last.last_listing):
        return None
    cik = issuers.cik_at_end(last)
    heirs: Sequence[Spell] = [
        heir
        for heir in arrivals.get(last.end, ())
        if heir.opening.family == "shares"
        if (cik and issuers.cik_at_start(heir) == cik)
        or (heir.ticker == last.ticker and heir.previous and heir.opening.issuer == last.closing.issuer)
    ]
    return Anchor(heirs[0].ticker, heirs[0].start) if len(heirs) == 1 else None
