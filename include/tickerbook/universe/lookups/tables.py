"""Vendors' answers about listed tickers, and about the keys of coins and delisted securities."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from psycopg.types.json import Jsonb

from tickerbook.universe.identity.evidence import DIRECTORY, FOUND_BY_US, Listing
from tickerbook.universe.lookups.queue import AnsweredLookup
from tickerbook.universe.lookups.rules import NOT_IN_PLAN, Asked, Finding
from tickerbook.warehouse.connection import Connection


def store_profiles(conn: Connection, answered: Sequence[AnsweredLookup]) -> bool:
    """Say whether any was not stored yet."""
    (cursor := conn.cursor()).executemany(
        """INSERT INTO universe.profiles
               (source, day, ticker, figi, share_class_figi, isin, cusip, cik, listed_on, attributes, pull_ids)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
           ON CONFLICT (ticker, source, day) DO UPDATE SET
               pull_ids = ARRAY(SELECT DISTINCT unnest(profiles.pull_ids || excluded.pull_ids)),
               (figi, share_class_figi, isin, cusip, cik, listed_on, attributes) = (
                   coalesce(excluded.figi, profiles.figi),
                   coalesce(excluded.share_class_figi, profiles.share_class_figi),
                   coalesce(excluded.isin, profiles.isin), coalesce(excluded.cusip, profiles.cusip),
                   coalesce(excluded.cik, profiles.cik), coalesce(excluded.listed_on, profiles.listed_on),
                   profiles.attributes - 'not_in_plan' || excluded.attributes)
           WHERE NOT (cardinality(excluded.pull_ids) > 0 AND profiles.pull_ids @> excluded.pull_ids)""",
        [(source, day, *finding[:-1], Jsonb(finding.attributes), ids) for source, day, finding, ids in answered],
    )
    return cursor.rowcount > 0


def last_asked(conn: Connection) -> dict[str, dict[str, Asked]]:
    """Each ticker's latest answer from each source. Of the attributes it has only what tells a miss or a refusal."""
    rows = conn.execute(
        """SELECT DISTINCT ON (ticker, source) ticker, source, day, figi, isin, attributes ? %s, attributes <> '{}'
           FROM universe.profiles ORDER BY ticker, source, day DESC""",
        [NOT_IN_PLAN],
    )
    asked: dict[str, dict[str, Asked]] = defaultdict(dict)
    for ticker, source, day, figi, isin, is_refused, is_described in rows.fetchall():
        attributes = {NOT_IN_PLAN: True} if is_refused else {"is_described": True} if is_described else {}
        asked[ticker][source] = Asked(day, Finding(ticker, figi, isin=isin, attributes=attributes))
    return asked


def last_changes(conn: Connection, listings: dict[str, Listing], day: date) -> dict[str, date]:
    """For each listing of `day`, when its row last changed or a vendor last reported its ticker changing hands."""
    changed_on = dict.fromkeys(listings, day)
    latest_changes = conn.execute(
        """SELECT DISTINCT ON (ticker) ticker, day, value FROM universe.sightings
           WHERE source = %s ORDER BY ticker, day DESC""",
        [DIRECTORY],
    )
    for ticker, since, value in latest_changes.fetchall():
        if value and listings.get(ticker) == tuple(value):
            changed_on[ticker] = min(since, day)
    renames = conn.execute(
        """SELECT named, max(event_date) FROM universe.event_lines, unnest(ARRAY[ticker, new_ticker]) AS named
           WHERE kind = 'symbol_change' AND superseded_at IS NULL AND source <> %s AND event_date <= %s
           GROUP BY named""",
        [FOUND_BY_US, day],
    )
    return changed_on | {ticker: max(on, changed_on[ticker]) for ticker, on in renames if ticker in changed_on}


def store_figis(conn: Connection, answered: Sequence[AnsweredLookup]) -> None:
    """A miss never replaces an answer: what a key meant, it still means."""
    conn.cursor().executemany(
        """INSERT INTO universe.figi_answers AS old VALUES (%s, %s, %s, %s, %s, %s, %s)
           ON CONFLICT (source, key) DO UPDATE SET (pull_ids, day, figi, share_class_figi, coins) = (
               old.pull_ids || excluded.pull_ids, excluded.day, coalesce(excluded.figi, old.figi),
               coalesce(excluded.share_class_figi, old.share_class_figi), old.coins || excluded.coins)""",
        [
            (source, found.key, day, found.figi, found.share_class_figi, Jsonb(found.attributes.get("coins", {})), ids)
            for source, day, found, ids in answered
        ],
    )


def figis_asked(conn: Connection, source: str) -> dict[str, date]:
    return dict(conn.execute("SELECT key, day FROM universe.figi_answers WHERE source = %s", [source]).fetchall())


def coin_candidates(conn: Connection) -> dict[str, dict[str, str]]:
    return dict(conn.execute("SELECT key, coins FROM universe.figi_answers WHERE coins <> '{}'").fetchall())


def set_retracted_aside(conn: Connection) -> None:
    """Move out each finding whose answer is retracted, so that it is asked for again, and move back the restored."""
    is_retracted = "pull_ids && ARRAY(TABLE ops.retracted_pulls)"
    for table in ("universe.profiles", "universe.figi_answers"):
        conn.execute(
            f"""WITH gone AS (DELETE FROM {table} WHERE {is_retracted} RETURNING *)
                INSERT INTO universe.retracted_findings SELECT '{table}', pull_ids, to_jsonb(gone) FROM gone;
                WITH back AS (DELETE FROM universe.retracted_findings
                              WHERE table_name = '{table}' AND NOT {is_retracted} RETURNING stored)
                INSERT INTO {table} SELECT found.* FROM back, jsonb_populate_record(NULL::{table}, stored) found
                ON CONFLICT DO NOTHING"""
        )
