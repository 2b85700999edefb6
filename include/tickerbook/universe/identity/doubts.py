"""What the evidence leaves open, put as questions for an operator."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, Evidence
from tickerbook.universe.identity.filer_changes import filer_changes
from tickerbook.universe.identity.funds import reregistrations
from tickerbook.universe.identity.handovers import ANOTHER_FILER
from tickerbook.universe.identity.matches import SHORT_ABSENCE
from tickerbook.universe.identity.pairs import Pair
from tickerbook.universe.identity.renames import cite
from tickerbook.universe.identity.spells import Spell


class IdentityDoubt(NamedTuple):
    ticker: str
    day: date
    question: str
    candidates: tuple[str, ...]  # The tickers that it may continue.

    @property
    def commands(self) -> list[str]:
        ticker = shlex.quote(self.ticker)
        links = [f"tickerbook link {shlex.quote(old)} {ticker} --on {self.day}" for old in self.candidates]
        return [*links, f"tickerbook split {ticker} --on {self.day}"]


def find_doubts(evidence: Evidence, spells: Sequence[Spell], undecided: Iterable[Pair]) -> list[IdentityDoubt]:
    ruled = {(ruling.ticker, evidence.directory.day_from(ruling.day)) for ruling in evidence.rulings}
    doubts = (
        *_changed_figis(evidence, spells),
        *_reregistered_funds(evidence, spells),
        *_changed_filers(evidence, spells),
        *_strange_returns(spells),
        *_unheeded_renames(evidence, spells),
        *_undecided(undecided),
    )
    return sorted({doubt[:2]: doubt for doubt in doubts if doubt[:2] not in ruled}.values())


def _undecided(pairs: Iterable[Pair]) -> Iterator[IdentityDoubt]:
    by_arrival: dict[Spell, dict[str, str]] = defaultdict(dict)
    for departure, arrival, why in pairs:
        by_arrival[arrival].setdefault(departure.ticker, why)
    for arrival, reasons in by_arrival.items():
        options = " or ".join(f"{ticker} ({why})" for ticker, why in sorted(reasons.items()))
        question = f"{arrival.ticker} arrived on {arrival.start} and may continue {options}."
        yield IdentityDoubt(arrival.ticker, arrival.start, question, tuple(sorted(reasons)))


def _unheeded_renames(evidence: Evidence, spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    """A rename that a vendor reports while the old ticker goes on unchanged."""
    for arrival in (spell for spell in spells if spell.previous is None and spell.start > evidence.directory.days[0]):
        for rename in evidence.renames_to(arrival.ticker):
            if abs(rename.event_date - arrival.start) <= NEAR and evidence.directory.value(
                rename.ticker, arrival.start
            ):
                question = f"{cite(rename)}, but {rename.ticker} is still listed."
                yield IdentityDoubt(arrival.ticker, arrival.start, question, (rename.ticker,))


def _strange_returns(spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    for pair in (Pair(spell.previous, spell) for spell in spells if spell.previous and spell.link == SHORT_ABSENCE):
        if pair.has_unlike_names and not pair.shared_identifier():
            ticker, day = pair.arrival.ticker, pair.arrival.start
            yield IdentityDoubt(
                ticker, day, f"{ticker} came back on {day} under another name. It keeps its id.", (ticker,)
            )


def _reregistered_funds(evidence: Evidence, spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    for spell in (spell for spell in spells if len(spell.listings) > 1):
        for day, likeness, registration in reregistrations(evidence, spell):
            # In a long gap a fund can have closed, and another sponsor have taken its ticker for the same idea.
            if likeness == "partly alike" or (likeness == "alike" and evidence.ends_long_gap(day)):
                question = f"{spell.ticker} has a related name from {day}, but another {registration}. It keeps its id."
                yield IdentityDoubt(spell.ticker, day, question, (spell.ticker,))


def _changed_filers(evidence: Evidence, spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    """A holding company can take a wholly new name, and then looks like a stranger that took the ticker."""
    for spell in spells:
        ticker = spell.ticker
        if spell.previous is None and (spell.handover or "").startswith(ANOTHER_FILER):
            question = f"{ticker} has an unrelated name and another CIK from {spell.start}. It has a new id."
            yield IdentityDoubt(ticker, spell.start, question, (ticker,))
        for change in filer_changes(evidence, spell) if len(spell.listings) > 1 else ():
            name = "a name that shares only its first word," if change.shares_a_rare_word else "an unrelated name"
            question = f"{ticker} has {name} and another CIK from {change.day}. It keeps its id."
            yield IdentityDoubt(ticker, change.day, question, (ticker,))


def _changed_figis(evidence: Evidence, spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    """A new legal entity can get a new FIGI, and so can another security under the same ticker."""
    for spell in spells:
        for (_, old), (noticed, new) in pairwise(spell.identifiers.get("figi", ())):
            renamed = [day for day, _ in spell.listings[1:] if noticed - LONGEST_LAG <= day <= noticed]
            day = max(renamed, default=evidence.directory.day_from(noticed) or noticed)
            question = f"The FIGI of {spell.ticker} changed from {old} to {new}. It keeps its id."
            yield IdentityDoubt(spell.ticker, day, question, (spell.ticker,))
