"""What identity was last decided from, and which tickers have had news since.

This lets a night decide only the tickers with news, where a *whole* decision takes all of them. News is found by
comparing hashes of the stored evidence, so no writer of evidence has to announce it.
"""

import hashlib
from collections.abc import Collection, Sequence
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

from psycopg.types.json import Jsonb

from tickerbook import clock, trading_days
from tickerbook.universe.identity.delisted import DelistedListing
from tickerbook.universe.identity.evidence import DIRECTORY, FOUND_BY_US, Evidence
from tickerbook.universe.identity.horizon import ObservedDay
from tickerbook.warehouse.connection import Connection, scalar

# The steps that follow a decision, and need to work only on the tickers that it decided.
DecisionStep = Literal["events", "notices"]

# True for a vendor's profile that has something which the rules read. Most have only a sector or a market value, and
# for those the rules only ask whether the ticker has any profile at all.
_IDENTIFYING = "num_nonnulls(figi, share_class_figi, isin, cusip, cik, listed_on) > 0"
# A FROM and WHERE clause: the vendors' current event lines, once for each ticker that they name.
_REPORTED = f"""universe.event_lines, unnest(ARRAY[ticker, new_ticker]) AS named
                WHERE superseded_at IS NULL AND source <> '{FOUND_BY_US}' AND named <> ''"""
# The hash of one change in a ticker's row of the directory or of an SEC file, with its source and day as the seed.
_CHANGE_HASH = "jsonb_hash_extended(coalesce(value, 'null'), hashtext(source) + (day - date '2000-01-01'))"
# Hashes each ticker's own evidence, returns the tickers whose hash is not the stored one, and stores the new hashes.
_TAKE_CHANGED = f"""
    WITH hashes (ticker, hash) AS (
        SELECT ticker, {_CHANGE_HASH} FROM universe.sightings
        UNION ALL
        SELECT DISTINCT ticker, CASE WHEN {_IDENTIFYING} THEN hashtextextended(
            (source, day, figi, share_class_figi, isin, cusip, cik, listed_on)::text, 0) ELSE 1 END
        FROM universe.profiles
        UNION ALL
        SELECT DISTINCT named, hashint8extended(line_id, 0) FROM {_REPORTED}),
    present AS (SELECT ticker, bit_xor(hashint8extended(hash, hash)) AS digest FROM hashes GROUP BY 1),
    changed AS (SELECT ticker, p.digest FROM present p FULL JOIN universe.ticker_digests d USING (ticker)
                WHERE p.digest IS DISTINCT FROM d.digest),
    gone AS (DELETE FROM universe.ticker_digests WHERE ticker IN (SELECT ticker FROM changed WHERE digest IS NULL)),
    revised AS (INSERT INTO universe.ticker_digests SELECT * FROM changed WHERE digest IS NOT NULL
                ON CONFLICT (ticker) DO UPDATE SET digest = excluded.digest)
    SELECT ticker FROM changed"""


class SharedInputs(NamedTuple):
    """What a decision reads apart from each ticker's own evidence."""

    digest: str  # A hash of all that can bear on any ticker. When it changes, the next decision must be whole.
    observed_days: list[ObservedDay]  # Kept apart from the digest, since one more day seldom needs a whole decision.


def present_shared_inputs(conn: Connection, evidence: Evidence, delisted: Sequence[DelistedListing]) -> SharedInputs:
    """The inputs that all tickers share, as they are now. Each directory's day comes with a hash of its changes."""
    this_week = clock.today().isocalendar()
    read_for_all = (
        _source_of_the_rules(),
        # A new week brings a whole decision, which also mends eras that were edited by hand.
        (this_week.year, this_week.week),
        evidence.rulings,
        evidence.has_reported_renames,
        evidence.filings,
        sorted(evidence.in_an_index.items()),
        sorted(map(repr, delisted)),
        scalar(conn, "SELECT digest FROM universe.cusip_span_inputs"),
    )
    days = conn.execute(
        f"""SELECT source, day, origin, is_partial, coalesce(digest, 0) FROM universe.observed_days LEFT JOIN (
                SELECT source, day, bit_xor(hashtextextended(ticker, {_CHANGE_HASH})) AS digest
                FROM universe.sightings WHERE source = %s GROUP BY 1, 2) changes USING (source, day)""",
        [DIRECTORY],
    )
    digest = hashlib.sha256(repr(read_for_all).encode()).hexdigest()
    return SharedInputs(digest, [ObservedDay(*row) for row in days])


