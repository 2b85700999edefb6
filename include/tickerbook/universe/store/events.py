"""The three changes tables, kept equal to what the lines and the eras show."""

from tickerbook import clock
from tickerbook.core.receipts import Counts
from tickerbook.core.source import ALL_DAYS
from tickerbook.universe.identity.events import Event, ListedEras, merge_events, unreported_lines
from tickerbook.universe.identity.evidence import DIRECTORY, FOUND
from tickerbook.universe.identity.securities import LISTED
from tickerbook.universe.store.era_rows import stored_eras
from tickerbook.universe.store.event_lines import replace_lines, standing_lines
from tickerbook.universe.table_names import EVENT_TABLES
from tickerbook.warehouse.connection import Connection, copy_rows, scalar


def stored_listed_eras(conn: Connection) -> ListedEras:
    return ListedEras(stored_eras(conn, LISTED))


def write_events(conn: Connection, *, with_unreported: bool = False) -> dict[str, Counts]:
    """Give each event its id, and count by table. `with_unreported` first records what no vendor reported."""
    listed_eras = stored_listed_eras(conn)
    if with_unreported:
        first_look = scalar(conn, "SELECT min(day) FROM universe.observed_days WHERE source = %s", [DIRECTORY])
        unreported = unreported_lines(listed_eras, standing_lines(conn), first_look)
        for kind in EVENT_TABLES:
            replace_lines(conn, kind, FOUND, unreported, ALL_DAYS)
    events = set(merge_events(listed_eras, standing_lines(conn), clock.today()))
    rows = conn.execute(f"SELECT event_id, {', '.join(Event._fields)} FROM universe.event_rows").fetchall()
    stored = {Event(*row)._replace(sources=tuple(row[5])): event_id for event_id, *row in rows}
    gone, new = stored.keys() - events, sorted(events - stored.keys(), key=lambda event: event[:3])
    conn.execute("DELETE FROM universe.event_rows WHERE event_id = ANY(%s)", [[stored[event] for event in gone]])
    copy_rows(conn, "universe.event_rows", Event._fields, ((*e[:5], list(e.sources), *e[6:]) for e in new))
    counts = {}
    for kind, table in EVENT_TABLES.items():
        before, after = ({event[:4] for event in side if event.kind == kind} for side in (gone, new))
        counts[table] = Counts(len(after - before), len(after & before), len(before - after))
    return counts
