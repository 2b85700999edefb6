"""The stored keys of each ticker, by which a night finds its neighbours without reading every name again.

A *key* is something by which a rule could relate two tickers, such as a CIK or an issuer's name. A *tie* gives a ticker
one key, and tickers that share a key are *neighbours*, whose identities are decided together. `identity/neighbours.py`
works the keys out.
"""

from collections.abc import Collection, Iterable

from tickerbook.universe.identity.neighbours import Tie, root_of
from tickerbook.universe.identity.securities import LISTED
from tickerbook.warehouse.connection import Connection, copy_rows

MANY_KEYS = 1000  # After adding more than this many, the table's statistics are renewed at once.


def add_ties(conn: Connection, ties: Iterable[Tie]) -> None:
    """Store the ties that we do not hold yet.

    No tie is ever deleted. One that no longer holds does no harm: a few more tickers are decided together.
    """
    wanted = set(ties)
    query = "SELECT ticker, key FROM universe.ticker_keys WHERE ticker = ANY(%s)"
    stored = conn.execute(query, [list({tie.ticker for tie in wanted})], prepare=False, binary=True).fetchall()
    new = sorted(wanted.difference(stored))
    copy_rows(conn, "universe.ticker_keys", Tie._fields, new)
    if len(new) > MANY_KEYS:
        conn.execute("ANALYZE universe.ticker_keys")


def ties_of_ids(conn: Connection) -> list[Tie]:
    """Ties that make the ticker for which an id was minted a neighbour of every other ticker of its security.

    A decision finds a stored id only by that first ticker, so the two must always be decided together.
    """
    rows = conn.execute(
        """SELECT anchor_ticker, ticker FROM universe.securities s
           JOIN universe.era_rows e ON e.security_id = coalesce(s.merged_into, s.security_id)
           WHERE s.space = %s AND anchor_ticker <> ticker""",
        [LISTED],
    )
    ties = []
    for anchor_ticker, ticker in rows:
        ties += [Tie(anchor_ticker, root_of(anchor_ticker)), Tie(anchor_ticker, root_of(ticker))]
    return ties


def with_neighbours(conn: Connection, tickers: Collection[str]) -> set[str]:
    """The tickers, their neighbours, the neighbours of those, and so on."""
    found = set(tickers)
    newest = set(tickers)
    seen_keys: set[str] = set()
    while newest:
        keys = _select_set(conn, "SELECT key FROM universe.ticker_keys WHERE ticker = ANY(%s)", newest) - seen_keys
        newest = _select_set(conn, "SELECT ticker FROM universe.ticker_keys WHERE key = ANY(%s)", keys) - found
        found |= newest
        seen_keys |= keys
    return found


def _select_set(conn: Connection, query: str, among: set[str]) -> set[str]:
    """The values of a query that has one column, and takes `among` as its one parameter."""
    return {value for (value,) in conn.execute(query, [list(among)], prepare=False).fetchall()}
