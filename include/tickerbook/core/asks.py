"""What each source was last asked, item by item, and when an item that keeps missing is asked for again.

An item *misses* when its answer is empty or fails. It is never given up: it rests, for longer and longer.
"""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from psycopg.rows import class_row

from tickerbook import clock
from tickerbook.warehouse.connection import Connection

Outcome = Literal["answered", "empty", "failed"]

# An item that has missed for ten days rests for two. So it is asked for nightly at first, and seldom in the end.
REST_SHARE, LONGEST_REST = 0.2, timedelta(days=90)


class Ask(NamedTuple):
    key: str
    asked_at: datetime
    outcome: Outcome
    cause: str | None
    answered_at: datetime | None
    missed_since: datetime | None

    @property
    def is_resting(self) -> bool:
        return self.missed_since is not None and clock.now() < rests_until(self.asked_at, self.missed_since)


class Result(NamedTuple):
    """What came of asking for one item."""

    key: str
    outcome: Outcome
    cause: str | None = None
    is_vendors_fault: bool = False  # The whole vendor was failing, so the item goes to the back but need not rest.


def rests_until(asked_at: datetime, missed_since: datetime) -> datetime:
    return asked_at + min(max(asked_at - missed_since, timedelta()) * REST_SHARE, LONGEST_REST)


def last_asks(conn: Connection, source: str) -> dict[str, Ask]:
    """By key."""
    query = f"SELECT {', '.join(Ask._fields)} FROM ops.asks WHERE source = %s"
    return {ask.key: ask for ask in conn.cursor(row_factory=class_row(Ask)).execute(query, [source])}


def record(conn: Connection, source: str, results: Iterable[Result]) -> None:
    rows = [{**result._asdict(), "source": source, "now": clock.now()} for result in results]
    conn.cursor().executemany(
        """INSERT INTO ops.asks AS old VALUES (
               %(source)s, %(key)s, %(now)s, %(outcome)s, %(cause)s,
               CASE WHEN %(outcome)s = 'answered' THEN %(now)s END,
               CASE WHEN %(outcome)s <> 'answered' AND NOT %(is_vendors_fault)s THEN %(now)s END)
           ON CONFLICT (source, key) DO UPDATE SET
               asked_at = excluded.asked_at, outcome = excluded.outcome, cause = excluded.cause,
               answered_at = coalesce(excluded.answered_at, old.answered_at),
               missed_since = CASE WHEN excluded.outcome <> 'answered'
                                   THEN coalesce(old.missed_since, excluded.missed_since) END""",
        rows,
    )


def forget(conn: Connection, source: str, keys: Collection[str]) -> None:
    """Make it as if these items had never been asked for."""
    conn.execute("DELETE FROM ops.asks WHERE source = %s AND key = ANY(%s)", [source, list(keys)])
