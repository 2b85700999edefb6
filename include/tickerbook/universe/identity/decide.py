"""Running the identity rules in order, from the evidence to the listed securities.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. A
*hand-over* is a day on which a ticker passed to another security without leaving the directory.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.universe.identity.absences import unseen_absences
from tickerbook.universe.identity.doubts import IdentityDoubt, find_doubts
from tickerbook.universe.identity.eras import eras_of
from tickerbook.universe.identity.evidence import Days, Evidence
from tickerbook.universe.identity.handovers import find_handovers
from tickerbook.universe.identity.identifiers import attach_identifiers, drop_corrected_ciks
from tickerbook.universe.identity.issuers import Issuers
from tickerbook.universe.identity.links import Linker
from tickerbook.universe.identity.neighbours import Tie
from tickerbook.universe.identity.overlaps import without_overlaps
from tickerbook.universe.identity.securities import Anchor, Security
from tickerbook.universe.identity.sighted_changes import sighted_handovers
from tickerbook.universe.identity.spacs import find_spacs
from tickerbook.universe.identity.spells import Spell, all_spells, read_spells


class Decision(NamedTuple):
    securities: list[Security]
    doubts: list[IdentityDoubt]
    ties: set[Tie]  # Tickers that a rule compared for their spelling alone, and that must be decided together.


def decide(evidence: Evidence, tickers: Collection[str]) -> Decision:
    """The securities that have held some tickers, each with its eras, and the doubts that are left for an operator.

    `tickers` must be all of them, or a group that no evidence ties to any other ticker: see `Neighbours`.
    """
    if not evidence.directory.days:
        return Decision([], [], set())
    spells = _spells_by_holder(evidence, tickers)
    issuers = Issuers(evidence, tickers, spells)
    linker = Linker(evidence, spells, issuers)
    undecided = linker.link()
    everyone = all_spells(spells)
    drop_corrected_ciks(everyone)
    securities = without_overlaps(_securities(evidence, everyone, issuers))
    return Decision(securities, find_doubts(evidence, everyone, undecided), linker.ties)


def _spells_by_holder(evidence: Evidence, tickers: Collection[str]) -> dict[str, list[Spell]]:
    """Each ticker's spells, cut at each hand-over and wherever FINRA shows its stock away between directories."""
    spells = {ticker: _identified_spells(evidence, ticker, handovers={}) for ticker in sorted(tickers)}
    sighted = list(sighted_handovers(evidence, spells))
    handovers: dict[str, dict[date, str]] = defaultdict(dict)
    unexamined: Iterable[str] = spells
    # A hand-over ends one spell and starts another, and those can be the evidence for a further hand-over.
    while found := find_handovers(evidence, spells, unexamined, sighted):
        unexamined = found
        for ticker, why_by_day in found.items():
            handovers[ticker] |= why_by_day
            spells[ticker] = _identified_spells(evidence, ticker, handovers[ticker])
    for ticker, absences in unseen_absences(evidence, spells).items():
        spells[ticker] = _identified_spells(evidence, ticker, handovers[ticker], absences)
    return spells


def _identified_spells(
    evidence: Evidence, ticker: str, handovers: Mapping[date, str], absences: Sequence[Days] = ()
) -> list[Spell]:
    """One ticker's spells, each with its CIK, FIGI and other identifiers."""
    spells = read_spells(evidence, ticker, handovers, absences)
    attach_identifiers(evidence, spells)
    return spells


def _securities(evidence: Evidence, spells: Sequence[Spell], issuers: Issuers) -> list[Security]:
    """A security for each run of linked spells."""
    spacs = find_spacs(evidence, spells)
    arrivals: dict[date, list[Spell]] = defaultdict(list)
    for spell in spells:
        arrivals[spell.start].append(spell)
    securities = []
    for first in spells:
        if first.previous is None:
            linked = list(_linked_from(first))
            eras = tuple(eras_of(evidence, linked, spacs))
            securities.append(Security(eras, successor=_successor(evidence, issuers, linked[-1], arrivals)))
    return securities


def _linked_from(spell: Spell | None) -> Iterator[Spell]:
    """A spell, and those that continue it, in order."""
    while spell:
        yield spell
        spell = spell.following


def _successor(evidence: Evidence, issuers: Issuers, last: Spell, arrivals: dict[date, list[Spell]]) -> Anchor | None:
    """The one stock, if any, that took the place of an ended stock on the day that its `last` spell ended.

    That is a new spell of the same filer, as WBD was when the classes DISCB and DISCK ended. Or it is a renamed stock
    that took both the ticker and the name, as HTA did in its reverse merger with HR. After a long gap between
    directories there is none: the two need not have happened on one day, and a bankrupt's name can have been sold.
    """
    if last.end is None or last.closing.family != "shares" or evidence.ends_long_gap(last.end, last.last_listing):
        return None
    cik = issuers.cik_at_end(last)
    heirs = []
    for arrival in arrivals.get(last.end, ()):
        if arrival.opening.family != "shares":
            continue
        has_its_filer = bool(cik) and issuers.cik_at_start(arrival) == cik
        has_its_ticker_and_name = arrival.ticker == last.ticker and arrival.opening.issuer == last.closing.issuer
        if has_its_filer or (has_its_ticker_and_name and arrival.previous):
            heirs.append(Anchor(arrival.ticker, arrival.start))
    return heirs[0] if len(heirs) == 1 else None
