"""Storing and loading the evidence that identity is decided from.

Three sources only ever show today: Nasdaq's *directory* of all listings, and the SEC's two ticker files. For each we
store the days on which we read it, in `universe.observed_days`, and each change in a ticker's row, in the table
`universe.sightings`. In memory that is a *timeline*. A *partial* directory lacks the ETFs that are listed off Nasdaq.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime
from itertools import groupby
from typing import Any, Literal

import msgspec
import orjson

from tickerbook import clock
from tickerbook.trading_days import DAY, unbroken_stretches
from tickerbook.universe.identity.evidence import DIRECTORY, SEC_FUNDS, SEC_TICKERS, Evidence, Listing, Profile
from tickerbook.universe.identity.spelling import without_separators
from tickerbook.universe.identity.timeline import TickerTimeline
from tickerbook.universe.store.event_lines import reported_lines
from tickerbook.universe.store.filings import filings_for_identity
from tickerbook.universe.store.rulings import rulings_in_force
from tickerbook.universe.store.sighted import has_chains, index_members, stored_chains, stored_finra
from tickerbook.warehouse.connection import Connection, copy_rows, scalar

# How a day's file came to us: as its source's very first, from a nightly run, from an archive in the order of days, or
# from an archive after later days were stored. The notices that a day raises depend on it.
DirectoryOrigin = Literal["first", "live", "imported", "joined"]
# msgspec reads JSON's lists straight into tuples, which can be hashed.
_read_sec_rows = msgspec.json.Decoder(dict[str, tuple[tuple[Any, ...], ...] | None]).decode


def timelines(evidence: Evidence) -> dict[str, TickerTimeline[Any]]:
    """The three timelines, by the name of their source."""
    return {DIRECTORY: evidence.directory, SEC_TICKERS: evidence.filers, SEC_FUNDS: evidence.funds}


def load_evidence(conn: Connection) -> Evidence:
    """All the evidence that a whole decision of identity needs."""
    return add_chains(conn, add_filings_and_members(conn, load_observed(conn)))


def load_observed(conn: Connection) -> Evidence:
    """The timelines, rulings, vendors' events and profiles, which is enough to add a new day's files to.

    A decision also needs `add_filings_and_members` and `add_chains`.
    """
    evidence = _load_files(conn, [DIRECTORY, SEC_TICKERS, SEC_FUNDS])
    evidence.rulings = rulings_in_force(conn)
    evidence.add_lines(reported_lines(conn))
    query = f"SELECT {', '.join(Profile._fields)} FROM universe.profiles ORDER BY day, source"
    for profile in map(Profile._make, conn.execute(query).fetchall()):
        evidence.profiles.setdefault(profile.ticker, []).append(profile)
    return evidence


def load_sec_files(conn: Connection) -> Evidence:
    """Only the timelines of the SEC's two files, which is enough to add a new day of those to."""
    return _load_files(conn, [SEC_TICKERS, SEC_FUNDS])


def _load_files(conn: Connection, sources: list[str]) -> Evidence:
    """Evidence that has only the timelines of some sources."""
    evidence = Evidence()
    _load_observed_days(conn, evidence, sources)
    _load_changes(conn, evidence, sources)
    return evidence


def _load_observed_days(conn: Connection, evidence: Evidence, sources: list[str]) -> None:
    """Give each source's timeline the days on which we read it, and note which are partial and which is the eve."""
    by_source = timelines(evidence)
    partial_days = set()
    query = "SELECT source, day, origin, is_partial FROM universe.observed_days WHERE source = ANY(%s) ORDER BY day"
    for source, day, origin, is_partial in conn.execute(query, [sources]).fetchall():
        by_source[source].days.append(day)
        if origin == "eve":
            evidence.eve = day
        if is_partial:
            partial_days.add(day)
    evidence.partial_days = frozenset(partial_days)


