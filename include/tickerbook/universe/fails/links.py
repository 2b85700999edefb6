"""Joining the spans of the fails-to-deliver files into chains, one for each security.

A *span* is one CUSIP under one symbol. A rename or a reverse split ends one span and starts another. The rules here
pair an old span with a new one, strongest evidence first, and link a pair only where neither has another candidate.

A price may support a link under one symbol. Across symbols it never does: a new CUSIP often opens at the last price of
an unrelated one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from tickerbook.trading_days import DAY
from tickerbook.universe.fails.descriptions import FilerFinder, FilerName, class_of, kind_of
from tickerbook.universe.fails.files import CusipAndSymbol, Sightings
from tickerbook.universe.fails.finra import FinraListings
from tickerbook.universe.identity.abbreviations import same_first_word
from tickerbook.universe.identity.evidence import LONGEST_LAG, MONTH, NEAR, CusipSpan, Days
from tickerbook.universe.identity.names import SHARES

# Trades in the old CUSIP go on settling for some days after the new one starts.
LONGEST_OVERLAP = timedelta(days=10)
# A listed stock can go months without a failed delivery, so two spans this far apart can still have no day between.
LONGEST_UNSIGHTED = timedelta(days=180)
ISSUER_DIGITS = 6  # The first six characters of a CUSIP name its issuer, which for an ETF is a trust of many funds.
MOST_CLASSES = 20  # An issuer with more symbols that look like stock is a trust of funds.
# Among this many symbols of one issuer, one can be another plus a letter by chance, so that shows no warrant or unit.
TOO_MANY_SIBLINGS = 20
MOST_SHARE_SPANS = 8  # A filer whose name fits more spans of shares is taken for a trust of funds.
LIKE_PRICE = 0.25  # The fraction by which a new span's first price may differ from the old span's last.
SAME_CUSIP = "the same CUSIP"


@dataclass(eq=False)
class _Node:
    """A span while it is being linked to the one before it and the one after."""

    span: CusipSpan
    seen: Sightings
    opening_ciks: set[str]  # The filers whose names fit its first description.
    closing_ciks: set[str]  # Those whose names fit its last.
    previous: "_Node | None" = None
    following: "_Node | None" = None

    @property
    def family(self) -> str:
        """Its kind, with stocks, ADRs and funds as one, since descriptions do not reliably tell those apart."""
        return "shares" if self.span.kind in SHARES else self.span.kind


NodePair = tuple[_Node, _Node]  # An old span, and a new one that may continue it.


def link_spans(
    sightings: Mapping[CusipAndSymbol, Sightings],
    marks: Collection[CusipAndSymbol],
    names: Iterable[FilerName],
    finra: FinraListings,
) -> list[list[CusipSpan]]:
    """A chain for each security: its spans, oldest first. `marks` are those that the files flag as changing CUSIP."""
    nodes = _nodes(sightings, FilerFinder(names), finra)
    of_one_symbol = _successive_under_one_symbol(nodes)
    _link(_successive_under_one_cusip(nodes), SAME_CUSIP)
    _link([pair for pair in of_one_symbol if _have_one_issuer(*pair)], "the same symbol and issuer")
    _link(_successive_under_one_filer(nodes), "the same filer, by its names, and the same kind")
    _link([pair for pair in of_one_symbol if _look_alike(*pair, marks)], "the same symbol, and a like name or price")
    return [_with_gaps_closed(_chain_from(node)) for node in nodes if node.previous is None]


def _nodes(sightings: Mapping[CusipAndSymbol, Sightings], filers: FilerFinder, finra: FinraListings) -> list[_Node]:
    """An unlinked node for each CUSIP and symbol, with its days as FINRA corrects them. The oldest comes first."""
    kinds = _kinds(sightings)
    nodes = [_node(cusip, symbol, seen, kinds[cusip, symbol], filers) for (cusip, symbol), seen in sightings.items()]
    uncorrected: dict[str, list[CusipSpan]] = defaultdict(list)
    for node in nodes:
        uncorrected[node.span.symbol].append(node.span)
    for node in nodes:
        others = [span for span in uncorrected[node.span.symbol] if span is not node.span]
        node.span = finra.corrected(node.span, others)
    return sorted(nodes, key=lambda node: (node.span.start, node.span.end, node.span.symbol, node.span.cusip))


def _kinds(sightings: Mapping[CusipAndSymbol, Sightings]) -> dict[CusipAndSymbol, str]:
    """The kind of each span. An ETF's description can read like a stock's, and then its many siblings give it away."""
    symbols_by_issuer: dict[str, list[str]] = defaultdict(list)
    for cusip, symbol in sightings:
        symbols_by_issuer[cusip[:ISSUER_DIGITS]].append(symbol)
    kinds: dict[CusipAndSymbol, str] = {}
    stocks_by_issuer: dict[str, set[str]] = defaultdict(set)
    for (cusip, symbol), seen in sightings.items():
        siblings = symbols_by_issuer[cusip[:ISSUER_DIGITS]]
        kind = kind_of(symbol, seen.last_name, siblings if len(siblings) < TOO_MANY_SIBLINGS else ())
        kinds[cusip, symbol] = kind
        if kind == "common":
            stocks_by_issuer[cusip[:ISSUER_DIGITS]].add(symbol)
    for (cusip, symbol), kind in kinds.items():
        if kind == "common" and len(stocks_by_issuer[cusip[:ISSUER_DIGITS]]) > MOST_CLASSES:
            kinds[cusip, symbol] = "fund"
    return kinds


def _node(cusip: str, symbol: str, seen: Sightings, kind: str, filers: FilerFinder) -> _Node:
    """A span from its first sighting to its last fresh price, and of a day at least, with the filers that it fits."""
    start = date.fromisoformat(seen.first_day)
    days = Days(start, max(date.fromisoformat(seen.fresh_day), start + DAY))
    closing_ciks = filers.ciks_named(seen.last_name, days)
    opening_ciks = closing_ciks if seen.first_name == seen.last_name else filers.ciks_named(seen.first_name, days)
    only_cik = min(closing_ciks) if len(closing_ciks) == 1 else None
    span = CusipSpan(cusip, symbol, seen.last_name.strip(), kind, days.start, days.end, only_cik, days=(days,))
    return _Node(span, seen, opening_ciks, closing_ciks)


def _groups(nodes: Iterable[_Node], keys_of: Callable[[_Node], Iterable[Hashable]]) -> list[list[_Node]]:
    """For each key that several nodes have, those nodes, in their given order."""
    by_key = defaultdict(list)
    for node in nodes:
        for key in keys_of(node):
            by_key[key].append(node)
    return [group for group in by_key.values() if len(group) > 1]


def _successive_under_one_symbol(nodes: list[_Node]) -> list[NodePair]:
    """Each span with the next one that had its symbol."""
    return [pair for group in _groups(nodes, lambda node: [node.span.symbol]) for pair in pairwise(group)]


def _successive_under_one_cusip(nodes: list[_Node]) -> Iterator[NodePair]:
    """Each span with the next one that had its CUSIP.

    A temporary symbol can come and go while the usual one lasts. Its span continues nothing, and is passed over.
    """
    for latest, *later in _groups(nodes, lambda node: [node.span.cusip]):
        for node in later:
            if node.span.end >= latest.span.end:
                yield latest, node
                latest = node


def _successive_under_one_filer(nodes: list[_Node]) -> Iterator[NodePair]:
    """Unlinked spans of which one ends and the other starts under names of one filer.

    This finds a rename that changes both CUSIP and symbol, as Torchmark's to Globe Life did in 2019. Funds are left
    out: a trust's funds all bear its name, so for them a filer proves nothing.
    """
    for group in _groups(nodes, lambda node: node.opening_ciks | node.closing_ciks):
        if sum(1 for node in group if node.family == "shares") > MOST_SHARE_SPANS:
            continue
        ending = [node for node in group if not node.following and node.span.kind != "fund"]
        starting = [node for node in group if not node.previous and node.span.kind != "fund"]
        for old in ending:
            for new in starting:
                if _could_continue(old, new) and old.closing_ciks & new.opening_ciks:
                    yield old, new


def _could_continue(old: _Node, new: _Node) -> bool:
    """Whether two spans of one filer are of one kind and class, and the new one starts about when the old one ends.

    A filer replaces one preferred or note with another, and their descriptions are too short to tell which is which.
    """
    if old.family != new.family or old.family in ("preferred", "note"):
        return False
    if old.span.start >= new.span.start or not -LONGEST_OVERLAP <= _lag(old, new) <= LONGEST_LAG:
        return False
    old_class = class_of(old.seen.last_name)
    new_class = class_of(new.seen.first_name)
    return not old_class or not new_class or old_class == new_class


def _lag(old: _Node, new: _Node) -> timedelta:
    """The time from the old span's end to the new one's start. It is negative where they overlap."""
    return new.span.start - old.span.end


def _are_two_filers(old: _Node, new: _Node) -> bool:
    """Whether each span's description fits some filer, and no filer fits both."""
    return bool(old.closing_ciks and new.opening_ciks) and old.closing_ciks.isdisjoint(new.opening_ciks)


