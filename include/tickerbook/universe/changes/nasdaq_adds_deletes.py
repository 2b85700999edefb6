"""Nasdaq's adds-and-deletes file: one day's arrivals and departures on every US exchange, with no archive."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial

from tickerbook.core.source import ALL_DAYS, Source, Window
from tickerbook.errors import SourceError
from tickerbook.universe.changes.reported import ReportedEvents
from tickerbook.universe.identity.evidence import EventKind, EventLine
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.universe.listed.nasdaq_directory import EXCHANGES, read_piped, request_file
from tickerbook.vendors import nasdaq
from tickerbook.warehouse.connection import Connection, scalar
from tickerbook.warehouse.pulls import Pull, load, refuse_retracted

KINDS: dict[str, EventKind] = {"add": "listing", "delete": "delisting"}
COLUMNS = ("Symbol", "Company Name", "Effective Date", "Primary Listing Market")
ACTIONS = ("NASDAQ Action", "BX Action", "PSX Action")


def _parse(pulls: Sequence[Pull], _: Window) -> ReportedEvents:
    lines = []
    for symbol, name, effective, market, *actions in read_piped(pulls[0].body).rows(*COLUMNS, *ACTIONS):
        if kind := next(filter(None, (KINDS.get(action.strip().lower()) for action in actions)), None):
            ticker = to_directory(symbol, "nasdaq")
            lines.append(EventLine(kind, _day(effective), ticker, "", name.strip(), EXCHANGES.get(market, market)))
    return ReportedEvents(lines, replaces=None)


def archived_lines(conn: Connection, since: datetime | None = None) -> list[EventLine]:
    """The lines of every file that was fetched since a moment, or ever, and is not retracted."""
    query = """SELECT array_agg(pull_id) FROM ops.pulls WHERE source = %s
               AND fetched_at >= coalesce(%s::timestamptz, '-infinity')"""
    lines: list[EventLine] = []
    for pull in (load(conn, pull_id) for pull_id in scalar(conn, query, [ADDS_DELETES.name, since]) or ()):
        with suppress(SourceError):  # Among the pulls of failed fetches, some were the reason.
            refuse_retracted(conn, pull.source, pull.request, pull.body)
            lines += _parse([pull], ALL_DAYS).lines
    return lines


def _day(text: str) -> date:
    try:
        month, day, year = map(int, text.split("/"))
        return date(year, month, day)
    except ValueError:
        raise SourceError(f"{text!r} is not a date") from None


_request = partial(request_file, "TradingSystemAddsDeletes.txt")
ADDS_DELETES = Source("nasdaq_adds_deletes", nasdaq.NAME, _request, _parse, keep_forever=True)
