"""Nasdaq's Security Status Updates: dated additions, suspensions and deletions of Nasdaq's own listings.

It is a web page whose markup and paging we have never seen, so it may degrade a table but never stop one.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from itertools import count
from typing import NamedTuple

from bs4 import BeautifulSoup

from tickerbook import clock
from tickerbook.core.run import Run
from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer, parse_text
from tickerbook.universe.changes.reported import ReportedEvents
from tickerbook.universe.identity.evidence import EventKind, EventLine
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.vendors import nasdaq
from tickerbook.warehouse.pulls import Pull

FIRST_DAY = date(2024, 5, 21)
FULL_PAGE = 50
MOST_PAGES = 5000
EVENTS: dict[str, tuple[EventKind, bool]] = {
    "security additions": ("listing", False),
    "anticipated security additions": ("listing", True),
    "issue suspensions": ("delisting", False),
    "issue deletions": ("delisting", False),
}


class Row(NamedTuple):
    day: date
    symbol: str
    name: str
    event: str


def read_page(body: bytes) -> list[Row] | None:
    """The rows whose first cell is a date. None where the page has no such table."""
    page = BeautifulSoup(parse_text(body), "html.parser")
    rows = []
    for row in page.find_all("tr"):
        cells = [" ".join(cell.get_text().split()) for cell in row.find_all("td", recursive=False)]
        with suppress(ValueError, IndexError):
            rows.append(Row(date.fromisoformat(cells[0]), cells[1], cells[2], cells[3]))
    return rows if rows or page.find(class_="genTable") else None


def _days(window: Window, reach_back: timedelta) -> tuple[date, date]:
    return max(FIRST_DAY, window.start - reach_back if window.start else FIRST_DAY), window.end or clock.today()


def _request(reach_back: timedelta, run: Run, window: Window) -> Iterator[Answer]:
    start, end = _days(window, reach_back)
    if end < start:
        return

    def page(number: int) -> Answer:
        query = {"id": "nasdaq-security-status-updates", "from": f"{start:%m/%d/%Y}", "to": f"{end:%m/%d/%Y}"}
        return nasdaq.ask_trader(run, "Trader.aspx", {**query, "page": number})

    seen: list[list[Row]] = []
    for number in count(1):
        yield (answer := page(number))
        rows = read_page(answer.body)
        if rows is None and number == 1:
            raise SourceError("the page has no table of status updates")
        if not rows or len(rows) < FULL_PAGE or rows in seen:
            break
        if number == MOST_PAGES:
            raise SourceError(f"the list goes on past {MOST_PAGES} pages")
        seen.append(rows)
    with suppress(SourceError):  # In case the pages count from zero.
        yield page(0)


def _parse(reach_back: timedelta, pulls: Sequence[Pull], window: Window) -> ReportedEvents:
    start, end = _days(window, reach_back)
    pages = [read_page(pull.body) for pull in pulls]
    rows = [row for page in pages for row in page or () if start <= row.day <= end]
    if None in pages[:-1]:
        # A page without the table may be past the last, or a fault: only the days before it are surely whole.
        end = max((row.day for row in rows), default=start) - timedelta(days=1)
    lines = [
        EventLine(event[0], day, to_directory(symbol, "nasdaq"), "", name, "NASDAQ", is_announced=event[1])
        for day, symbol, name, issue_event in rows
        if symbol and (event := EVENTS.get(issue_event.lower()))
    ]
    return ReportedEvents(lines, Window(start, end))


def status_updates(reach_back: timedelta = timedelta(0)) -> Source[Window, ReportedEvents]:
    request, parse = partial(_request, reach_back), partial(_parse, reach_back)
    return Source("nasdaq_status", nasdaq.NAME, request, parse, is_required=False)
