"""Storing and loading the evidence."""

import json
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime
from itertools import groupby
from typing import Any, Literal

import orjson
from psycopg.types.json import set_json_loads

from tickerbook import clock
from tickerbook.trading_days import DAY, unbroken_spans
from tickerbook.universe.identity.evidence import DIRECTORY, SEC_FUNDS, SEC_TICKERS, Evidence, Listing, Profile
from tickerbook.universe.identity.spelling import without_separators
from tickerbook.universe.identity.timeline import TickerTimeline
from tickerbook.universe.store.event_lines import reported_lines
from tickerbook.universe.store.filings import telling_filings
from tickerbook.universe.store.rulings import standing_rulings
from tickerbook.universe.store.sighted import has_chains, index_members, stored_chains, stored_finra
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

DirectoryOrigin = Literal["first", "live", "imported", "joined"]


def timelines(evidence: Evidence) -> dict[str, TickerTimeline[Any]]:
    return {DIRECTORY: evidence.directory, SEC_TICKERS: evidence.filers, SEC_FUNDS: evidence.funds}


def load_evidence(conn: Connection) -> Evidence:
    return add_chains(conn, add_filings_and_members(conn, load_observed(conn)))


def load_observed(conn: Connection) -> Evidence:
    """Enough to add a day to. A decision needs `add_filings_and_members` and `add_chains` too."""
    evidence = _load_files(conn, [DIRECTORY, SEC_TICKERS, SEC_FUNDS])
    evidence.rulings = standing_rulings(conn)
    evidence.add_lines(reported_lines(conn))
    query = f"SELECT {', '.join(Profile._fields)} FROM universe.profiles ORDER BY day, source"
    for profile in map(Profile._make, conn.execute(query).fetchall()):
        evidence.profiles.setdefault(profile.ticker, []).append(profile)
    return evidence


def load_sec_files(conn: Connection) -> Evidence:
    """Enough to add a day of the SEC's files to, and no more."""
    return _load_files(conn, [SEC_TICKERS, SEC_FUNDS])


def _load_files(conn: Connection, sources: list[str]) -> Evidence:
    evidence = Evidence()
    by_source = timelines(evidence)
    query = "SELECT source, day, origin, is_partial FROM universe.observed_days WHERE source = ANY(%s) ORDER BY day"
    observed = conn.execute(query, [sources]).fetchall()
    for source, day, origin, _ in observed:
        by_source[source].days.append(day)
        evidence.eve = day if origin == "eve" else evidence.eve
    evidence.partial_days = frozenset(day for _, day, _, is_partial in observed if is_partial)
    # One document a day is parsed several times as fast as one a row.
    query = """SELECT source, day, json_object_agg(ticker, value) FROM universe.sightings WHERE source = ANY(%s)
               GROUP BY 1, 2 ORDER BY day"""
    set_json_loads(orjson.loads, cursor := conn.cursor())
    for source, day, values in cursor.execute(query, [sources]):
        changes = by_source[source].changes
        for ticker, value in values.items():
            frozen = value and (Listing(*value) if source == DIRECTORY else tuple(map(tuple, value)))
            changes.setdefault(ticker, []).append((day, frozen))
    return evidence


def add_filings_and_members(conn: Connection, evidence: Evidence) -> Evidence:
    evidence.filings = telling_filings(conn)
    if has_chains(conn):
        evidence.in_an_index = index_members(conn)
    return evidence


def add_chains(conn: Connection, evidence: Evidence, tickers: Collection[str] | None = None) -> Evidence:
    """The chains of the fails-to-deliver files, with FINRA's days: all, or those that a group of neighbours has."""
    if has_chains(conn):
        symbols = None if tickers is None else [symbol for ticker in tickers for symbol in without_separators(ticker)]
        evidence.sighted, evidence.finra = stored_chains(conn, symbols), stored_finra(conn, symbols)
    return evidence


def observe(
    conn: Connection,
    evidence: Evidence,
    source: str,
    day: date,
    snapshot: Mapping[str, Any],
    origin: DirectoryOrigin,
    *,
    is_partial: bool = False,
) -> set[str]:
    """Add one day's file to the evidence, stored and in memory. Return the tickers that it touched."""
    timeline = timelines(evidence)[source]
    if source == DIRECTORY and evidence.eve and day <= evidence.eve:
        drop_eve(conn, evidence)
    elif source == DIRECTORY and timeline.days == [day] and _differs_from_whole(evidence, day, snapshot):
        add_eve(conn, evidence, timeline.snapshot(day))
    _note_day(conn, source, day, origin if timeline.days else "first")
    touched = _store_changes(conn, source, timeline, day, timeline.put(day, snapshot))
    if source == DIRECTORY:
        if is_partial != (day in evidence.partial_days):
            evidence.partial_days ^= {day}
            query = "UPDATE universe.observed_days SET is_partial = %s WHERE (source, day) = (%s, %s)"
            conn.execute(query, [is_partial, source, day])
        _write_coverage(conn, evidence)
    return touched