def _have_one_issuer(old: _Node, new: _Node) -> bool:
    """Whether two spans of one symbol have CUSIPs of one issuer, as they have around a reverse split.

    A trust can give a closed fund's symbol to a new fund, so spans that are months apart need the same description.
    """
    if old.span.cusip[:ISSUER_DIGITS] != new.span.cusip[:ISSUER_DIGITS] or _are_two_filers(old, new):
        return False
    return _lag(old, new) <= LONGEST_LAG or old.seen.last_name == new.seen.first_name


def _look_alike(old: _Node, new: _Node, marks: Collection[CusipAndSymbol]) -> bool:
    """Whether two spans of one symbol are one security by a weak sign: a like name, a mark, or a like price."""
    if _are_two_filers(old, new) or old.family != new.family:
        return False
    lag = _lag(old, new)
    if lag <= LONGEST_LAG and same_first_word(old.seen.last_name, new.seen.first_name):
        return True
    if lag <= NEAR and any((node.span.cusip, node.span.symbol) in marks for node in (old, new)):
        return True
    before = _price(old.seen.last_price)
    after = _price(new.seen.first_price)
    return lag <= MONTH and before > 0 and (1 - LIKE_PRICE) * before <= after <= (1 + LIKE_PRICE) * before


def _price(text: str) -> float:
    """A price as a number, or zero where the file has none."""
    return float(text) if text.replace(".", "", 1).isdecimal() else 0


