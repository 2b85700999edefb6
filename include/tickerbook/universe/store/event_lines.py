"""The stored event lines. A *line* is one source's word on one rename, listing or delisting.

A line that its source withdraws is marked as superseded, and never deleted. The others are *current*.
"""

from collections.abc import Collection, Iterable, Set
from datetime import datetime

from tickerbook import clock
from tickerbook.core.source import Window
from tickerbook.universe.identity.evidence import FOUND_BY_US, EventKind, EventLine
from tickerbook.warehouse.connection import Connection, copy_rows

_COLUMNS = ", ".join(EventLine._fields)


def current_lines(conn: Connection, tickers: Collection[str] | None = None) -> list[EventLine]:
    """The current lines of all sources: about every ticker, or about some. A rename counts for its old ticker."""
    return _current_lines_where(conn, "(%s OR ticker = ANY(%s))", [tickers is None, list(tickers or ())])


def reported_lines(conn: Connection) -> list[EventLine]:
    """The vendors' current lines, without those for the events that we found ourselves in the directory."""
    return _current_lines_where(conn, "source <> %s", [FOUND_BY_US])


def rename_lines(conn: Connection) -> list[EventLine]:
    """The current lines of all sources that tell of a rename."""
    return _current_lines_where(conn, "new_ticker <> ''", [])


def _current_lines_where(conn: Connection, where: str, params: list[object]) -> list[EventLine]:
    query = f"SELECT {_COLUMNS} FROM universe.event_lines WHERE superseded_at IS NULL AND {where}"
    return [EventLine(*row) for row in conn.execute(query, params, prepare=False).fetchall()]


def lines_at(conn: Connection, kind: EventKind, source: str, moment: datetime) -> set[EventLine]:
    """A source's lines of one kind that were current just before a moment."""
    query = f"""SELECT {_COLUMNS} FROM universe.event_lines WHERE kind = %s AND source = %s
                AND recorded_at < %s AND %s <= coalesce(superseded_at, 'infinity')"""
    return {EventLine(*row) for row in conn.execute(query, [kind, source, moment, moment])}


def after_report(
    held: Set[EventLine], kind: EventKind, source: str, lines: Iterable[EventLine], within: Window | None
) -> set[EventLine]:
    """A source's lines of one kind after it has reported `lines`, where it had `held` before.

    A report on a window of days replaces the held lines `within` those days. A report with no window only adds.
    """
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
    """Store a source's report, by the rule of `after_report`. Return whether anything changed.

    With `tickers`, the report speaks only of those, and the lines about other tickers stay.
    """
    rows = conn.execute(
        f"""SELECT line_id, {_COLUMNS} FROM universe.event_lines
            WHERE kind = %s AND source = %s AND superseded_at IS NULL AND (%s OR ticker = ANY(%s))""",
        [kind, source, tickers is None, list(tickers or ())],
        prepare=False,
    )
    line_ids = {EventLine(*row): line_id for line_id, *row in rows}
    wanted = after_report(line_ids.keys(), kind, source, lines, within)
    withdrawn = [line_ids[line] for line in line_ids.keys() - wanted]
    new = sorted(wanted - line_ids.keys())
    now = clock.now()
    conn.execute("UPDATE universe.event_lines SET superseded_at = %s WHERE line_id = ANY(%s)", [now, withdrawn])
    copy_rows(conn, "universe.event_lines", (*EventLine._fields, "recorded_at"), ((*line, now) for line in new))
    return bool(withdrawn or new)
