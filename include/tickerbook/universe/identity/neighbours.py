"""Which tickers any rule could relate, so that a night or an imported day decides again only what it touched.

A *key* is something by which a rule could relate two tickers, such as a CIK or an issuer's name. A *tie* gives a ticker
one key, and tickers that ever shared a key are *neighbours*. A new rule that compares tickers needs its key in
`_keys_of`.
"""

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
    """Finds neighbours in memory, for an import of many days. A night uses the stored ties instead."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._keys: dict[str, set[str]] = defaultdict(set)
        self._tickers: dict[str, set[str]] = defaultdict(set)
        self._learn(evidence.tickers())

    def around(self, touched: Iterable[str]) -> set[str]:
        """The touched tickers, their neighbours, the neighbours of those, and so on.

        The touched tickers' keys are read again first, since their evidence has changed.
        """
        found = set(touched)
        self._learn(found)
        unvisited = list(found)
        seen_keys: set[str] = set()
        while unvisited:
            for key in self._keys[unvisited.pop()] - seen_keys:
                seen_keys.add(key)
                unvisited += self._tickers[key] - found
                found |= self._tickers[key]
        return found

    def _learn(self, tickers: Iterable[str]) -> None:
        """Add any keys that these tickers have gained. No key is ever removed."""
        for ticker in tickers:
            for key in set(_keys_of(self._evidence, ticker)) - self._keys[ticker] - {""}:
                self._keys[ticker].add(key)
                self._tickers[key].add(ticker)


def all_ties(evidence: Evidence, delisted: Sequence[DelistedListing]) -> Iterator[Tie]:
    """The ties of every ticker that any evidence names.

    Beyond `ties_of`, the symbols of one security in the fails-to-deliver files are tied to its first, and a vendor's
    delisted row is tied to its ISIN.
    """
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
    """A tie for each key of each of some tickers."""
    return (Tie(ticker, key) for ticker in tickers for key in set(_keys_of(evidence, ticker)))


def root_of(ticker: str) -> str:
    """A ticker without any suffix after a dot: BRK for BRK.B."""
    return ticker.partition(".")[0]


def _keys_of(evidence: Evidence, ticker: str) -> Iterator[str]:
    """Every key that a ticker has had, with repeats. Names are in lower case and tickers in capitals, so none clash."""
    yield root_of(ticker)
    if not ticker.isalpha():  # The fails-to-deliver files spell it without separators.
        yield from without_separators(ticker) | without_separators(ticker, "warrant")
    yield from _keys_in_directory(evidence, ticker)
    yield from _keys_at_the_sec(evidence, ticker)
    for profile in evidence.profiles.get(ticker, ()):
        yield from filter(None, (profile.figi, profile.isin, profile.cik))
    for rename in evidence.renames_to(ticker):
        yield root_of(rename.ticker)
    for ruling in evidence.rulings:
        if ruling.ticker == ticker and ruling.old_ticker:
            yield root_of(ruling.old_ticker)


def _keys_in_directory(evidence: Evidence, ticker: str) -> Iterator[str]:
    """The issuer in each of a ticker's rows, and for a when-issued line the regular tickers that it may become."""
    rows = [row for _, row in evidence.directory.changes.get(ticker, ()) if row]
    # The rules read a row with another day's ETF flag where its directory is partial, or the flag was corrected.
    for is_etf in {row.is_etf for row in rows}:
        for row in rows:
            parsed = read_listing(ticker, row.name, is_etf, row.exchange)
            yield parsed.issuer
            if parsed.is_when_issued:
                yield from regular_tickers(ticker)


def _keys_at_the_sec(evidence: Evidence, ticker: str) -> Iterator[str]:
    """Each CIK, filer's name, fund class and fund series that the SEC's files have had for a ticker."""
    for _, filers in evidence.filers.changes.get(ticker, ()):
        for cik, name in filers or ():
            yield cik
            yield issuer_key(name)
    for _, classes in evidence.funds.changes.get(ticker, ()):
        for class_id, series_id, _ in classes or ():
            yield class_id
            yield series_id
