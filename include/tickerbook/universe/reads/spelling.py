"""Which of our tickers a user's spelling can mean. `universe.resolve` reads the same table by the same rules."""

import re
from collections import defaultdict

from tickerbook.choices import one_of
from tickerbook.errors import TickerbookError
from tickerbook.universe.identity.spelling import VENDORS
from tickerbook.warehouse.connection import Connection

# EODHD's `AAPL.US`, and Bloomberg's `AAPL US` or, with its code for the exchange, `AAPL UW`.
_US_SUFFIX = re.compile(r"(?<=.)(\.US| +U[SNWQRAPFD])( Equity)?$", re.IGNORECASE)


def with_class_parted(ticker: str) -> str:
    """BRKB means BRK.B, unless it was ever a ticker itself, which is for the caller to check."""
    return re.sub(r"^([A-Z]+)([ABC])$", r"\1.\2", ticker)


class Spellings:
    def __init__(self, conn: Connection, vendor: str | None = None) -> None:
        self._vendor = vendor and one_of("spelling", vendor, VENDORS)
        self._meanings: dict[str, list[str]] = defaultdict(list)
        for spelling, ticker in conn.execute(
            "SELECT DISTINCT spelling, ticker FROM universe.spellings WHERE vendor = coalesce(%s, vendor) ORDER BY 2",
            [self._vendor],
        ):
            self._meanings[spelling].append(ticker)

    def meanings(self, typed: str) -> tuple[str | None, list[str]]:
        """The ticker that it is letter for letter, which wins while it is held, and the others that it can mean."""
        typed = _US_SUFFIX.sub("", typed.strip())
        if typed != (upper := typed.upper()) and typed in self._meanings:
            return None, self._meanings[typed]  # Only a CQS symbol mixes cases on purpose: ABRpD.
        others = self._meanings.get(upper, [])
        if self._vendor and others:
            return None, others
        return upper, [ticker for ticker in others if ticker != upper]


def directory_ticker(conn: Connection, typed: str) -> str:
    """Our spelling of a ticker that must mean one thing."""
    literal, others = Spellings(conn).meanings(typed)
    query = "SELECT DISTINCT ticker FROM universe.era_rows WHERE space = 'listed' AND ticker = ANY(%s) ORDER BY 1"
    known = [ticker for (ticker,) in conn.execute(query, [[literal, *others]])]
    if len(known) > 1 and literal not in known:
        raise TickerbookError(f"{typed} can mean {' or '.join(known)}. Write one of those.")
    return str(known[0] if len(known) == 1 else literal or typed)
