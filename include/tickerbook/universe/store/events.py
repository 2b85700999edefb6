"""Keeping `universe.event_rows`, behind the tables of renames, listings and delistings, equal to the evidence.

A *line* is one source's word on an event. An *event* merges the lines of all sources, and has its security's id.
"""

from collections.abc import Collection
from datetime import date

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.core.source import ALL_DAYS
from tickerbook.universe.identity.events import Event, ListedEras, merge_events, unreported_lines
from tickerbook.universe.identity.evidence import DIRECTORY, FOUND_BY_US
from tickerbook.universe.identity.securities import LISTED
from tickerbook.universe.store.era_rows import stored_eras
from tickerbook.universe.store.event_lines import current_lines, replace_lines
from tickerbook.universe.store.last_decision import take_due
from tickerbook.universe.store.ticker_keys import with_neighbours
from tickerbook.universe.table_names import EVENT_TABLES
from tickerbook.warehouse.connection import Connection, copy_rows, scalar


def stored_listed_eras(conn: Connection, tickers: Collection[str] | None) -> ListedEras:
    """The stored eras of equities and ETFs: of some tickers, or with None of all."""
    return ListedEras(stored_eras(conn, LISTED, tickers))


def write_events(conn: Connection) -> dict[str, RowCounts]:
    """Work all events out again from the stored lines and eras. Return the changes, counted by table."""
    return _write_events(conn, stored_listed_eras(conn, None), None)


def write_due_events(conn: Connection) -> dict[str, RowCounts]:
    """Like `write_events`, but only for the tickers whose identity was decided since the last call.

    It first stores a line of our own for each event that the directory shows and no vendor has reported.
    """
    tickers = take_due(conn, "events")
    if tickers is not None:
        # An announced event changes when its day comes, without any news of its ticker.
        announced = conn.execute("SELECT ticker FROM universe.event_rows WHERE is_announced")
        tickers = with_neighbours(conn, tickers.union(ticker for (ticker,) in announced))
    listed_eras = stored_listed_eras(conn, tickers)
    first_directory_day = scalar(conn, "SELECT min(day) FROM universe.observed_days WHERE source = %s", [DIRECTORY])
    unreported = unreported_lines(listed_eras, current_lines(conn, tickers), first_directory_day)
    for kind in EVENT_TABLES:
        replace_lines(conn, kind, FOUND_BY_US, unreported, ALL_DAYS, tickers)
    return _write_events(conn, listed_eras, tickers)


def _write_events(conn: Connection, listed_eras: ListedEras, tickers: Collection[str] | None) -> dict[str, RowCounts]:
    """Make the stored events of some tickers, or of all, equal to those that the lines and eras show."""
    wanted = set(merge_events(listed_eras, current_lines(conn, tickers), clock.today()))
    event_ids = _stored_events(conn, tickers)
    gone = event_ids.keys() - wanted
    new = sorted(wanted - event_ids.keys(), key=lambda event: (event.kind, event.event_date, event.ticker))
    conn.execute("DELETE FROM universe.event_rows WHERE event_id = ANY(%s)", [[event_ids[event] for event in gone]])
    # The driver writes a list as an array, and a tuple as a record.
    rows = ((event._asdict() | {"sources": list(event.sources)}).values() for event in new)
    copy_rows(conn, "universe.event_rows", Event._fields, map(tuple, rows))
    counts = {}
    for kind, table in EVENT_TABLES.items():
        before = _keys_of(gone, kind)
        after = _keys_of(new, kind)
        counts[table] = RowCounts(added=len(after - before), changed=len(after & before), ended=len(before - after))
    return counts


def _stored_events(conn: Connection, tickers: Collection[str] | None) -> dict[Event, int]:
    """The stored events of some tickers, or of all, each with the id of its row."""
    query = f"SELECT event_id, {', '.join(Event._fields)} FROM universe.event_rows WHERE %s OR ticker = ANY(%s)"
    event_ids = {}
    for event_id, *row in conn.execute(query, [tickers is None, list(tickers or ())], prepare=False).fetchall():
        event = Event(*row)
        event_ids[event._replace(sources=tuple(event.sources))] = event_id
    return event_ids


def _keys_of(events: Collection[Event], kind: str) -> set[tuple[date, str, str | None]]:
    """The day and tickers of each event of a kind. An event that keeps these counts as changed, not as a new one."""
    return {(event.event_date, event.ticker, event.new_ticker) for event in events if event.kind == kind}
