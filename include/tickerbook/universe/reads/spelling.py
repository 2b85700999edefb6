"""Which of our tickers a user's spelling can mean. `universe.resolve` reads the same table by the same rules."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tickerbook.choices import one_of
from tickerbook.errors import TickerbookError
from tickerbook.universe.identity.spelling import VENDORS
from tickerbook.warehouse.connection import Connection

# EODHD's `AAPL.US`, and Bloomberg's `AAPL US` or, with its code for the exchange, `AAPL UW`.
_US_SUFFIX = re.compile(r"(?<=.)(\.US| +U[SNWQRAPFD])( Equity)?$", re.IGNORECASE)


def with_class_parted(ticker: str) -> str:
    """BRKB means BRK.B, unless it was ever a ticker itself, which is for the caller to check."""
    return re.sub(r"^([A-Z]+)([ABC])$", r"\1.\2", ticker)


def _without_suffix(typed: str) -> str:
    return _US_SUFFIX.sub("", typed.strip())


class Spellings:
    def __init__(self, conn: Connection, vendor: str | None = None, *, only: Iterable[str] | None = None) -> None:
        """With `only`, it can answer for just those typed tickers, and reads none of the other 20,000 spellings."""
        self._vendor = vendor and one_of("spelling", vendor, VENDORS)
        self._meanings: dict[str, list[str]] = defaultdict(list)
        bare = [_without_suffix(typed) for typed in only or ()]
        for spelling, ticker in conn.execute(
            """SELECT DISTINCT spelling, ticker FROM universe.spellings
               WHERE vendor = coalesce(%s, vendor) AND (%s OR spelling = ANY(%s::text[])) ORDER BY 2""",
            [self._vendor, only is None, list({*bare, *map(str.upper, bare)})],
            prepare=False,
        ):
            self._meanings[spelling].append(ticker)

    def meanings(self, typed: str) -> tuple[str | None, list[str]]:
        """The ticker that it is letter for letter, which wins while it is held, and the others that it can mean."""
        typed = _without_suffix(typed)
        if typed != (upper := typed.upper()) and typed in self._meanings:
            return None, self._meanings[typed]  # Only a CQS symbol mixes cases on purpose: ABRpD.
        others = self._meanings.get(upper, [])
        if self._vendor and others:
            return None, others
        return upper, [ticker for ticker in others if ticker != upper]


def directory_ticker(conn: Connection, typed: str) -> str:
    """Our spelling of a ticker that must mean one thing."""
    ticker = directory_tickers(conn, [typed])[typed]
    if isinstance(ticker, TickerbookError):
        raise ticker
    return ticker


def directory_tickers(conn: Connection, typed_tickers: Sequence[str]) -> dict[str, str | TickerbookError]:
    """Our spelling of each ticker, or the error that names the several tickers that it can mean."""
    spellings = Spellings(conn, only=typed_tickers)
    meanings = {typed: spellings.meanings(typed) for typed in typed_tickers}
    # Only a spelling that can mean another ticker needs to know which of them were ever listed.
    candidates = [ticker for literal, others in meanings.values() if others for ticker in (literal, *others)]
    query = "SELECT ticker FROM universe.era_rows WHERE space = 'listed' AND ticker = ANY(%s::text[])"
    listed = {ticker for (ticker,) in conn.execute(query, [candidates], prepare=False)}
    tickers: dict[str, str | TickerbookError] = {}
    for typed, (literal, others) in meanings.items():
        known = sorted(listed.intersection([literal, *others]))
        if len(known) > 1 and literal not in known:
            tickers[typed] = TickerbookError(f"{typed} can mean {' or '.join(known)}. Write one of those.")
        elif len(known) == 1:
            tickers[typed] = known[0]
        else:
            tickers[typed] = literal or typed
    return tickers
