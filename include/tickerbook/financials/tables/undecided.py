"""Tickers on which Yahoo failed while it answered for others, or whose answer waits for another to bear it out."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import NamedTuple

from tickerbook import clock
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

# A ticker that is still on a list fails again long before then.
FORGOTTEN_AFTER = timedelta(days=14)
NEW_AND_EMPTY = "it is listed and came back empty, so it is asked again on another day"
WAS_ACTIVE = "it had statements and came back empty, so it is asked again on other days"
HAS_LEFT = "it has left the exchange and came back empty, so it is asked again on other days"


class Undecided(NamedTuple):
    reason: str
    empty_days: int = 0
    held_pull_id: int | None = None


def record(conn: Connection, job: str, answered: Collection[str], undecided: Mapping[str, Undecided]) -> None:
    conn.execute(
        "DELETE FROM finance.undecided WHERE job = %s AND (ticker = ANY(%s) OR failed_at < %s)",
        [job, [*answered, *undecided], clock.now() - FORGOTTEN_AFTER],
    )
    rows = ((job, ticker, clock.now(), *each) for ticker, each in undecided.items())
    copy_rows(conn, "finance.undecided", ("job", "ticker", "failed_at", *Undecided._fields), rows)


def forget_unlisted(conn: Connection, listed: Collection[str]) -> None:
    """A ticker that was in doubt only because it was listed needs no second answer once it no longer is."""
    query = "DELETE FROM finance.undecided WHERE job = 'load' AND reason = %s AND ticker <> ALL(%s)"
    conn.execute(query, [NEW_AND_EMPTY, list(listed)])


def empty_days(conn: Connection, job: str, tickers: Collection[str]) -> dict[str, int]:
    """For those that were in doubt already: on how many days they will have come back empty, if they do so today."""
    query = """SELECT ticker, empty_days, failed_at FROM finance.undecided
               WHERE job = %s AND ticker = ANY(%s) AND empty_days > 0"""
    counts = {}
    for ticker, days, failed_at in conn.execute(query, [job, list(tickers)]):
        is_today_counted = clock.new_york_day(failed_at) >= clock.today()
        counts[ticker] = days if is_today_counted else days + 1
    return counts


def held_pull(conn: Connection, ticker: str) -> int | None:
    pull_id: int | None = scalar(conn, "SELECT max(held_pull_id) FROM finance.undecided WHERE ticker = %s", [ticker])
    return pull_id


def summary(conn: Connection, job: str) -> str | None:
    """Hundreds of listed shells have no statements, and some company leaves every week, so neither is trouble."""
    newest = conn.execute(
        """SELECT count(*) OVER (), ticker, reason FROM finance.undecided WHERE job = %s AND reason <> ALL(%s)
           ORDER BY failed_at DESC, ticker LIMIT 1""",
        [job, [NEW_AND_EMPTY, HAS_LEFT]],
    ).fetchone()
    return "{:,} in finance.undecided, to be asked again. {}: {}".format(*newest) if newest else None
