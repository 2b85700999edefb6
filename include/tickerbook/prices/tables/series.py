"""The series, each of which holds all of one security's bars: whose it is, and when it is next to be asked for."""

from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import NamedTuple

from tickerbook import clock
from tickerbook.trading_days import is_gap
from tickerbook.warehouse.connection import Connection


class Holder(NamedTuple):
    """A security, with a ticker and a day that lead to it. One whose days are not known has no day."""

    security_id: int
    ticker: str
    held_on: date | None


def series_of(conn: Connection, holders: Iterable[Holder]) -> dict[int, int]:
    """By security id, its newest series, which is made where there is none."""
    wanted = {holder.security_id: holder for holder in holders}
    query = "SELECT security_id, max(series_id) FROM prices.series_owners WHERE security_id = ANY(%s) GROUP BY 1"
    found: dict[int, int] = dict(conn.execute(query, [list(wanted)], prepare=False).fetchall())
    if missing := [holder for security_id, holder in sorted(wanted.items()) if security_id not in found]:
        found |= conn.execute(
            """INSERT INTO prices.series (first_owner, ticker, held_on)
               SELECT * FROM unnest(%s::bigint[], %s::text[], %s::date[]) RETURNING first_owner, series_id""",
            [list(column) for column in zip(*missing, strict=True)],
        ).fetchall()
    return found


def last_days(conn: Connection) -> dict[int, date]:
    """By each security that we saw leave, the last day on which a bar can be its own."""
    query = "SELECT security_id, seen_gone_on FROM universe.lives WHERE seen_gone_on IS NOT NULL"
    return dict(conn.execute(query).fetchall())


def lacking_last_days(conn: Connection) -> set[int]:
    """The securities that have left, and whose bars end before their last listed day."""
    rows = conn.execute("SELECT security_id, day, valid_to FROM prices.last_bars WHERE valid_to IS NOT NULL")
    return {security_id for security_id, last_bar, left_on in rows if is_gap(last_bar, left_on)}


def note_whole_answer(conn: Connection, series_ids: Collection[int], due_again_at: datetime) -> None:
    """Record that these series have just had their whole history, and when it is to be asked for again."""
    if series_ids:
        query = "UPDATE prices.series SET (asked_whole_at, whole_due_at) = (%s, %s) WHERE series_id = ANY(%s)"
        conn.execute(query, [clock.now(), due_again_at, list(series_ids)], prepare=False)


def ask_whole_next(conn: Connection, series_ids: Collection[int]) -> None:
    """Make these series' whole histories due."""
    if series_ids:
        conn.execute("UPDATE prices.series SET whole_due_at = NULL WHERE series_id = ANY(%s)", [list(series_ids)])


def set_urgent(conn: Connection, series_ids: Collection[int], *, is_urgent: bool, is_news: bool = False) -> None:
    """Mark some series as urgent, since a jump or a doubt waits for a vendor's history, or clear that mark.

    An urgent series is asked for daily at first, and then ever more seldom. `is_news` starts that afresh.
    """
    if series_ids:
        conn.execute(
            """UPDATE prices.series SET urgent_at = CASE WHEN %(news)s THEN %(now)s
               WHEN %(urgent)s THEN coalesce(urgent_at, %(now)s) END
               WHERE series_id = ANY(%(ids)s) AND (%(urgent)s OR urgent_at IS NOT NULL)""",
            {"urgent": is_urgent, "news": is_news, "now": clock.now(), "ids": list(series_ids)},
            prepare=False,
        )


def take_those_to_review(conn: Connection) -> list[int]:
    """The series that an upgrade has marked to be worked out again. Their marks are cleared."""
    query = "UPDATE prices.series SET is_to_review = false WHERE is_to_review RETURNING series_id"
    return [series_id for (series_id,) in conn.execute(query)]


def backfill_again(conn: Connection, series_ids: Collection[int]) -> None:
    """Forget that these series ever had their whole history, so that it is asked for like a new security's."""
    conn.execute("UPDATE prices.series SET asked_whole_at = NULL WHERE series_id = ANY(%s)", [list(series_ids)])
