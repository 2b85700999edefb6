"""The days on which FINRA's files show that a ticker was on no exchange.

Those files have only listed securities, and 99% of the listed stocks on any one day.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise

from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, CusipSpan, Days, Evidence, FinraFiles
from tickerbook.universe.identity.names import STOCKS
from tickerbook.universe.identity.spelling import without_separators
from tickerbook.universe.identity.spells import Spell

# In files. A thin security can go untraded for weeks, so only a longer absence ends a listing. A stock that is
# failing to deliver is trading, so for it a shorter one is enough.
LONGEST_ABSENCE, FEWEST_TO_DENY = 30, 10
FEWEST_AFTER_A_DEPARTURE = 4  # The last trades on an exchange go on settling for three days.


def absences(finra: FinraFiles, symbols: Iterable[str], within: Days) -> list[Days]:
    """Each stretch of ten files or more that has none of the symbols, oldest first."""
    if files_in(finra, within) < FEWEST_TO_DENY:
        return []
    runs = sorted(run for symbol in symbols for run in finra.runs.get(symbol, ()))
    found = []
    for days in outside(within, runs):
        first, after = bisect_left(finra.days, days.start), bisect_left(finra.days, days.end)
        if after - first >= FEWEST_TO_DENY:
            found.append(Days(finra.days[first], finra.days[after - 1] + DAY))
    return found


def is_long(finra: FinraFiles, absence: Days) -> bool:
    return files_in(finra, absence) >= LONGEST_ABSENCE


def is_failing_during(finra: FinraFiles, span: CusipSpan, absence: Days, fewest: int = FEWEST_TO_DENY) -> bool:
    return files_in(finra, Days(max(span.start, absence.start), min(span.end + DAY, absence.end))) >= fewest


def files_in(finra: FinraFiles, days: Days) -> int:
    return bisect_left(finra.days, days.end) - bisect_left(finra.days, days.start)


def outside(days: Days, taken: Sequence[Days]) -> Iterator[Days]:
    start, end = days
    for other in sorted(taken):
        if start < min(end, other.start):
            yield Days(start, min(end, other.start))
        start = max(start, other.end)
    if start < end:
        yield Days(start, end)


def unseen_absences(evidence: Evidence, spells: Mapping[str, Sequence[Spell]]) -> dict[str, list[Days]]:
    """By ticker, where a stock left and came back between two directories that both have it.

    Each absence runs from the first file that lacks the stock to the later directory. GPOR was on Nasdaq in November
    2020 and on NYSE a year later, and traded over the counter as GPORQ in between.
    """
    gaps = [Days(looked + DAY, seen) for looked, seen in pairwise(evidence.directory.days) if seen - looked > NEAR]
    gaps = [gap for gap in gaps if files_in(evidence.finra, gap) >= FEWEST_TO_DENY]
    if not gaps:
        return {}
    chains: dict[str, list[Sequence[CusipSpan]]] = defaultdict(list)
    for chain in evidence.sighted:
        for symbol in {span.symbol for span in chain}:
            chains[symbol].append(chain)
    found = defaultdict(list)
    for spell in (spell for group in spells.values() for spell in group if _is_ever_a_stock(spell)):
        for gap in gaps:
            is_on_both_sides = spell.covers(gap.start - DAY) and evidence.directory.value(spell.ticker, gap.end)
            if (
                is_on_both_sides
                and spell.covers(gap.end)
                and (left_on := _day_left(evidence.finra, spell, gap, chains))
            ):
                found[spell.ticker].append(Days(left_on, gap.end))
    return found


def _is_ever_a_stock(spell: Spell) -> bool:
    return spell.opening.kind in STOCKS or spell.closing.kind in STOCKS


def _day_left(
    finra: FinraFiles, spell: Spell, gap: Days, chains: Mapping[str, Sequence[Sequence[CusipSpan]]]
) -> date | None:
    """A halted stock is in no file either, and stays listed. So it must have traded meanwhile, or be renamed."""
    symbols = without_separators(spell.ticker)
    own_spans = [
        span
        for symbol in symbols
        for chain in chains.get(symbol, ())
        if any(held.symbol == symbol and held.end > gap.start - LONGEST_LAG for held in chain)
        for span in chain
    ]
    is_renamed = any(day == gap.end and old.issuer != new.issuer for day, old, new in spell.changes)
    has_moved = any(span.symbol not in symbols and gap.start <= span.start < gap.end for span in own_spans)
    for absence in absences(finra, symbols, gap):
        is_seen_to_go = any(_is_seen_to_go(span, absence) for span in own_spans)
        fewest = FEWEST_AFTER_A_DEPARTURE if is_seen_to_go else FEWEST_TO_DENY
        if any(is_failing_during(finra, span, absence, fewest) for span in own_spans):
            return absence.start
        if (is_renamed or has_moved) and (is_seen_to_go or is_long(finra, absence)):
            return absence.start
    return None


def _is_seen_to_go(span: CusipSpan, absence: Days) -> bool:
    return span.is_departure_seen and span.shown is not None and abs(absence.start - span.shown.end) <= NEAR
