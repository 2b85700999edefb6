"""Adding what the fails-to-deliver files show to the securities that the directories show.

A *span* is one CUSIP under one symbol in the fails-to-deliver files, and a *chain* is the spans of one security. An
*era* is the time for which a security had one ticker.

Spans are weaker evidence than directories. They give a CUSIP to any era, but they date, extend and join eras only in
blind days. *Blind days* are those before the first directory that could have shown a security, or in a gap of over a
week between two. An ETF off Nasdaq is *hidden* from the partial directories, so it has more blind days than other
securities.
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
from tickerbook.universe.identity.sighted_places import EraMatcher, MatchedEra, days_seen, row_of
from tickerbook.universe.identity.spelling import without_separators

_ETF_OFF_NASDAQ = Listing("", "", is_etf=True)
# The fifth letters that mean foreign, a receipt, bankrupt, and just split. Only symbols over the counter have them now.
_OVER_THE_COUNTER = "FYQD"
LONGEST_PLAIN_SYMBOL = 5  # A longer symbol must have a suffix, such as the WS of CCIVWS.
SHORTEST_SUFFIXED = 4  # A shorter symbol that ends in PR, WS or RT is taken to do so by chance.
_SUFFIX = re.compile("(PR[A-Z]?|WS|RT)$")


@dataclass(eq=False)
class _Group:
    """All that is known of one security."""

    # The positions of the securities that the directories show of it, oldest first. There are several where a chain
    # joins them across blind days, and none where no directory had it.
    securities: list[int] = field(default_factory=list)
    spans: list[tuple[CusipSpan, MatchedEra | None]] = field(default_factory=list)  # Each with the era that it is of.


def with_sighted(securities: Sequence[Security], evidence: Evidence) -> list[Security]:
    """The securities with CUSIPs, extended and joined over blind days, and with those that no directory had."""
    if not evidence.sighted:
        return list(securities)
    sighted = _Sighted(securities, evidence)
    replaced: set[int] = set()
    merged = []
    for group in sighted.groups():
        observed = list(sighted.observed_eras(group))
        unlisted = sighted.unlisted_days(group)
        pieces = sighted.believable(list(sighted.listed_blind_days(group)), observed, unlisted)
        eras = merged_eras(observed, pieces, unlisted)
        if group.securities:
            replaced.update(group.securities)
            merged.append(replace(securities[group.securities[-1]], eras=eras))
        else:
            merged.append(Security(eras))
    untouched = [security for index, security in enumerate(securities) if index not in replaced]
    return without_overlaps([security for security in untouched + merged if security.eras])


class _Sighted:
    """The steps of `with_sighted`, with the evidence that they share."""

    def __init__(self, securities: Sequence[Security], evidence: Evidence) -> None:
        self._securities = securities
        self._evidence = evidence
        self._blind_to_most = _blind_days(evidence, None)
        self._blind_to_hidden = _blind_days(evidence, _ETF_OFF_NASDAQ)
        self._index_members = {
            symbol: ticker for ticker in evidence.in_an_index for symbol in without_separators(ticker)
        }

    def groups(self) -> list[_Group]:
        """A group for each security that has a span.

        A chain is cut wherever the directories know its spans as two securities. One that matches no era counts only if
        FINRA or an index shows it as listed, since a third of all chains trade only over the counter.
        """
        matcher = EraMatcher(self._securities, self._evidence)
        by_security: dict[int, _Group] = {}
        in_no_directory = []
        for chain in self._evidence.sighted:
            group = _Group()
            for span in chain:
                matched = matcher.era_of(span, chain)
                if matched and matched.security not in group.securities:
                    group = self._move_on_to(matched.security, group, by_security)
                group.spans.append((span, matched))
            if not group.securities and any(self._listed_ticker(span) for span in chain):
                in_no_directory.append(group)
        return [*dict.fromkeys(by_security.values()), *in_no_directory]

    def _move_on_to(self, security: int, so_far: _Group, by_security: dict[int, _Group]) -> _Group:
        """The group of the security that a chain has reached, after noting it in `by_security`.

        It takes in the chain's group `so_far`, unless the directories know that to be another security.
        """
        group = by_security.get(security) or _Group([security])
        if not so_far.securities or self._may_join(so_far.securities[-1], group.securities[0]):
            group.securities = so_far.securities + group.securities
            group.spans = so_far.spans + group.spans
        by_security.update(dict.fromkeys(group.securities, group))
        return group

    def observed_eras(self, group: _Group) -> Iterator[Observed]:
        """Each era that the directories give a security, with the days that it surely has, and its spans.

        An era that vanished in a gap of a week or more is sure only up to the last directory that had it.
        """
        for era in self._eras(group):
            end = era.valid_to or date.max
            if era.first_seen and era.end_basis == "seen_after_gap":
                seen_until = days_seen(self._evidence, era).end
                if end - seen_until >= NEAR:
                    end = seen_until
            spans = [span for span, matched in group.spans if matched and matched.era is era]
            yield Observed(era, Days(era.valid_from or date.min, end), spans)

    def listed_blind_days(self, group: _Group) -> Iterator[SightedDays]:
        """Each stretch of blind days on which one of a security's spans may have been listed."""
        for span, matched in group.spans:
            ticker = matched.era.ticker if matched else (self._listed_ticker(span) or _plain_ticker(span))
            if not ticker:
                continue
            is_fund = ticker in self._evidence.funds.changes and span.kind not in ("adr", "warrant", "unit")
            eras = [matched.era] if matched else self._eras(group)
            is_hidden = self._is_hidden(span, ticker, eras, is_fund=is_fund)
            is_etf = is_hidden or "ETF" in span.name.split() or (is_fund and not span.cik)
            for days in span.days:
                for blind in self._blind_to_hidden if is_hidden else self._blind_to_most:
                    shared = Days(max(days.start, blind.start), min(days.end, blind.end))
                    if shared.start < shared.end and not self._is_denied(ticker, days, blind, is_hidden=is_hidden):
                        yield SightedDays(ticker, shared, blind, span, is_etf)

    def unlisted_days(self, group: _Group) -> list[Days]:
        """The blind days on which FINRA's files show a security on no exchange, under any of its symbols."""
        finra = self._evidence.finra
        eras = self._eras(group)
        spans = [span for span, _ in group.spans]
        symbols = {span.symbol for span in spans}
        for era in eras:
            symbols |= without_separators(era.ticker)
        latest_kind = eras[-1].details.kind if eras else spans[-1].kind
        is_hidden = any(row_of(era).needs_whole_directory for era in eras)
        found = []
        for blind in self._blind_to_hidden if is_hidden else self._blind_to_most:
            for absence in absences(finra, symbols, blind):
                if latest_kind in STOCKS:
                    is_sure = is_long(finra, absence) or any(is_failing_during(finra, span, absence) for span in spans)
                else:  # Many a listed warrant, preferred or ETF is in no file for weeks.
                    is_sure = any(is_failing_during(finra, span, absence, LONGEST_ABSENCE) for span in spans)
                if is_sure:
                    found.append(absence)
        return found

    def believable(
        self, pieces: list[SightedDays], observed: Sequence[Observed], unlisted: Sequence[Days]
    ) -> list[SightedDays]:
        """The `pieces` of a security's blind days that still count, given the days on which it was `unlisted`.

        A span that neither FINRA nor an index shows as listed counts only where no unlisted days part it from a sure
        listing. GTBP failed to deliver from 2019 and came to Nasdaq in February 2021. FINRA's files of the months
        before lack it, so its later listing says nothing of the years before those.
        """
        if not unlisted:
            return pieces
        shown = [piece for piece in pieces if self._listed_ticker(piece.span)]
        surely_listed = [each.sure_days for each in observed] + [piece.days for piece in shown]
        kept = list(shown)
        for piece in pieces:
            if piece in shown:
                continue
            nearby = [away for away in unlisted if piece.blind.start <= away.start < piece.blind.end]
            # The span went on over the counter in this same gap, and nothing says on which day it moved.
            if any(is_failing_during(self._evidence.finra, piece.span, away) for away in nearby):
                continue
            for days in outside(piece.days, unlisted):
                if any(not _are_parted(days, listing, unlisted) for listing in surely_listed):
                    kept.append(piece._replace(days=days))
        return kept

    def _eras(self, group: _Group) -> list[Era]:
        """The eras that the directories give a security, oldest first."""
        return [era for index in group.securities for era in self._securities[index].eras]

    def _may_join(self, earlier: int, later: int) -> bool:
        """Whether two of the directories' securities, by position, can be one.

        The earlier must have gone and the later have come in blind days, in that order, and no CIK may tell two stocks
        apart. The later one's start must be the directory's own date, and not a vendor's.
        """
        old = self._securities[earlier].eras[-1]
        new = self._securities[later].eras[0]
        if not (old.first_seen and old.first_missed and new.first_seen) or new.valid_from != new.first_seen:
            return False
        old_seen_until = days_seen(self._evidence, old).end
        last_look_before_new = self._evidence.looked_before(new.first_seen, row_of(new)) or date.min
        went_unseen = old.first_missed - old_seen_until >= NEAR
        came_unseen = new.first_seen - last_look_before_new > NEAR
        known_ciks = {old.details.cik, new.first_details.cik} - {None}
        are_two_filers = old.catalog == "equity" and len(known_ciks) == 2
        return went_unseen and came_unseen and old_seen_until <= new.first_seen and not are_two_filers

    def _listed_ticker(self, span: CusipSpan) -> str | None:
        """A span's ticker if FINRA shows it as listed, or an index had it for over a week of the span."""
        if span.ticker:
            return span.ticker
        ticker = self._index_members.get(span.symbol)
        if ticker is None:
            return None
        for in_index in self._evidence.in_an_index[ticker]:
            if min(span.end, in_index.end) - max(span.start, in_index.start) > NEAR:
                return ticker
        return None

    def _is_hidden(self, span: CusipSpan, ticker: str, eras: Sequence[Era], *, is_fund: bool) -> bool:
        """Whether a span is of an ETF off Nasdaq.

        It is if the partial directories miss it. Otherwise its security's `eras` decide, or with none, whether the SEC
        lists it as a fund.
        """
        if self._is_missed_by_partial_directories(span, ticker):
            return True
        if eras:
            return any(row_of(era).needs_whole_directory for era in eras)
        return is_fund

    def _is_missed_by_partial_directories(self, span: CusipSpan, ticker: str) -> bool:
        """Whether partial directories lack a plain ticker while FINRA shows it as listed, as only an ETF can be.

        The first and the last directory of those days are looked at, leaving a week's margin at each end.
        """
        if not span.shown or not ticker.isalpha() or not self._evidence.partial_days:
            return False
        directory = self._evidence.directory
        start = max(span.start, span.shown.start) + NEAR
        end = min(span.end, span.shown.end) - NEAR
        within = directory.days[bisect_left(directory.days, start) : bisect_left(directory.days, end)]
        if not within:
            return False
        partial = [day for day in (within[0], within[-1]) if day in self._evidence.partial_days]
        return bool(partial) and not any(directory.value(ticker, day) for day in partial)

    def _is_denied(self, ticker: str, days: Days, blind: Days, *, is_hidden: bool) -> bool:
        """Whether a directory at either end of some blind days lacks a ticker whose span, of `days`, goes on past it.

        The span was unlisted on that directory's day, and nothing says for how long, so none of these blind days count.
        Even a few days past the earlier directory are no new listing: BBBY's span runs on until BBBYQ first fails to
        deliver.
        """
        day_before = blind.start - DAY
        day_after = blind.end
        if days.start + NEAR <= day_before and self._is_lacking_on(day_before, ticker, is_hidden=is_hidden):
            return True
        goes_past_the_end = days.start + NEAR <= day_after < days.end - NEAR
        return goes_past_the_end and self._is_lacking_on(day_after, ticker, is_hidden=is_hidden)

    def _is_lacking_on(self, day: date, ticker: str, *, is_hidden: bool) -> bool:
        """Whether we have a directory of a day that could have had a ticker, and that lacks it."""
        if is_hidden and day in self._evidence.partial_days:
            return False
        directory = self._evidence.directory
        return directory.day_from(day) == day and not directory.value(ticker, day)