def _link(pairs: Iterable[NodePair], why: str) -> None:
    """Link the pairs that one rule proposes, with `why` as their evidence. Those that keep their symbol go first.

    Two CUSIPs that were in use side by side for long are two securities, and are not linked.
    """
    possible = {(old, new) for old, new in pairs if why == SAME_CUSIP or _lag(old, new) >= -LONGEST_OVERLAP}
    _link_one_to_one([(old, new) for old, new in possible if old.span.symbol == new.span.symbol], why)
    _link_one_to_one(possible, why)


def _link_one_to_one(pairs: Iterable[NodePair], why: str) -> None:
    """Link each pair whose spans are both still free, unless either is in another such pair."""
    free = [(old, new) for old, new in pairs if not old.following and not new.previous]
    times_as_old = Counter(old for old, _ in free)
    times_as_new = Counter(new for _, new in free)
    for old, new in free:
        if times_as_old[old] == 1 and times_as_new[new] == 1:
            old.following = new
            new.previous = old
            new.span = new.span._replace(link=why)


def _chain_from(node: _Node | None) -> list[CusipSpan]:
    """A node's span, and those of the nodes that are linked after it."""
    chain = []
    while node:
        chain.append(node.span)
        node = node.following
    return chain


def _with_gaps_closed(chain: list[CusipSpan]) -> list[CusipSpan]:
    """The chain, with each span's listed days cut or extended to meet those of the next."""
    return [*(_lasting_until(old, new) for old, new in pairwise(chain)), chain[-1]]


def _lasting_until(old: CusipSpan, new: CusipSpan) -> CusipSpan:
    """The old span, listed up to the day on which the new one is, unless the security may have been away between.

    It may have been where the new span is not listed, where FINRA saw it go or come with over a week between, or where
    the spans are half a year apart.
    """
    if not old.days or not new.days or new.is_denied:
        return old
    *earlier, last = old.days
    new_start = new.days[0].start
    longest_gap = NEAR if old.is_departure_seen or new.is_arrival_seen else LONGEST_UNSIGHTED
    if new_start - last.end > longest_gap:
        return old
    listed = [*earlier, last._replace(end=new_start)]
    return old._replace(days=tuple(days for days in listed if days.start < days.end <= new_start))
