"""Linking each spell that ends to the one that continues the same security, strongest evidence first.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. A
*departure* is a spell that ends, and an *arrival* one that starts. The rules in `matches` propose pairs of those, and a
pair is linked only where neither has another candidate.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from tickerbook.universe.identity.evidence import Evidence
from tickerbook.universe.identity.issuers import Issuers
from tickerbook.universe.identity.matches import Matches
from tickerbook.universe.identity.neighbours import Tie
from tickerbook.universe.identity.pairs import AT_ONCE, Pair
from tickerbook.universe.identity.spells import Spell


class Linker:
    """Sets `previous` and `following` on the spells, and keeps the pairs that it could not decide."""

    def __init__(self, evidence: Evidence, spells: Mapping[str, Sequence[Spell]], issuers: Issuers) -> None:
        self._evidence = evidence
        self._spells = spells
        self._ruled_new: set[Spell] = set()  # The arrivals that an operator has ruled to be new securities.
        self._doubted: list[Pair] = []
        # Each ticker that was compared with another for its spelling alone. The two must always be decided together.
        self.ties: set[Tie] = set()
        self._matches = Matches(evidence, spells, issuers, on_doubt=self._doubted.append)

    def link(self) -> list[Pair]:
        """Link all that the evidence decides, and return the undecided pairs."""
        self._apply_rulings()
        for match in self._matches.by_strength():
            self._accept([pair for pair in match() if self._is_open(pair)])
        return [pair for pair in self._doubted if self._is_open(pair)]

    def _is_open(self, pair: Pair) -> bool:
        """Whether a pair can still be linked: both sides are free and in order, and are not the two sides of a
        hand-over.
        """
        departure, arrival, _ = pair
        is_free = departure.following is None and arrival.previous is None and arrival not in self._ruled_new
        is_handover = departure.ticker == arrival.ticker and departure.end == arrival.start
        return is_free and departure.start < arrival.start and not is_handover

    def _accept(self, pairs: list[Pair]) -> None:
        """Link the pairs that one rule proposes, and keep the rest as doubts.

        Where several classes of one issuer are renamed at once, each departure is paired with each arrival. So the
        pairs with the same class go first, and then those whose new ticker ends in the class's letter. VIAC and VIACA
        became PARA and PARAA on one day.
        """
        contested = {spell for pair in self._doubted if self._is_open(pair) for spell in pair.spells}
        self._link_one_to_one([pair for pair in pairs if pair.has_same_class], contested)
        self._link_one_to_one(self._lettered_for_their_class(pairs), contested)
        self._link_one_to_one(pairs, contested)
        self._doubted += [pair for pair in pairs if self._is_open(pair)]

    def _lettered_for_their_class(self, pairs: list[Pair]) -> list[Pair]:
        """The pairs whose new ticker is another pair's new ticker with the departure's class letter added."""
        new_tickers = {pair.arrival.ticker for pair in pairs}
        lettered = []
        for pair in pairs:
            if pair.is_lettered_for_its_class:
                without_letter = pair.arrival.ticker[:-1]
                self.ties.add(Tie(pair.arrival.ticker, without_letter))
                if without_letter in new_tickers:
                    lettered.append(pair)
        return lettered

    def _link_one_to_one(self, pairs: list[Pair], contested: set[Spell]) -> None:
        """Link each open pair whose two sides are in no other. `contested` are those that a stronger rule left in
        doubt.
        """
        open_pairs = {pair.spells: pair for pair in pairs if self._is_open(pair)}.values()
        times_departing = Counter(pair.departure for pair in open_pairs)
        times_arriving = Counter(pair.arrival for pair in open_pairs)
        for pair in open_pairs:
            # A match days later must not win a spell that a closer match left undecided.
            is_distant = pair.lag > AT_ONCE and pair.departure.ticker != pair.arrival.ticker
            if is_distant and not contested.isdisjoint(pair.spells):
                continue
            if times_departing[pair.departure] == 1 and times_arriving[pair.arrival] == 1:
                _join(pair)

    def _apply_rulings(self) -> None:
        """Make the links that operators have ruled, and bar links to the arrivals that they ruled to be new.

        The latest ruling goes first, and so wins.
        """
        for ruling in reversed(self._evidence.rulings):
            day = self._evidence.directory.day_from(ruling.day)
            arrival = next((spell for spell in self._spells.get(ruling.ticker, ()) if spell.start == day), None)
            if arrival is None or arrival.previous:
                continue
            why = f"ruling {ruling.ruling_id}"
            if ruling.old_ticker is None:
                self._ruled_new.add(arrival)
                arrival.handover = why
                continue
            of_old_ticker = self._spells.get(ruling.old_ticker, ())
            ended = [spell for spell in of_old_ticker if spell.end and spell.end <= arrival.start]
            if ended and not ended[-1].following and arrival not in self._ruled_new:
                _join(Pair(ended[-1], arrival, why))


def _join(pair: Pair) -> None:
    """Make a pair's arrival continue its departure."""
    pair.departure.following = pair.arrival
    pair.arrival.previous = pair.departure
    pair.arrival.link = pair.why