def _source_of_the_rules() -> str:
    """A hash of the code that decides identity, so that a release with other rules brings a whole decision."""
    universe = Path(__file__).parents[1]
    files = [path for folder in ("identity", "store", "listed") for path in sorted((universe / folder).glob("*.py"))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, [*files, Path(trading_days.__file__)]))).hexdigest()


def last_shared_inputs(conn: Connection) -> SharedInputs | None:
    """The shared inputs of the last decision, or None if the next one must be whole."""
    row = conn.execute("SELECT digest, observed_days FROM universe.last_decision").fetchone()
    if row is None:
        return None
    digest, days = row
    return SharedInputs(digest, [ObservedDay(source, date.fromisoformat(day), *rest) for source, day, *rest in days])


def take_changed(conn: Connection) -> set[str]:
    """The tickers whose own evidence has changed since the last call.

    The next call does not return them again, so the caller must decide them in this transaction.
    """
    return {ticker for (ticker,) in conn.execute(_TAKE_CHANGED)}


def dated_after(conn: Connection, horizon: date) -> set[str]:
    """The tickers that have evidence dated after a day, such as a rename that was announced ahead.

    A new directory can confirm such evidence, so these tickers are decided again even without news of their own.
    """
    rows = conn.execute(
        f"""SELECT ticker FROM universe.sightings WHERE day > %(day)s
            UNION SELECT ticker FROM universe.profiles WHERE day > %(day)s AND {_IDENTIFYING}
            UNION SELECT named FROM {_REPORTED} AND event_date > %(day)s
            UNION SELECT ticker FROM universe.former_listings WHERE delisted_on > %(day)s
            UNION SELECT symbol FROM universe.cusip_spans
                  WHERE fresh_day >= %(day)s OR is_departure_seen AND shown[2] >= %(day)s""",
        {"day": horizon},
    )
    return {ticker for (ticker,) in rows}


def record_decision(conn: Connection, shared_inputs: SharedInputs, tickers: Collection[str] | None) -> None:
    """Record a decision of some tickers, or with None of all, and mark their events and notices as due to be written.

    In `events_due` and `notices_due`, null means that all tickers are due, so a null stays null.
    """
    days = Jsonb([(source, day.isoformat(), *rest) for source, day, *rest in shared_inputs.observed_days])
    if tickers is None:
        forget_decision(conn)
        conn.execute("INSERT INTO universe.last_decision VALUES (%s, %s)", [shared_inputs.digest, days])
    else:
        conn.execute(
            """UPDATE universe.last_decision SET observed_days = %(days)s,
                   events_due = CASE WHEN events_due IS NOT NULL THEN events_due || %(tickers)s::text[] END,
                   notices_due = CASE WHEN notices_due IS NOT NULL THEN notices_due || %(tickers)s::text[] END""",
            {"days": days, "tickers": list(tickers)},
        )


def forget_decision(conn: Connection) -> None:
    """Make the next decision a whole one."""
    conn.execute("DELETE FROM universe.last_decision")


def take_due(conn: Connection, step: DecisionStep) -> set[str] | None:
    """The tickers that were decided since a step last ran, or None for all.

    They are no longer due after this call, so the caller must do the step in this transaction.
    """
    due = scalar(conn, f"SELECT {step}_due FROM universe.last_decision")
    conn.execute(f"UPDATE universe.last_decision SET {step}_due = '{{}}'")
    return None if due is None else set(due)
