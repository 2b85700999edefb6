"""Storing what the fails-to-deliver files show, and reading FINRA's files and the indices, which say what was listed.

A *span* is one CUSIP under one symbol in those files, and a *chain* is the spans of one security, oldest first.
"""

from collections.abc import Sequence
from datetime import date

from tickerbook.universe.identity.evidence import CusipSpan, Days, FinraFiles
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

# A `CusipSpan`'s fields, in their order. `days` and `shown` are stored as flat arrays: a start, its end, and so on.
_COLUMNS = (
    *("cusip", "symbol", "name", "kind", "first_day", "fresh_day", "cik", "link", "ticker", "days", "shown"),
    *("is_arrival_seen", "is_departure_seen", "is_denied"),
)


def has_chains(conn: Connection) -> bool:
    """Whether we hold any span of the fails-to-deliver files."""
    return bool(scalar(conn, "SELECT true FROM universe.cusip_spans LIMIT 1"))


def stored_chains(conn: Connection, symbols: list[str] | None = None) -> list[list[CusipSpan]]:
    """All stored chains, or each whole chain in which some span has one of the symbols."""
    query = f"""SELECT position, {", ".join(_COLUMNS)} FROM universe.cusip_spans
                WHERE %s OR chain IN (SELECT chain FROM universe.cusip_spans WHERE symbol = ANY(%s))
                ORDER BY chain, position"""
    rows = conn.execute(query, [symbols is None, symbols or []], prepare=False, binary=True).fetchall()
    chains: list[list[CusipSpan]] = []
    for position, *plain_fields, flat_days, flat_shown, is_arrival_seen, is_departure_seen, is_denied in rows:
        if position == 0:
            chains.append([])
        days = tuple(map(Days, flat_days[::2], flat_days[1::2]))
        shown = Days(*flat_shown) if flat_shown else None
        chains[-1].append(CusipSpan._make((*plain_fields, days, shown, is_arrival_seen, is_departure_seen, is_denied)))
    return chains


def replace_chains(conn: Connection, chains: Sequence[Sequence[CusipSpan]]) -> None:
    """Store these chains in place of all others. Each span's row has its chain's number and its position there."""
    conn.execute("DELETE FROM universe.cusip_spans")
    rows = (
        (number, position, *_row_from(span))
        for number, chain in enumerate(chains)
        for position, span in enumerate(chain)
    )
    copy_rows(conn, "universe.cusip_spans", ("chain", "position", *_COLUMNS), rows)


def _row_from(span: CusipSpan) -> tuple[object, ...]:
    """A span as a row of `_COLUMNS`."""
    *plain_fields, days, shown, is_arrival_seen, is_departure_seen, is_denied = span
    flat_days = [edge for stretch in days for edge in stretch]
    return (*plain_fields, flat_days, list(shown or ()), is_arrival_seen, is_departure_seen, is_denied)


def stored_finra(conn: Connection, symbols: list[str] | None = None) -> FinraFiles:
    """The days of the FINRA files that we hold, and the runs of days on which those have each symbol, or some."""
    days = scalar(conn, "SELECT array(SELECT day FROM universe.finra_days ORDER BY day)")
    runs: dict[str, list[Days]] = {}
    query = "SELECT symbol, first_day, end_day FROM universe.finra_runs WHERE %s OR symbol = ANY(%s)"
    rows = conn.execute(query, [symbols is None, symbols or []], prepare=False, binary=True)
    for symbol, first_day, end_day in rows.fetchall():
        runs.setdefault(symbol, []).append(Days(first_day, end_day))
    return FinraFiles(days, runs)


def replace_finra(conn: Connection, finra: FinraFiles) -> None:
    """Store FINRA's days and each symbol's runs of days, in place of those stored before."""
    conn.execute("DELETE FROM universe.finra_days")
    conn.execute("DELETE FROM universe.finra_runs")
    copy_rows(conn, "universe.finra_days", ("day",), ((day,) for day in finra.days))
    rows = ((symbol, *run) for symbol, runs in finra.runs.items() for run in runs)
    copy_rows(conn, "universe.finra_runs", ("symbol", "first_day", "end_day"), rows)


def index_members(conn: Connection) -> dict[str, list[Days]]:
    """By ticker, the days on which some source has it in the S&P 500, the Nasdaq 100 or the Dow, so it was listed.

    A stored spell is a JSON list, with the ticker at 0, the day it was added at 2 and the day it was removed at 3.
    """
    rows = conn.execute(
        """SELECT spell ->> 0, (spell ->> 2)::date, (spell ->> 3)::date
           FROM universe.index_stories, jsonb_array_elements(told -> 'spells') spell
           WHERE superseded_at IS NULL AND index_code IN ('sp500', 'nasdaq100', 'dow30')"""
    )
    members: dict[str, list[Days]] = {}
    for ticker, added_on, removed_on in rows:
        members.setdefault(ticker, []).append(Days(added_on or date.min, removed_on or date.max))
    return members
