"""Which tickers any rule could relate, so that a day's import decides again only what that day touched."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from tickerbook.universe.identity.evidence import Evidence
from tickerbook.universe.identity.handovers import regular_tickers
from tickerbook.universe.identity.names import issuer_key, read_listing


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
            for key in set(self._keys_of(ticker)) - self._keys[ticker] - {""}:
                self._keys[ticker].add(key)
                self._tickers[key].add(ticker)

    def _keys_of(self, ticker: str) -> Iterator[str]:
        """Names are in lower case and tickers in capitals, so kinds of key do not collide."""
        evidence = self._evidence
        yield ticker.partition(".")[0]
        for name, exchange, is_etf in (row for _, row in evidence.directory.changes.get(ticker, ()) if row):
            reading = read_listing(ticker, name, is_etf, exchange)
            yield reading.issuer
            yield from regular_tickers(ticker) if reading.is_when_issued else ()
        for _, filers in evidence.filers.changes.get(ticker, ()):
            yield from (key for cik, name in filers or () for key in (cik, issuer_key(name)))
        for _, classes in evidence.funds.changes.get(ticker, ()):
            yield from (key for class_id, series_id, _ in classes or () for key in (class_id, series_id))
        for profile in evidence.profiles.get(ticker, ()):
            yield from filter(None, (profile.figi, profile.isin, profile.cik))
        yield from (line.ticker.partition(".")[0] for line in evidence.renames_to(ticker))
        yield from (r.old_ticker.partition(".")[0] for r in evidence.rulings if r.ticker == ticker and r.old_ticker)
