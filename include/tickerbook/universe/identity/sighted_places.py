"""Matching each CUSIP's run of days in the fails-to-deliver files to an era from the directories.

A *span* is one CUSIP under one symbol in the fails-to-deliver files, and a *chain* is the spans of one security. An
*era* is the time for which a security had one ticker.
"""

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

# The fails of a ticker's last holder go on settling after it has left, so up to this many shared days prove nothing.
LONGEST_CHANCE_OVERLAP = 14


class MatchedEra(NamedTuple):
    """An era that a directory showed, as a match for spans."""

    security: int  # The position of its security among all.
    era: Era
    seen: Days  # From its first directory to its last.


class _Fit(NamedTuple):
    """How well a span fits an era. Of two fits, the greater is the better."""

    is_possible: bool
    is_named_alike: bool
    days_shared: int  # Where they share none, minus the days between them.


def row_of(era: Era) -> Listing:
    """An era as a directory's row without a name, which is enough to ask which directories could have had it."""
    return _row(era.details.exchange or "", era.catalog == "etf")


@cache
def _row(exchange: str, is_etf: bool) -> Listing:
    return Listing("", exchange, is_etf)


def days_seen(evidence: Evidence, era: Era) -> Days:
    """The days from the first directory that had an era to the last that did."""
    assert era.first_seen
    last_seen = evidence.looked_before(era.first_missed or date.max, row_of(era)) or era.first_seen
    return Days(era.first_seen, max(last_seen, era.first_seen) + DAY)


class EraMatcher:
    """Finds the era that a span is of, among those of its symbol that some directory showed."""

    def __init__(self, securities: Sequence[Security], evidence: Evidence) -> None:
        self._evidence = evidence
        self._spans_by_symbol: dict[str, list[tuple[CusipSpan, Sequence[CusipSpan]]]] = defaultdict(list)
        for chain in evidence.sighted:
            for span in chain:
                self._spans_by_symbol[span.symbol].append((span, chain))
        self._eras_by_symbol: dict[str, list[MatchedEra]] = defaultdict(list)
        for index, security in enumerate(securities):
            for era in security.eras:
                if era.first_seen:
                    for symbol in without_separators(era.ticker, era.details.kind):
                        self._eras_by_symbol[symbol].append(MatchedEra(index, era, days_seen(evidence, era)))

    def era_of(self, span: CusipSpan, chain: Sequence[CusipSpan]) -> MatchedEra | None:
        """The era that best fits a span of a chain, or None if it can be of none."""
        of_symbol = self._eras_by_symbol.get(span.symbol, ())
        # Two tickers can share a symbol. FINRA's spelling, where the span has one, says which it is.
        of_ticker = [each for each in of_symbol if span.ticker in (None, each.era.ticker)]
        best = None
        best_fit = None
        for candidate in of_ticker:
            if self._is_cut_off(span, chain, candidate.seen):
                continue
            fit = self._fit(span, candidate, is_only_era=len(of_ticker) == 1)
            if fit.is_possible and (best_fit is None or fit > best_fit):
                best = candidate
                best_fit = fit
        return best

    def _is_cut_off(self, span: CusipSpan, chain: Sequence[CusipSpan], seen: Days) -> bool:
        """Whether something else lies between a span and the days on which an era was `seen`, for over a month.

        That is another holder of the span's symbol, or another symbol of the span's own security. A like name proves
        nothing then: a buyer or a spin-off often takes the name with the ticker.
        """
        if span.start < seen.end and seen.start < span.end:
            return False
        gap = Days(span.end, seen.start) if span.end <= seen.start else Days(seen.end, span.start)
        others = [other for other, its_chain in self._spans_by_symbol[span.symbol] if its_chain is not chain]
        others += [own for own in chain if own.symbol != span.symbol]
        return any(min(other.end, gap.end) - max(other.start, gap.start) > MONTH for other in others)

    def _fit(self, span: CusipSpan, candidate: MatchedEra, *, is_only_era: bool) -> _Fit:
        """How well a span fits an era of its ticker.

        Days that they clearly share are enough. With fewer, the names must begin alike. With none, no directory between
        may lack the era, and the two must be within 90 days or have the very same name or filer.
        """
        _, era, seen = candidate
        start, end = _days_in_use(span)
        shared = (min(end, seen.end) - max(start, seen.start)).days
        lies_within = seen.start <= start < end <= seen.end
        runs_across_its_start = start + NEAR <= seen.start < end - NEAR
        overlaps_clearly = shared > LONGEST_CHANCE_OVERLAP or lies_within or runs_across_its_start
        # A directory must fall within the span too. In a long gap, the ticker can have had a holder that none saw.
        is_sure = overlaps_clearly and self._has_directory_between(era, start, end)
        if is_sure and is_only_era:
            return _Fit(is_possible=True, is_named_alike=True, days_shared=shared)  # No rival, so names are not read.

        names = {details.name or "" for details in era.all_details}
        has_same_filer = era.catalog == "equity" and span.cik is not None and span.cik == era.first_details.cik
        is_same_issuer = has_same_filer or any(same_words(span.name, name) for name in names)
        is_named_alike = is_same_issuer or any(same_first_word(span.name, name) for name in names)
        if shared > 0:
            return _Fit(is_sure or is_named_alike, is_named_alike, shared)
        is_lacked_after_span = self._has_directory_between(era, end, seen.start - NEAR)
        is_lacked_before_span = self._has_directory_between(era, seen.end, start - NEAR)
        is_near = is_same_issuer or -shared <= LONGEST_LAG.days
        is_possible = is_named_alike and is_near and not is_lacked_after_span and not is_lacked_before_span
        return _Fit(is_possible, is_named_alike, shared)

    def _has_directory_between(self, era: Era, first: date, last: date) -> bool:
        """Whether some directory from the first day to the last, both included, could have had an era's row."""
        days = self._evidence.days_seeing(row_of(era))
        return bisect_left(days, first) < bisect_right(days, last)


def _days_in_use(span: CusipSpan) -> tuple[date, date]:
    """A span's start and end, moved to the days on which FINRA saw it arrive and leave, where it did."""
    start = span.start
    end = span.end
    if span.shown and span.is_arrival_seen:
        start = min(start, span.shown.start)
    if span.shown and span.is_departure_seen:
        end = span.shown.end
    return start, end
