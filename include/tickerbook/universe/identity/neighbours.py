"""Which tickers any rule could relate, so that a night or an imported day decides again only what it touched."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tickerbook.universe.identity.delisted import DelistedListing
from tickerbook.universe.identity.evidence import Evidence
from tickerbook.universe.identity.handovers import regular_tickers
from tickerbook.universe.identity.names import issuer_key, read_listing
from tickerbook.universe.identity.spelling import without_separators


class Tie(NamedTuple):
    ticker: str
    key: str  # Such as its CIK, its issuer's name, or the ticker that it was renamed from.


class Neighbours:
    """Tickers are neighbours where they ever shared a key. A new rule that compares tickers needs its key here."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._keys: dict[str, set[str]] = defaultdict(set)
        self._tickers: dict[str, set[str]] = defaultdict(set)
        self._learn(evidence.tickers())

    def around(self, touched: Iterable[str]) -> set[str]:
        """The touched tickers, their neighbours, and theirs."""
        found = set(touched)
        self._learn(found)
        unvisited, seen_keys = list(found), set[str]()
        while unvisited:
            for key in self._keys[unvisited.pop()] - seen_keys:
                seen_keys.add(key)
                unvisited += self._tickers[key] - found
                found |= self._tickers[key]
        return found

    def _learn(self, tickers: Iterable[str]) -> None:
        for ticker in tickers:
            for key in set(_keys_of(self._evidence, ticker)) - self._keys[ticker] - {""}:
                self._keys[ticker].add(key)
                self._tickers[key].add(ticker)


def all_ties(evidence: Evidence, delisted: Sequence[DelistedListing]) -> Iterator[Tie]:
    """Also those of the symbols in the fails-to-deliver files, and of the vendors' delisted rows."""
    tickers = evidence.tickers().union(evidence.funds.changes, evidence.profiles, evidence.in_an_index)
    tickers.update(ticker for ruling in evidence.rulings for ticker in (ruling.ticker, ruling.old_ticker) if ticker)
    for chain in evidence.sighted:
        for ticker in {ticker for span in chain for ticker in (span.symbol, span.ticker) if ticker}:
            tickers.add(ticker)
            yield Tie(ticker, chain[0].symbol)
    for row in delisted:
        tickers.add(row.ticker)
        if row.isin:
            yield Tie(row.ticker, row.isin)
    yield from ties_of(evidence, tickers)


def ties_of(evidence: Evidence, tickers: Iterable[str]) -> Iterator[Tie]:
    return (Tie(ticker, key) for ticker in tickers for key in set(_keys_of(evidence, ticker)))


def root_of(ticker: str) -> str:
    return ticker.partition(".")[0]


def _keys_of(evidence: Evidence, ticker: str) -> Iterator[str]:
    """Names are in lower case and tickers in capitals, so kinds of key do not collide."""
    yield root_of(ticker)
    if not ticker.isalpha():
        yield from without_separators(ticker) | without_separators(ticker, "warrant")
    rows = [row for _, row in evidence.directory.changes.get(ticker, ()) if row]
    # A row is read with the ETF flag of another day where its directory is partial, or the flag was corrected.
    for is_etf in {row.is_etf for row in rows}:
        for row in rows:
            reading = read_listing(ticker, row.name, is_etf, row.exchange)
            yield reading.issuer
            yield from regular_tickers(ticker) if reading.is_when_issued else ()
    for _, filers in evidence.filers.changes.get(ticker, ()):
        yield from (key for cik, name in filers or () for key in (cik, issuer_key(name)))
    for _, classes in evidence.funds.changes.get(ticker, ()):
        yield from (key for class_id, series_id, _ in classes or () for key in (class_id, series_id))
    for profile in evidence.profiles.get(ticker, ()):
        yield from filter(None, (profile.figi, profile.isin, profile.cik))
    yield from (root_of(line.ticker) for line in evidence.renames_to(ticker))
    yield from (root_of(r.old_ticker) for r in evidence.rulings if r.ticker == ticker and r.old_ticker)
