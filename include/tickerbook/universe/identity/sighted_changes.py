"""What the fails-to-deliver files show of a ticker between two directories that are far apart.

Those two can have one name on it, as Ingersoll-Rand plc and then Ingersoll Rand Inc. had on IR in 2020.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from tickerbook.universe.identity.abbreviations import same_first_word
from tickerbook.universe.identity.evidence import MONTH, NEAR, CusipSpan, Evidence
from tickerbook.universe.identity.spelling import without_separators
from tickerbook.universe.identity.spells import Spell


class _Holder(NamedTuple):
    span: CusipSpan
    chain: Sequence[CusipSpan]


def sighted_handovers(evidence: Evidence, spells: Mapping[str, Sequence[Spell]]) -> Iterator[tuple[str, date, str]]:
    """Each ticker that changed hands in blind days, with the observed day that ends them, and the evidence."""
    counts, holders = Counter(span.symbol for chain in evidence.sighted for span in chain), defaultdict(list)
    parted = {symbol: ticker for ticker in spells if not ticker.isalpha() for symbol in without_separators(ticker)}
    for chain in evidence.sighted:
        for span in (span for span in chain if counts[span.symbol] > 1):
            ticker = span.ticker or (span.symbol if span.symbol in spells else parted.get(span.symbol))
            if ticker and ticker in spells:
                holders[ticker].append(_Holder(span, chain))
    for ticker, own in holders.items():
        for old, new in pairwise(sorted(own, key=lambda holder: holder.span.start)):
            day = evidence.directory.day_from(new.span.start)
            row = day and evidence.directory.value(ticker, day)
            looked = day and row and evidence.looked_before(day, row)
            if (
                day
                and looked
                and day - looked > NEAR
                and old.span.end > looked - MONTH
                and (why := _why_another(old, new))
            ):
                yield ticker, day, f"fails to deliver: {why}"


def renamed_in_blind_days(evidence: Evidence) -> dict[str, list[CusipSpan]]:
    """By symbol, the spans that its holders went on to under another."""
    renamed = defaultdict(list)
    for chain in (chain for chain in evidence.sighted if len(chain) > 1):
        for old, new in pairwise(chain):
            if old.symbol != new.symbol:
                renamed[old.symbol].append(new)
    return renamed


def _why_another(old: _Holder, new: _Holder) -> str | None:
    if old.chain is new.chain:
        return None
    if old.chain[-1].symbol != old.span.symbol:
        return f"its last holder became {old.chain[-1].symbol}"
    if new.chain[0].symbol != new.span.symbol:
        return f"its holder had been {new.chain[0].symbol}"
    # A holding company is another filer too, but it takes over at once and keeps the name.
    are_two_filers = len({old.span.cik, new.span.cik} - {None}) == 2
    is_later = new.span.start - old.span.end > MONTH
    is_unlike = not same_first_word(old.span.name, new.span.name)
    return "it has another CUSIP and another issuer" if are_two_filers + is_later + is_unlike >= 2 else None
