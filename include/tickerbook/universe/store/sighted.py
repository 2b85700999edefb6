"""The linked spans of the fails-to-deliver files, and FINRA's files and the indices, which show some as listed."""

from collections.abc import Sequence
from datetime import date
from itertools import chain

from tickerbook.universe.identity.evidence import CusipSpan, Days, FinraFiles
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

_COLUMNS = (
    *("cusip", "symbol", "name", "kind", "first_day", "fresh_day", "cik", "link", "ticker", "days", "shown"),
    *("is_arrival_seen", "is_departure_seen", "is_denied"),
)


def has_chains(conn: Connection) -> bool:
    return bool(scalar(conn, "SELECT true FROM universe.cusip_spans LIMIT 1"))


def stored_chains(conn: Connection, symbols: list[str] | None = None) -> list[list[CusipSpan]]:
    """All of them, or those that have any of the symbols."""
    chains: list[list[CusipSpan]] = []
    query = f"""SELECT position, {", ".join(_COLUMNS)} FROM universe.cusip_spans
                WHERE %s OR chain IN (SELECT chain FROM universe.cusip_spans WHERE symbol = ANY(%s))
                ORDER BY chain, position"""
    for position, *own, days, shown, is_arrival_seen, is_departure_seen, is_denied in conn.execute(
        query, [symbols is None, symbols or []], prepare=False, binary=True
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


def stored_finra(conn: Connection, symbols: list[str] | None = None) -> FinraFiles:
    days = scalar(conn, "SELECT array(SELECT day FROM universe.finra_days ORDER BY day)")
    runs: dict[str, list[Days]] = {}
    query = "SELECT symbol, first_day, end_day FROM universe.finra_runs WHERE %s OR symbol = ANY(%s)"
    rows = conn.execute(query, [symbols is None, symbols or []], prepare=False, binary=True)
    for symbol, first_day, end_day in rows.fetchall():
        runs.setdefault(symbol, []).append(Days(first_day, end_day))
    return FinraFiles(days, runs)


def replace_finra(conn: Connection, finra: FinraFiles) -> None:
    conn.execute("DELETE FROM universe.finra_days")
    conn.execute("DELETE FROM universe.finra_runs")
    copy_rows(conn, "universe.finra_days", ("day",), ((day,) for day in finra.days))
    rows = ((symbol, *run) for symbol, runs in finra.runs.items() for run in runs)
    copy_rows(conn, "universe.finra_runs", ("symbol", "first_day", "end_day"), rows)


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
