"""Which of the directories' eras a span of the fails-to-deliver files is of."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

from tickerbook.trading_days import DAY
from tickerbook.universe.identity.abbreviations import same_first_word, same_words
from tickerbook.universe.identity.evidence import LONGEST_LAG, MONTH, NEAR, CusipSpan, Days, Evidence, Listing
from tickerbook.universe.identity.securities import Era, Security
from tickerbook.universe.identity.spelling import without_separators


class MatchedEra(NamedTuple):
    security: int  # Its position among the securities.
    era: Era
    seen: Days  # From its first directory to its last.


class _Fit(NamedTuple):
    is_possible: bool
    is_named_alike: bool
    days_shared: int


def row_of(era: Era) -> Listing:
    return _row(era.details.exchange or "", era.catalog == "etf")


@cache
def _row(exchange: str, is_etf: bool) -> Listing:
    return Listing("", exchange, is_etf)


def days_seen(evidence: Evidence, era: Era) -> Days:
    assert era.first_seen
    last_seen = evidence.looked_before(era.first_missed or date.max, row_of(era)) or era.first_seen
    return Days(era.first_seen, max(last_seen, era.first_seen) + DAY)


class Places:
    def __init__(self, securities: Sequence[Security], evidence: Evidence) -> None:
        self._evidence = evidence
        self._rivals: dict[str, list[tuple[CusipSpan, Sequence[CusipSpan]]]] = defaultdict(list)
        for chain in evidence.sighted:
            for span in chain:
                self._rivals[span.symbol].append((span, chain))
        self._by_symbol: dict[str, list[MatchedEra]] = defaultdict(list)
        for index, security in enumerate(securities):
            for era in (era for era in security.eras if era.first_seen):
                for symbol in without_separators(era.ticker, era.details.kind):
                    self._by_symbol[symbol].append(MatchedEra(index, era, days_seen(evidence, era)))

    def of(self, span: CusipSpan, chain: Sequence[CusipSpan]) -> MatchedEra | None:
        if span.symbol not in self._by_symbol:
            return None
        places = [each for each in self._by_symbol[span.symbol] if span.ticker in (None, each.era.ticker)]
        is_alone = len(places) == 1
        places = [place for place in places if not self._is_cut_off(span, chain, place.seen)]
        fits = [(self._fit(span, place, is_alone=is_alone), place) for place in places]
        fit, place = max(fits, key=lambda each: each[0], default=(None, None))
        return place if fit and fit.is_possible else None

    def _is_cut_off(self, span: CusipSpan, chain: Sequence[CusipSpan], seen: Days) -> bool:
        """Whether, between a span and an era, its symbol had another holder, or its own holder had another symbol.

        A like name proves nothing then: a buyer or a spin-off often takes the name with the ticker.
        """
        if span.start < seen.end and seen.start < span.end:
            return False
        first, last = (span.end, seen.start) if span.end <= seen.start else (seen.end, span.start)
        between = [other for other, its_chain in self._rivals[span.symbol] if its_chain is not chain]
        between += [own for own in chain if own.symbol != span.symbol]
        return any(min(other.end, last) - max(other.start, first) > MONTH for other in between)

    def _fit(self, span: CusipSpan, place: MatchedEra, *, is_alone: bool) -> _Fit:
        era, seen = place.era, place.seen
        start, end = min(span.start, span.shown.start) if span.is_arrival_seen and span.shown else span.start, span.end
        end = span.shown.end if span.is_departure_seen and span.shown else end
        shared = (min(end, seen.end) - max(start, seen.start)).days
        # Near an era's edge, the fails of the ticker's last holder still settle.
        is_clear = (
            shared > 2 * NEAR.days or seen.start <= start < end <= seen.end or start + NEAR <= seen.start < end - NEAR
        )
        # In a long gap, the ticker can have had a holder that no directory saw.
        is_sure = is_clear and self._looked(era, start, end)
        if is_sure and is_alone:
            return _Fit(True, True, shared)
        names = {details.name or "" for details in (era.details, *(was for _, was in era.earlier))}
        is_same = any(same_words(span.name, name) for name in names)
        is_same |= era.catalog == "equity" and span.cik is not None and span.cik == era.first_details.cik
        is_alike = is_same or any(same_first_word(span.name, name) for name in names)
        if shared > 0:
            return _Fit(is_sure or is_alike, is_alike, shared)
        is_parted = self._looked(era, end, seen.start - NEAR) or self._looked(era, seen.end, start - NEAR)
        is_near = is_same or -shared <= LONGEST_LAG.days
        return _Fit(is_alike and is_near and not is_parted, is_alike, shared)

    def _looked(self, era: Era, first: date, last: date) -> bool:
        days = self._evidence.days_seeing(row_of(era))
        return bisect_left(days, first) < bisect_right(days, last)
