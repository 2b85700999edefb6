"""Joining spans into securities, strongest evidence first. Only a one-to-one match links.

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
from tickerbook.universe.fails.files import Sightings
from tickerbook.universe.fails.finra import Listed
from tickerbook.universe.identity.abbreviations import same_first_word
from tickerbook.universe.identity.evidence import MONTH, NEAR, PAIRING, CusipSpan, Days
from tickerbook.universe.identity.names import SHARES

# Trades in the old CUSIP settle for some days beside the new one.
OVERLAP = timedelta(days=10)
MOST_CLASSES = 20  # An issuer with more symbols that look like stock is a trust of funds.
SAME_CUSIP = "the same CUSIP"


@dataclass(eq=False)
class _Node:
    span: CusipSpan
    seen: Sightings
    opening_ciks: set[str]
    closing_ciks: set[str]
    previous: "_Node | None" = None
    following: "_Node | None" = None

    @property
    def family(self) -> str:
        return "shares" if self.span.kind in SHARES else self.span.kind


NodePair = tuple[_Node, _Node]


def link_spans(
    sightings: Mapping[tuple[str, str], Sightings],
    marks: Collection[tuple[str, str]],
    names: Iterable[FilerName],
    finra: Listed,
) -> list[list[CusipSpan]]:
    """Each security's spans, oldest first."""
    nodes = _nodes(sightings, FilerFinder(names), finra)
    one_symbol = [pair for group in _grouped(nodes, lambda node: [node.span.symbol]) for pair in pairwise(group)]
    _accept((pair for group in _grouped(nodes, lambda n: [n.span.cusip]) for pair in _in_turn(group)), SAME_CUSIP)
    _accept(filter(_has_one_issuer, one_symbol), "the same symbol and issuer")
    _accept(_of_one_filer(nodes), "the same filer, by its names, and the same kind")
    _accept((pair for pair in one_symbol if _goes_on(*pair, marks)), "the same symbol, and a like name or price")
    return [_bridged(list(_chain(node))) for node in nodes if node.previous is None]


def _nodes(sightings: Mapping[tuple[str, str], Sightings], filers: FilerFinder, finra: Listed) -> list[_Node]:
    siblings, by_symbol, nodes = defaultdict(list), defaultdict(list), []
    for cusip, symbol in sightings:
        siblings[cusip[:6]].append(symbol)
    kinds = {
        (cusip, symbol): kind_of(symbol, seen.name, siblings[cusip[:6]] if len(siblings[cusip[:6]]) < 20 else ())
        for (cusip, symbol), seen in sightings.items()
    }
    stocks = Counter(issuer for issuer, _ in {(key[0][:6], key[1]) for key, kind in kinds.items() if kind == "common"})
    for (cusip, symbol), seen in sightings.items():
        start = date.fromisoformat(seen.first_day)
        days = Days(start, max(date.fromisoformat(seen.fresh_day), start + DAY))
        kind = kinds[cusip, symbol]
        kind = "fund" if kind == "common" and stocks[cusip[:6]] > MOST_CLASSES else kind
        closing = filers.named(seen.name, days)
        opening = closing if seen.first_name == seen.name else filers.named(seen.first_name, days)
        cik = min(closing) if len(closing) == 1 else None
        span = CusipSpan(cusip, symbol, seen.name.strip(), kind, *days, cik, days=(days,))
        by_symbol[symbol].append(span)
        nodes.append(_Node(span, seen, opening, closing))
    for node in nodes:
        node.span = finra.corrected(node.span, [each for each in by_symbol[node.span.symbol] if each is not node.span])
    return sorted(nodes, key=lambda node: (node.span.start, node.span.end, node.span.symbol, node.span.cusip))


def _grouped(nodes: Iterable[_Node], keys: Callable[[_Node], Iterable[Hashable]]) -> Iterator[list[_Node]]:
    groups = defaultdict(list)
    for node in nodes:
        for key in keys(node):
            groups[key].append(node)
    return (group for group in groups.values() if len(group) > 1)