def _load_changes(conn: Connection, evidence: Evidence, sources: list[str]) -> None:
    """Give each source's timeline the changes in its tickers' rows. A null is a ticker that left the file."""
    by_source = timelines(evidence)
    # One JSON document for each day is parsed several times as fast as one for each row.
    query = """SELECT source, day, json_object_agg(ticker, value)::text FROM universe.sightings WHERE source = ANY(%s)
               GROUP BY 1, 2 ORDER BY day"""
    for source, day, document in conn.execute(query, [sources]):
        changes = by_source[source].changes
        values = _read_listings(document) if source == DIRECTORY else _read_sec_rows(document)
        for ticker, value in values.items():
            if ticker in changes:
                changes[ticker].append((day, value))
            else:
                changes[ticker] = [(day, value)]


def _read_listings(document: str) -> dict[str, Listing | None]:
    return {ticker: Listing(*row) if row else None for ticker, row in orjson.loads(document).items()}


def add_filings_and_members(conn: Connection, evidence: Evidence) -> Evidence:
    """Load the SEC's filings into the evidence, and the indices' members, if we hold fails-to-deliver files."""
    evidence.filings = filings_for_identity(conn)
    if has_chains(conn):
        evidence.in_an_index = index_members(conn)
    return evidence


def add_chains(conn: Connection, evidence: Evidence, tickers: Collection[str] | None = None) -> Evidence:
    """Load what the fails-to-deliver files and FINRA's show into the evidence: of all tickers, or of some."""
    if not has_chains(conn):
        return evidence
    symbols = None
    if tickers is not None:
        symbols = [symbol for ticker in tickers for symbol in without_separators(ticker)]
    evidence.sighted = stored_chains(conn, symbols)
    evidence.finra = stored_finra(conn, symbols)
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
    """Add one day's file to the evidence, stored and in memory. Return the tickers whose changes now differ.

    `snapshot` has the file's row for each ticker. It replaces any earlier file of that source and day.
    """
    timeline = timelines(evidence)[source]
    if source == DIRECTORY:
        if evidence.eve and day <= evidence.eve:
            drop_eve(conn, evidence)  # A real directory of an earlier day takes the place of the stand-in.
        elif _replaces_first_directory(evidence, day, snapshot):
            store_first_file_as_eve(conn, evidence, timeline.snapshot(day))
    _note_day(conn, source, day, origin if timeline.days else "first")
    touched = timeline.put(day, snapshot)
    _store_changes(conn, source, timeline, day, touched)
    if source == DIRECTORY:
        _set_partial(conn, evidence, day, is_partial=is_partial)
        _write_coverage(conn, evidence)
    return touched


def _replaces_first_directory(evidence: Evidence, day: date, snapshot: Mapping[str, Any]) -> bool:
    """Whether our only directory is a whole one of this same day, and has other tickers than the new one."""
    if evidence.directory.days != [day] or day in evidence.partial_days:
        return False
    return evidence.directory.snapshot(day).keys() != snapshot.keys()


def _set_partial(conn: Connection, evidence: Evidence, day: date, *, is_partial: bool) -> None:
    """Record whether a day's directory is partial, stored and in memory."""
    if is_partial == (day in evidence.partial_days):
        return
    if is_partial:
        evidence.partial_days |= {day}
    else:
        evidence.partial_days -= {day}
    query = "UPDATE universe.observed_days SET is_partial = %s WHERE (source, day) = (%s, %s)"
    conn.execute(query, [is_partial, DIRECTORY, day])


def mark_partial(conn: Connection, evidence: Evidence, days: list[date]) -> None:
    """Record that the directories of some days, which were stored as whole, are partial."""
    query = "UPDATE universe.observed_days SET is_partial = true WHERE source = %s AND day = ANY(%s)"
    conn.execute(query, [DIRECTORY, days])
    evidence.partial_days |= set(days)
    _write_coverage(conn, evidence)


def forget(conn: Connection, evidence: Evidence, source: str, day: date) -> None:
    """Take one day's file out of the evidence, if we hold it.

    The day moves to `universe.forgotten_days`, so that a read with an earlier `known_at` still counts it as observed.
    """
    timeline = timelines(evidence)[source]
    if timeline.day_from(day) != day:
        return
    conn.execute(
        """WITH gone AS (DELETE FROM universe.observed_days WHERE (source, day) = (%s, %s) RETURNING *)
           INSERT INTO universe.forgotten_days SELECT source, day, origin, known_from, %s, is_partial FROM gone""",
        [source, day, clock.now()],
    )
    _store_changes(conn, source, timeline, day, timeline.drop(day))
    if source == DIRECTORY:
        evidence.partial_days -= {day}
    _write_coverage(conn, evidence)


