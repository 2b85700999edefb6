"""Tickers as people write them, in Yahoo's spelling."""

import re
from collections.abc import Collection, Iterable

from tickerbook.errors import ParamError
from tickerbook.financials.rules.tickers import as_ticker
from tickerbook.universe.reads.holders import respelled
from tickerbook.warehouse.connection import Connection

# Yahoo's one-letter suffixes for Frankfurt, London, Tokyo and Toronto's venture exchange. Any other is a US class.
_ABROAD = re.compile(r".*\.[FLTV]")


def in_yahoo_spelling(conn: Connection, typed: Collection[str]) -> dict[str, str]:
    """`BRK.B` is `BRK-B`. A ticker for which Yahoo has already had statements stays as it is.

    `MKC.V` could be in Canada, so such a ticker changes only while it is listed in the US.
    """
    plain = {text: text.strip().upper() for text in typed}
    answered = conn.execute(
        """SELECT ticker FROM finance.fetches WHERE ticker = ANY(%(tickers)s)
           UNION SELECT ticker FROM finance.active_tickers WHERE is_active AND ticker = ANY(%(tickers)s)""",
        {"tickers": list(plain.values())},
    )
    kept = {ticker for (ticker,) in answered}
    if not (unknown := [text for text in typed if plain[text] not in kept]):
        return plain
    return plain | {
        text: found.ticker
        for text, found in respelled(conn, unknown, "yahoo").items()
        if found.is_listed or not _ABROAD.fullmatch(plain[text])
    }


def tickers_to_load(conn: Connection, named: Iterable[str]) -> list[str]:
    """Each named ticker once. A space parts two tickers, unless they are one as in `BRK B` or `AAPL US`."""
    whole = in_yahoo_spelling(conn, list(named))
    words = [word for text, ticker in whole.items() for word in (text.split() if " " in ticker else [text])]
    tickers = in_yahoo_spelling(conn, words)
    if wrong := [word for word in words if not as_ticker(tickers[word])]:
        raise ParamError(f"{wrong[0]!r} is not a ticker. Write them like AAPL,BRK.B,0522.HK")
    return list(dict.fromkeys(tickers.values()))
