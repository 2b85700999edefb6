"""A warehouse's public tables, less what may rightly differ between two plays. docs/reference/faults.md says why."""

from collections import Counter
from datetime import date

from psycopg.rows import dict_row

from tickerbook.areas import our_schemas
from tickerbook.universe.changes.nasdaq_adds_deletes import ADDS_DELETES
from tickerbook.universe.identity.evidence import FOUND_BY_US
from tickerbook.warehouse.connection import connect
from tickerbook.warehouse.public_tables import public_tables

# These record how and when we learnt things.
LOGS = {
    *("ops.asks", "ops.pulls", "ops.receipts", "ops.issues", "ops.retractions", "finance.refreshes"),
    *("prices.versions", "prices.action_versions"),
    *("universe.beliefs", "universe.id_changes", "universe.securities", "universe.event_lines"),
}
VARYING_COLUMNS = {
    *("insert_datetime", "upsert_datetime", "recorded_at", "published_at", "published_basis"),
    *("polled_at", "answered_at", "feed_delay", "pull_id", "series_id", "metric_id"),
    *("market_cap_date", "sector_date", "assets_date", "profile_date"),
    *("chosen_at", "read_on"),
}
# What is compared of the logs, and what a fault must not leave behind.
QUERIES = {
    "open issues": "SELECT kind, table_name, security_id FROM ops.issues WHERE closed_at IS NULL",
    "standing lines": """SELECT kind, event_date, ticker, new_ticker, source, is_announced FROM universe.event_lines
                         WHERE superseded_at IS NULL AND source <> 'in_universe'""",
    "beliefs": "SELECT ticker, security_id, valid_from, valid_to FROM universe.beliefs WHERE known_to IS NULL",
    "waiting captures": "SELECT created_at FROM universe.captures WHERE is_pending",
    "waiting look-ups": "SELECT table_name, source FROM universe.pending_findings",
    "queued tickers": "SELECT ticker FROM finance.queue",
}


def snapshot(url):
    """Each table's rows, with a security's first ticker and name in place of its id."""
    with connect(url) as conn:
        return _read(conn)


def _read(conn):
    cursor = conn.cursor(row_factory=dict_row)
    names = dict(
        conn.execute(
            """SELECT security_id, concat_ws(' ', label, nullif(rank() OVER (PARTITION BY label ORDER BY since), 1))
               FROM (SELECT DISTINCT ON (security_id) security_id, concat_ws(' ', catalog, ticker, name) AS label,
                            valid_from AS since
                     FROM universe.eras ORDER BY security_id, valid_from) first_eras"""
        )
    )
    queries = {
        table: f"SELECT * FROM {table}" for table in public_tables(conn, our_schemas()) if table not in LOGS
    } | QUERIES
    tables = {}
    for table, query in queries.items():
        varying = VARYING_COLUMNS - {"series_id"} if table.startswith("universe.") else VARYING_COLUMNS
        tables[table] = [
            {
                column: names.get(value, value) if column == "security_id" else value
                for column, value in row.items()
                if column not in varying
            }
            for row in cursor.execute(query)
        ]
    return tables


def differences(expected, found, world, disturbances):
    """A line for each row that only one side has, with the cells in which it departs from the other side's nearest."""
    lines = []
    for table in expected:
        wanted, got = (Counter(_comparable(table, side[table], world, disturbances)) for side in (expected, found))
        for verb, own, others in (("lacks", wanted - got, got - wanted), ("has", got - wanted, wanted - got)):
            for row in own:
                nearest = max(list(others)[:100], key=lambda other: len({*other} & {*row}), default=())
                shown = (cell for cell in row if cell not in nearest or cell[0].endswith(("ticker", "subject")))
                lines.append(f"{table} {verb} {', '.join(map('='.join, shown))}")
    return lines


def _comparable(table, rows, world, disturbances):
    missed = disturbances.missed
    if missed and table == "universe.coverage":
        rows = [{"from": min(row["first_day"] for row in rows), "to": max(row["last_day"] for row in rows)}]
    for row in rows:
        if (day := world.coins.get(row.get("ticker"))) and row.get("catalog", "crypto") == "crypto":
            # A list of coins carries no date, so it counts for the day on which it could be read.
            row = _dated(row, day, disturbances.next_day_with_coins(day))
        if world.quiet_rows and "is_provisional" in row:  # The rotation takes days, and faults change its order.
            row = row | {"is_provisional": None, "source": None}
        # We are named as a source only where the directory showed the event first.
        if row.get("sources", [FOUND_BY_US]) != [FOUND_BY_US]:
            row = _without_source(row, FOUND_BY_US)
        if missed:
            row = _across_the_gap(row, world, missed)
        if row:
            yield tuple((column, str(value)) for column, value in row.items())


def _across_the_gap(row, world, missed):
    """The row, less how its dates came to be known where they lie in the gap or end it. None for a lost line."""
    resumed = next(day for day in world.days if day > missed[-1] and day.weekday() < 5)
    for event in world.events:
        listing = event.old or event.new
        is_its_own = row["ticker"] == listing.ticker if "ticker" in row else row.get("cik") == f"{listing.cik:010}"
        if event.day in missed and not event.is_told and is_its_own:
            row = _dated(row, event.day, resumed)
    for column, basis in (("event_date", "date_basis"), ("valid_from", "date_basis"), ("valid_to", "end_basis")):
        if missed[0] <= (row.get(column) or date.min) <= resumed and basis in row:
            row = row | {basis: None}
    # A security's life says when we saw it come and go, which in the gap we did not.
    if missed[0] <= (row.get("left_on") or date.min) <= resumed:
        row = row | {column: None for column in ("end_basis", "seen_gone_on", "listed_until") if column in row}
    if "began_on" in row and missed[0] <= (row["first_day"] or date.min) <= resumed:
        row = row | {"listed_on": None, "began_on": None}
    if missed[0] <= (row.get("valid_from") or date.min) <= resumed and "evidence" in row:
        row = row | {"evidence": None}
    if row.get("event_date") in missed:
        if row.get("source") == ADDS_DELETES.name:
            return None
        return _without_source(row, ADDS_DELETES.name) if "sources" in row else row
    return row


def _without_source(row, source):
    return row | {"sources": [each for each in row["sources"] if each != source]}


def _dated(row, day, latest):
    """The row with the true day in place of each date that is late, but no later than it may be."""
    return {name: day if isinstance(value, date) and day <= value <= latest else value for name, value in row.items()}
