"""The listed securities that the evidence shows."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from tickerbook.universe.rules.evidence import Evidence
from tickerbook.universe.rules.identity.doubts import Doubt, find_doubts
from tickerbook.universe.rules.identity.eras import eras_of
from tickerbook.universe.rules.identity.handovers import find_handovers
from tickerbook.universe.rules.identity.identifiers import attach_identifiers, drop_corrected_ciks
from tickerbook.universe.rules.identity.issuers import Issuers
from tickerbook.universe.rules.identity.links import Linker
from tickerbook.universe.rules.identity.overlaps import without_overlaps
from tickerbook.universe.rules.identity.spacs import find_spacs
from tickerbook.universe.rules.identity.stints import Stint, read_stints
from tickerbook.universe.rules.securities import Anchor, Security


class Decision(NamedTuple):
    securities: list[Security]
    doubts: list[Doubt]


def decide(evidence: Evidence, tickers: Collection[str]) -> Decision:
    """Decide for all tickers, or for a group that no evidence ties to any other: see `Neighbours`."""
    if not evidence.directory.days:
        return Decision([], [])
    stints = {ticker: _identified(evidence, read_stints(evidence, ticker)) for ticker in sorted(tickers)}
    handovers: dict[str, dict[date, str]] = defaultdict(dict)
    # One hand-over makes a departure, which can show another.
    while found := find_handovers(evidence, stints):
        for ticker, days in found.items():
            handovers[ticker] |= days
            stints[ticker] = _identified(evidence, read_stints(evidence, ticker, handovers[ticker]))
    issuers = Issuers(evidence, tickers, stints)
    undecided = Linker(evidence, stints, issuers).link()
    everyone = [stint for group in stints.values() for stint in group]
    drop_corrected_ciks(everyone)
    spacs = find_spacs(evidence, everyone)
    arrivals: dict[date, list[Stint]] = defaultdict(list)
    for stint in everyone:
        arrivals[stint.start].append(stint)
    chains = [list(_chain(stint)) for stint in everyone if stint.previous is None]
    securities = [
        Security(tuple(eras_of(evidence, chain, spacs)), successor=_successor(evidence, issuers, chain[-1], arrivals))
        for chain in chains
    ]
    return Decision(without_overlaps(securities), find_doubts(evidence, everyone, undecided))


def _identified(evidence: Evidence, stints: list[Stint]) -> list[Stint]:
    attach_identifiers(evidence, stints)
    return stints


def _chain(stint: Stint | None) -> Iterator[Stint]:
    while stint:
        yield stint
        stint = stint.following


def _successor(evidence: Evidence, issuers: Issuers, last: Stint, arrivals: dict[date, list[Stint]]) -> Anchor | None:
    """The stock that took an ended stock's place: classes that collapse into one, or a reverse merger.

    Only happening on one day ties the two. Across a long gap, a bankrupt company's name can have been sold to another.
    """
    if last.end is None or last.closing.family != "shares" or evidence.ends_long_gap(last.end):
        return None
    cik = issuers.cik_at_end(last)
    heirs: Sequence[Stint] = [
        heir
        for heir in arrivals.get(last.end, ())
        if heir.opening.family == "shares"
        if (cik and issuers.cik_at_start(heir) == cik)
        or (heir.ticker == last.ticker and heir.previous and heir.opening.issuer == last.closing.issuer)
    ]
    return Anchor(heirs[0].ticker, heirs[0].start) if len(heirs) == 1 else None
