"""The coins that Bitstamp trades against the dollar. It needs no key."""

from collections.abc import Iterator, Sequence

from tickerbook.core.run import Run
from tickerbook.errors import SourceError, ThrottledError
from tickerbook.transport.client import Vendor, check_status
from tickerbook.transport.messages import Answer
from tickerbook.universe.rules.entries import Entry
from tickerbook.universe.sources.fields import some_rows_of, stated, text
from tickerbook.universe.sources.lists import ListSource

BASE = "https://www.bitstamp.net/api/v2"
CURRENCIES = frozenset({"EUR", "GBP", "SGD", "CHF", "JPY", "CAD", "AUD"})


def _check(answer: Answer) -> None:
    if answer.body.lstrip().startswith(b"{") and b"400.002" in answer.body:
        raise ThrottledError("over the rate limit", answer.status)
    check_status(answer)


BITSTAMP = Vendor("bitstamp", 0.1, _check)


def _ask(run: Run) -> Iterator[Answer]:
    try:
        answer = run.http.get(BITSTAMP, f"{BASE}/markets/")
    except SourceError as error:
        if error.status != 404:
            raise
        answer = run.http.get(BITSTAMP, f"{BASE}/trading-pairs-info/")  # Obsolete, but the one that we have seen.
    yield answer


def _read(bodies: Sequence[bytes]) -> list[Entry]:
    coins = []
    for row in some_rows_of(bodies[0], "name", "trading", "description"):
        code, _, counter = text(row["name"]).upper().partition("/")
        is_spot = row.get("market_type", "SPOT") == "SPOT"
        if code and counter == "USD" and is_spot and row["trading"] == "Enabled" and code not in CURRENCIES:
            market = text(row.get("market_symbol") or row.get("url_symbol"))
            coins.append(Entry(code, text(row["description"]).partition(" / ")[0], stated(bitstamp_market=market)))
    return coins


COINS = ListSource("bitstamp", _ask, _read)
