"""The three changes tables, kept equal to what the lines and the eras show."""

from collections.abc import Collection

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.core.source import ALL_DAYS
from tickerbook.universe.identity.events import Event, ListedEras, merge_events, unreported_lines
from tickerbook.universe.identity.evidence import DIRECTORY, FOUND
from tickerbook.universe.identity.securities import LISTED
from tickerbook.universe.store.era_rows import stored_eras
from tickerbook.universe.store.event_lines import replace_lines, standing_lines
from tickerbook.universe.store.last_decision import take_due
from tickerbook.universe.store.ticker_keys import with_neighbours
from tickerbook.universe.table_names import EVENT_TABLES
from tickerbook.warehouse.connection import Connection, copy_rows, scalar


def stored_listed_eras(conn: Connection, tickers: Collection[str] | None) -> ListedEras:
    return ListedEras(stored_eras(conn, LISTED, tickers))


def write_events(conn: Connection) -> dict[str, RowCounts]:
    """Give each event its id, and count by table."""
    return _write_events(conn, stored_listed_eras(conn, None), None)


def write_due_events(conn: Connection) -> dict[str, RowCounts]:
    """The same for the tickers that were decided since the last call, after recording what no vendor reported."""
    tickers = take_due(conn, "events")
    if tickers is not None:
        # An event that was announced changes when its day comes, without any news.
        announced = conn.execute("SELECT ticker FROM universe.event_rows WHERE is_announced")
        tickers = with_neighbours(conn, tickers.union(ticker for (ticker,) in announced))
    listed_eras = stored_listed_eras(conn, tickers)
    first_look = scalar(conn, "SELECT min(day) FROM universe.observed_days WHERE source = %s", [DIRECTORY])
    unreported = unreported_lines(listed_eras, standing_lines(conn, tickers), first_look)
    for kind in EVENT_TABLES:
        replace_lines(conn, kind, FOUND, unreported, ALL_DAYS, tickers)
    return _write_events(conn, listed_eras, tickers)


def _write_events(conn: Connection, listed_eras: ListedEras, tickers: Collection[str] | None) -> dict[str, RowCounts]:
    events = set(merge_events(listed_eras, standing_lines(conn, tickers), clock.today()))
    query = f"SELECT event_id, {', '.join(Event._fields)} FROM universe.event_rows WHERE %s OR ticker = ANY(%s)"
    rows = conn.execute(query, [tickers is None, list(tickers or ())], prepare=False).fetchall()
    stored = {Event(*row)._replace(sources=tuple(row[5])): event_id for event_id, *row in rows}
    gone, new = stored.keys() - events, sorted(events - stored.keys(), key=lambda event: event[:3])
    conn.execute("DELETE FROM universe.event_rows WHERE event_id = ANY(%s)", [[stored[event] for event in gone]])
    copy_rows(conn, "universe.event_rows", Event._fields, ((*e[:5], list(e.sources), *e[6:]) for e in new))
    counts = {}
    for kind, table in EVENT_TABLES.items():
        before, after = ({event[:4] for event in side if event.kind == kind} for side in (gone, new))
        counts[table] = RowCounts(len(after - before), len(after & before), len(before - after))
    return counts
