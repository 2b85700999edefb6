"""The linked spans of the fails-to-deliver files, and the index members that show some of them as listed."""

from collections.abc import Sequence
from datetime import date
from itertools import chain

from tickerbook.universe.identity.evidence import CusipSpan, Days
from tickerbook.warehouse.connection import Connection, copy_rows

_COLUMNS = (
    *("cusip", "symbol", "name", "kind", "first_day", "fresh_day", "cik", "link", "ticker", "days", "shown"),
    *("is_arrival_seen", "is_departure_seen", "is_denied"),
)


def stored_chains(conn: Connection) -> list[list[CusipSpan]]:
    chains: list[list[CusipSpan]] = []
    query = f"SELECT position, {', '.join(_COLUMNS)} FROM universe.cusip_spans ORDER BY chain, position"
    for position, *own, days, shown, is_arrival_seen, is_departure_seen, is_denied in conn.execute(
        query, binary=True
    ).fetchall():
        if position == 0:
            chains.append([])
        spans = tuple(map(Days, days[::2], days[1::2]))
        chains[-1].append(
            CusipSpan._make(
                (*own, spans, Days(*shown) if shown else None, is_arrival_seen, is_departure_seen, is_denied)
            )
        )
    return chains


def replace_chains(conn: Connection, chains: Sequence[Sequence[CusipSpan]]) -> None:
    conn.execute("DELETE FROM universe.cusip_spans")
    rows = (
        (number, position, *span._replace(days=list(chain(*span.days)), shown=list(span.shown or ())))  # type: ignore[arg-type]
        for number, spans in enumerate(chains)
        for position, span in enumerate(spans)
    )
    copy_rows(conn, "universe.cusip_spans", ("chain", "position", *_COLUMNS), rows)


def index_members(conn: Connection) -> dict[str, list[Days]]:
    """By ticker, the days on which a file has it in one of the three indices."""
    rows = conn.execute(
        """SELECT spell ->> 0, (spell ->> 2)::date, (spell ->> 3)::date
           FROM universe.index_stories, jsonb_array_elements(told -> 'spells') spell
           WHERE superseded_at IS NULL AND index_code IN ('sp500', 'nasdaq100', 'dow30')"""
    )
    members: dict[str, list[Days]] = {}
    for ticker, added_on, removed_on in rows:
        members.setdefault(ticker, []).append(Days(added_on or date.min, removed_on or date.max))
    return members