def mark_partial(conn: Connection, evidence: Evidence, days: list[date]) -> None:
    query = "UPDATE universe.observed_days SET is_partial = true WHERE source = %s AND day = ANY(%s)"
    conn.execute(query, [DIRECTORY, days])
    evidence.partial_days |= set(days)
    _write_coverage(conn, evidence)


def _differs_from_whole(evidence: Evidence, day: date, snapshot: Mapping[str, Any]) -> bool:
    return day not in evidence.partial_days and evidence.directory.snapshot(day).keys() != snapshot.keys()


def forget(conn: Connection, evidence: Evidence, source: str, day: date) -> None:
    """Take a day out of the evidence. A read of an earlier moment still counts it as observed."""
    if (timeline := timelines(evidence)[source]).day_from(day) != day:
        return
    conn.execute(
        """WITH gone AS (DELETE FROM universe.observed_days WHERE (source, day) = (%s, %s) RETURNING *)
           INSERT INTO universe.forgotten_days SELECT source, day, origin, known_from, %s, is_partial FROM gone""",
        [source, day, clock.now()],
    )
    _store_changes(conn, source, timeline, day, timeline.drop(day))
    evidence.partial_days -= {day} if source == DIRECTORY else set()
    _write_coverage(conn, evidence)


def _write_coverage(conn: Connection, evidence: Evidence) -> None:
    runs = groupby((day for day in evidence.directory.days if day != evidence.eve), evidence.partial_days.__contains__)
    spans = [
        (*span, "partial" if is_partial else "whole")
        for is_partial, days in runs
        for span in unbroken_spans(list(days))
    ]
    conn.execute("DELETE FROM universe.coverage WHERE kind IN ('whole', 'partial')")
    copy_rows(conn, "universe.coverage", ("first_day", "last_day", "days", "kind"), spans)


def _note_day(conn: Connection, source: str, day: date, origin: str) -> None:
    conn.execute("INSERT INTO universe.observed_days VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", [source, day, origin])


def date_new_days(conn: Connection, known_at: datetime) -> None:
    """Record when the days observed since the last decision came to be known."""
    conn.execute("UPDATE universe.observed_days SET known_from = %s WHERE known_from IS NULL", [known_at])


def _store_changes(
    conn: Connection, source: str, timeline: TickerTimeline[Any], first: date, tickers: set[str]
) -> set[str]:
    query = "DELETE FROM universe.sightings WHERE source = %s AND ticker = ANY(%s) AND day >= %s"
    conn.execute(query, [source, list(tickers), first])
    rows = (
        (source, ticker, since, value and json.dumps(value))
        for ticker in sorted(tickers)
        for since, value in timeline.changes[ticker]
        if since >= first
    )
    copy_rows(conn, "universe.sightings", ("source", "ticker", "day", "value"), rows)
    return tickers


def add_eve(conn: Connection, evidence: Evidence, snapshot: Mapping[str, Listing]) -> None:
    """See `Evidence.eve`."""
    directory, eve = evidence.directory, evidence.directory.days[0] - DAY
    evidence.eve = eve
    _set_origin(conn, eve + DAY, "live")
    _note_day(conn, DIRECTORY, eve, "eve")
    _store_changes(conn, DIRECTORY, directory, eve, directory.put(eve, snapshot))


def drop_eve(conn: Connection, evidence: Evidence) -> None:
    if eve := evidence.eve:
        evidence.eve = None
        conn.execute("DELETE FROM universe.observed_days WHERE origin = 'eve'")
        _set_origin(conn, eve + DAY, "first")
        _store_changes(conn, DIRECTORY, evidence.directory, eve, evidence.directory.drop(eve))


def _set_origin(conn: Connection, day: date, origin: DirectoryOrigin) -> None:
    query = "UPDATE universe.observed_days SET origin = %s WHERE source = %s AND day = %s"
    conn.execute(query, [origin, DIRECTORY, day])


def store_size_ranks(conn: Connection, largest_first: Iterable[str]) -> None:
    conn.execute("DELETE FROM universe.size_ranks")
    copy_rows(conn, "universe.size_ranks", ("rank", "ticker"), enumerate(largest_first, 1))


def last_observed_day(conn: Connection) -> date | None:
    """The day of the newest directory that has landed. None means that the listed catalogs were never built."""
    day: date | None = scalar(conn, "SELECT max(last_day) FROM universe.directory_coverage")
    return day
