"""What the evidence leaves open about identity, put as questions that an operator can settle with a *ruling*.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. An
*arrival* is a spell that starts, and a *departure* one that ends.
"""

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
    """The question whether a ticker, from a day on, is a new security or goes on from an earlier one."""

    ticker: str
    day: date
    question: str
    candidates: tuple[str, ...]  # The tickers that it may continue.

    @property
    def commands(self) -> list[str]:
        """The shell commands for each possible answer: a link to each candidate, or a split."""
        ticker = shlex.quote(self.ticker)
        links = [f"tickerbook link {shlex.quote(old)} {ticker} --on {self.day}" for old in self.candidates]
        return [*links, f"tickerbook split {ticker} --on {self.day}"]


def find_doubts(evidence: Evidence, spells: Sequence[Spell], undecided: Iterable[Pair]) -> list[IdentityDoubt]:
    """At most one doubt for each ticker and day, less those on which an operator has ruled.

    `spells` must be linked already, and `undecided` are the pairs that the linking could not settle.
    """
    ruled = {(ruling.ticker, evidence.directory.day_from(ruling.day)) for ruling in evidence.rulings}
    # Of two doubts about one ticker and day, the later one in this list is kept.
    doubts = (
        *_changed_figis(evidence, spells),
        *_reregistered_funds(evidence, spells),
        *_changed_filers(evidence, spells),
        *_returns_under_another_name(spells),
        *_unconfirmed_renames(evidence, spells),
        *_undecided(undecided),
    )
    by_ticker_and_day = {(doubt.ticker, doubt.day): doubt for doubt in doubts}
    return sorted(doubt for key, doubt in by_ticker_and_day.items() if key not in ruled)


def _undecided(pairs: Iterable[Pair]) -> Iterator[IdentityDoubt]:
    """A doubt for each arrival that may continue some departures, with the strongest evidence for each of those."""
    by_arrival: dict[Spell, dict[str, str]] = defaultdict(dict)
    for departure, arrival, why in pairs:
        by_arrival[arrival].setdefault(departure.ticker, why)
    for arrival, reasons in by_arrival.items():
        options = " or ".join(f"{ticker} ({why})" for ticker, why in sorted(reasons.items()))
        question = f"{arrival.ticker} arrived on {arrival.start} and may continue {options}."
        yield IdentityDoubt(arrival.ticker, arrival.start, question, tuple(sorted(reasons)))


def _unconfirmed_renames(evidence: Evidence, spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    """A doubt for each new ticker that a vendor reports as a rename, while the old ticker is still in the directory."""
    for arrival in spells:
        if arrival.previous or arrival.start <= evidence.directory.days[0]:
            continue
        for rename in evidence.renames_to(arrival.ticker):
            is_of_this_arrival = abs(rename.event_date - arrival.start) <= NEAR
            if is_of_this_arrival and evidence.directory.value(rename.ticker, arrival.start):
                question = f"{cite(rename)}, but {rename.ticker} is still listed."
                yield IdentityDoubt(arrival.ticker, arrival.start, question, (rename.ticker,))


def _returns_under_another_name(spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    """A doubt for each ticker that kept its id over a short absence, with an unlike name and no shared identifier."""
    for spell in spells:
        if spell.previous is None or spell.link != SHORT_ABSENCE:
            continue
        pair = Pair(spell.previous, spell)
        if pair.has_unlike_names and not pair.shared_identifier():
            question = f"{spell.ticker} came back on {spell.start} under another name. It keeps its id."
            yield IdentityDoubt(spell.ticker, spell.start, question, (spell.ticker,))


def _reregistered_funds(evidence: Evidence, spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    """A doubt for each fund that kept its id under another series, and whose new name may be another fund's."""
    for spell in spells:
        if len(spell.listings) < 2:
            continue
        for day, likeness, registration in reregistrations(evidence, spell):
            # In a long gap a fund can have closed, and another sponsor have taken its ticker for the same idea.
            if likeness == "partly alike" or (likeness == "alike" and evidence.ends_long_gap(day)):
                question = f"{spell.ticker} has a related name from {day}, but another {registration}. It keeps its id."
                yield IdentityDoubt(spell.ticker, day, question, (spell.ticker,))


def _changed_filers(evidence: Evidence, spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    """A doubt for each ticker that took an unrelated name and another CIK, whether or not it kept its id.

    A holding company can take a wholly new name, and then looks like a stranger that took the ticker.
    """
    for spell in spells:
        ticker = spell.ticker
        if spell.previous is None and (spell.handover or "").startswith(ANOTHER_FILER):
            question = f"{ticker} has an unrelated name and another CIK from {spell.start}. It has a new id."
            yield IdentityDoubt(ticker, spell.start, question, (ticker,))
        if len(spell.listings) < 2:
            continue
        for change in filer_changes(evidence, spell):
            name = "a name that shares only its first word," if change.shares_a_rare_word else "an unrelated name"
            question = f"{ticker} has {name} and another CIK from {change.day}. It keeps its id."
            yield IdentityDoubt(ticker, change.day, question, (ticker,))


def _changed_figis(evidence: Evidence, spells: Sequence[Spell]) -> Iterator[IdentityDoubt]:
    """A doubt for each change of FIGI within a spell: a new legal entity gets one, but so does another security.

    We look a FIGI up only now and then, so the doubt is dated on the row's last change in the months before, if any.
    """
    for spell in spells:
        for (_, old), (noticed, new) in pairwise(spell.identifiers.get("figi", ())):
            renamed = [day for day in spell.change_days if noticed - LONGEST_LAG <= day <= noticed]
            day = max(renamed, default=evidence.directory.day_from(noticed) or noticed)
            question = f"The FIGI of {spell.ticker} changed from {old} to {new}. It keeps its id."
            yield IdentityDoubt(spell.ticker, day, question, (spell.ticker,))
