"""The keys of `identity/neighbours.py`, stored, so that a night finds neighbours without reading every name again."""

from collections.abc import Collection, Iterable

from tickerbook.universe.identity.neighbours import Tie, root_of
from tickerbook.universe.identity.securities import LISTED
from tickerbook.warehouse.connection import Connection, copy_rows

MANY_KEYS = 1000


def add_ties(conn: Connection, ties: Iterable[Tie]) -> None:
    """None is ever deleted. One that no longer holds only has some more tickers decided together."""
    wanted = set(ties)
    query = "SELECT ticker, key FROM universe.ticker_keys WHERE ticker = ANY(%s)"
    stored = conn.execute(query, [list({tie.ticker for tie in wanted})], prepare=False, binary=True).fetchall()
    new = sorted(wanted.difference(stored))
    copy_rows(conn, "universe.ticker_keys", Tie._fields, new)
    if len(new) > MANY_KEYS:
        conn.execute("ANALYZE universe.ticker_keys")


def ties_of_ids(conn: Connection) -> list[Tie]:
    """An id follows the ticker for which it was minted, so that one is decided with each that its security has."""
    rows = conn.execute(
        """SELECT anchor_ticker, ticker FROM universe.securities s
           JOIN universe.era_rows e ON e.security_id = coalesce(s.merged_into, s.security_id)
           WHERE s.space = %s AND anchor_ticker <> ticker""",
        [LISTED],
    )
    return [Tie(anchor, root_of(either)) for anchor, ticker in rows for either in (anchor, ticker)]


def with_neighbours(conn: Connection, tickers: Collection[str]) -> set[str]:
    """The tickers, their neighbours, and theirs."""
    found, newest, seen_keys = set(tickers), set(tickers), set[str]()
    while newest:
        keys = _column(conn, "SELECT key FROM universe.ticker_keys WHERE ticker = ANY(%s)", newest) - seen_keys
        newest = _column(conn, "SELECT ticker FROM universe.ticker_keys WHERE key = ANY(%s)", keys) - found
        found |= newest
        seen_keys |= keys
    return found


def _column(conn: Connection, query: str, among: set[str]) -> set[str]:
    return {value for (value,) in conn.execute(query, [list(among)], prepare=False).fetchall()}