def _write_coverage(conn: Connection, evidence: Evidence) -> None:
    """Replace the stretches of days that directories cover. Each misses no trading day, and is all whole or partial."""
    observed_days = [day for day in evidence.directory.days if day != evidence.eve]
    rows = []
    for is_partial, days in groupby(observed_days, key=lambda day: day in evidence.partial_days):
        for first_day, last_day, day_count in unbroken_stretches(list(days)):
            rows.append((first_day, last_day, day_count, "partial" if is_partial else "whole"))
    conn.execute("DELETE FROM universe.coverage WHERE kind IN ('whole', 'partial')")
    copy_rows(conn, "universe.coverage", ("first_day", "last_day", "days", "kind"), rows)


def _note_day(conn: Connection, source: str, day: date, origin: str) -> None:
    """Record that we hold a source's file of a day. A day that we held already keeps its origin."""
    conn.execute("INSERT INTO universe.observed_days VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", [source, day, origin])


def date_new_days(conn: Connection, known_at: datetime) -> None:
    """Record `known_at` as the moment from which we knew each day that was observed since the last decision."""
    conn.execute("UPDATE universe.observed_days SET known_from = %s WHERE known_from IS NULL", [known_at])


def _store_changes(
    conn: Connection, source: str, timeline: TickerTimeline[Any], first_day: date, tickers: set[str]
) -> None:
    """Make the stored changes of some tickers, from a day on, equal to those in the timeline."""
    query = "DELETE FROM universe.sightings WHERE source = %s AND ticker = ANY(%s) AND day >= %s"
    conn.execute(query, [source, list(tickers), first_day])
    rows = (
        (source, ticker, since, json.dumps(value) if value else value)
        for ticker in sorted(tickers)
        for since, value in timeline.changes[ticker]
        if since >= first_day
    )
    copy_rows(conn, "universe.sightings", ("source", "ticker", "day", "value"), rows)


def store_first_file_as_eve(conn: Connection, evidence: Evidence, snapshot: Mapping[str, Listing]) -> None:
    """Store a replaced directory of our very first day as if it were of the day before, which is called the *eve*.

    A day has one directory, and its later file replaces its earlier. With no day before to compare with, a rename
    between the first morning's file and that evening's would leave no trace, and the morning's id would be lost.
    """
    first_day = evidence.directory.days[0]
    eve = first_day - DAY
    evidence.eve = eve
    _set_origin(conn, first_day, "live")
    _note_day(conn, DIRECTORY, eve, "eve")
    touched = evidence.directory.put(eve, snapshot)
    _store_changes(conn, DIRECTORY, evidence.directory, eve, touched)


def drop_eve(conn: Connection, evidence: Evidence) -> None:
    """Undo `store_first_file_as_eve`, if it was done."""
    eve = evidence.eve
    if eve is None:
        return
    evidence.eve = None
    conn.execute("DELETE FROM universe.observed_days WHERE origin = 'eve'")
    _set_origin(conn, eve + DAY, "first")
    touched = evidence.directory.drop(eve)
    _store_changes(conn, DIRECTORY, evidence.directory, eve, touched)


def _set_origin(conn: Connection, day: date, origin: DirectoryOrigin) -> None:
    query = "UPDATE universe.observed_days SET origin = %s WHERE source = %s AND day = %s"
    conn.execute(query, [origin, DIRECTORY, day])


def store_size_ranks(conn: Connection, largest_first: Iterable[str]) -> None:
    """Replace the tickers' ranks by size, by which an issuer's main class of stock is chosen."""
    conn.execute("DELETE FROM universe.size_ranks")
    copy_rows(conn, "universe.size_ranks", ("rank", "ticker"), enumerate(largest_first, 1))


def last_observed_day(conn: Connection) -> date | None:
    """The day of the newest directory that has landed. None means that the listed catalogs were never built."""
    day: date | None = scalar(conn, "SELECT max(last_day) FROM universe.directory_coverage")
    return day
