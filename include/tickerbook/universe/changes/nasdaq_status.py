"""Nasdaq's Security Status Updates: dated additions, suspensions and deletions of Nasdaq's own listings.

It is a web page whose markup and paging we have never seen, so it may degrade a table but never stop one.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from bs4 import BeautifulSoup

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.trading_days import DAY
from tickerbook.transport.messages import Answer, parse_text
from tickerbook.universe.changes.reported import ReportedEvents
from tickerbook.universe.identity.evidence import LONGEST_LAG, EventKind, EventLine
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.vendors import nasdaq
from tickerbook.warehouse.connection import Connection, scalar
from tickerbook.warehouse.pulls import Pull

NAME, PATH = "nasdaq_status", "Trader.aspx"
SHARED_FOR = timedelta(hours=2)
FIRST_DAY = date(2024, 5, 21)
FULL_PAGE = 50
MOST_PAGES = 5000
EVENTS: dict[str, tuple[EventKind, bool]] = {
    "security additions": ("listing", False),
    "anticipated security additions": ("listing", True),
    "issue suspensions": ("delisting", False),
    "issue deletions": ("delisting", False),
}


class StatusRow(NamedTuple):
    day: date
    symbol: str
    name: str
    event: str


def read_page(body: bytes) -> list[StatusRow] | None:
    """The rows whose first cell is a date. None where the page has no such table."""
    page = BeautifulSoup(parse_text(body), "html.parser")
    rows = []
    for row in page.find_all("tr"):
        cells = [" ".join(cell.get_text().split()) for cell in row.find_all("td", recursive=False)]
        with suppress(ValueError, IndexError):
            rows.append(StatusRow(date.fromisoformat(cells[0]), cells[1], cells[2], cells[3]))
    return rows if rows or page.find(class_="genTable") else None


def first_day(conn: Connection, table: str, window: Window) -> date:
    """A symbol can stay in the directory for months after its suspension, so the pages are read from further back."""
    lacking = scalar(conn, "SELECT since FROM universe.status_backlog WHERE table_name = %s", [table])
    return lacking or max(FIRST_DAY, window.start - LONGEST_LAG if window.start else FIRST_DAY)


def note_backlog(conn: Connection, table: str, since: date | None) -> None:
    """Where the table's next fetch is to go on. None where it has read to the end."""
    conn.execute("DELETE FROM universe.status_backlog WHERE table_name = %s", [table])
    if since:
        conn.execute("INSERT INTO universe.status_backlog VALUES (%s, %s)", [table, since])


def _request(table: str, run: Run, window: Window) -> Iterator[Answer]:
    start, end = first_day(run.conn, table, window), window.end or clock.today()
    if window.start is None:  # A build reads all history, wherever an update had got to.
        start = FIRST_DAY
    if end < start:
        return
    query = {"id": "nasdaq-security-status-updates", "from": f"{start:%m/%d/%Y}", "to": f"{end:%m/%d/%Y}"}
    seen: list[list[StatusRow]] = []
    with _one_table_at_a_time(run.conn):
        for number in range(1, MOST_PAGES + 1):
            try:
                yield (answer := _page(run, table, {**query, "page": number}))
            except SourceError:
                if number == 1:
                    raise
                yield Answer(b"", request=f"?{urlencode({**query, 'page': number})}")
                return
            if (rows := read_page(answer.body)) is None and number == 1:
                raise SourceError("the page has no table of status updates")
            if not rows or len(rows) < FULL_PAGE or rows in seen:
                break
            seen.append(rows)
        else:
            raise SourceError(f"the list goes on past {MOST_PAGES} pages")
        with suppress(SourceError):  # In case the pages count from zero.
            yield _page(run, table, {**query, "page": 0})


@contextmanager
def _one_table_at_a_time(conn: Connection) -> Iterator[None]:
    conn.execute("SELECT pg_advisory_lock(hashtextextended('tickerbook.nasdaq_status', 0))")
    try:
        yield
    finally:
        conn.execute("SELECT pg_advisory_unlock(hashtextextended('tickerbook.nasdaq_status', 0))")


def _page(run: Run, table: str, query: Mapping[str, object]) -> Answer:
    """Listings and delistings are on the same pages, so a run's first table leaves each page for its second."""
    conn, key = run.conn, [run.run_id, urlencode(query)]
    conn.execute("DELETE FROM universe.shared_pages WHERE pull_at < %s", [clock.now() - SHARED_FOR])
    taken = "DELETE FROM universe.shared_pages WHERE (run_id, request) = (%s, %s) RETURNING table_name, body"
    for read_for, body in conn.execute(taken, key):
        if read_for != table:
            return Answer(body, request=f"{nasdaq.TRADER}/{PATH}?{urlencode(query)}")
    answer = nasdaq.ask_trader(run, PATH, query)
    if read_page(answer.body) is not None:
        conn.execute(
            "INSERT INTO universe.shared_pages VALUES (%s, %s, %s, %s, %b)", [*key, table, clock.now(), answer.body]
        )
    return answer


def _parse(pulls: Sequence[Pull], window: Window) -> ReportedEvents:
    if not pulls:
        return ReportedEvents([], None)
    queries = [dict(parse_qsl(urlsplit(pull.request).query)) for pull in pulls]
    month, day, year = map(int, queries[0]["from"].split("/"))
    start, end, unread_from = date(year, month, day), window.end or clock.today(), None
    pages = {query["page"]: read_page(pull.body) for query, pull in zip(queries, pulls, strict=True)}
    rows = [row for page in pages.values() for row in page or () if start <= row.day <= end]
    if any(page is None for number, page in pages.items() if number != "0"):
        # A page without the table is a challenge, an error, or past the last. Rows come oldest first.
        unread_from = max((row.day for row in rows), default=start)
        end = unread_from - DAY
    lines = [
        EventLine(event[0], on, to_directory(symbol, "nasdaq"), "", name, "NASDAQ", is_announced=event[1])
        for on, symbol, name, issue_event in rows
        if symbol and (event := EVENTS.get(issue_event.lower()))
    ]
    return ReportedEvents(lines, Window(start, end), unread_from=unread_from)


def _lacks(reported: ReportedEvents) -> str | None:
    day = reported.unread_from
    return f"the pages broke off at {day}. The next run goes on from there" if day else None


def status_updates(table: str) -> Source[Window, ReportedEvents]:
    request = partial(_request, table)
    return Source(NAME, nasdaq.NAME, request, _parse, is_required=False, may_stay_silent=True, lacks=_lacks)
