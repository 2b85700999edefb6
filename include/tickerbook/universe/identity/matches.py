"""Each kind of evidence that a departure and an arrival are one security."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import pairwise

from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, Evidence
from tickerbook.universe.identity.handovers import regular_tickers
from tickerbook.universe.identity.issuers import Issuers
from tickerbook.universe.identity.names import ShareClass
from tickerbook.universe.identity.pairs import AT_ONCE, TELLING_IDENTIFIERS, Pair
from tickerbook.universe.identity.renames import cite, renames_leading_to
from tickerbook.universe.identity.sighted_changes import renamed_in_blind_days
from tickerbook.universe.identity.spelling import without_separators
from tickerbook.universe.identity.spells import Spell

SHORT_ABSENCE = "a short absence"
BANKRUPTCY_ITEM = "1.03"


class Matches:
    def __init__(
        self,
        evidence: Evidence,
        spells: Mapping[str, Sequence[Spell]],
        issuers: Issuers,
        on_doubt: Callable[[Pair], None],
    ) -> None:
        self._evidence, self._spells, self._issuers, self._on_doubt = evidence, spells, issuers, on_doubt
        everyone = [spell for group in spells.values() for spell in group]
        self._renamed = renamed_in_blind_days(evidence)
        self._departures = [spell for spell in everyone if spell.end]
        self._arrivals = [spell for spell in everyone if spell.start > evidence.directory.days[0]]

    def by_strength(self) -> list[Callable[[], Iterable[Pair]]]:
        """Each is to be called once the ones before it have linked what they can."""
        return [
            partial(self._same_identifier, "figi", LONGEST_LAG),
            self._reported,
            partial(self._same_identifier, "isin", LONGEST_LAG),
            partial(self._same_identifier, "class_id", LONGEST_LAG),
            partial(self._same_identifier, "series_id", NEAR),
            partial(self._same_filer, AT_ONCE),
            partial(self._moved_to_filer, AT_ONCE),
            self._same_name,
            self._when_issued,
            self._same_ticker,
            partial(self._same_filer, NEAR),
            partial(self._moved_to_filer, NEAR),
            self._follows_its_issuer,
            partial(self._same_filer, LONGEST_LAG),
        ]

    def _sharing(
        self, of_departure: Callable[[Spell], Iterable[object]], of_arrival: Callable[[Spell], object], lag: timedelta
    ) -> Iterator[tuple[Pair, object]]:
        """Unlinked departures and arrivals that share a key, at most `lag` apart, each with that key."""
        by_key: dict[object, list[Spell]] = defaultdict(list)
        for departure in self._departures:
            for key in set(of_departure(departure)) if departure.following is None else ():
                by_key[key].append(departure)
        for arrival in self._arrivals:
            if arrival.previous is None and (key := of_arrival(arrival)) and key in by_key:
                pairs = (Pair(departure, arrival) for departure in by_key[key])
                yield from ((pair, key) for pair in pairs if AT_ONCE <= pair.lag <= lag and not self._is_return(pair))

    def _is_return(self, pair: Pair) -> bool:
        """A ticker's next holder is for `_same_ticker` to judge, since it may only have inherited the key."""
        return pair[:2] in pairwise(self._spells[pair.arrival.ticker])

    def _same_identifier(self, kind: str, lag: timedelta) -> Iterator[Pair]:
        label = TELLING_IDENTIFIERS.get(kind, "fund series")
        for pair, value in self._sharing(lambda s: [s.last(kind)], lambda s: s.claimed(kind), lag):
            departure, arrival, _ = pair
            later = [spell for spell in self._spells[departure.ticker] if departure.start < spell.start < arrival.start]
            is_back = any(spell.last(kind) == value for spell in later)
            is_stale = arrival.first(kind) is None and pair.lag > AT_ONCE
            is_other_class = kind == "series_id" and pair.conflict()
            if not (departure.closing.is_when_issued or is_back or is_stale or is_other_class):
                yield pair._replace(why=f"same {label} {value}")

    def _reported(self) -> Iterator[Pair]:
        for arrival in self._arrivals:
            if not (renames := self._evidence.renames_to(arrival.ticker)):
                continue
            looked = self._evidence.looked_before(arrival.start, arrival.first_listing) or date.min
            steps = renames_leading_to(self._evidence, arrival.ticker, looked, arrival.start)
            reported = [[line] for line in renames if looked - LONGEST_LAG <= line.event_date <= arrival.start + NEAR]
            earlier = [s.start for s in self._spells[arrival.ticker] if s.start < arrival.start != s.end]
            for chain in [*reported, steps] if len(steps) > 1 else reported:
                if any(start >= chain[0].event_date - NEAR for start in earlier):
                    continue  # It reports an earlier arrival.
                for departure in self._spells.get(chain[-1].ticker, ()):
                    pair = Pair(departure, arrival, "; ".join(map(cite, reversed(chain))))
                    held_it = departure.end and departure.start <= chain[-1].event_date <= departure.end + LONGEST_LAG
                    if held_it and -NEAR <= pair.lag <= LONGEST_LAG and pair.has_same_family:
                        yield pair

    def _same_filer(self, lag: timedelta) -> Iterator[Pair]:
        def at_start(spell: Spell) -> str | None:
            # A row left from the ticker's last holder counts if that filer leaves another ticker on this very day.
            return self._issuers.cik_at_start(spell) or (spell.claimed("cik") if lag == AT_ONCE else None)

        return self._sharing_filer(at_start, lag, "same CIK {}, kind and class")

    def _moved_to_filer(self, lag: timedelta) -> Iterator[Pair]:
        """The SEC can have the new ticker under a shell or an over-the-counter stock, and move it weeks later."""
        return self._sharing_filer(lambda s: s.replacement("cik"), lag, "the SEC moved it to the same CIK {}")

    def _sharing_filer(self, of_arrival: Callable[[Spell], str | None], lag: timedelta, why: str) -> Iterator[Pair]:
        for pair, cik in self._sharing(lambda s: [self._issuers.cik_at_end(s)], of_arrival, lag):
            if pair.could_be_one and not pair.departure.closing.is_when_issued and self._filer_suffices(pair, str(cik)):
                yield from () if self._went_elsewhere(pair) else [pair._replace(why=why.format(cik))]

    def _went_elsewhere(self, pair: Pair) -> bool:
        """In a gap, a spin-off can take its parent's old name. The fails to deliver may show what the parent became."""
        departure, arrival, _ = pair
        looked = self._evidence.looked_before(arrival.start, arrival.first_listing) or arrival.start
        became = {
            span.symbol for span in self._renamed.get(departure.ticker, ()) if looked < span.start < arrival.start
        }
        return arrival.start - looked > NEAR and bool(became) and became.isdisjoint(without_separators(arrival.ticker))

    def _filer_suffices(self, pair: Pair, cik: str) -> bool:
        """A CIK names a filer, which may have many funds, notes or series and replace one with another."""
        departure, arrival, _ = pair
        old, new = departure.closing, arrival.opening
        if pair.differ("class_id") or (new.is_when_issued and pair.lag > AT_ONCE):
            return False
        if old.is_etf or new.is_etf:
            return not self._issuers.lists_others(cik, departure, arrival)
        is_described_alike = old.share_class == new.share_class != ShareClass()
        if old.kind == "note":
            return is_described_alike
        return old.family == "shares" or pair.lag <= NEAR or is_described_alike

    def _with_same_name(self) -> Iterator[Pair]:
        pairs = self._sharing(lambda s: [s.closing.issuer], lambda s: s.opening.issuer, AT_ONCE)
        return (pair for pair, _ in pairs if pair.could_be_one and not self._went_elsewhere(pair))

    def _same_name(self) -> Iterator[Pair]:
        for pair in (pair for pair in self._with_same_name() if not pair.departure.closing.is_when_issued):
            if conflict := pair.conflict():
                self._on_doubt(pair._replace(why=f"same name, but another {conflict}"))
            elif pair.departure.closing.kind != "note" or pair.has_same_class:
                yield pair._replace(why="same name, kind and class")

    def _when_issued(self) -> Iterator[Pair]:
        def roots(spell: Spell) -> list[str]:
            is_temporary = spell.closing.is_when_issued or spell.ticker.endswith(".V")
            return regular_tickers(spell.ticker) if is_temporary else []

        by_ticker = (pair for pair, _ in self._sharing(roots, lambda s: s.ticker.partition(".")[0], NEAR))
        by_name = (pair for pair in self._with_same_name() if pair.departure.closing.is_when_issued)
        for pair in (*by_ticker, *(pair for pair in by_name if pair.has_same_class)):
            line, regular, _ = pair
            # Where the regular ticker changed hands, its when-issued line may have stood for either holder.
            is_plain = regular.ticker == regular_tickers(line.ticker)[0] and regular.handover is None
            if pair.has_same_family and (is_plain or pair.has_same_name):
                yield pair._replace(why=f"the when-issued {line.ticker} becomes {regular.ticker}")
        for pair, _ in self._sharing(lambda s: [s.ticker], lambda s: next(iter(roots(s)), None), AT_ONCE):
            if pair.has_same_family:
                yield pair._replace(why=f"{pair.departure.ticker} trades when issued as {pair.arrival.ticker}")

    def _same_ticker(self) -> Iterator[Pair]:
        for pair in (Pair(*spells) for group in self._spells.values() for spells in pairwise(group)):
            old, new = pair.departure.closing, pair.arrival.opening
            is_short, is_alike = pair.lag <= NEAR, pair.has_same_family and old.is_etf == new.is_etf
            if conflict := pair.conflict():
                if is_short and pair.has_same_name and conflict == "CIK":
                    yield pair._replace(why="a holding company, after a short absence")
                elif is_short and conflict != "FIGI" and pair.fund_likeness == "alike":
                    yield pair._replace(why="a fund that moved to another trust, after a short absence")
                elif is_short and pair.has_same_name:
                    self._on_doubt(pair._replace(why=f"same name, but another {conflict}"))
                elif is_short and pair.fund_likeness in ("alike", "partly alike"):
                    self._on_doubt(pair._replace(why=f"a like name, but another {conflict}"))
            elif is_short and (is_alike or not pair.has_unlike_names):
                yield pair._replace(why=SHORT_ABSENCE)
            elif filed_on := self._bankruptcy_between(pair):
                self._on_doubt(pair._replace(why=f"the same filer, but it reported a bankruptcy on {filed_on}"))
            elif pair.has_same_name and not old.share_class.contradicts(new.share_class):
                yield pair._replace(why="relisted under the same name")
            elif pair.has_same_family and (identifier := pair.shared_identifier()):
                yield pair._replace(why=f"relisted with the same {identifier}")

    def _bankruptcy_between(self, pair: Pair) -> date | None:
        """The day on which a stock's filer reported one, from around its delisting until its relisting.

        Most plans cancel the old stock. Gulfport left Nasdaq in 2020, and the stock that had its ticker on NYSE
        in 2021 was a new one. Only the same FIGI or ISIN shows that a stock came through.
        """
        departure, arrival, _ = pair
        is_same = any(departure.last(kind) and departure.last(kind) == arrival.first(kind) for kind in ("figi", "isin"))
        if is_same or departure.closing.family != "shares" or departure.end is None:
            return None
        if not (pair.has_same_name or pair.shared_identifier()):
            return None
        looked = self._evidence.looked_before(departure.end) or departure.end
        for filing in self._evidence.filings.get(departure.last("cik") or "", ()):
            if BANKRUPTCY_ITEM in filing.items and looked - LONGEST_LAG <= filing.filed_on <= arrival.start + NEAR:
                return filing.filed_on
        return None

    def _follows_its_issuer(self) -> Iterator[Pair]:
        """Warrants and preferreds move with the common stock, though the SEC's file often lacks them."""
        new_issuers = {
            (stock.previous.closing.issuer, stock.start): stock.opening.issuer
            for stock in self._arrivals
            if stock.previous and stock.previous.end == stock.start and stock.opening.family == "shares"
            if stock.previous.ticker != stock.ticker and stock.previous.closing.issuer
        }

        def new_issuer(departure: Spell) -> list[str | None]:
            follows = departure.closing.kind in ("warrant", "preferred", "right")
            return [new_issuers.get((departure.closing.issuer, departure.end or date.max))] if follows else []

        for pair, _ in self._sharing(new_issuer, lambda s: s.opening.issuer, AT_ONCE):
            if pair.could_be_one and not pair.conflict():
                yield pair._replace(why="renamed with its issuer's stock")
