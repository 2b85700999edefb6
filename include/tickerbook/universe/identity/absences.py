"""Finding the days on which FINRA's daily files show that a ticker was on no exchange.

Those files have only listed securities, and 99% of the listed stocks on any one day. An *absence* is a stretch of files
that all lack a ticker. A *spell* is an unbroken run of days on which one holder had one ticker in the directory,
Nasdaq's daily list. A *span* is one CUSIP under one symbol in the fails-to-deliver files, and a *chain* is the spans of
one security.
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
from tickerbook.universe.identity.spells import Spell, all_spells

# These three count FINRA's files. A thin security can go untraded for weeks, so only an absence this long ends a
# listing by itself.
LONGEST_ABSENCE = 30
# A stock that is failing to deliver is trading somewhere. If this many files lack it meanwhile, it is not listed.
FEWEST_TO_DENY = 10
# Fewer are enough where FINRA saw the stock leave. Its last trades on the exchange go on settling for three days.
FEWEST_AFTER_A_DEPARTURE = 4

ChainsBySymbol = Mapping[str, Sequence[Sequence[CusipSpan]]]


def absences(finra: FinraFiles, symbols: Iterable[str], within: Days) -> list[Days]:
    """Each stretch of ten files or more, within some days, that has none of the symbols. The oldest comes first."""
    if files_in(finra, within) < FEWEST_TO_DENY:
        return []
    runs = sorted(run for symbol in symbols for run in finra.runs.get(symbol, ()))
    found = []
    for days in outside(within, runs):
        first = bisect_left(finra.days, days.start)
        after = bisect_left(finra.days, days.end)
        if after - first >= FEWEST_TO_DENY:
            found.append(Days(finra.days[first], finra.days[after - 1] + DAY))
    return found


def is_long(finra: FinraFiles, absence: Days) -> bool:
    """Whether an absence is too long for a listed stock that merely did not trade."""
    return files_in(finra, absence) >= LONGEST_ABSENCE


def is_failing_during(finra: FinraFiles, span: CusipSpan, absence: Days, fewest: int = FEWEST_TO_DENY) -> bool:
    """Whether a span lasts through at least `fewest` files of an absence, so that it traded off the exchanges."""
    shared = Days(max(span.start, absence.start), min(span.end + DAY, absence.end))
    return files_in(finra, shared) >= fewest


def files_in(finra: FinraFiles, days: Days) -> int:
    """How many of FINRA's files we hold for some days."""
    return bisect_left(finra.days, days.end) - bisect_left(finra.days, days.start)


def outside(days: Days, taken: Sequence[Days]) -> Iterator[Days]:
    """The stretches of `days` that none of `taken` covers, oldest first."""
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
    gaps = _gaps_with_files(evidence)
    if not gaps:
        return {}
    chains: dict[str, list[Sequence[CusipSpan]]] = defaultdict(list)
    for chain in evidence.sighted:
        for symbol in {span.symbol for span in chain}:
            chains[symbol].append(chain)
    stocks = [spell for spell in all_spells(spells) if _is_ever_a_stock(spell)]
    found = defaultdict(list)
    for spell in stocks:
        for gap in gaps:
            lasts_through = spell.covers(gap.start - DAY) and spell.covers(gap.end)
            if not lasts_through or not evidence.directory.value(spell.ticker, gap.end):
                continue
            if left_on := _day_left(evidence.finra, spell, gap, chains):
                found[spell.ticker].append(Days(left_on, gap.end))
    return found


def _gaps_with_files(evidence: Evidence) -> list[Days]:
    """The gaps of over a week between two directories for which we hold enough of FINRA's files to show an absence."""
    gaps = [Days(before + DAY, after) for before, after in pairwise(evidence.directory.days) if after - before > NEAR]
    return [gap for gap in gaps if files_in(evidence.finra, gap) >= FEWEST_TO_DENY]


def _is_ever_a_stock(spell: Spell) -> bool:
    """Whether a spell's first or last name in the directory reads as a common stock or an ADR."""
    return spell.opening.kind in STOCKS or spell.closing.kind in STOCKS


def _day_left(finra: FinraFiles, spell: Spell, gap: Days, chains: ChainsBySymbol) -> date | None:
    """The day on which a stock left the exchanges during a gap between directories, or None if nothing shows that.

    An absence alone does not show it, since a halted stock is in no file either and stays listed. The stock must also
    have gone on failing to deliver, or have taken another symbol, or be back under another name.
    """
    symbols = without_separators(spell.ticker)
    own_spans = _spans_of_holders(symbols, gap, chains)
    has_new_name = any(day == gap.end and old.issuer != new.issuer for day, old, new in spell.changes)
    has_new_symbol = any(span.symbol not in symbols and gap.start <= span.start < gap.end for span in own_spans)
    for absence in absences(finra, symbols, gap):
        is_seen_to_go = any(_is_seen_to_go(span, absence) for span in own_spans)
        fewest = FEWEST_AFTER_A_DEPARTURE if is_seen_to_go else FEWEST_TO_DENY
        if any(is_failing_during(finra, span, absence, fewest) for span in own_spans):
            return absence.start
        if (has_new_name or has_new_symbol) and (is_seen_to_go or is_long(finra, absence)):
            return absence.start
    return None


def _spans_of_holders(symbols: Iterable[str], gap: Days, chains: ChainsBySymbol) -> list[CusipSpan]:
    """All spans of each security that had one of the symbols shortly before a gap, or later."""
    spans: list[CusipSpan] = []
    for symbol in symbols:
        for chain in chains.get(symbol, ()):
            if any(span.symbol == symbol and span.end > gap.start - LONGEST_LAG for span in chain):
                spans += chain
    return spans


def _is_seen_to_go(span: CusipSpan, absence: Days) -> bool:
    """Whether FINRA showed a span on most days, and stopped within a week of the start of an absence."""
    return span.is_departure_seen and span.shown is not None and abs(absence.start - span.shown.end) <= NEAR
