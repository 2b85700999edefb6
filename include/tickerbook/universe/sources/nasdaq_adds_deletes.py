"""Nasdaq's adds-and-deletes file: one day's arrivals and departures on every US exchange, with no archive."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

from tickerbook.core.fetch import Source, Window
from tickerbook.core.run import Run
from tickerbook.errors import SourceError
from tickerbook.transport.messages import Answer
from tickerbook.universe.rules.evidence import EventKind, EventLine
from tickerbook.universe.rules.spelling import to_directory
from tickerbook.universe.sources.events import EventSource, Told
from tickerbook.universe.sources.nasdaq_directory import EXCHANGES, FOLDER, NASDAQ, read_piped
from tickerbook.warehouse.pulls import Pull

KINDS: dict[str, EventKind] = {"add": "listing", "delete": "delisting"}
COLUMNS = ("Symbol", "Company Name", "Effective Date", "Primary Listing Market")
ACTIONS = ("NASDAQ Action", "BX Action", "PSX Action")


def read_adds_deletes(body: bytes) -> list[EventLine]:
    lines = []
    for symbol, name, effective, market, *actions in read_piped(body).rows(*COLUMNS, *ACTIONS):
        if kind := next(filter(None, (KINDS.get(action.strip().lower()) for action in actions)), None):
            ticker = to_directory(symbol, "nasdaq")
            lines.append(EventLine(kind, _day(effective), ticker, "", name.strip(), EXCHANGES.get(market, market)))
    return lines


def _day(text: str) -> date:
    try:
        month, day, year = map(int, text.split("/"))
        return date(year, month, day)
    except ValueError:
        raise SourceError(f"{text!r} is not a date") from None


def _ask(run: Run, _: Window) -> Iterator[Answer]:
    answer = run.http.get(NASDAQ, f"{FOLDER}/TradingSystemAddsDeletes.txt")
    with suppress(SourceError):
        answer = replace(answer, day=read_piped(answer.body).created_at.date())
    yield answer
    read_adds_deletes(answer.body)


def _read(pulls: Sequence[Pull], _: Window) -> Told:
    lines = []
    for pull in pulls:
        with suppress(SourceError):  # Among the pulls of failed fetches, some were the reason.
            lines += read_adds_deletes(pull.body)
    return Told(lines, replaces=None)


ADDS_DELETES = EventSource(Source("nasdaq_adds_deletes", _ask, keep_forever=True), _read)
