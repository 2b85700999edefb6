"""Each source's own lines about events. A withdrawn line is marked, never deleted."""

from collections.abc import Collection

from tickerbook import clock
from tickerbook.core.source import Window
from tickerbook.universe.identity.evidence import EventKind, EventLine
from tickerbook.warehouse.connection import Connection, copy_rows

_COLUMNS = ", ".join(EventLine._fields)


def standing_lines(conn: Connection) -> list[EventLine]:
    rows = conn.execute(f"SELECT {_COLUMNS} FROM universe.event_lines WHERE superseded_at IS NULL").fetchall()
    return [EventLine(*row) for row in rows]


def replace_lines(
    conn: Connection, kind: EventKind, source: str, lines: Collection[EventLine], within: Window | None
) -> bool:
    """Store a source's lines in place of its earlier ones within a window, or beside them. Say if anything changed."""
    rows = conn.execute(
        f"""SELECT line_id, {_COLUMNS} FROM universe.event_lines
            WHERE kind = %s AND source = %s AND superseded_at IS NULL""",
        [kind, source],
    )
    stored = {EventLine(*row): line_id for line_id, *row in rows}
    reported = {line._replace(source=source) for line in lines if line.kind == kind}
    withdrawn = [stored[line] for line in stored.keys() - reported if within and within.holds(line.event_date)]
    new = sorted(reported - stored.keys())
    now = clock.now()
    conn.execute("UPDATE universe.event_lines SET superseded_at = %s WHERE line_id = ANY(%s)", [now, withdrawn])
    copy_rows(conn, "universe.event_lines", (*EventLine._fields, "recorded_at"), ((*line, now) for line in new))
    return bool(withdrawn or new)