def _in_turn(group: list[_Node]) -> Iterator[NodePair]:
    """A temporary symbol can come and go while the usual one lasts, and is then passed over."""
    last = group[0]
    for node in group[1:]:
        if node.span.end >= last.span.end:
            yield last, node
            last = node


def _lag(old: _Node, new: _Node) -> timedelta:
    return new.span.start - old.span.end


def _are_two_filers(old: _Node, new: _Node) -> bool:
    return bool(old.closing_ciks and new.opening_ciks) and old.closing_ciks.isdisjoint(new.opening_ciks)


def _has_one_issuer(pair: NodePair) -> bool:
    """The first six characters of a CUSIP name its issuer, which for an ETF is a trust of many funds."""
    old, new = pair
    is_near = _lag(old, new) <= PAIRING or old.seen.name == new.seen.first_name
    return old.span.cusip[:6] == new.span.cusip[:6] and is_near and not _are_two_filers(old, new)


def _successions(group: list[_Node], longest: timedelta) -> Iterator[NodePair]:
    ending, starting = [node for node in group if not node.following], [node for node in group if not node.previous]
    for old in ending:
        for new in starting:
            classes = {class_of(old.seen.name), class_of(new.seen.first_name)} - {""}
            is_alike = old.family == new.family and len(classes) < 2 and old.family not in ("preferred", "note")
            if is_alike and old.span.start < new.span.start and -OVERLAP <= _lag(old, new) <= longest:
                yield old, new


def _of_one_filer(nodes: list[_Node]) -> Iterator[NodePair]:
    """A trust's funds all bear its name, so for them a filer proves nothing."""
    for group in _grouped(nodes, lambda node: node.opening_ciks | node.closing_ciks):
        if sum(node.family == "shares" for node in group) <= 8:
            for old, new in _successions(group, PAIRING):
                if old.closing_ciks & new.opening_ciks and "fund" not in (old.span.kind, new.span.kind):
                    yield old, new


def _goes_on(old: _Node, new: _Node, marks: Collection[tuple[str, str]]) -> bool:
    lag = _lag(old, new)
    if _are_two_filers(old, new) or old.family != new.family:
        return False
    if lag <= PAIRING and same_first_word(old.seen.name, new.seen.first_name):
        return True
    if lag <= NEAR and any((node.span.cusip, node.span.symbol) in marks for node in (old, new)):
        return True
    before, after = (
        float(price) if price.replace(".", "", 1).isdecimal() else 0 for price in (old.seen.price, new.seen.first_price)
    )
    return lag <= MONTH and 0 < 0.75 * before <= after <= 1.25 * before


def _accept(pairs: Iterable[NodePair], why: str) -> None:
    open_pairs = {
        (old, new)
        for old, new in pairs
        if not (old.following or new.previous) and (why == SAME_CUSIP or _lag(old, new) >= -OVERLAP)
    }
    for candidates in ([(old, new) for old, new in open_pairs if old.span.symbol == new.span.symbol], open_pairs):
        candidates = [(old, new) for old, new in candidates if not (old.following or new.previous)]
        departures, arrivals = Counter(old for old, _ in candidates), Counter(new for _, new in candidates)
        for old, new in candidates:
            if departures[old] == arrivals[new] == 1:
                old.following, new.previous, new.span = new, old, new.span._replace(link=why)


def _chain(node: _Node | None) -> Iterator[CusipSpan]:
    while node:
        yield node.span
        node = node.following


def _bridged(chain: list[CusipSpan]) -> list[CusipSpan]:
    """Each span lasts until the next one starts, unless FINRA saw it leave, or they are months apart."""
    for place, (old, new) in enumerate(pairwise(list(chain))):
        if old.days and new.days and not new.is_denied:
            (*earlier, last), start = chain[place].days, new.days[0].start
            if start < last.end or (
                start - last.end <= (NEAR if old.is_departure_seen or new.is_arrival_seen else 2 * PAIRING)
            ):
                days = [each for each in (*earlier, last._replace(end=start)) if each.start < each.end <= start]
                chain[place] = chain[place]._replace(days=tuple(days))
    return chain
