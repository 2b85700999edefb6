"""The days of EDGAR's index that we hold."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date

from tickerbook.filings.rules.index_days import is_cut, quarter_of
from tickerbook.warehouse.connection import Connection


def held_days(conn: Connection) -> dict[date, int]:
    """By day, how many filings the index has named."""
    return dict(conn.execute("SELECT day, filings FROM filings.index_days").fetchall())


def add_days(conn: Connection, filing_days: Iterable[date]) -> None:
    """Record how many filings the index names on each day. `filing_days` has the day of each of its rows.

    A quarter whose file is cut adds no day, so its days stay missing and are asked for again.
    """
    named, held = Counter(filing_days), held_days(conn)
    for quarter in set(map(quarter_of, named)):
        own = {day: count for day, count in named.items() if quarter_of(day) == quarter}
        if not is_cut(own, held):
            _store(conn, own)


def _store(conn: Connection, named: Mapping[date, int]) -> None:
    """Keep the highest count that each day has had."""
    conn.execute(
        """INSERT INTO filings.index_days AS old SELECT * FROM unnest(%s::date[], %s::integer[])
           ON CONFLICT (day) DO UPDATE SET filings = excluded.filings WHERE excluded.filings > old.filings""",
        [list(named), list(named.values())],
    )
