"""Which filers we should know of, and which of them to ask the SEC about."""

from collections.abc import Sequence
from datetime import date, timedelta

from tickerbook import clock
from tickerbook.core import asks
from tickerbook.universe.identity.evidence import SEC_TICKERS
from tickerbook.universe.issuers import tables
from tickerbook.universe.issuers.submissions import NAME, path_of
from tickerbook.warehouse.connection import Connection

ASKED_AGAIN_AFTER, REFRESHES_A_RUN = timedelta(days=30), 200


def held_filers(conn: Connection, others: Sequence[str] = ()) -> list[str]:
    """The request for each CIK that we hold, and for the `others`. Those of listed securities come first."""
    rows = conn.execute(
        """WITH held AS (
               SELECT cik, CASE WHEN valid_to IS NULL THEN 0 ELSE 1 END AS place FROM universe.era_details
               UNION SELECT filer ->> 0, 2 FROM universe.sightings, jsonb_array_elements(value) filer WHERE source = %s
               UNION SELECT unnest(%s::text[]), 2)
           SELECT cik FROM held WHERE cik ~ '^\\d{10}$' GROUP BY cik ORDER BY min(place), cik""",
        [SEC_TICKERS, list(others)],
    )
    return [path_of(cik) for (cik,) in rows]


def due_filers(conn: Connection, others: Sequence[str]) -> list[str]:
    """Each filer that we lack or that failed, and then a few of those that were asked about longest ago."""
    read_on, last_asks = tables.days_read(conn), asks.last_asks(conn, NAME)
    waiting = {path for _, path in tables.unlanded(conn)}
    lacking, asked_on = [], dict[str, date]()
    for path in held_filers(conn, others):
        last = last_asks.get(path)
        if path in waiting:
            continue
        if path not in read_on or (last and last.outcome == "failed"):
            lacking.append(path)
        else:
            asked_on[path] = clock.new_york_day(last.asked_at) if last else read_on[path]
    old = [path for path, day in asked_on.items() if day < clock.today() - ASKED_AGAIN_AFTER]
    return lacking + sorted(old, key=asked_on.__getitem__)[:REFRESHES_A_RUN]
