"""Linking departures to arrivals, strongest evidence first. Only a one-to-one match links."""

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
        self._evidence, self._spells = evidence, spells
        self._ruled_new: set[Spell] = set()
        self._doubted: list[Pair] = []
        self.ties: set[Tie] = set()  # Each ticker that it looked for by spelling alone, with the one that led it there.
        self._matches = Matches(evidence, spells, issuers, on_doubt=self._doubted.append)

    def link(self) -> list[Pair]:
        """Link all that the evidence decides, and return the undecided pairs."""
        self._apply_rulings()
        for match in self._matches.by_strength():
            self._accept([pair for pair in match() if self._is_open(pair)])
        return [pair for pair in self._doubted if self._is_open(pair)]

    def _is_open(self, pair: Pair) -> bool:
        departure, arrival, _ = pair
        is_free = departure.following is None and arrival.previous is None and arrival not in self._ruled_new
        is_handover = departure.ticker == arrival.ticker and departure.end == arrival.start
        return is_free and departure.start < arrival.start and not is_handover

    def _accept(self, pairs: list[Pair]) -> None:
        """Share classes settle a crowd: first those that agree, then those that do not disagree."""
        contested = {spell for pair in self._doubted if self._is_open(pair) for spell in pair[:2]}
        tickers = {pair.arrival.ticker for pair in pairs}
        lettered = [pair for pair in pairs if pair.is_lettered_for_its_class]
        self.ties |= {Tie(pair.arrival.ticker, pair.arrival.ticker[:-1]) for pair in lettered}
        lettered = [pair for pair in lettered if pair.arrival.ticker[:-1] in tickers]
        for candidates in ([pair for pair in pairs if pair.has_same_class], lettered, pairs):
            candidates = list({pair[:2]: pair for pair in candidates if self._is_open(pair)}.values())
            departures = Counter(pair.departure for pair in candidates)
            arrivals = Counter(pair.arrival for pair in candidates)
            for pair in candidates:
                # A match days later must not win a spell that a closer match left undecided.
                is_distant = pair.lag > AT_ONCE and pair.departure.ticker != pair.arrival.ticker
                is_outranked = is_distant and not contested.isdisjoint(pair[:2])
                if departures[pair.departure] == arrivals[pair.arrival] == 1 and not is_outranked:
                    _join(pair)
        self._doubted += [pair for pair in pairs if self._is_open(pair)]

    def _apply_rulings(self) -> None:
        for ruling in reversed(self._evidence.rulings):
            day = self._evidence.directory.day_from(ruling.day)
            arrival = next((spell for spell in self._spells.get(ruling.ticker, ()) if spell.start == day), None)
            if arrival is None or arrival.previous:
                continue
            ended = [s for s in self._spells.get(ruling.old_ticker or "", ()) if s.end and s.end <= arrival.start]
            if ruling.old_ticker is None:
                self._ruled_new.add(arrival)
                arrival.handover = f"ruling {ruling.ruling_id}"
            elif ended and not ended[-1].following and arrival not in self._ruled_new:
                _join(Pair(ended[-1], arrival, f"ruling {ruling.ruling_id}"))


def _join(pair: Pair) -> None:
    pair.departure.following = pair.arrival
    pair.arrival.previous, pair.arrival.link = pair.departure, pair.why