def _blind_days(evidence: Evidence, row: Listing | None) -> list[Days]:
    """The stretches of blind days for a row of the directory, or with None for any row that is not hidden.

    The days after our last directory are not blind: that directory answers for them, or else nothing does.
    """
    observed = evidence.directory.days
    bounds = [date.min, *evidence.days_seeing(row)]
    if not observed:
        bounds.append(date.max)
    elif bounds[-1] != observed[-1]:  # The last directories are partial, and cannot show this row.
        bounds.append(observed[-1] + DAY)
    return [Days(before + DAY, after) for before, after in pairwise(bounds) if after - before > NEAR]


def _are_parted(one: Days, other: Days, unlisted: Sequence[Days]) -> bool:
    """Whether some unlisted days begin between two stretches of days."""
    earlier, later = sorted((one, other))
    return any(earlier.end <= away.start < later.start for away in unlisted)


def _plain_ticker(span: CusipSpan) -> str | None:
    """The ticker of a span that counts as listed only because its security has another span that is.

    It is None where FINRA lacks the span, where the symbol's form is used only over the counter, and where the symbol
    has a suffix, since we cannot tell how the directory would spell it.
    """
    symbol = span.symbol
    if span.is_denied or len(symbol) > LONGEST_PLAIN_SYMBOL:
        return None
    if len(symbol) == LONGEST_PLAIN_SYMBOL and (symbol[-1] in _OVER_THE_COUNTER or symbol.endswith("WI")):
        return None
    if span.kind in ("preferred", "warrant", "right") and len(symbol) >= SHORTEST_SUFFIXED and _SUFFIX.search(symbol):
        return None
    return symbol
