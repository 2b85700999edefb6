"""Each source's own lines about events. A withdrawn line is marked, never deleted."""

from collections.abc import Collection, Iterable, Set
from datetime import datetime

from tickerbook import clock
from tickerbook.core.source import Window
from tickerbook.universe.identity.evidence import FOUND, EventKind, EventLine
from tickerbook.warehouse.connection import Connection, copy_rows

_COLUMNS = ", ".join(EventLine._fields)


def standing_lines(conn: Connection, tickers: Collection[str] | None = None) -> list[EventLine]:
    return _standing(conn, "(%s OR ticker = ANY(%s))", [tickers is None, list(tickers or ())])


def reported_lines(conn: Connection) -> list[EventLine]:
    """Those of vendors, without the ones that we found ourselves."""
    return _standing(conn, "source <> %s", [FOUND])


def rename_lines(conn: Connection) -> list[EventLine]:
    return _standing(conn, "new_ticker <> ''", [])


def _standing(conn: Connection, where: str, params: list[object]) -> list[EventLine]:
    query = f"SELECT {_COLUMNS} FROM universe.event_lines WHERE superseded_at IS NULL AND {where}"
    return [EventLine(*row) for row in conn.execute(query, params, prepare=False).fetchall()]


def lines_at(conn: Connection, kind: EventKind, source: str, moment: datetime) -> set[EventLine]:
    """A source's lines as they stood at a moment."""
    query = f"""SELECT {_COLUMNS} FROM universe.event_lines WHERE kind = %s AND source = %s
                AND recorded_at < %s AND %s <= coalesce(superseded_at, 'infinity')"""
    return {EventLine(*row) for row in conn.execute(query, [kind, source, moment, moment])}


def after_report(
    held: Set[EventLine], kind: EventKind, source: str, lines: Iterable[EventLine], within: Window | None
) -> set[EventLine]:
    """A source's lines once it has reported these: in place of its earlier ones within a window, or beside them."""
    kept = {line for line in held if not (within and within.holds(line.event_date))}
    return kept | {line._replace(source=source) for line in lines if line.kind == kind}


def replace_lines(
    conn: Connection,
    kind: EventKind,
    source: str,
    lines: Iterable[EventLine],
    within: Window | None,
    tickers: Collection[str] | None = None,
) -> bool:
    """Store a report, and say if anything changed. With `tickers`, it is a report on those alone."""
    rows = conn.execute(
        f"""SELECT line_id, {_COLUMNS} FROM universe.event_lines
            WHERE kind = %s AND source = %s AND superseded_at IS NULL AND (%s OR ticker = ANY(%s))""",
        [kind, source, tickers is None, list(tickers or ())],
        prepare=False,
    )
    stored = {EventLine(*row): line_id for line_id, *row in rows}
    wanted, now = after_report(stored.keys(), kind, source, lines, within), clock.now()
    withdrawn, new = [stored[line] for line in stored.keys() - wanted], sorted(wanted - stored.keys())
    conn.execute("UPDATE universe.event_lines SET superseded_at = %s WHERE line_id = ANY(%s)", [now, withdrawn])
    copy_rows(conn, "universe.event_lines", (*EventLine._fields, "recorded_at"), ((*line, now) for line in new))
    return bool(withdrawn or new)
