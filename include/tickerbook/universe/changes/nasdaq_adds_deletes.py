"""Nasdaq's adds-and-deletes file: one day's arrivals and departures on every US exchange, with no archive."""

from collections.abc import Sequence
from datetime import date
from functools import partial

from tickerbook.core.source import Source, Window
from tickerbook.errors import SourceError
from tickerbook.universe.changes.reported import ReportedEvents
from tickerbook.universe.identity.evidence import EventKind, EventLine
from tickerbook.universe.identity.spelling import to_directory
from tickerbook.universe.listed.nasdaq_directory import EXCHANGES, read_piped, request_file
from tickerbook.vendors import nasdaq
from tickerbook.warehouse.pulls import Pull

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


def _day(text: str) -> date:
    try:
        month, day, year = map(int, text.split("/"))
        return date(year, month, day)
    except ValueError:
        raise SourceError(f"{text!r} is not a date") from None


_request = partial(request_file, "TradingSystemAddsDeletes.txt")
ADDS_DELETES = Source("nasdaq_adds_deletes", nasdaq.NAME, _request, _parse, keep_forever=True)
