"""The changes of holder and the renames that the fails-to-deliver files show between two directories far apart.

Both directories can have nearly one name on a ticker that changed hands, as Ingersoll-Rand plc and then Ingersoll Rand
Inc. had on IR in 2020. A *span* is one CUSIP under one symbol in the fails-to-deliver files, and a *chain* is the spans
of one security.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tickerbook.universe.identity.abbreviations import same_first_word
from tickerbook.universe.identity.evidence import MONTH, NEAR, CusipSpan, Evidence
from tickerbook.universe.identity.spelling import without_separators
from tickerbook.universe.identity.spells import Handover, Spell


class _Holder(NamedTuple):
    """A span of some ticker, with the chain of the security that it belongs to."""

    span: CusipSpan
    chain: Sequence[CusipSpan]


def sighted_handovers(evidence: Evidence, spells: Mapping[str, Sequence[Spell]]) -> Iterator[Handover]:
    """Each time that a ticker in `spells` passed to another security in a gap of over a week between directories.

    The hand-over is dated on the directory that ends the gap.
    """
    for ticker, holders in _holders_by_ticker(evidence, spells).items():
        for old, new in pairwise(sorted(holders, key=lambda holder: holder.span.start)):
            day = evidence.directory.day_from(new.span.start)
            row = evidence.directory.value(ticker, day) if day else None
            if day is None or row is None:
                continue
            last_look = evidence.looked_before(day, row)
            if last_look is None or day - last_look <= NEAR:
                continue
            if old.span.end <= last_look - MONTH:
                continue  # The old span was over long before, so it need not be the holder that we saw before the gap.
            if why := _why_another_security(old, new):
                yield Handover(ticker, day, f"fails to deliver: {why}")


def _holders_by_ticker(evidence: Evidence, tickers: Collection[str]) -> dict[str, list[_Holder]]:
    """The spans of each of some tickers, for the symbols that have more than one span."""
    span_counts = Counter(span.symbol for chain in evidence.sighted for span in chain)
    with_separators = {
        symbol: ticker for ticker in tickers if not ticker.isalpha() for symbol in without_separators(ticker)
    }
    holders = defaultdict(list)
    for chain in evidence.sighted:
        for span in chain:
            if span_counts[span.symbol] < 2:
                continue
            ticker = span.ticker  # FINRA's spelling, where there is one, is the surest.
            if not ticker:
                ticker = span.symbol if span.symbol in tickers else with_separators.get(span.symbol)
            if ticker and ticker in tickers:
                holders[ticker].append(_Holder(span, chain))
    return holders


def sighted_renames(evidence: Evidence) -> dict[str, list[CusipSpan]]:
    """By symbol, the spans under other symbols that its holders went on to."""
    renamed = defaultdict(list)
    for chain in evidence.sighted:
        for old, new in pairwise(chain):
            if old.symbol != new.symbol:
                renamed[old.symbol].append(new)
    return renamed


def _why_another_security(old: _Holder, new: _Holder) -> str | None:
    """The evidence that two spans in a row of one ticker are two securities, or None if they may be one."""
    if old.chain is new.chain:
        return None
    if old.chain[-1].symbol != old.span.symbol:
        return f"its last holder became {old.chain[-1].symbol}"
    if new.chain[0].symbol != new.span.symbol:
        return f"its holder had been {new.chain[0].symbol}"
    # Any one sign is too little. A holding company is another filer too, but it takes over at once and keeps the name.
    are_two_filers = len({old.span.cik, new.span.cik} - {None}) == 2
    comes_much_later = new.span.start - old.span.end > MONTH
    has_unlike_name = not same_first_word(old.span.name, new.span.name)
    signs = [are_two_filers, comes_much_later, has_unlike_name]
    return "it has another CUSIP and another issuer" if signs.count(True) >= 2 else None
