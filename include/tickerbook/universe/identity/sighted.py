"""Adding what the fails-to-deliver files have sighted to what the directories show.

A sighting is weaker evidence. It gives a CUSIP to any era, but it dates, extends and joins eras only in blind days:
those before the first directory that could have shown the security, or in a gap of over a week.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import pairwise

from tickerbook.trading_days import DAY
from tickerbook.universe.identity.absences import LONGEST_ABSENCE, absences, is_failing_during, is_long, outside
from tickerbook.universe.identity.evidence import NEAR, CusipSpan, Days, Evidence, Listing
from tickerbook.universe.identity.names import STOCKS
from tickerbook.universe.identity.overlaps import without_overlaps
from tickerbook.universe.identity.securities import Era, Security
from tickerbook.universe.identity.sighted_eras import Observed, SightedDays, merged_eras
from tickerbook.universe.identity.sighted_places import MatchedEra, Places, days_seen, row_of
from tickerbook.universe.identity.spelling import without_separators

_ETF_OFF_NASDAQ = Listing("", "", is_etf=True)
# As a fifth letter: foreign, a receipt, bankrupt, and just split. No exchange uses them any more.
_OVER_THE_COUNTER = "FYQD"


@dataclass(eq=False)
class _Group:
    """One security: the positions of those that the directories show of it, and its spans with their places."""

    securities: list[int] = field(default_factory=list)
    spans: list[tuple[CusipSpan, MatchedEra | None]] = field(default_factory=list)


def with_sighted(securities: Sequence[Security], evidence: Evidence) -> list[Security]:
    if not evidence.sighted:
        return list(securities)
    sighted = _Sighted(securities, evidence)
    result: list[Security | None] = list(securities)
    for group in sighted.groups():
        observed, unlisted = list(sighted.observed(group)), sighted.unlisted(group)
        pieces = sighted.borne_out(list(sighted.pieces(group)), observed, unlisted)
        eras = merged_eras(observed, pieces, unlisted)
        for index in group.securities:
            result[index] = None
        result.append(replace(securities[group.securities[-1]], eras=eras) if group.securities else Security(eras))
    return without_overlaps([security for security in result if security and security.eras])


class _Sighted:
    def __init__(self, securities: Sequence[Security], evidence: Evidence) -> None:
        self._securities, self._evidence = securities, evidence
        self._blind = {
            is_hidden: self._blind_days(_ETF_OFF_NASDAQ if is_hidden else None) for is_hidden in (False, True)
        }
        self._members = {symbol: ticker for ticker in evidence.in_an_index for symbol in without_separators(ticker)}

    def groups(self) -> list[_Group]:
        """A chain is cut wherever the directories know its spans as two securities."""
        places, alone = Places(self._securities, self._evidence), []
        by_security: dict[int, _Group] = {}
        for chain in self._evidence.sighted:
            group = _Group()
            for span in chain:
                place = places.of(span, chain)
                if place and place.security not in group.securities:
                    own = by_security.get(place.security) or _Group([place.security])
                    if not group.securities or self._may_join(group.securities[-1], own.securities[0]):
                        own.securities[:0], own.spans[:0] = group.securities, group.spans
                    by_security |= dict.fromkeys(own.securities, group := own)
                group.spans.append((span, place))
            if not group.securities and any(self._shown_as(span) for span in chain):
                alone.append(group)
        return [*dict.fromkeys(by_security.values()), *alone]

    def observed(self, group: _Group) -> Iterator[Observed]:
        for era in self._eras(group):
            end = era.valid_to or date.max
            if era.first_seen and era.end_basis == "seen_after_gap":
                last = days_seen(self._evidence, era).end
                end = last if end - last >= NEAR else end
            spans = [span for span, place in group.spans if place and place.era is era]
            yield Observed(era, Days(era.valid_from or date.min, end), spans)

    def pieces(self, group: _Group) -> Iterator[SightedDays]:
        for span, place in group.spans:
            if not (ticker := place.era.ticker if place else self._shown_as(span) or _plain_ticker(span)):
                continue
            is_fund = ticker in self._evidence.funds.changes and span.kind not in ("adr", "warrant", "unit")
            is_hidden = self._is_hidden(span, ticker, [place.era] if place else self._eras(group), is_fund=is_fund)
            for days in span.days:
                for blind in self._blind[is_hidden]:
                    own = Days(max(days.start, blind.start), min(days.end, blind.end))
                    if own.start < own.end and not self._is_denied(ticker, days, blind, is_hidden=is_hidden):
                        is_etf = is_hidden or "ETF" in span.name.split() or (is_fund and not span.cik)
                        yield SightedDays(ticker, own, blind, span, is_etf)

    def unlisted(self, group: _Group) -> list[Days]:
        """The blind days on which FINRA's files show the security on no exchange, under any of its symbols."""
        finra, eras, spans = self._evidence.finra, self._eras(group), [span for span, _ in group.spans]
        symbols = {span.symbol for span in spans}.union(*(without_separators(era.ticker) for era in eras))
        is_stock = (eras[-1].details.kind if eras else spans[-1].kind) in STOCKS
        is_hidden = any(row_of(era).needs_whole_directory for era in eras)
        found = []
        for blind in self._blind[is_hidden]:
            for absence in absences(finra, symbols, blind):
                if is_stock:
                    is_sure = is_long(finra, absence) or any(is_failing_during(finra, span, absence) for span in spans)
                else:  # Many a listed warrant, preferred or ETF is in no file for weeks.
                    is_sure = any(is_failing_during(finra, span, absence, LONGEST_ABSENCE) for span in spans)
                if is_sure:
                    found.append(absence)
        return found

    def borne_out(
        self, pieces: list[SightedDays], observed: Sequence[Observed], unlisted: Sequence[Days]
    ) -> list[SightedDays]:
        """A span that only a link shows as listed counts only where no unlisted days part it from a sure listing.

        GTBP failed to deliver from 2019 and came to Nasdaq in February 2021. FINRA's files of the months before lack
        it, so its later listing says nothing of the years before those.
        """
        if not unlisted:
            return pieces
        shown = [piece for piece in pieces if self._shown_as(piece.span)]
        sure = [*(each.core for each in observed), *(piece.days for piece in shown)]
        kept = list(shown)
        for piece in (piece for piece in pieces if piece not in shown):
            nearby = [away for away in unlisted if piece.blind.start <= away.start < piece.blind.end]
            # Nothing says on which day such a span moved between an exchange and the market over the counter.
            if any(is_failing_during(self._evidence.finra, piece.span, away) for away in nearby):
                continue
            for days in outside(piece.days, unlisted):
                if any(not _are_parted(days, listing, unlisted) for listing in sure):
                    kept.append(piece._replace(days=days))
        return kept

    def _eras(self, group: _Group) -> list[Era]:
        return [era for index in group.securities for era in self._securities[index].eras]

    def _blind_days(self, row: Listing | None) -> list[Days]:
        """The days after the last directory are not blind: it answers for them, or else nothing does."""
        seeing, every = self._evidence.days_seeing(row), self._evidence.directory.days
        last = [] if every and seeing[-1:] == every[-1:] else [every[-1] + DAY if every else date.max]
        return [Days(one + DAY, other) for one, other in pairwise([date.min, *seeing, *last]) if other - one > NEAR]

    def _may_join(self, earlier: int, later: int) -> bool:
        """Whether one went and the other came in blind days, and no CIK tells them apart."""
        old, new = self._securities[earlier].eras[-1], self._securities[later].eras[0]
        if not (old.first_seen and old.first_missed and new.first_seen) or new.valid_from != new.first_seen:
            return False
        left, looked = days_seen(self._evidence, old).end, self._evidence.looked_before(new.first_seen, row_of(new))
        are_blind = old.first_missed - left >= NEAR and new.first_seen - (looked or date.min) > NEAR
        are_two_filers = old.catalog == "equity" and len({old.details.cik, new.first_details.cik} - {None}) == 2
        return are_blind and left <= new.first_seen and not are_two_filers

    def _shown_as(self, span: CusipSpan) -> str | None:
        """Its ticker, where FINRA or an index shows it as listed."""
        if span.ticker or not (ticker := self._members.get(span.symbol)):
            return span.ticker
        spells = self._evidence.in_an_index[ticker]
        return ticker if any(min(span.end, end) - max(span.start, start) > NEAR for start, end in spells) else None

    def _is_hidden(self, span: CusipSpan, ticker: str, eras: Sequence[Era], *, is_fund: bool) -> bool:
        """Whether it is an ETF off Nasdaq. What FINRA shows while partial directories lack it must be one."""
        if span.shown and ticker.isalpha() and self._evidence.partial_days:
            days, first, last = (
                self._evidence.directory.days,
                max(span.start, span.shown.start),
                min(span.end, span.shown.end),
            )
            within = days[bisect_left(days, first + NEAR) : bisect_left(days, last - NEAR)]
            partial = [day for day in (*within[:1], *within[-1:]) if day in self._evidence.partial_days]
            if partial and not any(self._evidence.directory.value(ticker, day) for day in partial):
                return True
        return any(row_of(era).needs_whole_directory for era in eras) if eras else is_fund

    def _is_denied(self, ticker: str, days: Days, blind: Days, *, is_hidden: bool) -> bool:
        """A span that goes on past a directory which lacks it was unlisted then, and nothing says how long.

        Its last few days are no new listing either: BBBY's span runs on until BBBYQ first fails to deliver.
        """
        directory, unseeing = self._evidence.directory, self._evidence.partial_days if is_hidden else ()
        looked_before, looked_after = blind.start - DAY, blind.end
        passed = [looked_before] if days.start + NEAR <= looked_before else []
        if days.start + NEAR <= looked_after < days.end - NEAR:
            passed.append(looked_after)
        return any(
            directory.day_from(day) == day and day not in unseeing and not directory.value(ticker, day)
            for day in passed
        )


def _are_parted(one: Days, other: Days, unlisted: Sequence[Days]) -> bool:
    earlier, later = sorted((one, other))
    return any(earlier.end <= away.start < later.start for away in unlisted)


def _plain_ticker(span: CusipSpan) -> str | None:
    """A span that is linked to a listed one counts as listed, if its symbol can be read and FINRA does not lack it."""
    symbol = span.symbol
    has_suffix = len(symbol) > 5 or (
        len(symbol) > 3 and span.kind in ("preferred", "warrant", "right") and re.search("(PR[A-Z]?|WS|RT)$", symbol)
    )
    is_over_the_counter = len(symbol) == 5 and (symbol[4] in _OVER_THE_COUNTER or symbol.endswith("WI"))
    return None if span.is_denied or has_suffix or is_over_the_counter else symbol
